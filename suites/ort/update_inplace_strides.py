"""Updating a bound OrtValue in place copies the array's memory as it lies, and ignores its strides."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

ROWS = np.arange(12, dtype=np.float32).reshape(3, 4)
IGNORES_STRIDES = Known("onnxruntime<1.30", outcome="wrong", mismatch="values", also="unoptimised")

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/13548",
    runtimes=["onnxruntime"],
    cases=[
        Case(name, Onnx("y = Neg(x)"), inputs={"x": x}, options={"io_binding": True}, known=known)
        for name, x, known in [("column-major", np.asfortranarray(ROWS), [IGNORES_STRIDES]), ("row-major", ROWS, [])]
    ],
)
