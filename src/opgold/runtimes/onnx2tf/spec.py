"""What the host knows of onnx2tf."""

from pathlib import Path

from opgold.runtimes.onnx2tf.backend import OPTIONS, arguments_of, fixed_shapes
from opgold.spec import Repro, ScriptParts, Spec

SPEC = Spec(
    "onnx2tf",
    "opgold.runtimes.onnx2tf.backend:Onnx2tfBackend",
    distribution="onnx2tf",
    module="onnx2tf",
    options=tuple(OPTIONS),
    runs_on="litert",
    python=">=3.12",
    own_environment="2.6.9",
    environment={"TQDM_DISABLE": "1"},  # its progress bars would fill the log
    repro=Repro(
        Path(__file__).with_name("repro.py.jinja"),
        lambda job, version: ScriptParts(
            job.model, values={"arguments": arguments_of(job), "shapes": fixed_shapes(job)}
        ),
    ),
)
