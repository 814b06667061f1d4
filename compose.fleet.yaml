# As for compose.yaml, with `sites` in the config. Then:
#   WORKERS=4 docker compose -f compose.fleet.yaml up -d
x-crawlarr: &crawlarr
  build: .
  restart: unless-stopped
  depends_on: [redis]
  # The owner of ./output.
  user: "${PUID:-1000}:${PGID:-1000}"
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    TZ: "${TZ:-UTC}"
    CRAWLARR_BROKER: redis://redis:6379/0
    TMPDIR: /tmp
    SQLITE_TMPDIR: /tmp
  volumes:
    - ./config:/config:ro
    - ./output:/data
    # Each container's own, for the databases that it works on.
    - /tmp

services:
  redis:
    image: docker.io/library/redis:7-alpine
    restart: unless-stopped
    # It holds nothing that has to outlive it.
    command: [redis-server, --save, ""]
  daemon: *crawlarr
  worker:
    <<: *crawlarr
    command: [worker, --sites-at-once, "8"]
    healthcheck:
      disable: true
    deploy:
      replicas: ${WORKERS:-3}
