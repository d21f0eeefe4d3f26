name: Regression gate

on: pull_request

permissions:
  contents: read

concurrency:
  group: gate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      # HEAD is the pull request merged into its target, so its first parent is the target alone.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
          cache: pip
      - run: python -m pip install -e .
      - name: Compare with the target branch
        run: fastreg check "HEAD^1" HEAD --out reports/check
      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('reports/check/check.md') != '' }}
        run: cat reports/check/check.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gate
          path: reports/check
