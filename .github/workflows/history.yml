name: Benchmark history

on:
  push:
    branches: [main]

# Only `measure` runs the project's code, and it can write nothing.
permissions: {}

concurrency:
  group: benchmark-history

jobs:
  measure:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
          cache: pip
      - run: python -m pip install "asv>=0.6.6" virtualenv
      - name: Restore the kept results
        run: |
          mkdir -p .asv/results
          if git rev-parse --quiet --verify origin/asv-results; then
            git archive origin/asv-results | tar -x -C .asv/results
          fi
      - name: Measure this commit
        # Every runner has a new host name; one fixed name keeps the results on one graph.
        run: |
          asv machine --yes
          asv machine --machine github --cpu hosted --ram hosted
          asv run --machine github --show-stderr "HEAD^!"
      - run: asv publish
      - uses: actions/upload-artifact@v7
        with:
          name: asv-results
          path: .asv/results
          include-hidden-files: true
          if-no-files-found: error
      - uses: actions/upload-pages-artifact@v5
        with:
          path: .asv/html

  keep:
    needs: measure
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - run: git switch asv-results || git switch --orphan asv-results
      - uses: actions/download-artifact@v8
        with:
          name: asv-results
      - name: Commit the results to the asv-results branch
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git add --all
          git commit --allow-empty --message "Add the results of $GITHUB_SHA"
          git push origin asv-results

  publish:
    needs: measure
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
