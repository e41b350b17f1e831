# For promtool. Each source has one fault, but "well", which has all that comes near one.
rule_files: [../../../deploy/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'bronzed_build_info{source="well",version="1"}', values: 1x5 stale}
      - {series: 'bronzed_build_info{source="well",version="2"}', values: _x6 1x40}
      - {series: 'bronzed_stalled_seconds{source="well"}', values: 2x40}
      - {series: 'bronzed_consuming{source="well"}', values: 1x35 0 0 1x5}
      - {series: 'bronzed_batch_max_age_seconds{source="well"}', values: 3600x40}
      - {series: 'bronzed_read_records_total{source="well"}', values: 0+1000x40}
      - {series: 'bronzed_records_total{source="well"}', values: 0x40}
      - {series: 'bronzed_oldest_batch_seconds{source="well"}', values: 3500x40}
      - {series: 'bronzed_oldest_unpublished_seconds{source="well"}', values: 99999x40}
      - {series: 'bronzed_unread_offsets{source="well",partition="0"}', values: 50x40}
      - {series: 'bronzed_lost_offsets_total{source="well"}', values: 0x40}
      - {series: 'bronzed_lost_commits_total{source="well"}', values: 0x20 2x20}
      - {series: 'bronzed_unloaded_files{source="well",state="waiting"}', values: 9x40}
      - {series: 'bronzed_iceberg_behind{source="well"}', values: 0x35 1x5}
      - {series: 'bronzed_rows_total{source="well",lane="main"}', values: 0+1000x40}
      - {series: 'bronzed_rows_total{source="well",lane="quarantine"}', values: 0+5x40}

      - {series: 'bronzed_build_info{source="down"}', values: 1x10 stale}
      - {series: 'bronzed_stalled_seconds{source="stuck"}', values: 0+60x40}
      - {series: 'bronzed_consuming{source="out"}', values: 1x10 0x30}
      - {series: 'bronzed_batch_max_age_seconds{source="held"}', values: 300x40}
      - {series: 'bronzed_oldest_batch_seconds{source="held"}', values: 0+60x40}
      - {series: 'bronzed_batch_max_age_seconds{source="looping"}', values: 300x40}
      - {series: 'bronzed_read_records_total{source="looping"}', values: 0+1000x40}
      - {series: 'bronzed_records_total{source="looping"}', values: 0x40}
      - {series: 'bronzed_batch_max_age_seconds{source="behind"}', values: 300x40}
      - {series: 'bronzed_oldest_unpublished_seconds{source="behind"}', values: 7200x40}
      - {series: 'bronzed_unread_offsets{source="behind",partition="0"}', values: 50000x40}
      - {series: 'bronzed_unread_offsets{source="one_partition",partition="3"}', values: 0+100x40}
      - {series: 'bronzed_lost_offsets_total{source="gap_at_start"}', values: 70x40}
      - {series: 'bronzed_lost_commits_total{source="rivals"}', values: 0+1x40}
      - {series: 'bronzed_unloaded_files{source="refused",state="failed"}', values: 1x40}
      - {series: 'bronzed_unloaded_files{source="late",state="overdue"}', values: 1x40}
      - {series: 'bronzed_iceberg_behind{source="no_catalog"}', values: 1x40}
      - {series: 'bronzed_rows_total{source="dirty",lane="guest"}', values: 0+1000x40}
      - {series: 'bronzed_rows_total{source="dirty",lane="vault"}', values: 0+1000x40}
      - {series: 'bronzed_rows_total{source="dirty",lane="quarantine"}', values: 0+15x40}
      - {series: 'bronzed_drift_rows_total{source="changed",kind="undeclared",name="coupon"}', values: _x30 5x10}
    promql_expr_test:
      - expr: count by (alertname, source) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="BronzedDown",source="down"}', value: 1}
          - {labels: '{alertname="BronzedStuck",source="stuck"}', value: 1}
          - {labels: '{alertname="BronzedNotConsuming",source="out"}', value: 1}
          - {labels: '{alertname="BronzedNotPublishing",source="held"}', value: 1}
          - {labels: '{alertname="BronzedNotPublishing",source="looping"}', value: 1}
          - {labels: '{alertname="BronzedFallingBehind",source="behind"}', value: 1}
          - {labels: '{alertname="BronzedFallingBehind",source="one_partition"}', value: 1}
          - {labels: '{alertname="BronzedRecordsLost",source="gap_at_start"}', value: 1}
          - {labels: '{alertname="BronzedLosingCommits",source="rivals"}', value: 1}
          - {labels: '{alertname="BronzedLoadsFailed",source="refused"}', value: 1}
          - {labels: '{alertname="BronzedLoadsOverdue",source="late"}', value: 1}
          - {labels: '{alertname="BronzedIcebergBehind",source="no_catalog"}', value: 1}
          - {labels: '{alertname="BronzedQuarantining",source="dirty"}', value: 1}
          - {labels: '{alertname="BronzedDrifting",source="changed"}', value: 1}

  - name: drift that is a day old, and seen again by a new process
    interval: 1h
    input_series:
      - {series: 'bronzed_drift_rows_total{source="a",instance="old",kind="undeclared",name="coupon"}', values: 5x20 stale}
      - {series: 'bronzed_drift_rows_total{source="a",instance="new",kind="undeclared",name="coupon"}', values: _x23 5x2}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 24h, exp_samples: []}

  - name: a restart, a missed scrape long after a gap, and a pod that was replaced as it started
    interval: 1m
    input_series:
      - {series: 'bronzed_read_records_total{source="quiet"}', values: 0x70 20 20 0x80}
      - {series: 'bronzed_records_total{source="quiet"}', values: 0x160}
      - {series: 'bronzed_batch_max_age_seconds{source="quiet"}', values: 300x160}
      - {series: 'bronzed_lost_offsets_total{source="old_gap"}', values: 5x69 stale 5x90}
      - {series: 'bronzed_consuming{source="replaced"}', values: _x100 0 stale}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[80m])', eval_time: 150m, exp_samples: []}

  - name: many sources in one process, whose faults stay apart
    interval: 1m
    input_series:
      - {series: 'bronzed_consuming{instance="p",source="well"}', values: 1x60}
      - {series: 'bronzed_source_trouble{instance="p",source="well",kind="stopped"}', values: 0x30 1 1 0x28}
      - {series: 'bronzed_source_trouble{instance="p",source="well",kind="spool"}', values: 0x30 1x6 0x23}
      - {series: 'bronzed_source_failures_total{instance="p",source="well"}', values: 0x30 2 4x29}

      - {series: 'bronzed_consuming{instance="p",source="invalid"}', values: 0x60}
      - {series: 'bronzed_source_trouble{instance="p",source="invalid",kind="bad_contract"}', values: 1x60}
      - {series: 'bronzed_source_trouble{instance="p",source="invalid",kind="stopped"}', values: 0x60}

      - {series: 'bronzed_consuming{instance="p",source="halted"}', values: 1x5 0x55}
      - {series: 'bronzed_source_trouble{instance="p",source="halted",kind="stopped"}', values: 0x5 1x55}
      - {series: 'bronzed_source_failures_total{instance="p",source="halted"}', values: 0x5 2+2x55}
      - {series: 'bronzed_batch_max_age_seconds{instance="p",source="halted"}', values: 300x60}
      - {series: 'bronzed_read_records_total{instance="p",source="halted"}', values: 0+10x5 50x55}
      - {series: 'bronzed_records_total{instance="p",source="halted"}', values: 0x60}

      - {series: 'bronzed_consuming{instance="p",source="mended"}', values: 0x20 1x40}
      - {series: 'bronzed_source_trouble{instance="p",source="mended",kind="stopped"}', values: 1x20 0x40}
      - {series: 'bronzed_source_failures_total{instance="p",source="mended"}', values: 0+2x20 40x40}

      - {series: 'bronzed_consuming{instance="p",source="out"}', values: 0x60}
      - {series: 'bronzed_source_trouble{instance="p",source="out",kind="stopped"}', values: 0x60}
      - {series: 'bronzed_source_failures_total{instance="p",source="flapping"}', values: 0+1x60}
      - {series: 'bronzed_source_trouble{instance="p",source="full",kind="spool"}', values: 1x60}
      - {series: 'bronzed_source_trouble{instance="p",source="edited",kind="refused_contract"}', values: 1x60}

      # This one moves to a process of its own.
      - {series: 'bronzed_build_info{instance="p",source="moved"}', values: 1x20 stale}
      - {series: 'bronzed_build_info{instance="q",source="moved"}', values: _x22 1x40}
    promql_expr_test:
      - expr: count by (alertname, source) (max_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 55m
        exp_samples:
          - {labels: '{alertname="BronzedBadContract",source="invalid"}', value: 1}
          - {labels: '{alertname="BronzedStopped",source="halted"}', value: 1}
          - {labels: '{alertname="BronzedStopped",source="mended"}', value: 1}
          - {labels: '{alertname="BronzedNotConsuming",source="out"}', value: 1}
          - {labels: '{alertname="BronzedFailingOften",source="flapping"}', value: 1}
          - {labels: '{alertname="BronzedSpoolFailing",source="full"}', value: 1}
          - {labels: '{alertname="BronzedContractRefused",source="edited"}', value: 1}
