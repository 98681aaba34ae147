"""An int64 MatMul takes longer from 1.21 than it did in 1.20."""

from opgold import Case, Known, Onnx, Relative, Requires, Suite, integers

X86 = Requires("x86-64", lambda on: on.arch == "x86_64")  # as in the report

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/27153",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "batched",
            Onnx("y = MatMul(a, b)"),
            inputs={"a": integers(-9, 10, shape=(3, 128, 256)), "b": integers(-9, 10, shape=(256, 64))},
            # How much longer depends on the processor, so the budget is only just above the timing's own bias.
            budgets=[Relative(at_most=1.1, runtime="onnxruntime==1.20.0", on="onnxruntime>=1.20", requires=X86)],
            known=Known("onnxruntime>=1.21", outcome="slow", requires=X86),
        )
    ],
)
