# docs/reference/metrics.md says what to do for each. They need no particular job name.
# Each is about one source. A process with many can raise many at once, so group them by alertname.
groups:
  - name: bronzed
    rules:
      - alert: BronzedDown
        expr: count by (source) (max_over_time(bronzed_build_info[7d])) unless count by (source) (bronzed_build_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No process of {{ $labels.source }} is being scraped.
          next: bronzed status --source {{ $labels.source }}

      - alert: BronzedStuck
        expr: bronzed_stalled_seconds > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A process of {{ $labels.source }} is stuck, and nothing has restarted it.
          next: Restart {{ $labels.instance }}.

      - alert: BronzedBadContract
        expr: max by (source) (bronzed_source_trouble{kind="bad_contract"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }} has no valid contract, and does not run."
          next: bronzed status --source {{ $labels.source }}

      - alert: BronzedStopped
        expr: max by (source) (bronzed_source_trouble{kind="stopped"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }} has stopped, and trying again does not help."
          next: bronzed status --source {{ $labels.source }}

      # For a source that runs for a while after each failure. One that stayed down for five minutes has had its alert.
      - alert: BronzedFailingOften
        expr: |
          max by (source) (increase(bronzed_source_failures_total[30m])) > 5
          unless on (source) max_over_time(ALERTS{alertname="BronzedStopped",alertstate="firing"}[30m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} keeps stopping and starting again."
          next: Search the log for "the source has stopped".

      - alert: BronzedSpoolFailing
        expr: max by (source) (bronzed_source_trouble{kind="spool"}) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Files of {{ $labels.source }} cannot be written to the spool.
          next: bronzed status --source {{ $labels.source }}

      - alert: BronzedContractRefused
        expr: max by (source) (bronzed_source_trouble{kind="refused_contract"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} runs under its old contract, as a change was refused."
          next: bronzed status --source {{ $labels.source }}

      # The "and" leaves out a process that is gone. A source that does not run has its own alert.
      - alert: BronzedNotConsuming
        expr: |
          avg_over_time(bronzed_consuming[10m]) < 0.5 and bronzed_consuming
          unless ignoring (kind) max_over_time(bronzed_source_trouble{kind=~"bad_contract|stopped"}[5m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A process of {{ $labels.source }} is mostly out of its group, or cannot reach Kafka.
          next: bronzed doctor --source {{ $labels.source }}

      # The second half is for a process that drops each batch and reads it again, as with a full spool.
      # One that has restarted may have published after its last scrape. A source that has stopped has its own alert.
      - alert: BronzedNotPublishing
        expr: |
          bronzed_oldest_batch_seconds > bronzed_batch_max_age_seconds + 600
          or (
            increase(bronzed_read_records_total[30m] offset 30m) > 0
            and increase(bronzed_records_total[1h]) == 0
            and resets(bronzed_read_records_total[1h]) == 0
            and bronzed_batch_max_age_seconds <= 1200
            unless ignoring (kind) bronzed_source_trouble{kind="stopped"} > 0
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A batch of {{ $labels.source }} cannot get into the store.
          next: bronzed doctor --source {{ $labels.source }}

      # Old timestamps alone may be a producer's doing, so there must be a backlog too.
      # The last line is for one partition that is not read while others are.
      - alert: BronzedFallingBehind
        expr: |
          max by (source) (bronzed_oldest_unpublished_seconds - bronzed_batch_max_age_seconds) > 1800
          and sum by (source) (bronzed_unread_offsets) > 10000
          or count by (source) (delta(bronzed_unread_offsets[30m]) > 1000 and resets(bronzed_unread_offsets[30m]) == 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} is over half an hour behind its topic."
          next: bronzed status --source {{ $labels.source }}

      # A gap is most often found at start, before the first scrape, where increase() sees none.
      - alert: BronzedRecordsLost
        expr: |
          increase(bronzed_lost_offsets_total[1h]) > 0
          or (bronzed_lost_offsets_total > 0 unless last_over_time(bronzed_lost_offsets_total[1d] offset 1h))
        labels: {severity: critical}
        annotations:
          summary: Retention deleted records of {{ $labels.source }} before they were read.
          next: bronzed audit --source {{ $labels.source }}

      - alert: BronzedLosingCommits
        expr: sum by (source) (increase(bronzed_lost_commits_total[1h])) > 5
        labels: {severity: warning}
        annotations:
          summary: Processes of {{ $labels.source }} keep overtaking each other.
          next: Check that all have the same kafka.group.

      - alert: BronzedLoadsFailed
        expr: max by (source) (bronzed_unloaded_files{state="failed"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Snowflake refuses files of {{ $labels.source }}.
          next: bronzed replay --source {{ $labels.source }} --failed

      - alert: BronzedLoadsOverdue
        expr: max by (source) (bronzed_unloaded_files{state="overdue"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Files of {{ $labels.source }} are published, and Snowflake has not loaded them.
          next: bronzed doctor --source {{ $labels.source }}

      - alert: BronzedIcebergBehind
        expr: min by (source) (bronzed_iceberg_behind) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No daemon of {{ $labels.source }} can update its Iceberg tables.
          next: bronzed status --source {{ $labels.source }}

      - alert: BronzedQuarantining
        expr: |
          sum by (source) (increase(bronzed_rows_total{lane="quarantine"}[1h]))
          / sum by (source) (increase(bronzed_rows_total{lane!="vault"}[1h])) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the rows of {{ $labels.source }} go to quarantine.
          next: bronzed quarantine list --source {{ $labels.source }}

      # By name, so that a process that restarts and sees an old one again is no news.
      - alert: BronzedDrifting
        expr: |
          count by (source) (
            sum by (source, kind, field, name) (bronzed_drift_rows_total)
            unless sum by (source, kind, field, name) (max_over_time(bronzed_drift_rows_total[1d] offset 6h))
          )
        labels: {severity: warning}
        annotations:
          summary: The data of {{ $labels.source }} has left its contract in a new way.
          next: bronzed drift --source {{ $labels.source }}
