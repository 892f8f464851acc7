# docs/deployment.md says how to turn on the optional profiles.
services:
  bot:
    build: .
    env_file: .env
    ports: ["127.0.0.1:${PORT:-8000}:${PORT:-8000}"]
    volumes: ["data:/data"]
    restart: unless-stopped
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging: &rotated
      driver: local
    depends_on:
      postgres: {condition: service_healthy, required: false}

  tunnel:
    profiles: [tunnel]
    image: cloudflare/cloudflared
    command: tunnel --no-autoupdate run
    environment:
      TUNNEL_TOKEN: ${TUNNEL_TOKEN:-}
    restart: unless-stopped
    logging: *rotated

  searxng:
    profiles: [searxng]
    image: searxng/searxng
    configs: [{source: searxng, target: /etc/searxng/settings.yml}]
    restart: unless-stopped
    logging: *rotated

  postgres:
    profiles: [postgres]
    image: postgres:15-alpine
    environment:
      POSTGRES_USER: kinline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, kinline]
      interval: 5s
    restart: unless-stopped
    logging: *rotated

configs:
  searxng:
    content: |
      use_default_settings: true
      server:
        secret_key: reachable-only-inside-compose
        limiter: false
      search:
        formats: [html, json]

volumes:
  data:
  postgres:
