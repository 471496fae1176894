# Instances of one deployment must share a job whose name begins with stream-miner.
groups:
  - name: stream-miner
    rules:
      - alert: StreamMinerDown
        expr: max by (job) (up{job=~"stream-miner.*"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No instance answers. Look at the last lines of their logs.

      - alert: StreamMinerNoMiner
        expr: sum by (job) (stream_miner_miner_active) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No instance mines, so the rules stand still. Start one with the role all or miner.

      - alert: StreamMinerInputGap
        expr: max by (job) (stream_miner_input_gaps) > 0
        labels: {severity: critical}
        annotations:
          summary: Kafka lost records before they were read, and ingest has stopped. See stream-miner status.

      - alert: StreamMinerMiningFailed
        expr: max by (job) (stream_miner_mining_failed) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Mining fails and the last good rules stay. stream-miner status names the settings to change.

      - alert: StreamMinerModelStale
        expr: |
          min by (job) (stream_miner_exact_model_age_seconds) > 900
          and sum by (job) (increase(stream_miner_baskets_total[10m] offset 5m)) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Baskets have waited for over five minutes, and no exact model came. See stream-miner status.

      - alert: StreamMinerNotReady
        expr: stream_miner_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An instance is not ready. Its /status says what it waits for.

      - alert: StreamMinerFallingBehind
        expr: |
          max by (job, topic) (stream_miner_consumer_lag_records) > 100000
          and max by (job, topic) (deriv(stream_miner_consumer_lag_records[10m])) >= 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Lag is large and not shrinking. Add partitions and instances before retention overtakes it.

      - alert: StreamMinerIngestPaused
        expr: max by (job) (avg_over_time(stream_miner_ingest_paused[10m])) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Ingest waits for the miner or for room in Redis. The log says which.

      - alert: StreamMinerDeadLetters
        expr: |
          sum by (job) (rate(stream_miner_dead_letters_total[10m]))
          > 0.01 * sum by (job) (rate(stream_miner_baskets_total[10m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over one record is refused for each hundred baskets. See stream-miner dead-letters.

      - alert: StreamMinerMappingMatchesNothing
        expr: max by (job) (stream_miner_mapping_warnings) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: An event mapping matches nothing. See stream-miner peek --last.

      - alert: StreamMinerRepeatedRepairs
        expr: sum by (job) (increase(stream_miner_repairs_total[30m])) > 3
        labels: {severity: warning}
        annotations:
          summary: An output topic keeps losing or gaining records. See stream-miner check.

      - alert: StreamMinerModelShortened
        expr: max by (job) (stream_miner_model_shortened) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The rules are shorter than mining.max_length, so that they fit. See stream-miner status.

      - alert: StreamMinerProblem
        expr: stream_miner_problems > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: An instance cannot reach a server, or cannot read a partition. Its /status names the cause.

      - alert: StreamMinerReaderStalled
        expr: stream_miner_reader_stalled_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An instance cannot follow the rules, and answers from an old version. See its /status.

      - alert: StreamMinerSettingsDisagree
        expr: max by (job) (stream_miner_settings_disagreements) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Instances have different settings, so the rules change with the miner. See stream-miner status.
