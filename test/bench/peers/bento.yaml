# What Bento's jobs share. The job's own file, given with -r, has its processors and its output.
#
# Tuned: the franz-go input; batches made at the input, with a checkpoint limit that never holds them
# up; a pipeline thread for each core; one mapping, which parses a message once; GOGC=400; no HTTP
# server or metrics. parquet_encode has no setting for zstd's level, so it runs at its library's default.
#
# It does not: commit or keep a ledger, sync or size its files (each batch is one), quarantine, know
# aliases, look for personal values under other keys or for other people's in free text, make IP
# addresses canonical, keep headers or lineage, or record edits. Times and dates are plain integers,
# decimals have 64 bits, and tokens lack the key's fingerprint.
http: {enabled: false}
metrics: {none: {}}
logger: {level: warn}
shutdown_timeout: 5m

input:
  read_until:
    # The check sees a batch once, so it counts for each of its messages.
    check: range(0, batch_size()).map_each(_ -> counter()).index(-1) >= ${BENCH_MESSAGES}
    input:
      kafka_franz:
        seed_brokers: ["${BENCH_BROKER}"]
        topics: ["${BENCH_TOPIC}"]
        consumer_group: ""
        transaction_isolation_level: read_committed
        checkpoint_limit: 1000000
        batching:
          count: ${BENCH_BATCH}
          period: 500ms

pipeline:
  threads: -1
  processors:
    - resource: job

output:
  resource: files
