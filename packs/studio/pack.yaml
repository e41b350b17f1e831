# The pack of a film studio. docs/reference/packs.md describes each key.
name: studio

# What the SQL needs of each source's contract, which schemas.dir may replace.
sources:
  fan_interactions:
    fields:
      string: [id, session, event_id, event_type, region, loyalty_tier, preference, title_id, currency, email, phone, ip]
      timestamp: [event_time]
      float: [sentiment_score]
      decimal: [amount]
    # Required fields order, identify or replace rows, so a NULL in one gives wrong answers.
    required: [event_time]
    lanes:
      verified: {required: [id]}
    # Unless these are marked, silver would show the values themselves and call them tokens.
    pii: [email, phone, ip]
  title_metadata:
    fields:
      string: [imdb_id, title, director, franchise]
      list: [genre, cast]
      integer: [runtime]
      date: [release_date]
      float: [imdb_rating]
      timestamp: [updated_at]
  box_office:
    fields:
      string: [distributor, theater_id, title_id, currency]
      date: [show_date]
      decimal: [local_gross]
    required: [theater_id, title_id, show_date, local_gross]
  marketing_spend:
    fields:
      string: [title_id]
      decimal: [marketing_budget]
    required: [marketing_budget]

rates: currency_rates
quality: quality_checks
data_vault_schema: data_vault

task_graphs:
  - root: route_fan_events
    children: [version_fans, vault_fans, check_fan_contacts]
    finalizer: log_fan_run
    streams:
      - name: new_fan_events
        table: "{{ source('bronze', 'fan_interactions') }}"
        append_only: true
      # The others must show deletes: an erasure brings no new row, and an event that leaves changes its fan.
      - name: fan_event_changes
        table: "{{ source('bronze', 'fan_interactions') }}"
      - name: verified_changes_for_versions
        table: "{{ ref('stg_fan_verified') }}"
      - name: verified_changes_for_vault
        table: "{{ ref('stg_fan_verified') }}"
      - name: vault_changes
        table: "{{ source('vault', 'fan_interactions') }}"
        secure: true
      - name: vault_changes_for_checks
        table: "{{ source('vault', 'fan_interactions') }}"
        secure: true
    work_tables:
      - {name: event_keys_to_route, definition: (event_key VARCHAR)}
      - {name: fans_to_vault, definition: (fan_id VARCHAR)}

  # A graph of its own, so that turning the Data Vault on changes no task that exists.
  - root: load_data_vault
    data_vault: true
    streams:
      - name: fan_changes_for_data_vault
        table: "{{ source('bronze', 'fan_interactions') }}"
      - name: title_changes_for_data_vault
        table: "{{ source('bronze', 'title_metadata') }}"
    work_tables:
      - name: data_vault_events
        definition: |-
          AS
          select * from {{ ref('int_fan_events_dedup') }}
          where false

erasures:
  - name: contacts
    source: fan_interactions
    table: dim_fan_pii_vault
    id_column: fan_id
    made_with: [stg_fan_verified, dim_fans_scd2, stg_fan_guest]
  - name: history
    source: fan_interactions
    only_with_events: true
    table: hub_fan
    id_column: fan_id
    made_with:
      [hub_title, link_fan_title, snapshot_days, sat_fan_profile, sat_fan_contact, sat_title_details,
       data_vault_events]
  - name: events
    source: fan_interactions
    only_with_events: true
    table: stg_fan_verified
    made_with: [stg_fan_guest, dim_fans_scd2, dim_fan_pii_vault]
  # Apart from contacts, as an account that was set up without identity resolution lacks this table.
  - name: links
    source: fan_interactions
    table: stg_fan_contact_checks
    made_with: [int_fan_contacts]

graph:
  parts: [acted_in, bought, directed, fan, lived_in, part_of, reviewed, title, watched]
  when_empty: silver has no fan and no title

lineage:
  # This filter only saves dim_titles_scd1 work, as its QUALIFYs would drop the same rows. Traced, it would make
  # all that reads a title depend on its cast. The test of impact runs the SQL with it.
  ignore: ["where coalesce(cast_position, 1) = 1"]

# Each model's columns, in the order of its last SELECT. Snowflake works out the sizes.
models:
  # models/gold/data_vault
  mart_fan_base_daily:
    columns:
      snapshot_date: DATE
      is_week_end: BOOLEAN
      is_month_end: BOOLEAN
      region: VARCHAR
      loyalty_tier: VARCHAR
      fans: INTEGER
      fans_with_email: INTEGER
      fans_with_phone: INTEGER

  # models/gold/marketing
  agg_fan_lifetime_value:
    columns:
      fan_id: VARCHAR
      fan_key: VARCHAR
      spend_365d_usd: DECIMAL
      lifetime_spend_usd: DECIMAL
      purchases_without_rate: INTEGER
  agg_resolved_fan_value:
    columns:
      resolved_fan_key: VARCHAR
      spend_365d_usd: DECIMAL
      lifetime_spend_usd: DECIMAL
      purchases_without_rate: INTEGER
      guest_spend_365d_usd: DECIMAL
      guest_lifetime_spend_usd: DECIMAL
      guest_purchases_without_rate: INTEGER
      total_spend_usd: DECIMAL

  # models/gold/studio_ops
  agg_franchise_performance:
    columns:
      franchise_name: VARCHAR
      title_key: VARCHAR
      title_id: VARCHAR
      report_date: DATE
      gross_usd: DECIMAL
      theater_count: INTEGER
      rows_without_rate: INTEGER

  # models/governance/metrics
  quality_checks:
    columns:
      check_name: VARCHAR
      table_name: VARCHAR
      failures: INTEGER

  # models/silver/data_vault
  hub_fan:
    task: load_data_vault
    columns:
      fan_key: VARCHAR
      fan_id: VARCHAR
      load_date: TIMESTAMP_NTZ
      record_source: VARCHAR
  hub_title:
    task: load_data_vault
    holds_no_people: true
    columns:
      title_key: VARCHAR
      imdb_id: VARCHAR
      load_date: TIMESTAMP_NTZ
      record_source: VARCHAR
  link_fan_title:
    task: load_data_vault
    columns:
      fan_title_key: VARCHAR
      fan_key: VARCHAR
      title_key: VARCHAR
      load_date: TIMESTAMP_NTZ
      record_source: VARCHAR
  pit_fan_current:
    columns:
      fan_key: VARCHAR
      profile_key: VARCHAR
      profile_load_date: TIMESTAMP_NTZ
      contact_key: VARCHAR
      contact_load_date: TIMESTAMP_NTZ
  pit_fan_daily:
    columns:
      fan_key: VARCHAR
      snapshot_date: DATE
      is_week_end: BOOLEAN
      is_month_end: BOOLEAN
      profile_key: VARCHAR
      profile_load_date: TIMESTAMP_NTZ
      contact_key: VARCHAR
      contact_load_date: TIMESTAMP_NTZ
  sat_fan_contact:
    task: load_data_vault
    columns:
      fan_key: VARCHAR
      load_date: TIMESTAMP_NTZ
      record_source: VARCHAR
      hash_diff: VARCHAR
      effective_from: TIMESTAMP_NTZ
      email_token: VARCHAR
      phone_token: VARCHAR
  sat_fan_profile:
    task: load_data_vault
    columns:
      fan_key: VARCHAR
      load_date: TIMESTAMP_NTZ
      record_source: VARCHAR
      hash_diff: VARCHAR
      effective_from: TIMESTAMP_NTZ
      region: VARCHAR
      loyalty_tier: VARCHAR
      preference: VARCHAR
  sat_title_details:
    task: load_data_vault
    holds_no_people: true
    columns:
      title_key: VARCHAR
      load_date: TIMESTAMP_NTZ
      record_source: VARCHAR
      hash_diff: VARCHAR
      effective_from: TIMESTAMP_NTZ
      title_name: VARCHAR
      director: VARCHAR
      genre: ARRAY
      runtime: INTEGER
      franchise_name: VARCHAR
      release_date: DATE
      imdb_rating: FLOAT
      is_deleted: BOOLEAN
  snapshot_days:
    task: load_data_vault
    holds_no_people: true
    columns:
      snapshot_date: DATE
      is_week_end: BOOLEAN
      is_month_end: BOOLEAN

  # models/silver/dims
  bridge_fan_accounts:
    columns:
      fan_id: VARCHAR
      fan_key: VARCHAR
      resolved_fan_key: VARCHAR
      primary_fan_id: VARCHAR
      evidence: VARCHAR
      confidence: DECIMAL
      email_token: VARCHAR
      phone_token: VARCHAR
  bridge_fan_events:
    columns:
      event_key: VARCHAR
      fan_id: VARCHAR
      session_id: VARCHAR
      resolved_fan_key: VARCHAR
      evidence: VARCHAR
      confidence: DECIMAL
      email_token: VARCHAR
      phone_token: VARCHAR
  dim_date:
    columns:
      date_day: DATE
      date_key: INTEGER
      calendar_year: INTEGER
      calendar_quarter: INTEGER
      calendar_month: INTEGER
      month_name: VARCHAR
      day_of_month: INTEGER
      day_of_year: INTEGER
      iso_day_of_week: INTEGER
      day_name: VARCHAR
      is_weekend: BOOLEAN
      is_month_end: BOOLEAN
      iso_year: INTEGER
      iso_week: INTEGER
      fiscal_year: INTEGER
      fiscal_quarter: INTEGER
      fiscal_month: INTEGER
      fiscal_year_start: DATE
      retail_year: INTEGER
      retail_quarter: INTEGER
      retail_month: INTEGER
      retail_week: INTEGER
      retail_week_start: DATE
      retail_year_start: DATE
      retail_weeks_in_year: INTEGER
  dim_fans_resolved:
    columns:
      resolved_fan_key: VARCHAR
      primary_fan_id: VARCHAR
      accounts: INTEGER
      sessions: INTEGER
      guest_events: INTEGER
      email_token: VARCHAR
      phone_token: VARCHAR
      region: VARCHAR
      loyalty_tier: VARCHAR
      preference: VARCHAR
      first_seen_at: TIMESTAMP_NTZ
      last_seen_at: TIMESTAMP_NTZ
  dim_fans_scd2:
    task: version_fans
    columns:
      fan_version_key: VARCHAR
      fan_key: VARCHAR
      fan_id: VARCHAR
      region: VARCHAR
      loyalty_tier: VARCHAR
      preference: VARCHAR
      join_date: DATE
      valid_from: TIMESTAMP_NTZ
      valid_to: TIMESTAMP_NTZ
      is_current: BOOLEAN
  dim_titles_scd1:
    columns:
      title_key: VARCHAR
      imdb_id: VARCHAR
      title_name: VARCHAR
      director: VARCHAR
      genre: ARRAY
      runtime: INTEGER
      franchise_name: VARCHAR
      release_date: DATE
      release_year: INTEGER
      imdb_rating: FLOAT
      updated_at: TIMESTAMP_NTZ
      is_described: BOOLEAN
      is_deleted: BOOLEAN

  # models/silver/facts
  fact_daily_performance:
    columns:
      title_key: VARCHAR
      title_id: VARCHAR
      is_title_known: BOOLEAN
      franchise_name: VARCHAR
      distributor: VARCHAR
      theater_id: VARCHAR
      report_date: DATE
      days_since_release: INTEGER
      local_gross_amt: DECIMAL
      currency_code: VARCHAR
      gross_usd: DECIMAL
  fact_fan_reviews:
    columns:
      event_key: VARCHAR
      fan_id: VARCHAR
      fan_key: VARCHAR
      session_id: VARCHAR
      event_time: TIMESTAMP_NTZ
      event_date: DATE
      region: VARCHAR
      title_id: VARCHAR
      title_key: VARCHAR
      sentiment_score: FLOAT
  fact_merch_sales:
    columns:
      event_key: VARCHAR
      fan_id: VARCHAR
      fan_key: VARCHAR
      session_id: VARCHAR
      event_time: TIMESTAMP_NTZ
      event_date: DATE
      region: VARCHAR
      title_id: VARCHAR
      title_key: VARCHAR
      amount: DECIMAL
      currency_code: VARCHAR
      amount_usd: DECIMAL
  fact_streaming_subs:
    columns:
      event_key: VARCHAR
      fan_id: VARCHAR
      fan_key: VARCHAR
      session_id: VARCHAR
      event_time: TIMESTAMP_NTZ
      event_date: DATE
      region: VARCHAR
      amount: DECIMAL
      currency_code: VARCHAR
      amount_usd: DECIMAL
  fact_ticket_sales:
    columns:
      event_key: VARCHAR
      fan_id: VARCHAR
      fan_key: VARCHAR
      session_id: VARCHAR
      event_time: TIMESTAMP_NTZ
      event_date: DATE
      region: VARCHAR
      title_id: VARCHAR
      title_key: VARCHAR
      amount: DECIMAL
      currency_code: VARCHAR
      amount_usd: DECIMAL
  fact_watch_events:
    columns:
      event_key: VARCHAR
      fan_id: VARCHAR
      fan_key: VARCHAR
      session_id: VARCHAR
      event_time: TIMESTAMP_NTZ
      event_date: DATE
      region: VARCHAR
      title_id: VARCHAR
      title_key: VARCHAR

  # models/silver/reference
  currency_rates:
    seed_types: {currency_code: varchar, valid_from: date, usd_rate: "decimal(21, 12)"}
    columns:
      currency_code: VARCHAR
      valid_from: DATE
      usd_rate: DECIMAL
  fiscal_calendar:
    seed_types: {first_month: integer}
    columns:
      first_month: INTEGER

  # models/silver/secure
  dim_fan_pii_vault:
    task: vault_fans
    masked: [email, phone]
    columns:
      fan_id: VARCHAR
      email: VARCHAR
      email_token: VARCHAR
      phone: VARCHAR
      phone_token: VARCHAR

  # models/silver/stg
  int_fan_contacts:
    columns:
      event_key: VARCHAR
      fan_id: VARCHAR
      session_id: VARCHAR
      event_time: TIMESTAMP_NTZ
      region: VARCHAR
      loyalty_tier: VARCHAR
      preference: VARCHAR
      email_token: VARCHAR
      phone_token: VARCHAR
      gave_contact: BOOLEAN
      is_in_vault: BOOLEAN
      _stream: VARCHAR
      _partition: INTEGER
      _offset: INTEGER
      _row: INTEGER
      _kafka_timestamp: TIMESTAMP_LTZ
  int_fan_events:
    columns:
      event_key: VARCHAR
      fan_id: VARCHAR
      fan_key: VARCHAR
      session_id: VARCHAR
      event_type: VARCHAR
      event_time: TIMESTAMP_NTZ
      event_date: DATE
      region: VARCHAR
      title_id: VARCHAR
      title_key: VARCHAR
      sentiment_score: FLOAT
      amount: DECIMAL
      currency_code: VARCHAR
  int_fan_events_dedup:
    columns:
      event_key: VARCHAR
      is_verified: BOOLEAN
      fan_id: VARCHAR
      session_id: VARCHAR
      event_id: VARCHAR
      event_type: VARCHAR
      event_time: TIMESTAMP_NTZ
      event_date: DATE
      region: VARCHAR
      loyalty_tier: VARCHAR
      preference: VARCHAR
      title_id: VARCHAR
      sentiment_score: FLOAT
      amount: DECIMAL
      currency_code: VARCHAR
      email_token: VARCHAR
      phone_token: VARCHAR
      ip_token: VARCHAR
      _stream: VARCHAR
      _partition: INTEGER
      _offset: INTEGER
      _row: INTEGER
      _revision: INTEGER
      _kafka_timestamp: TIMESTAMP_LTZ
  int_fan_purchases:
    columns:
      event_key: VARCHAR
      fan_id: VARCHAR
      fan_key: VARCHAR
      session_id: VARCHAR
      event_type: VARCHAR
      event_time: TIMESTAMP_NTZ
      event_date: DATE
      region: VARCHAR
      title_id: VARCHAR
      title_key: VARCHAR
      amount: DECIMAL
      currency_code: VARCHAR
      amount_usd: DECIMAL
  int_fan_unshared_contacts:
    columns:
      token: VARCHAR
      fan_id: VARCHAR
      kind: VARCHAR
      paired_token: VARCHAR
  stg_box_office_currency:
    columns:
      distributor: VARCHAR
      theater_id: VARCHAR
      title_id: VARCHAR
      report_date: DATE
      local_gross_amt: DECIMAL
      currency_code: VARCHAR
      gross_usd: DECIMAL
      _stream: VARCHAR
      _partition: INTEGER
      _offset: INTEGER
      _row: INTEGER
      _kafka_timestamp: TIMESTAMP_LTZ
  stg_box_office_dedup:
    columns:
      distributor: VARCHAR
      theater_id: VARCHAR
      title_id: VARCHAR
      report_date: DATE
      local_gross_amt: DECIMAL
      currency_code: VARCHAR
      gross_usd: DECIMAL
      _stream: VARCHAR
      _partition: INTEGER
      _offset: INTEGER
      _row: INTEGER
      _kafka_timestamp: TIMESTAMP_LTZ
  stg_box_office_flatten:
    columns:
      distributor: VARCHAR
      theater_id: VARCHAR
      title_id: VARCHAR
      report_date: DATE
      local_gross_amt: DECIMAL
      currency_code: VARCHAR
      _stream: VARCHAR
      _partition: INTEGER
      _offset: INTEGER
      _row: INTEGER
      _kafka_timestamp: TIMESTAMP_LTZ
  stg_fan_contact_checks:
    task: check_fan_contacts
    from_vault: [has_email, has_phone]
    columns:
      _stream: VARCHAR
      _partition: INTEGER
      _offset: INTEGER
      _row: INTEGER
      has_email: BOOLEAN
      has_phone: BOOLEAN
  stg_fan_guest:
    task: route_fan_events
    columns:
      event_key: VARCHAR
      session_id: VARCHAR
      event_id: VARCHAR
      event_type: VARCHAR
      event_time: TIMESTAMP_NTZ
      event_date: DATE
      region: VARCHAR
      preference: VARCHAR
      title_id: VARCHAR
      sentiment_score: FLOAT
      amount: DECIMAL
      currency_code: VARCHAR
      email_token: VARCHAR
      phone_token: VARCHAR
      ip_token: VARCHAR
      _stream: VARCHAR
      _partition: INTEGER
      _offset: INTEGER
      _row: INTEGER
      _revision: INTEGER
      _kafka_timestamp: TIMESTAMP_LTZ
  stg_fan_verified:
    task: route_fan_events
    columns:
      event_key: VARCHAR
      fan_id: VARCHAR
      session_id: VARCHAR
      event_id: VARCHAR
      event_type: VARCHAR
      event_time: TIMESTAMP_NTZ
      event_date: DATE
      region: VARCHAR
      loyalty_tier: VARCHAR
      preference: VARCHAR
      title_id: VARCHAR
      sentiment_score: FLOAT
      amount: DECIMAL
      currency_code: VARCHAR
      email_token: VARCHAR
      phone_token: VARCHAR
      ip_token: VARCHAR
      _stream: VARCHAR
      _partition: INTEGER
      _offset: INTEGER
      _row: INTEGER
      _revision: INTEGER
      _kafka_timestamp: TIMESTAMP_LTZ
  stg_titles_parsed:
    columns:
      imdb_id: VARCHAR
      title_name: VARCHAR
      director: VARCHAR
      genre: ARRAY
      cast_member: VARCHAR
      cast_position: INTEGER
      runtime: INTEGER
      franchise_name: VARCHAR
      release_date: DATE
      imdb_rating: FLOAT
      updated_at: TIMESTAMP_NTZ
      is_tombstone: BOOLEAN
      _stream: VARCHAR
      _partition: INTEGER
      _offset: INTEGER
      _row: INTEGER
      _kafka_timestamp: TIMESTAMP_LTZ
