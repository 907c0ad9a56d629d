# A cluster on one Docker host. docs/guides/deployment.md explains it.
name: prompt-objects

x-node: &node
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  volumes: [data:/data]
  environment:
    PROMPT_OBJECTS_DATABASE_URL: postgresql://postgres@postgres/postgres
    PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a password for the database}
    PROMPT_OBJECTS_TEMPORAL: temporal:7233
    PROMPT_OBJECTS_TOKEN: ${PROMPT_OBJECTS_TOKEN:?Choose a token to sign in with}
    PROMPT_OBJECTS_MODEL:
    ANTHROPIC_API_KEY:
    GEMINI_API_KEY:
    OPENAI_API_KEY:
    OPENROUTER_API_KEY:

services:
  # On first use it makes the environment `default`.
  server:
    <<: *node
    ports: ["127.0.0.1:3000:3000"]
    depends_on:
      postgres: {condition: service_healthy}
      temporal: {condition: service_started}

  worker:
    <<: *node
    command: [worker, default, --host, 0.0.0.0, --port, "3000"]
    deploy: {replicas: 2}
    depends_on:
      server: {condition: service_healthy}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1]
      interval: 2s
      retries: 30

  # The development server, in memory: the journal has all that is needed to start again.
  temporal:
    image: temporalio/temporal
    restart: unless-stopped
    command: [server, start-dev, --headless, --ip, 0.0.0.0, --dynamic-config-value, matching.enableFairness=true]

volumes:
  data:
  postgres:
