name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
    inputs:
      ipad:
        description: Also run on the self-hosted iPad
        type: boolean
        default: false

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

env:
  MOBILE_RELEASE: ${{ vars.ONNXRUNTIME_MOBILE_RELEASE || '1.30.0' }}
  ONE_RELEASE: ${{ vars.ONE_RELEASE || '1.30.1' }}
  POD_HOST: ${{ vars.ONNXRUNTIME_POD_HOST || 'https://download.onnxruntime.ai' }}

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        environment: [lint, tests]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/set-up
      - uses: mamba-org/setup-micromamba@v2
      - name: Check the workflows
        if: matrix.environment == 'lint'
        run: |
          sudo env "PATH=$PATH" bash .ci/install.d/actionlint.sh
          bash .ci/extra.d/actionlint.sh
      - if: matrix.environment == 'tests'
        uses: ./.github/actions/install-qemu
      - run: tox run -e ${{ matrix.environment }}

  suites:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linux-x86-64, runner: ubuntu-24.04, environment: linux }
          - { name: linux-arm64, runner: ubuntu-24.04-arm, environment: linux }
          - { name: arm64-emulated, runner: ubuntu-24.04, environment: arm64 }
          - { name: luci, runner: ubuntu-24.04, environment: luci }
          - { name: qnn, runner: ubuntu-24.04, environment: qnn }
          - { name: pytorch, runner: ubuntu-24.04, environment: pytorch }
          - { name: macos, runner: macos-15, environment: macos }
          - { name: ios-simulator, runner: macos-15, environment: ios-simulator }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/set-up
      - if: matrix.environment == 'arm64'
        uses: mamba-org/setup-micromamba@v2
      - if: matrix.environment == 'arm64'
        uses: ./.github/actions/install-qemu
      - if: matrix.environment == 'ios-simulator'
        uses: ./.github/actions/fetch-xcframework
      # Unpacked, since installing it would also fetch TensorFlow for the package's other tools.
      - name: Fetch luci from Samsung's release of ONE
        if: matrix.environment == 'luci'
        run: |
          curl --fail --location --retry 3 --output "$RUNNER_TEMP/one.deb" \
            "https://github.com/Samsung/ONE/releases/download/$ONE_RELEASE/one-compiler-noble_${ONE_RELEASE}_amd64.deb"
          dpkg-deb --extract "$RUNNER_TEMP/one.deb" "$RUNNER_TEMP/one"
          "$RUNNER_TEMP/one/usr/share/one/bin/circle-interpreter" --version
          echo "OPGOLD_LUCI=$RUNNER_TEMP/one/usr/share/one/bin" >>"$GITHUB_ENV"
      - name: Boot a simulated iPad
        if: matrix.environment == 'ios-simulator'
        run: |
          udid=$(xcrun simctl list devices available --json |
            jq -er '[.devices[][] | select(.name | startswith("iPad"))] | sort_by(.name) | last | .udid')
          xcrun simctl bootstatus "$udid" -b
      - run: tox run -e ${{ matrix.environment }}
      - if: always()
        uses: ./.github/actions/keep-results
        with:
          name: ${{ matrix.name }}

  android-emulator:
    strategy:
      fail-fast: false
      matrix:
        api-level: [28, 34] # NNAPI heeds its CPU flags from 29 on
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/set-up
      - name: Fetch ONNX Runtime's AAR
        run: |
          mvn --batch-mode --quiet dependency:copy -DoutputDirectory="$RUNNER_TEMP/aar" \
            -Dartifact="com.microsoft.onnxruntime:onnxruntime-android:$MOBILE_RELEASE:aar"
          echo "OPGOLD_ANDROID_AAR=$RUNNER_TEMP/aar" >>"$GITHUB_ENV"
      - name: Let the emulator use KVM
        run: sudo chown "$USER" /dev/kvm
      # https://github.com/ReactiveCircus/android-emulator-runner/issues/455
      - name: Make room for the emulator's data partition, of over 7 GB
        run: sudo rm -rf /usr/share/dotnet /usr/share/swift /usr/local/.ghcup /opt/hostedtoolcache/CodeQL
      - uses: reactivecircus/android-emulator-runner@v2
        timeout-minutes: 35 # less than the job's, so that results are kept
        with:
          api-level: ${{ matrix.api-level }}
          arch: x86_64
          # The action's defaults, and a log file. crashpad_handler outlives the emulator, and the action would wait for
          # as long as that held its pipes: https://github.com/ReactiveCircus/android-emulator-runner/issues/385
          emulator-options: -no-window -gpu swiftshader_indirect -no-snapshot -noaudio -no-boot-anim >emulator.log 2>&1
          script: tox run -e android-emulator
      - name: Show the emulator's log
        if: failure()
        run: cat emulator.log || true
      - if: always()
        uses: ./.github/actions/keep-results
        with:
          name: android-emulator-${{ matrix.api-level }}

  # Never for a pull request: its code would run on somebody's own Mac.
  ipad:
    if: inputs.ipad || (github.event_name == 'push' && vars.OPGOLD_IPAD == 'true')
    runs-on: [self-hosted, macOS, ipad]
    timeout-minutes: 90
    concurrency: ipad
    env:
      OPGOLD_APPLE_TEAM: ${{ vars.OPGOLD_APPLE_TEAM }}
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/fetch-xcframework
      - run: tox run -e ipad
      - if: always()
        uses: ./.github/actions/keep-results
        with:
          name: ipad

  report:
    if: always()
    needs: [checks, suites, android-emulator, ipad]
    uses: ./.github/workflows/report.yml
    permissions:
      actions: read
      contents: read
    with:
      jobs: ${{ toJSON(needs) }}
      baseline-workflow: ci.yml
      baseline-event: push
      # A pull request leaves out the iPad, and may remove cases. A job that is lost still shows in `jobs`.
      partial: ${{ github.event_name == 'pull_request' }}
