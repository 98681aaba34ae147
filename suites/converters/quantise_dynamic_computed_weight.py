"""Dynamic quantisation fails on a Conv with a bias if its weights are computed, as by a Cast from float16.

1.15 optimises the model first, which folds this Cast.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, operands, **fields):
    constants = {"stored": uniform(shape=(2, 1, 2, 2), dtype="float16"), "b": np.float32([0.5, -0.5])}
    text = f"w = Cast<to=1>(stored)  y = Conv({operands})"
    model = Onnx(text, constants={key: value for key, value in constants.items() if key in text})
    return Case(name, model, inputs={"x": uniform(shape=(1, 1, 4, 4))}, options={"weight_type": "QUInt8"}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/13358",
    runtimes=["onnxruntime.quantization:dynamic"],
    cases=[
        case(
            "with-bias",
            "x, w, b",
            known=Known(
                "onnxruntime.quantization:dynamic>=1.16",
                outcome="refused",
                stage="convert",
                message="to be an initializer",
            ),
        ),
        case("no-bias", "x, w"),
    ],
)
