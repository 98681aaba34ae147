"""What the host knows of onnx2tf."""

from opgold.spec import Spec

SPEC = Spec(
    "onnx2tf",
    "opgold.runtimes.onnx2tf.backend:Onnx2tfBackend",
    distribution="onnx2tf",
    module="onnx2tf",
    runs_on="litert",
    python=">=3.12",
    own_environment="2.6.9",
    environment={"TQDM_DISABLE": "1"},  # its progress bars would fill the log
)
