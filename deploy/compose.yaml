# Stream Miner with Apache Kafka, Redis, Prometheus and Grafana on one machine: see docs/deployment.md.
# Kafka, Redis and Dask have no passwords here, so ports are published on loopback or not at all.
name: stream-miner

x-image: &image
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped

x-dask: &dask
  <<: *image
  profiles: [cluster]
  entrypoint: [dask]
  healthcheck:
    disable: true

services:
  miner:
    <<: *image
    environment:
      STREAM_MINER_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
      STREAM_MINER_REDIS__URL: redis://redis:6379
      # These two are passed on if your shell sets them.
      STREAM_MINER_HTTP__TOKEN:
      STREAM_MINER_CLUSTER__SCHEDULER:
    ports: ["127.0.0.1:9464:9464"]
    stop_grace_period: 60s
    depends_on:
      kafka: {condition: service_healthy}
      redis: {condition: service_healthy}

  kafka:
    image: apache/kafka:4.0.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_LISTENERS: HOST://:9092,CONTAINERS://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,CONTAINERS://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A topic that the broker created by itself would not be compacted.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # The defaults of these three need three brokers.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    ports: ["127.0.0.1:9092:9092"]
    volumes: [kafka:/var/lib/kafka/data]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      retries: 12

  redis:
    image: redis:8.2
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: [redis:/data]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      # Anyone who reaches the port may look, and there is no account with a well-known password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboard.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/dashboard.json:/etc/grafana/dashboard.json:ro
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro

  scheduler:
    <<: *dask
    command: [scheduler, --port, "8786", --no-dashboard]

  worker:
    <<: *dask
    command: [worker, "tcp://scheduler:8786", --no-dashboard]
    deploy:
      replicas: 2

volumes:
  kafka:
  prometheus:
  redis:
