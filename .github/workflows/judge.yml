name: Judge the reference

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  judge:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: judge
        uses: ./
        with:
          app: .
          args: --strict --min-score 1000 --min-accuracy 0.99
      - if: ${{ !cancelled() && steps.judge.outputs.folder != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: judge-results
          path: ${{ steps.judge.outputs.folder }}
