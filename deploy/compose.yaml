# One replica of everything, on one machine. docs/operations/deployment.md says how to start it.

x-servers: &servers
  HAIRSPRING_DATABASE_URL: postgresql://hairspring@postgres:5432/hairspring
  PGPASSWORD: ${POSTGRES_PASSWORD:?put it in deploy/.env}
  HAIRSPRING_NATS_URL: nats://nats:4222
  HAIRSPRING_NATS_USER: hairspring
  HAIRSPRING_NATS_PASSWORD: ${NATS_PASSWORD:?put it in deploy/.env}
  HAIRSPRING_SECRETS_DIR: /run/secrets/hairspring

x-container: &container
  image: hairspring
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *container
  environment: *servers
  volumes: ["./secrets:/run/secrets/hairspring:ro"]
  restart: unless-stopped
  stop_grace_period: 35s
  depends_on:
    migrate: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8470/readyz')"]
    interval: 10s
    start_period: 30s

services:
  gateway:
    <<: *service
    command: [serve, gateway]
    environment:
      <<: *servers
      HAIRSPRING_TOKEN: ${HAIRSPRING_TOKEN:?put it in deploy/.env}
    ports: ["127.0.0.1:8470:8470"]
  trigger-evaluator: {<<: *service, command: [serve, trigger-evaluator]}
  workflow-runner: {<<: *service, command: [serve, workflow-runner]}
  clock: {<<: *service, command: [serve, clock]}
  constraint-listener: {<<: *service, command: [serve, constraint-listener]}
  alert: {<<: *service, command: [serve, alert]}

  migrate:
    <<: *container
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [migrate]
    environment: *servers
    depends_on:
      postgres: {condition: service_healthy}
      nats: {condition: service_healthy}

  apply:
    <<: *container
    command: [apply, /definitions, --owner, compose, --prune]
    environment:
      HAIRSPRING_URL: http://gateway:8470
      HAIRSPRING_TOKEN: ${HAIRSPRING_TOKEN}
    volumes: ["${DEFINITIONS:-../examples/quickstart}:/definitions:ro"]
    depends_on:
      gateway: {condition: service_healthy}

  postgres:
    image: postgres:15-bookworm
    command: [postgres, --shared_buffers=256MB, --max_wal_size=2GB, --autovacuum_naptime=10s]
    environment:
      POSTGRES_USER: hairspring
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hairspring]
      interval: 5s
      start_period: 60s

  nats:
    image: nats:2.11-alpine
    command: [nats-server, --config, /etc/nats/nats.conf]
    environment:
      # nats-server reads these as configuration, so they carry their own quotes.
      SERVICES_PASSWORD: '"${NATS_PASSWORD}"'
      PUBLISHER_PASSWORD: '"${NATS_PUBLISHER_PASSWORD:?put it in deploy/.env}"'
    volumes: ["./kubernetes/overlays/bundled/nats.conf:/etc/nats/nats.conf:ro", "nats:/data"]
    ports: ["127.0.0.1:4222:4222"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8222/healthz"]
      interval: 5s
      start_period: 30s

volumes:
  postgres:
  nats:
