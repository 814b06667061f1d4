# mkdir config output, put config.yaml in config/ and PUID, PGID and secrets in .env, then:
#   docker compose up -d
services:
  crawlarr:
    build: .
    restart: unless-stopped
    init: true
    # podman's Docker API kills at once unless this is given.
    stop_grace_period: 15s
    # The owner of ./output.
    user: "${PUID:-1000}:${PGID:-1000}"
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    env_file:
      - path: .env
        required: false
    environment:
      TZ: "${TZ:-UTC}"
    volumes:
      - ./config:/config:ro
      - ./output:/data
