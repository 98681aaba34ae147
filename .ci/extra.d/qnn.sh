#!/usr/bin/env bash
# Qualcomm's compiler and simulator, for every chip. This installs libraries that are under Qualcomm's own licence.
set -euo pipefail

if [[ "$(uname -sm)" != "Linux x86_64" ]]; then
    echo "Not run: Qualcomm's simulator runs only on x86-64 Linux."
    exit 0
fi

pytest -q tests/qnn/test_qnn_simulator.py --qualcomm
pytest -q suites/qnn suites/nnapi/qnn_fallback.py --device=htp-sm{7325,8450,8550,8650,8750,8850}
