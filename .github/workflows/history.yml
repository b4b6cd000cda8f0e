name: History

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: write

# Two runs at once would race to push the results.
concurrency: history

jobs:
  asv:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make setup
      - name: Check out the results branch
        run: |
          if git show-ref --quiet --verify refs/remotes/origin/asv-results; then
            git worktree add -B asv-results .asv/results origin/asv-results
          else
            git worktree add --detach .asv/results
            git -C .asv/results switch --orphan asv-results
          fi
      - name: Name the machine
        # Every field is fixed, because asv starts new graphs when one changes.
        run: .venv/bin/asv machine --machine github --os ubuntu --arch x64 --cpu hosted --num_cpu hosted --ram hosted
      - name: Measure this commit
        run: .venv/bin/asv run --machine github --record-samples --show-stderr
      - name: Keep the results, failed cases included
        if: ${{ !cancelled() }}
        working-directory: .asv/results
        run: |
          git add --all
          git -c user.name=github-actions -c user.email=github-actions@users.noreply.github.com \
            commit --message "Add results for $GITHUB_SHA"
          git push origin asv-results
      - name: Publish
        if: ${{ !cancelled() }}
        run: |
          .venv/bin/asv publish
          .venv/bin/clfbench report .asv/results --out reports/history
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: history
          include-hidden-files: true
          path: |
            .asv/html
            reports/history
