name: Regression gate

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: gate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
          cache: pip
      - run: python -m pip install -e .
      - id: gate
        uses: ./
        with:
          build: "false"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.gate.outputs.folder }}
        with:
          name: gate
          path: ${{ steps.gate.outputs.folder }}
