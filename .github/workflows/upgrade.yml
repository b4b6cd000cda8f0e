name: Newest scikit-learn

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
          cache: pip
          cache-dependency-path: requirements.lock
      - run: make setup
      - name: Compare the locked scikit-learn with the newest
        shell: bash
        run: |
          locked=$(.venv/bin/uv pip freeze --python .venv | grep '^scikit-learn==')
          .venv/bin/clfbench check regression --base "$locked" --head scikit-learn --bisect --out reports/check
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: check
          path: reports/check
