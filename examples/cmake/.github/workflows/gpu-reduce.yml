# Checks the GPU code of each push and pull request, and reduces the failures in issues. It needs no GPU.
name: gpu-reduce

on:
  push:
    branches: [main]
  pull_request:
  issues:
    types: [labeled, edited]
  issue_comment:
    types: [created, edited]

jobs:
  check:
    if: github.event_name == 'push' || github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      issues: read
      pull-requests: write # for the comment; a fork's run does without
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.head.sha }} # so that lines are the pull request's own
          persist-credentials: false
      - uses: gpu-reduce/gpu-reduce@v1.0.0
        with:
          build: cmake -B build && cmake --build build -j
          check: ctest --test-dir build --output-on-failure
          build-kernels: nvcc -arch=sm_80 -lineinfo -ptx -odir "$OUT" src/*.cu

  bot:
    # This only saves starting a runner; gpu-reduce checks who asked.
    if: >-
      github.event.label.name == 'needs-reduction' || github.event.sender.type != 'Bot' && (
        (github.event.action == 'created' && contains(github.event.comment.body, '/reduce')) ||
        (github.event.action != 'labeled' && contains(github.event.issue.labels.*.name, 'needs-reduction')))
    runs-on: ubuntu-24.04
    timeout-minutes: 70
    permissions:
      contents: write # for the branch gpu-reduce-cases
      issues: write
      pull-requests: write
      checks: write
    steps:
      - uses: gpu-reduce/gpu-reduce@v1.0.0
        with:
          build-kernels: nvcc -arch=sm_80 -lineinfo -ptx -odir "$OUT" src/*.cu
