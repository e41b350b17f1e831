# The plain copy. bento.yaml says what is tuned and what is left out.
processor_resources:
  - label: job
    processors:
      - mapping: |
          root = {
            "kafka_partition": @kafka_partition,
            "kafka_offset": @kafka_offset,
            "kafka_timestamp": @kafka_timestamp_unix_ms,
            "kafka_key": @kafka_key,
            "raw_json": content().string(),
          }
      - parquet_encode:
          default_compression: zstd
          schema:
            - {name: kafka_partition, type: INT32}
            - {name: kafka_offset, type: INT64}
            - {name: kafka_timestamp, type: INT64}
            - {name: kafka_key, type: UTF8}
            - {name: raw_json, type: UTF8}

output_resources:
  - label: files
    file:
      path: ${BENCH_OUT}/main/${! uuid_v4() }.parquet
      codec: all-bytes
