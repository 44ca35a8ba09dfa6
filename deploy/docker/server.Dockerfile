# From the repository's top: docker build -f deploy/docker/server.Dockerfile .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /gpu-reduce ./cmd/gpu-reduce

FROM debian:12-slim AS server
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* && install -d -o 10001 -g 10001 /data
COPY --from=build /gpu-reduce /usr/local/bin/
USER 10001:10001
ENV GPU_REDUCE_LISTEN=:8080 GPU_REDUCE_DATA=/data GPU_REDUCE_LOG_FORMAT=json
EXPOSE 8080
ENTRYPOINT ["gpu-reduce", "serve"]
