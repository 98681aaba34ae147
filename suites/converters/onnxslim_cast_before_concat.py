"""onnxslim removes the Cast to float before a Concat that is cast back, leaving it inputs of two types."""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/inisis/OnnxSlim/issues/279",
    runtimes=["onnxslim"],
    cases=[
        Case(
            "int64-and-float",
            Onnx("""
                real = Cast<to=1>(counts)
                joined = Concat<axis=0>(real, x)
                y = Cast<to=7>(joined)
                """),
            inputs={"counts": [1, 2], "x": [3.0, 4.0]},
            known=[Known("onnxslim<0.1.84", outcome="refused", stage="load", message="bound to different types")],
        ),
    ],
)
