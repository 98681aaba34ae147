name: Newest releases

on:
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  newest:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/set-up
      - run: tox run -e newest
      - if: always()
        uses: ./.github/actions/keep-results
        with:
          name: ${{ matrix.runner }}

  hunt:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      ORT_DISABLE_TELEMETRY: "1"
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/set-up
      - run: python -m pip install --constraint constraints.txt .
      - run: python -m pip install --upgrade onnxruntime
      - run: opgold hunt --runtime onnxruntime --seconds 600 --seed "$GITHUB_RUN_NUMBER" --suites suites/ort --out found
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: hunt
          path: found/
          overwrite: true

  report:
    if: always()
    needs: newest
    uses: ./.github/workflows/report.yml
    permissions:
      actions: read
      contents: read
    with:
      jobs: ${{ toJSON(needs) }}
      baseline-workflow: nightly.yml
      baseline-event: schedule
      github: true
