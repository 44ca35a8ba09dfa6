# Reduces the failures in issues, on GitHub's own runners. examples/cmake adds a check of pull requests.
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
    runs-on: ubuntu-24.04
    timeout-minutes: 70
    permissions:
      contents: write # for the branch gpu-reduce-cases
      issues: write
      pull-requests: write
      checks: write
    steps:
      - uses: gpu-reduce/gpu-reduce@v1.0.0
