"""An Einsum of one operand that sums a middle axis and swaps the other two is refused.

Fixed by https://github.com/microsoft/onnxruntime/pull/27225.
"""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, equation, **fields):
    return Case(name, Onnx(f'y = Einsum<equation="{equation}">(x)'), inputs={"x": uniform(shape=(2, 3, 4))}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/18654",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "swapped",
            "ijk->ki",
            known=[
                Known(
                    "onnxruntime<1.25",
                    outcome="refused",
                    stage="run",
                    message="SizeInBytes() was false",
                    also="unoptimised",
                )
            ],
        ),
        case("in-order", "ijk->ik"),
    ],
)
