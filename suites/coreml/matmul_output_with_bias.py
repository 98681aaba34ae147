"""coremltools refuses x @ w + bias if the product is also an output of the model.

The pass common::fuse_matmul_weight_bias tries to delete the product all the same. No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

X, W, BIAS = np.float32([[1, 2]]), np.float32([[1, -2], [3, 4]]), np.float32([0.5, -1])
RIGHT = {"product": X @ W, "y": X @ W + BIAS}
REFUSED = Known("coreml:emulated", outcome="refused", stage="convert", message="cannot delete op")


def case(name, outputs, passes, **fields):
    model = Onnx("product = MatMul(x, w)  y = Add(product, bias)", constants={"w": W, "bias": BIAS}, outputs=outputs)
    expected = {output: RIGHT[output] for output in outputs}
    return Case(name, model, inputs={"x": X}, expected=expected, options={"pass_pipeline": passes}, **fields)


SUM = {"y": "float[1,2]"}
BOTH = {"product": "float[1,2]", **SUM}

suite = Suite(
    runtimes=["coreml:emulated"],
    cases=[
        case("that-pass-alone", BOTH, ["common::fuse_matmul_weight_bias"], known=REFUSED),
        case("default-passes", BOTH, None, known=REFUSED),
        case("no-passes", BOTH, []),
        case("only-the-sum", SUM, None),
    ],
)
