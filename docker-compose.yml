# The whole of bronzed on one machine, to try it and to test it. See docs/guides/deploy.md.
#
#   docker compose up --detach --build
#   docker compose run --rm --no-deps setup generate      # sends invented data
#   docker compose --profile monitoring up --detach       # adds Prometheus and Grafana
name: bronzed

# These open nothing but the S3 server below.
x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: bronzed
  AWS_SECRET_ACCESS_KEY: not-a-secret

x-settings: &settings
  <<: *s3-keys
  BRONZED_KAFKA_BROKERS: redpanda:9092
  BRONZED_STORE_URL: s3://lake/bronzed?endpoint=http://s3:8333&use_path_style=true&region=us-east-1
  BRONZED_VAULT_URL: s3://lake-pii/bronzed?endpoint=http://s3:8333&use_path_style=true&region=us-east-1
  # Short, so that there is soon something to see.
  BRONZED_BATCH_MAX_AGE: ${BATCH_MAX_AGE:-30s}

# A topic and a ledger of its own, so that invented load mixes with nothing.
x-loadtest-settings: &loadtest-settings
  <<: *settings
  BRONZED_SOURCE: fan_interactions
  BRONZED_KAFKA_TOPIC: loadtest
  BRONZED_KAFKA_GROUP: bronzed-loadtest
  BRONZED_STORE_URL: s3://lake/loadtest?endpoint=http://s3:8333&use_path_style=true&region=us-east-1
  BRONZED_VAULT_URL: s3://lake-pii/loadtest?endpoint=http://s3:8333&use_path_style=true&region=us-east-1

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-sandbox: &sandbox
  <<: *confined
  build: {context: ., dockerfile: deploy/Dockerfile, target: sandbox}

x-daemon: &daemon
  <<: *confined
  build:
    context: .
    dockerfile: deploy/Dockerfile
    target: daemon
    args: {VERSION: "${VERSION:-devel}"}
  environment:
    <<: *settings
    BRONZED_VAULT_KEY_FILE: /var/lib/bronzed/vault.key
  volumes: ["keys:/var/lib/bronzed:ro"]
  restart: unless-stopped
  # Time to upload two batches. A kill loses nothing, but they are read again.
  stop_grace_period: 5m
  depends_on:
    setup: {condition: service_completed_successfully}

services:
  redpanda:
    image: docker.redpanda.com/redpandadata/redpanda:v25.3.10
    command:
      - redpanda
      - start
      - --mode=dev-container
      - --smp=1
      - --memory=1G
      - --kafka-addr=compose://0.0.0.0:9092,host://0.0.0.0:19092
      - --advertise-kafka-addr=compose://redpanda:9092,host://127.0.0.1:${KAFKA_PORT:-19092}
    ports: ["127.0.0.1:${KAFKA_PORT-19092}:19092"]
    volumes: ["redpanda:/var/lib/redpanda/data"]
    restart: unless-stopped

  s3:
    image: chrislusf/seaweedfs:4.18
    command: [server, -s3, -ip=s3, -ip.bind=0.0.0.0, -volume.max=100, -master.volumePreallocate=false, -master.telemetry=false]
    environment: *s3-keys
    ports: ["127.0.0.1:${S3_PORT-8333}:8333"]
    volumes: ["s3:/data"]
    restart: unless-stopped

  # Waits for those two, and makes the topics, the buckets and the vault key.
  setup:
    <<: *sandbox
    command: [setup, --key-file, /var/lib/bronzed/vault.key]
    environment: *settings
    volumes: ["keys:/var/lib/bronzed"]
    depends_on: [redpanda, s3]

  fan-interactions:
    <<: *daemon
    command: [run, --source, fan_interactions]
    ports: ["127.0.0.1:9464:9464"]

  title-metadata:
    <<: *daemon
    command: [run, --source, title_metadata]
    ports: ["127.0.0.1:9465:9464"]

  box-office:
    <<: *daemon
    command: [run, --source, box_office]
    ports: ["127.0.0.1:9466:9464"]

  marketing-spend:
    <<: *daemon
    command: [run, --source, marketing_spend]
    ports: ["127.0.0.1:9467:9464"]

  loadtest-daemon:
    <<: *daemon
    profiles: [loadtest]
    command: [run]
    environment:
      <<: *loadtest-settings
      BRONZED_VAULT_KEY_FILE: /var/lib/bronzed/vault.key
    ports: ["127.0.0.1:${LOADTEST_PORT-9468}:9464"]

  # Flags after `docker compose run --rm loadtest` go to the test.
  loadtest:
    <<: *sandbox
    profiles: [loadtest]
    entrypoint: [bronzed-sandbox, loadtest, --watch, "http://loadtest-daemon:9464"]
    environment: *loadtest-settings
    depends_on: [loadtest-daemon]

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.2.0
    profiles: [monitoring]
    # Anyone on this machine may look, and nobody can log in.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/bronzed.json
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/bronzed.yml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/dashboards/bronzed.json:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]

volumes:
  redpanda:
  s3:
  keys:
  prometheus:
