# One hub behind Caddy, which gets and renews its certificate.
# Replace `localhost` with your domain in Caddyfile and in config/mcpyard.yaml, then:
#   docker compose up --detach
#   docker compose exec mcpyard mcpyard key create laptop
name: mcpyard

services:
  mcpyard:
    image: ${MCPYARD_IMAGE:-mcpyard}
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    tmpfs: ["/tmp:exec"]
    volumes: [./config:/config:ro, data:/data]
    env_file: [{ path: secrets.env, required: false, format: raw }]
    environment:
      MCPYARD_LOG_FORMAT: json
      MCPYARD_SHUTDOWN_TIMEOUT: 30s
    stop_grace_period: 40s

  caddy:
    image: ${CADDY_IMAGE:-docker.io/library/caddy:2}
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    volumes: [./Caddyfile:/etc/caddy/Caddyfile:ro, certificates:/data]

volumes:
  certificates:
  data:
