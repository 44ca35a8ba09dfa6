# Reduces on a machine of yours that has bubblewrap, gpu-reduce, compilers and perhaps a GPU.
name: Reduce

on:
  issues:
    types: [labeled, edited]
  issue_comment:
    types: [created, edited]

jobs:
  bot:
    # This only saves starting a runner; gpu-reduce checks who asked.
    if: >-
      github.event.label.name == 'needs-reduction' || github.event.sender.type != 'Bot' && (
        (github.event.action == 'created' && contains(github.event.comment.body, '/reduce')) ||
        (github.event.action != 'labeled' && contains(github.event.issue.labels.*.name, 'needs-reduction')))
    runs-on: [self-hosted, linux]
    timeout-minutes: 130
    permissions:
      contents: write # for the branch gpu-reduce-cases
      issues: write
      pull-requests: write
      checks: write
    steps:
      - uses: gpu-reduce/gpu-reduce@v1.0.0
        with:
          program: /usr/bin/gpu-reduce
          budget: 20m
          max-budget: 2h
        env:
          GPU_REDUCE_TOOLCHAIN: llvm-22=/usr/lib/llvm-22/bin,llvm-main=/opt/llvm-main/bin
          GPU_REDUCE_ATTACHMENT_ORIGIN: https://godbolt.org
          GPU_REDUCE_GPU: nvidia0
          GPU_REDUCE_LABELS: sm_90
