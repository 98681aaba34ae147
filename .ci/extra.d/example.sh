#!/usr/bin/env bash
# A package outside opgold adds a real runtime, which then works through check, @PYTHON, pytest and repro.
set -euo pipefail
repository=$PWD
example=$repository/examples/opgold-opencv
release=5.1.0.95
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -r "$example/suites" "$example/golden" .

# Two environments: the host's has opgold and the example, and the other has only OpenCV and numpy.
for name in host other; do uv venv --quiet --no-project --python "$(command -v python)" "$name"; done
uv pip install --quiet --python host --constraint "$repository/constraints.txt" "$repository" "$example"
uv pip install --quiet --python other "opencv-python-headless==$release"

host/bin/opgold check suites --runtime opencv@other --results other.jsonl
grep -q '"verdict": "known"' other.jsonl

uv pip install --quiet --python host "opencv-python-headless==$release"
host/bin/opgold check suites
host/bin/pytest -q suites --opgold-results pytest.jsonl
grep -q '"verdict": "known"' pytest.jsonl

host/bin/opgold repro suites/log_softmax.py::distant-scores --runtime opencv --out report
if other/bin/python report/repro.py > script.log 2>&1; then
    echo "The script does not fail." >&2
    exit 1
fi
grep WRONG: script.log
