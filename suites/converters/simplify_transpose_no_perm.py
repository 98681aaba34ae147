"""onnxsim fails an assertion on a Transpose before a Gemm, if the Transpose leaves `perm` to its default.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, transpose, **fields):
    inputs = {"a": uniform(shape=(2, 3)), "b": uniform(shape=(4, 3))}
    return Case(name, Onnx(f"swapped = {transpose}(b)  y = Gemm(a, swapped)"), inputs=inputs, **fields)


suite = Suite(
    runtimes=["onnxsim"],
    cases=[
        case(
            "default",
            "Transpose",
            known=[Known("onnxsim", outcome="refused", stage="convert", message="undefined attribute 'perm'")],
        ),
        case("written-out", "Transpose<perm=[1, 0]>"),
    ],
)
