"""An integer Div by a constant zero, in an If branch that is never taken, stops the model from loading.

Constant folding first died of it; later releases refuse the model instead. The issue gives no model: the dead
branch is here so that a right answer exists. Division by zero does not trap on ARM64, so there the early releases
are right.
"""

from opgold import Case, Claim, Known, Onnx, Suite

TEXT = """
    y = If(negate) <
        then_branch = taken () => (int64[2] negated) { negated = Neg(x) },
        else_branch = dead () => (int64[2] scaled) { step = Div(span, gaps) scaled = Mul(x, step) }
    >
"""


def case(name, operator, known):
    model = Onnx(TEXT.replace("Div", operator), constants={"span": 12, "gaps": 0})
    return Case(name, model, inputs={"x": [4, 5], "negate": True}, known=known)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/16998",
    runtimes=["onnxruntime"],
    claim=Claim(runtime="onnxruntime"),
    cases=[
        case(
            "branch-not-taken",
            "Div",
            [
                Known("onnxruntime>=1.15,<1.25", outcome="crash", stage="load", signal="SIGFPE", arch="x86_64"),
                Known("onnxruntime>=1.25", outcome="refused", stage="load", message="Integer division by zero"),
                Known(
                    "onnxruntime:unoptimised>=1.29", outcome="refused", stage="load", message="Integer division by zero"
                ),
            ],
        ),
        case(
            "modulo",
            "Mod",
            [
                Known("onnxruntime>=1.15,<1.25", outcome="crash", stage="load", signal="SIGFPE", arch="x86_64"),
                Known("onnxruntime>=1.25", outcome="refused", stage="load", message="Integer modulo by zero"),
                Known(
                    "onnxruntime:unoptimised>=1.29", outcome="refused", stage="load", message="Integer modulo by zero"
                ),
            ],
        ),
    ],
)
