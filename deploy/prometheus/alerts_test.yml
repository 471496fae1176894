# promtool test rules alerts_test.yml
# In each test, one deployment must raise the alert and another, which comes close, must not.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="stream-miner-bad",instance="a"}', values: 0x60}
      - {series: 'up{job="stream-miner-good",instance="a"}', values: 0x60}
      - {series: 'up{job="stream-miner-good",instance="b"}', values: 1x60}
    alert_rule_test:
      - alertname: StreamMinerDown
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: stream-miner-bad, severity: critical}
            exp_annotations:
              summary: No instance answers. Look at the last lines of their logs.

  - interval: 1m
    input_series:
      - {series: 'stream_miner_miner_active{job="bad",instance="a"}', values: 0x60}
      - {series: 'stream_miner_miner_active{job="good",instance="a"}', values: 0x60}
      - {series: 'stream_miner_miner_active{job="good",instance="b"}', values: 1x60}
    alert_rule_test:
      - alertname: StreamMinerNoMiner
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: bad, severity: critical}
            exp_annotations:
              summary: No instance mines, so the rules stand still. Start one with the role all or miner.

  - interval: 1m
    input_series:
      - {series: 'stream_miner_input_gaps{job="bad",instance="a"}', values: 1x60}
      - {series: 'stream_miner_input_gaps{job="good",instance="a"}', values: 0x60}
    alert_rule_test:
      - alertname: StreamMinerInputGap
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: bad, severity: critical}
            exp_annotations:
              summary: Kafka lost records before they were read, and ingest has stopped. See stream-miner status.

  - interval: 1m
    input_series:
      - {series: 'stream_miner_mining_failed{job="bad",instance="a"}', values: 1x60}
      - {series: 'stream_miner_mining_failed{job="good",instance="a"}', values: 1x10 0x50}
    alert_rule_test:
      - alertname: StreamMinerMiningFailed
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: bad, severity: critical}
            exp_annotations:
              summary: Mining fails and the last good rules stay. stream-miner status names the settings to change.

  - interval: 1m
    input_series:
      - {series: 'stream_miner_exact_model_age_seconds{job="bad",instance="a"}', values: 0+60x60}
      - {series: 'stream_miner_baskets_total{job="bad",instance="a"}', values: 0+10x60}
      - {series: 'stream_miner_exact_model_age_seconds{job="good",instance="a"}', values: 0+60x60}
      - {series: 'stream_miner_baskets_total{job="good",instance="a"}', values: 10x58 500 900}
    alert_rule_test:
      - alertname: StreamMinerModelStale
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: Baskets have waited for over five minutes, and no exact model came. See stream-miner status.

  - interval: 1m
    input_series:
      - {series: 'stream_miner_ready{job="bad",instance="a"}', values: 0x60}
      - {series: 'stream_miner_ready{job="good",instance="a"}', values: 1x50 0x10}
    alert_rule_test:
      - alertname: StreamMinerNotReady
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: bad, instance: a, severity: warning}
            exp_annotations:
              summary: An instance is not ready. Its /status says what it waits for.

  - interval: 1m
    input_series:
      - {series: 'stream_miner_consumer_lag_records{job="bad",instance="a"}', values: 200000+1000x60}
      - {series: 'stream_miner_consumer_lag_records{job="good",instance="a"}', values: 9000000-1000x60}
    alert_rule_test:
      - alertname: StreamMinerFallingBehind
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: Lag is large and not shrinking. Add partitions and instances before retention overtakes it.

  - interval: 1m
    input_series:
      - {series: 'stream_miner_ingest_paused{job="bad",instance="a"}', values: 1x60}
      - {series: 'stream_miner_ingest_paused{job="good",instance="a"}', values: 0x55 1x5}
    alert_rule_test:
      - alertname: StreamMinerIngestPaused
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: Ingest waits for the miner or for room in Redis. The log says which.

  - interval: 1m
    input_series:
      - {series: 'stream_miner_dead_letters_total{job="bad",instance="a"}', values: 0+5x60}
      - {series: 'stream_miner_baskets_total{job="bad",instance="a"}', values: 0x60}
      - {series: 'stream_miner_dead_letters_total{job="good",instance="a"}', values: 0+5x60}
      - {series: 'stream_miner_baskets_total{job="good",instance="a"}', values: 0+1000x60}
    alert_rule_test:
      - alertname: StreamMinerDeadLetters
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: Over one record is refused for each hundred baskets. See stream-miner dead-letters.

  - interval: 1m
    input_series:
      - {series: 'stream_miner_mapping_warnings{job="bad",instance="a"}', values: 1x60}
      - {series: 'stream_miner_mapping_warnings{job="good",instance="a"}', values: 0x60}
    alert_rule_test:
      - alertname: StreamMinerMappingMatchesNothing
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: An event mapping matches nothing. See stream-miner peek --last.

  - interval: 1m
    input_series:
      - {series: 'stream_miner_repairs_total{job="bad",instance="a"}', values: 0+1x60}
      - {series: 'stream_miner_repairs_total{job="good",instance="a"}', values: 0x50 1x10}
    alert_rule_test:
      - alertname: StreamMinerRepeatedRepairs
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: An output topic keeps losing or gaining records. See stream-miner check.

  - interval: 1m
    input_series:
      - {series: 'stream_miner_model_shortened{job="bad",instance="a"}', values: 1x60}
      - {series: 'stream_miner_model_shortened{job="good",instance="a"}', values: 0x57 1x3}
    alert_rule_test:
      - alertname: StreamMinerModelShortened
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: The rules are shorter than mining.max_length, so that they fit. See stream-miner status.

  - interval: 1m
    input_series:
      - {series: 'stream_miner_problems{job="bad",instance="a"}', values: 1x60}
      - {series: 'stream_miner_problems{job="good",instance="a"}', values: 0x57 1x3}
    alert_rule_test:
      - alertname: StreamMinerProblem
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: bad, instance: a, severity: critical}
            exp_annotations:
              summary: An instance cannot reach a server, or cannot read a partition. Its /status names the cause.

  - interval: 1m
    input_series:
      - {series: 'stream_miner_reader_stalled_seconds{job="bad",instance="a"}', values: 100x60}
      - {series: 'stream_miner_reader_stalled_seconds{job="good",instance="a"}', values: 0x57 100x3}
    alert_rule_test:
      - alertname: StreamMinerReaderStalled
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: bad, instance: a, severity: warning}
            exp_annotations:
              summary: An instance cannot follow the rules, and answers from an old version. See its /status.

  - interval: 1m
    input_series:
      - {series: 'stream_miner_settings_disagreements{job="bad",instance="a"}', values: 1x60}
      - {series: 'stream_miner_settings_disagreements{job="good",instance="a"}', values: 0x57 1x3}
    alert_rule_test:
      - alertname: StreamMinerSettingsDisagree
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: Instances have different settings, so the rules change with the miner. See stream-miner status.
