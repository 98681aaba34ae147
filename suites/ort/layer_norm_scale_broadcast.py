"""LayerNormalization refuses a scale that must be broadcast over its axes, which the specification allows.

Also reported as https://github.com/microsoft/onnxruntime/issues/26432, and fixed by
https://github.com/microsoft/onnxruntime/pull/26613.
"""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/18184",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "scale-for-each-channel",
            Onnx("y = LayerNormalization<axis=1>(x, scale)", constants={"scale": uniform(1, 2, shape=(1, 3, 1, 1))}),
            inputs={"x": uniform(shape=(1, 3, 2, 2))},
            known=[
                Known(
                    "onnxruntime<1.24",
                    outcome="refused",
                    stage="run",
                    message="Size of scale and bias (if provided) must match",
                    also="unoptimised",
                )
            ],
        ),
    ],
)
