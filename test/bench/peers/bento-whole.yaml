# The whole job. bento.yaml says what is tuned and what is left out.
processor_resources:
  - label: job
    processors:
      - mapping: |
          let email = if this.email != null { "tok_" + this.email.trim().lowercase().hash("hmac_sha256", "${BENCH_KEY}").slice(0, 16).encode("hex") } else { null }
          let phone = if this.phone != null { "tok_" + this.phone.re_replace_all("[^0-9]+", "").hash("hmac_sha256", "${BENCH_KEY}").slice(0, 16).encode("hex") } else { null }
          let ip = if this.ip != null { "tok_" + this.ip.hash("hmac_sha256", "${BENCH_KEY}").slice(0, 16).encode("hex") } else { null }
          let raw = content().string()
          let raw = if $email != null { $raw.replace_all(this.email, $email) } else { $raw }
          let raw = if $phone != null { $raw.replace_all(this.phone, $phone) } else { $raw }
          meta lane = if this.account_type == "VERIFIED_LINKED" { "verified" } else { "guest" }
          root = {
            "kafka_partition": @kafka_partition,
            "kafka_offset": @kafka_offset,
            "kafka_timestamp": @kafka_timestamp_unix_ms,
            "kafka_key": "tok_" + @kafka_key.hash("hmac_sha256", "${BENCH_KEY}").slice(0, 16).encode("hex"),
            "raw_json": if $ip != null { $raw.replace_all(this.ip, $ip) } else { $raw },
            "event_time": this.event_time.ts_unix_micro(),
            "id": this.id,
            "session": this.session,
            "account_type": this.account_type,
            "event_id": this.event_id,
            "event_type": this.event_type,
            "region": this.region,
            "loyalty_tier": this.loyalty_tier,
            "preference": this.preference,
            "title_id": this.title_id,
            "currency": this.currency,
            "sentiment_score": this.sentiment_score,
            "amount": if this.amount != null { (this.amount * 10000).round() } else { null },
            "email": $email,
            "phone": $phone,
            "ip": $ip,
            "sent_email": this.email,
            "sent_phone": this.phone,
            "sent_ip": this.ip,
            "sent_key": @kafka_key,
            "subject": this.id | this.session,
          }
      - group_by_value: {value: "${! @lane }"}

output_resources:
  - label: files
    broker:
      # parquet_encode writes to the rows that it reads, so the two cannot run at once.
      pattern: fan_out_sequential
      outputs:
        - file:
            path: ${BENCH_OUT}/${! @lane }/${! uuid_v4() }.parquet
            codec: all-bytes
          processors:
            - parquet_encode:
                default_compression: zstd
                schema:
                  - {name: kafka_partition, type: INT32}
                  - {name: kafka_offset, type: INT64}
                  - {name: kafka_timestamp, type: INT64}
                  - {name: kafka_key, type: UTF8}
                  - {name: raw_json, type: UTF8}
                  - {name: event_time, type: INT64}
                  - {name: id, type: UTF8, optional: true}
                  - {name: session, type: UTF8, optional: true}
                  - {name: account_type, type: UTF8, optional: true}
                  - {name: event_id, type: UTF8, optional: true}
                  - {name: event_type, type: UTF8, optional: true}
                  - {name: region, type: UTF8, optional: true}
                  - {name: loyalty_tier, type: UTF8, optional: true}
                  - {name: preference, type: UTF8, optional: true}
                  - {name: title_id, type: UTF8, optional: true}
                  - {name: currency, type: UTF8, optional: true}
                  - {name: sentiment_score, type: DOUBLE, optional: true}
                  - {name: amount, type: DECIMAL64, decimal_precision: 18, decimal_scale: 4, optional: true}
                  - {name: email, type: UTF8, optional: true}
                  - {name: phone, type: UTF8, optional: true}
                  - {name: ip, type: UTF8, optional: true}
        - file:
            path: ${BENCH_OUT}/vault/${! uuid_v4() }.parquet
            codec: all-bytes
          processors:
            - parquet_encode:
                default_compression: zstd
                schema:
                  - {name: kafka_partition, type: INT32}
                  - {name: kafka_offset, type: INT64}
                  - {name: kafka_timestamp, type: INT64}
                  - {name: sent_email, type: UTF8, optional: true}
                  - {name: sent_phone, type: UTF8, optional: true}
                  - {name: sent_ip, type: UTF8, optional: true}
                  - {name: sent_key, type: UTF8, optional: true}
                  - {name: subject, type: UTF8, optional: true}
