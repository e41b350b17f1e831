# The settings of every source in this Deployment. The servers and accounts are examples; see docs/reference/settings.md.
source: ["*"] # add "-NAME" for a source that has a Deployment of its own
packs: none # or * would name the studio's sources too
schemas:
  dir: /etc/bronzed/contracts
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
