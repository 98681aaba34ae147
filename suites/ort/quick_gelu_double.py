"""x * Sigmoid(1.702 * x) on doubles is fused into QuickGelu, which has no kernel for them."""

import numpy as np

from opgold import Case, Known, Onnx, Suite


def case(name, dtype, **fields):
    model = Onnx(
        """
        scaled = Mul(x, alpha)
        gate = Sigmoid(scaled)
        y = Mul(x, gate)
        """,
        constants={"alpha": dtype(1.702)},
    )
    return Case(name, model, inputs={"x": dtype([-1, 0.5, 2])}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/32421",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "float64",
            np.float64,
            known=[Known("onnxruntime<1.31", outcome="refused", stage="load", message="QuickGelu(1)")],
        ),
        case("float32", np.float32),
    ],
)
