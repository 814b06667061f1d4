# mkdir config output, put config.yaml in config/, then: docker compose up -d
services:
  crawlarr:
    build: .
    restart: unless-stopped
    # The owner of ./output.
    user: "${PUID:-1000}:${PGID:-1000}"
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      TZ: "${TZ:-UTC}"
    volumes:
      - ./config:/config:ro
      - ./output:/data
