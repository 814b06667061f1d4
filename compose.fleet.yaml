# As for compose.yaml, with `sites` in the config and perhaps WORKERS=4 in .env. Then:
#   docker compose -f compose.fleet.yaml up -d
x-crawlarr: &crawlarr
  build: .
  restart: unless-stopped
  depends_on: [redis]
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
  environment: &environment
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
  daemon:
    <<: *crawlarr
    environment:
      <<: *environment
      CRAWLARR_LISTEN: 0.0.0.0:9464
    ports:
      - "${DASHBOARD:-127.0.0.1:9464}:9464"
  worker:
    <<: *crawlarr
    command: [worker, --sites-at-once, "8"]
    healthcheck:
      disable: true
    deploy:
      replicas: ${WORKERS:-3}
