# Reduces kernel launches in the emulator, which needs no GPU and no compiler.
name: Reduce

on:
  issues:
    types: [labeled, edited]
  issue_comment:
    types: [created, edited]

permissions:
  contents: read
  issues: write
  pull-requests: write

jobs:
  reduce:
    # This only saves starting a runner; gpu-reduce checks who asked.
    if: >-
      github.event.label.name == 'needs-reduction' || github.event.sender.type != 'Bot' && (
        (github.event.action == 'created' && contains(github.event.comment.body, '/reduce')) ||
        (github.event.action != 'labeled' && contains(github.event.issue.labels.*.name, 'needs-reduction')))
    runs-on: ubuntu-latest
    timeout-minutes: 70
    steps:
      - uses: gpu-reduce/gpu-reduce@main
