"""A batched 3-D Conv reserves a scratch buffer of its whole unfolded input for each thread."""

from opgold import Absolute, Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28466",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "two-threads",
            Onnx("y = Conv<pads=[2, 2, 2, 2, 2, 2]>(x, w)"),
            inputs={"x": uniform(-1, 1, shape=(2, 4, 32, 32, 32)), "w": uniform(-1, 1, shape=(1, 4, 5, 5, 5))},
            threads=2,
            # Its tensors take 1.3 MB and a thread's stack 8. The buffer is 62 MB a thread, and is hardly touched.
            budgets=[Absolute(of="reserved", mb=64)],
            known=Known("onnxruntime>=1.23.2,<1.27", outcome="slow", message="reserved memory"),
        )
    ],
)
