# The settings of every source. Each value here is an example; see docs/reference/settings.md.
kafka:
  brokers: [kafka.example.com:9093]
  sasl:
    mechanism: SCRAM-SHA-512
    username: bronzed
    password_file: /etc/bronzed/secrets/kafka-password
store:
  url: s3://example-lake/bronzed?region=eu-west-1
vault:
  url: s3://example-lake-pii/bronzed?region=eu-west-1
  key_file: /etc/bronzed/vault/vault.key
loader:
  kind: snowpipe
snowflake:
  account: example-account
  user: BRONZED
  private_key_file: /etc/bronzed/secrets/snowflake-key.p8
  storage_integration: BRONZED_LAKE
log:
  format: json
