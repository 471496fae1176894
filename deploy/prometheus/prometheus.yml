global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# Give each deployment a job of its own: the alerts and the dashboard group its instances by job.
scrape_configs:
  - job_name: stream-miner
    static_configs:
      - targets: ["miner:9464"]
