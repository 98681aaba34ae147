"""What a worker imports must work in an old release's environment, and hide nothing that is there."""

import ast
import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import opgold
from opgold.extend import Runtime, Spec, WorkerExecutor
from opgold.spec import all_specs
from support.runs import ROOT

IMPORT_THEM = """
import importlib, json, sys
import numpy
before = set(sys.modules)
for name in sys.argv[1:]:
    importlib.import_module(name)
print(json.dumps({name: getattr(sys.modules[name], "__file__", None) for name in sys.modules.keys() - before}))
"""


def test_worker_sides_need_only_python_39_and_numpy():
    backends = [spec.backend.partition(":")[0] for spec in all_specs() if spec.backend_package == "opgold"]
    modules = ["opgold.extend", "opgold.worker.serve", "opgold.runtimes.coreml.remote", *backends]
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", IMPORT_THEM, *modules]))
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names <= {"opgold", "numpy"}
    assert "tomllib" not in loaded
    for name, path in loaded.items():
        if name.startswith("opgold"):
            ast.parse(Path(path).read_text(), path, feature_version=(3, 9))


def test_no_file_of_opgold_shadows_a_module_in_a_worker(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/standins")
    package = Path(opgold.__file__).parent
    names = {path.stem for path in package.rglob("*") if path.stem.isidentifier() and not path.stem.startswith("_")}
    assert {"onnx", "onnxruntime", "wire"} <= names
    with closing(WorkerExecutor(Runtime.of(Spec("unregistered", "outside_package:Scaler")), print)) as executor:
        found = executor.call("where", {"names": sorted(names - {"opgold"})}, 60).details["answer"]
    assert found["onnxruntime"]
    assert {name: origin for name, origin in found.items() if origin and str(package) in origin} == {}
