# The demo's shop in containers, with two Relay processes, Prometheus and Grafana. It is for a trial: the password is
# no secret, and only Grafana and the status pages are published, on the loopback address.
#   docker compose -f ops/compose.yaml up --build

x-postgres: &postgres
  image: postgres:18
  healthcheck:
    # Over TCP, because the image first runs its scripts on a server that has only a socket.
    test: [CMD, pg_isready, --host=localhost, --username=postgres]
    interval: 2s
    retries: 30

x-relay: &relay
  build: {context: .., dockerfile: ops/Dockerfile}
  environment:
    STAGING_URL: postgresql://postgres:trial@staging/relay
    PRIMARY_URL: postgresql://postgres:trial@primary/shop
    MASK_KEY: trial
  # The directory, because a mounted file goes stale when an editor replaces it.
  volumes: ["./compose:/etc/relay:ro"]

services:
  primary:
    <<: *postgres
    command: [postgres, -c, wal_level=logical, -c, max_slot_wal_keep_size=2GB]
    environment: {POSTGRES_DB: shop, POSTGRES_PASSWORD: trial}
    volumes: ["../schema/demo-shop.sql:/docker-entrypoint-initdb.d/shop.sql:ro"]

  staging:
    <<: *postgres
    environment: {POSTGRES_DB: relay, POSTGRES_PASSWORD: trial}

  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 10s
      retries: 12

  setup:
    <<: *relay
    command: [setup]
    depends_on:
      primary: {condition: service_healthy}
      staging: {condition: service_healthy}
      kafka: {condition: service_healthy}

  relay:
    <<: *relay
    scale: 2
    ports: ["127.0.0.1::8080"]
    stop_grace_period: 30s
    restart: unless-stopped
    depends_on:
      setup: {condition: service_completed_successfully}

  prometheus:
    image: prom/prometheus:v2.42.0
    volumes:
      - ./compose/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro

  grafana:
    image: grafana/grafana:11.6.0
    ports: ["127.0.0.1:3000:3000"]
    environment: {GF_AUTH_ANONYMOUS_ENABLED: "true"}
    volumes:
      - ./compose/grafana-datasource.yaml:/etc/grafana/provisioning/datasources/relay.yaml:ro
      - ./compose/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/relay.yaml:ro
      - ./monitoring/dashboard.json:/etc/grafana/dashboards/relay.json:ro
