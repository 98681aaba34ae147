"""A Cast from float to int32 to bool is shortened to float to bool, so fractions become true.

Turning optimisation off does not stop it. Also reported as https://github.com/microsoft/onnxruntime/issues/13418
and https://github.com/microsoft/onnxruntime/issues/28089.
"""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/11994",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "fractions",
            Onnx("""
                whole = Cast<to=6>(x)
                y = Cast<to=9>(whole)
                """),
            inputs={"x": [-1.5, -0.75, 0.0, 0.25, 2.0]},
            known=[Known("onnxruntime>=1.15,<1.26", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
    ],
)
