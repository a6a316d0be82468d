# Runs the watcher and its Redis beside `datahub docker quickstart`: docker compose up --build
name: regate

services:
  watcher:
    build: .
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      regate-redis:
        condition: service_healthy
    healthcheck:
      # The image's own check, made often enough for `docker compose up --wait`.
      interval: 10s
    # Health checks and metrics, and the API once it has a token.
    ports: ['127.0.0.1:8484:8484']
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    environment:
      # Not taken from your shell, where they would name localhost. Port 9092 also leads back to localhost.
      DATAHUB_GMS_URL: http://datahub-gms:8080
      KAFKA_BOOTSTRAP_SERVER: broker:29092
      REDIS_URL: redis://regate-redis:6379
      REGATE_HTTP_HOST: 0.0.0.0
      DATAHUB_UI_URL: ${DATAHUB_UI_URL:-http://localhost:9002}
      DATAHUB_GMS_TOKEN: ${DATAHUB_GMS_TOKEN:-}
      # These two as the container sees them, so not localhost. No quickstart needs the first.
      SCHEMA_REGISTRY_URL: ${SCHEMA_REGISTRY_URL:-}
      MLFLOW_TRACKING_URI: ${REGATE_MLFLOW_URL:-}
      MLFLOW_TRACKING_USERNAME: ${MLFLOW_TRACKING_USERNAME:-}
      MLFLOW_TRACKING_PASSWORD: ${MLFLOW_TRACKING_PASSWORD:-}
      MLFLOW_TRACKING_TOKEN: ${MLFLOW_TRACKING_TOKEN:-}
      REGATE_API_TOKEN: ${REGATE_API_TOKEN:-}
      REGATE_PUBLIC_URL: ${REGATE_PUBLIC_URL:-}
      # A file is given as the container sees it, such as /etc/regate/policy.yaml for ./config/policy.yaml.
      REGATE_CONFIG: ${REGATE_CONFIG:-}
      REGATE_POLICY: ${REGATE_POLICY:-}
      REGATE_SAME_CATALOG: ${REGATE_SAME_CATALOG:-}
      REGATE_SOURCE: ${REGATE_SOURCE:-}
      REGATE_WRITE_BACK: ${REGATE_WRITE_BACK:-}
      SLACK_BOT_TOKEN: ${SLACK_BOT_TOKEN:-}
      SLACK_CHANNEL: ${SLACK_CHANNEL:-}
      SLACK_WEBHOOK_URL: ${SLACK_WEBHOOK_URL:-}
      SLACK_APP_TOKEN: ${SLACK_APP_TOKEN:-}
      REGATE_ALERTMANAGER_URL: ${REGATE_ALERTMANAGER_URL:-}
      REGATE_OIDC_CLIENT_SECRET: ${REGATE_OIDC_CLIENT_SECRET:-}
      REGATE_WEBHOOK_URL: ${REGATE_WEBHOOK_URL:-}
      REGATE_WEBHOOK_SECRET: ${REGATE_WEBHOOK_SECRET:-}
    volumes:
      - ./config:/etc/regate:ro
    networks: [default, datahub]

  # It has no password, so it stays off DataHub's network and publishes no port.
  regate-redis:
    image: redis:8
    command: [redis-server, --appendonly, 'yes', --maxmemory-policy, noeviction]
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      retries: 30
    volumes:
      - state:/data

volumes:
  state:

networks:
  datahub:
    name: datahub_network
    external: true
