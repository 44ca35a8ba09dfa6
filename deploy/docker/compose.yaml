# A server, Redis and a runner on one machine. Put the App's key in app.pem, and
# the four variables that are asked for below in .env, both beside this file.
# Set IMAGE_REGISTRY there too for a release's images (docs/installing.md), or else they are built.
name: gpu-reduce

services:
  redis:
    image: redis:7.4
    command:
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?choose one with openssl rand -hex 16}
    volumes: [redis:/data]
    networks: [queue]
    restart: unless-stopped

  server:
    image: ${IMAGE_REGISTRY:-localhost}/gpu-reduce-server:1.0.0
    build: {context: ../.., dockerfile: deploy/docker/server.Dockerfile}
    environment:
      GPU_REDUCE_REDIS: redis://:${REDIS_PASSWORD}@redis:6379
      GPU_REDUCE_APP_ID: ${GPU_REDUCE_APP_ID:?see the App's settings}
      GPU_REDUCE_WEBHOOK_SECRET: ${GPU_REDUCE_WEBHOOK_SECRET:?see the App's settings}
      GPU_REDUCE_PUBLIC_URL: ${GPU_REDUCE_PUBLIC_URL:?where your TLS proxy serves port 8080}
      GPU_REDUCE_PRIVATE_KEY: /run/secrets/app-key
    secrets: [app-key]
    ports: ["127.0.0.1:8080:8080"]
    volumes: [results:/data]
    networks: [default, queue]
    depends_on: [redis]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

  runner:
    image: ${IMAGE_REGISTRY:-localhost}/gpu-reduce-runner:1.0.0
    build: {context: ../.., dockerfile: deploy/docker/runner.Dockerfile}
    environment:
      GPU_REDUCE_REDIS: redis://:${REDIS_PASSWORD}@redis:6379
    networks: [queue]
    depends_on: [redis]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    # Docker's default profiles forbid the namespaces and the /proc that bubblewrap makes.
    security_opt: ["no-new-privileges:true", seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    mem_limit: 14g
    pids_limit: 2500
    stop_grace_period: 60s
    restart: unless-stopped

networks:
  queue: {internal: true}

volumes:
  redis:
  results:

secrets:
  app-key: {file: app.pem} # user 10001 must be able to read it
