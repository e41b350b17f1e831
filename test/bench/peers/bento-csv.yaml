# Box-office dumps, whose rows are stored only as typed columns. bento.yaml says what is tuned and what is left out.
processor_resources:
  - label: job
    processors:
      - mapping: |
          root = content().string().parse_csv().map_each(row -> {
            "kafka_partition": @kafka_partition,
            "kafka_offset": @kafka_offset,
            "kafka_timestamp": @kafka_timestamp_unix_ms,
            "kafka_key": @kafka_key,
            "theater_id": row.theater_id,
            "title_id": row.title_id,
            "local_gross": (row.local_gross.number() * 10000).round(),
            "currency": row.currency,
            "show_date": row.show_date.ts_parse("2006-01-02").ts_unix() / 86400,
            "distributor": row.distributor,
          })
      - unarchive: {format: json_array}
      - parquet_encode:
          default_compression: zstd
          schema:
            - {name: kafka_partition, type: INT32}
            - {name: kafka_offset, type: INT64}
            - {name: kafka_timestamp, type: INT64}
            - {name: kafka_key, type: UTF8}
            - {name: theater_id, type: UTF8}
            - {name: title_id, type: UTF8}
            - {name: local_gross, type: DECIMAL64, decimal_precision: 18, decimal_scale: 4}
            - {name: currency, type: UTF8}
            - {name: show_date, type: INT32}
            - {name: distributor, type: UTF8}

output_resources:
  - label: files
    file:
      path: ${BENCH_OUT}/main/${! uuid_v4() }.parquet
      codec: all-bytes
