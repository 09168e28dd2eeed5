# A hub on PostgreSQL, behind Caddy, which gets and renews its certificate.
# Replace `localhost` with your domain in Caddyfile and in config/mcpyard.yaml, then:
#   (umask 077; printf '%s=%s\n' POSTGRES_PASSWORD "$(openssl rand -hex 32)" MCPYARD_SECRET_KEY "$(openssl rand -hex 32)" >>.env)
#   docker compose up --detach
#   docker compose exec mcpyard mcpyard key create laptop
name: mcpyard

services:
  mcpyard:
    image: ${MCPYARD_IMAGE:-mcpyard}
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges
      # The sandbox needs these three. Without it, a package that may keep files is refused.
      # - seccomp=unconfined
      # - apparmor=unconfined
      # - systempaths=unconfined
    tmpfs: ["/tmp:exec"]
    volumes: [./config:/config:ro, data:/data, shared:/data/hub/shared]
    env_file: [{ path: secrets.env, required: false, format: raw }]
    environment:
      MCPYARD_DATABASE_URL: postgres://mcpyard:${POSTGRES_PASSWORD}@postgres/mcpyard?sslmode=disable
      MCPYARD_SECRET_KEY: ${MCPYARD_SECRET_KEY:?put one in .env, as the top of compose.yaml shows}
      MCPYARD_ADVERTISE_URL: http://mcpyard:3000
      MCPYARD_LOG_FORMAT: json
      MCPYARD_SHUTDOWN_TIMEOUT: 30s
    stop_grace_period: 40s
    depends_on:
      folders: { condition: service_completed_successfully }
      postgres: { condition: service_healthy }

  # A new volume and the folder that it is mounted in belong to root. This gives them to the hub's user.
  folders:
    image: ${MCPYARD_IMAGE:-mcpyard}
    user: root
    network_mode: none
    volumes: [data:/data, shared:/data/hub/shared]
    entrypoint: [install, -d, -o, mcpyard, -g, mcpyard, -m, "700", /data/hub, /data/hub/shared]

  postgres:
    image: ${POSTGRES_IMAGE:-docker.io/library/postgres:18}
    restart: unless-stopped
    volumes: [database:/var/lib/postgresql]
    environment:
      POSTGRES_USER: mcpyard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put one in .env, as the top of compose.yaml shows}
    healthcheck:
      # Over TCP, since the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mcpyard]
      interval: 5s
      start_period: 1m

  caddy:
    image: ${CADDY_IMAGE:-docker.io/library/caddy:2}
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    volumes: [./Caddyfile:/etc/caddy/Caddyfile:ro, certificates:/data]

volumes:
  certificates:
  data:
  database:
  shared:
