"""The one path from ONNX to TFLite and Circle, whose files differ only in their identifier and version.

`source` reads the ONNX graph, `lowering` walks it with the rules in `operators` and `windows`, `program` holds the
result, and `pack` writes it. Images are NHWC in the file; the artifact's meta tells the runtime which to transpose.
"""

from opgold.formats.lite.from_onnx import operators, windows
from opgold.formats.lite.from_onnx.lowering import Lowering
from opgold.formats.lite.from_onnx.pack import pack
from opgold.formats.lite.from_onnx.source import Source
from opgold.formats.onnx.graphs import read_onnx
from opgold.worker.job import Artifact, Tensors

RULES = {**operators.RULES, **windows.RULES}


def convert(model: Artifact, inputs: Tensors, format: str) -> Artifact:
    program = Lowering(Source(read_onnx(model), inputs), RULES).lower()
    return Artifact(format, pack(program, format), meta={"channels_last": program.channels_last})
