name: Benchmarks

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - uses: actions/cache@v6
        with:
          path: |
            ~/.cache/pip
            ~/.cache/uv
          key: clfbench-${{ github.job }}-${{ hashFiles('pyproject.toml', 'setup.*', '*.lock', 'requirements*.txt') }}
          restore-keys: clfbench-${{ github.job }}-
      - run: make setup
      - name: Compare with the commit before
        # On a pull request, HEAD is its merge into the base branch, whose tip is the first parent.
        # A commit without suite/worker/ cannot be a side.
        run: |
          if git cat-file -e HEAD^1:suite/worker; then
            .venv/bin/clfbench check regression --base git:HEAD^1 --head git:HEAD --out "$RUNNER_TEMP/check/commit"
          fi
      - name: Compare with the last tag, which catches slow drift
        if: ${{ !cancelled() && github.event_name == 'push' }}
        run: |
          if tag=$(git describe --tags --abbrev=0 HEAD^1) && git cat-file -e "$tag:suite/worker"; then
            .venv/bin/clfbench check regression --base "git:$tag" --head git:HEAD --bisect --out "$RUNNER_TEMP/check/tag"
          fi
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: clfbench-check
          path: ${{ runner.temp }}/check

  measure:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - uses: actions/cache@v6
        with:
          path: |
            ~/.cache/pip
            ~/.cache/uv
          key: clfbench-${{ github.job }}-${{ hashFiles('pyproject.toml', 'setup.*', '*.lock', 'requirements*.txt') }}
          restore-keys: clfbench-${{ github.job }}-
      - run: make setup
      - name: Name the machine after its processor
        # Hosted runners have several kinds. asv starts new graphs when any field changes, so the others are fixed.
        run: |
          cpu=$(lscpu | sed -n 's/^Model name: *//p' | head -n 1)
          machine=github-$(printf %s "$cpu" | tr -cs 'A-Za-z0-9' -)
          echo "MACHINE=$machine" >> "$GITHUB_ENV"
          .venv/bin/asv machine --machine "$machine" --cpu "$cpu" --os linux --arch "$(uname -m)" --num_cpu any --ram any
      - name: Measure this commit
        run: .venv/bin/asv run --machine "$MACHINE" --record-samples --show-stderr
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: asv-results
          include-hidden-files: true
          path: .asv/results

  # The only job that may write. It installs nothing, and runs none of the project's code.
  store:
    needs: measure
    if: ${{ !cancelled() && needs.measure.result != 'skipped' }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: asv-results
          path: ${{ runner.temp }}/results
      - name: Add the results to the branch asv-results
        # Runs do not queue, since GitHub drops all but one that wait. Each starts again if another pushed first.
        run: |
          git config user.name github-actions
          git config user.email github-actions@users.noreply.github.com
          for attempt in 1 2 3 4 5 6; do
            if git fetch origin asv-results; then
              git switch --force --detach FETCH_HEAD
            else
              git switch --orphan "first-$attempt"
            fi
            cp -r "$RUNNER_TEMP/results/." .
            git add --all
            git commit --allow-empty --message "Add results for $GITHUB_SHA"
            git push origin HEAD:refs/heads/asv-results && exit
            sleep "$attempt"
          done
          exit 1

  publish:
    needs: store
    if: ${{ !cancelled() && needs.store.result == 'success' }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - uses: actions/cache@v6
        with:
          path: |
            ~/.cache/pip
            ~/.cache/uv
          key: clfbench-${{ github.job }}-${{ hashFiles('pyproject.toml', 'setup.*', '*.lock', 'requirements*.txt') }}
          restore-keys: clfbench-${{ github.job }}-
      - run: make setup
      - name: Publish the history
        run: |
          git worktree add --detach .asv/results origin/asv-results
          .venv/bin/asv publish
          .venv/bin/clfbench report .asv/results --out "$RUNNER_TEMP/history/report"
          cp -r .asv/html "$RUNNER_TEMP/history/asv"
      - uses: actions/upload-artifact@v7
        with:
          name: history
          path: ${{ runner.temp }}/history
