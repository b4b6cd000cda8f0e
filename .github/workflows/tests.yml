name: Tests

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    # .ci/run installs Debian's Chromium.
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run

  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make setup
      - name: Compare scores, times and memory with the base branch
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: .venv/bin/clfbench check regression --base "git:$BASE" --out reports/check
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: check
          path: reports/check
