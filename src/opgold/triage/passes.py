"""The names by which a release of ONNX Runtime lets its optimiser passes and rewrite rules be turned off.

It has no call that lists them, and ignores a name that it does not know. So a name too many is harmless, since it
can never be part of a cure, and these lists err on that side.
"""

import re
import subprocess
from pathlib import Path

from opgold.devices.worker_executor import WorkerExecutor
from opgold.engine.core import Engine
from opgold.files import explained
from opgold.formats.onnx.text import Onnx
from opgold.sources.tests import Checking, case_test
from opgold.suite.case import Case
from opgold.suite.target import Target

_LOGGED = re.compile(r"GraphTransformer (\S+) modified: ")
_STRING = re.compile(rb"\0([A-Z][A-Za-z0-9_]{7,63})(?=\0)")
# A short name is often built in place and is no string in the library, but its class's name is.
_CLASS = re.compile(rb"N11onnxruntime\d+([A-Z][A-Za-z0-9]+?)E\0")
_WHERE_IS_IT = "import importlib.util as u; print(u.find_spec('onnxruntime').origin)"
# The log names no rewrite rules, and a device's library cannot be read. These are those of 1.15 to 1.32.
KNOWN_RULES = (
    *("CastChainElimination", "CastElimination", "ClipQuantRewrite", "ConvAddFusion", "ConvBNFusion", "ConvMulFusion"),
    *("DivMulFusion", "EliminateDropout", "EliminateIdentity", "EliminateSlice", "ExpandElimination", "FuseReluClip"),
    *("GemmSumFusion", "GemmTransposeFusion", "LabelEncoderFusion", "MatMul_BatchNormalization_Fusion"),
    *("NoopElimination", "NotWhereFusion", "Pad_Fusion", "PreShapeNodeElimination", "ReluQuantRewrite"),
    "UnsqueezeElimination",
)


def logged_passes(engine: Engine, target: Target) -> list[str]:
    """In the order in which they run, from 1.17 on. The model is a harmless one, as a crash would cut the log short."""
    case = Case("probe", Onnx("y = Relu(x)"), inputs={"x": [1.0]}, options={"verbose": True})
    log = engine.run(case_test(case, checking=Checking.NONE), target).log
    return list(dict.fromkeys(_LOGGED.findall(log)))


def library_names(engine: Engine, target: Target) -> list[str]:
    """Everything in the release's library that could be such a name, or nothing if the library is out of reach."""
    executor = engine.connect(target).executor
    if not isinstance(executor, WorkerExecutor):
        return []
    asked = subprocess.run([*executor.interpreter(), "-c", _WHERE_IS_IT], capture_output=True, text=True, check=False)
    names: set[bytes] = set()
    for library in Path(asked.stdout.strip()).parent.glob("capi/onnxruntime_pybind11_state*"):
        with explained("read", library):
            content = library.read_bytes()
        names.update(_STRING.findall(content), _CLASS.findall(content))
    return sorted(name.decode() for name in names if not name.isupper())
