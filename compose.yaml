# mkdir config output, put config.yaml in config/ and PUID, PGID and secrets in .env, then:
#   docker compose up -d
# With CRAWLARR_API_KEY in .env, the dashboard is at http://localhost:9464/.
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
      CRAWLARR_LISTEN: 0.0.0.0:9464
      TMPDIR: /tmp
    ports:
      # DASHBOARD=9464 in .env opens it to other machines.
      - "${DASHBOARD:-127.0.0.1:9464}:9464"
    volumes:
      - ./config:/config:ro
      - ./output:/data
      # For the dashboard's indexes.
      - /tmp
