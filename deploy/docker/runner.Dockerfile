# From the repository's top: docker build -f deploy/docker/runner.Dockerfile .
# For a GPU add --target nvidia or --target amd.
ARG CUDA=12.9.1
ARG ROCM=6.4.1

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /gpu-reduce ./cmd/gpu-reduce

FROM debian:12-slim AS base
# Each LLVM becomes a toolchain.
ARG PACKAGES="llvm-19 clang-19 llvm-22 clang-22 lld-22 mlir-22-tools"
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap ca-certificates tini $PACKAGES \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /gpu-reduce /usr/local/bin/
USER 10001:10001
ENV GPU_REDUCE_LOG_FORMAT=json
ENTRYPOINT ["tini", "--", "gpu-reduce", "runner"]

# The vendors' builds for Ubuntu 22.04 need no newer glibc than Debian 12 has.
FROM nvidia/cuda:${CUDA}-devel-ubuntu22.04 AS cuda
RUN mv "$(realpath /usr/local/cuda)" /toolkit

FROM rocm/dev-ubuntu-22.04:${ROCM} AS rocm
RUN mv "$(realpath /opt/rocm)" /toolkit

# libdevice, ptxas, compute-sanitizer and nvcc. NVIDIA's container runtime adds the driver's libraries.
FROM base AS nvidia
USER root
RUN apt-get update && apt-get install -y --no-install-recommends g++ libomp-19-dev && rm -rf /var/lib/apt/lists/*
COPY --from=cuda /toolkit /usr/local/cuda
USER 10001:10001
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility GPU_REDUCE_GPU=only GPU_REDUCE_ALLOW_TOOL=llvm-omp-kernel-replay

# HIP's runtime, the device libraries and hipcc. A job has no LD_LIBRARY_PATH, so the loader is told of them.
FROM base AS amd
USER root
RUN apt-get update && apt-get install -y --no-install-recommends g++ libomp-19-dev libdrm-amdgpu1 libelf1 libnuma1 perl \
    && rm -rf /var/lib/apt/lists/*
COPY --from=rocm /toolkit /opt/rocm
RUN echo /opt/rocm/lib >/etc/ld.so.conf.d/rocm.conf && ldconfig
USER 10001:10001
ENV GPU_REDUCE_GPU=only GPU_REDUCE_ALLOW_TOOL=llvm-omp-kernel-replay GPU_REDUCE_EXPOSE=/opt/rocm

# Last, as that is what a build without --target makes.
FROM base AS cpu
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
