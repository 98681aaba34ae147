#!/usr/bin/env bash
# Away from the checkout, opgold runs its guide: from a wheel on the oldest supported Python, and from a git URL on the
# newest.
set -euo pipefail
repository=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
uv build --quiet --wheel --out-dir "$scratch"

# The URL is of the working tree as it is now, committed or not.
git init --quiet --bare "$scratch/opgold.git"
snapshot=(git --git-dir "$scratch/opgold.git" --work-tree . -c user.name=CI -c user.email=ci@example.invalid)
"${snapshot[@]}" add --all
"${snapshot[@]}" commit --quiet --message "The working tree"

cp -r --parents README.md docs tests/docs/{manual,test_guide}.py "$scratch"
cd "$scratch"

find_python() {
    local installed
    for installed in "python$1" "${PYENV_ROOT:-$HOME/.pyenv}/versions/$1".*/bin/python; do
        if "$installed" -c '' 2>/dev/null; then command -v "$installed"; return; fi
    done
    micromamba create --quiet --yes --prefix "$scratch/python$1" --channel conda-forge "python=$1" >&2
    echo "$scratch/python$1/bin/python"
}

install() {
    uv venv --quiet --no-project --python "$(find_python "$1")" "env$1"
    uv pip install --quiet --python "env$1" --constraint "$repository/constraints.txt" "$2"
}

install 3.11 "$(echo opgold-*.whl)[all]"
install 3.13 "opgold[onnxruntime] @ git+file://$scratch/opgold.git"
# Both hold the same files, so the second need only run the pages that reach pytest, the templates and the hints.
diff -r --exclude __pycache__ env3.11/lib/python3.11/site-packages/opgold env3.13/lib/python3.13/site-packages/opgold
env3.11/bin/pytest -q -n 2 tests/docs
env3.13/bin/pytest -q tests/docs -k "README or track or repository"

# With a cache of its own, the C runner has to be built from the sources in the wheel.
headers=$(python -c 'from opgold.devices.native.build import find_headers; print(find_headers(print))' | tail -n 1)
OPGOLD_CACHE="$scratch/cache" env3.13/bin/python - "$headers" <<'PYTHON'
import sys
from pathlib import Path

from opgold.devices.native import build

assert "site-packages" in str(build.SOURCES), build.SOURCES
print("Built", build.build_runner(Path(sys.argv[1]), {}, print).name)
PYTHON
