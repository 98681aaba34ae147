"""MatmulTransposeFusion loses the Transpose of a matrix that is multiplied by a vector.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, matrix, other, **fields):
    model = Onnx("t = Transpose<perm=[1, 0]>(x)  y = MatMul(t, v)", constants={"v": uniform(shape=other)})
    return Case(name, model, inputs={"x": uniform(shape=matrix)}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("vector", (3, 3), (3,), known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="values")]),
        case("column", (3, 3), (3, 1)),
    ],
)
