# The server, Prefect on PostgreSQL, and workers. docs/deploying.md has the steps.
#
# .env holds POSTGRES_PASSWORD, PREFECT_PASSWORD and WORKER_KEY.
# models.env, which is optional, holds the models' and sources' credentials, such as OPENAI_API_KEY.
name: slowwave

x-image: &image
  build:
    context: ..
    dockerfile: deployments/Dockerfile
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-prefect-client: &prefect-client
  PREFECT_API_URL: http://prefect:4200/api
  PREFECT_API_AUTH_STRING: &prefect-login slowwave:${PREFECT_PASSWORD:?set it in .env}
  DO_NOT_TRACK: "1"

x-credentials: &credentials
  - path: models.env
    required: false

services:
  # It holds only Prefect's runs and schedules. Sessions and memories are in the server's volume.
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_DB: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, prefect]
      interval: 5s
      start_period: 1m

  prefect:
    <<: *image
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD}@postgres:5432/prefect
      PREFECT_SERVER_API_AUTH_STRING: *prefect-login
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED: events,flow_runs
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/slowwave/ui
      DO_NOT_TRACK: "1"
    ports:
      - 127.0.0.1:4200:4200
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:4200/api/ready')"]
      interval: 10s
      start_period: 5m

  # It makes the work pool, registers the deployments of prefect.yaml, and exits.
  deploy:
    <<: *image
    restart: "no"
    command:
      - sh
      - -c
      - >-
        prefect work-pool create slowwave --type process --overwrite
        && prefect --no-prompt deploy --all --prefect-file /etc/slowwave/prefect.yaml
    environment: *prefect-client
    volumes:
      - ./prefect.yaml:/etc/slowwave/prefect.yaml:ro
    depends_on:
      prefect: { condition: service_healthy }
    healthcheck:
      disable: true

  # There can be only one: it holds the data directory.
  server:
    <<: *image
    command: [slowwave, up, --work-pool, --host, 0.0.0.0, --port, "8750"]
    env_file: *credentials
    environment:
      <<: *prefect-client
      SLOWWAVE_SSO_SECRET: ${SSO_SECRET:-}
    volumes:
      - data:/data/slowwave
      - backups:/data/slowwave-backups
      - ./slowwave.toml:/data/slowwave/slowwave.toml:ro
    ports:
      - 127.0.0.1:8750:8750
    stop_grace_period: 1m
    depends_on:
      deploy: { condition: service_completed_successfully }

  worker:
    <<: *image
    command: [slowwave, worker, --health-port, "8751"]
    env_file: *credentials
    environment:
      <<: *prefect-client
      SLOWWAVE_URL: http://server:8750
      SLOWWAVE_KEY: ${WORKER_KEY:-}
    deploy:
      replicas: 2
    depends_on:
      server: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8751/health')"]
      interval: 10s
      start_period: 2m

volumes:
  data:
  backups:
  postgres:
