"""Attention is refused if it is asked for present_key but given no past_key, as in a decoder's first step."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/26262",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "first-step",
            Onnx(
                "y, keys, values = Attention(q, k, v)",
                opset=23,
                outputs=dict.fromkeys(["y", "keys", "values"], "float[1,1,2,4]"),
            ),
            inputs={name: uniform(shape=(1, 1, 2, 4)) for name in "qkv"},
            known=[
                Known(
                    "onnxruntime<1.24",
                    outcome="refused",
                    stage="run",
                    message="both null or both not null",
                    also="unoptimised",
                )
            ],
        ),
    ],
)
