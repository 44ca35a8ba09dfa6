name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call: # before a release

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      # Debian 12 has LLVM 15, 19 and 22 in its own archive.
      image: golang:1.26-bookworm
      # Bubblewrap needs what Docker's default profiles forbid.
      options: --init --privileged
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Let go build read the checkout, which another user owns
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Test, lint and vet
        # The shared test data is not in the repository, so only tools must be present.
        run: .ci/run tools
