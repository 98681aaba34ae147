"""A Transpose of the batch axes, then a Cast, then MatMul with a matrix kills the process as the model is optimised.

A float16 model needs no Cast of its own. Turning off NchwcTransformer, where it dies, cures it.
"""

from opgold import Case, Known, Onnx, Suite, integers, uniform

CAST = "t = Transpose<perm=[1, 2, 0]>(x)  wide = Cast<to=11>(t)  y = MatMul(wide, w)"
PLAIN = "t = Transpose<perm=[1, 2, 0]>(x)  y = MatMul(t, w)"
DIES = Known("onnxruntime>=1.19", outcome="crash", stage="load", signal="SIGSEGV", arch="x86_64")


def case(name, text, x_dtype, w_dtype, **fields):
    model = Onnx(text, constants={"w": uniform(shape=(2, 1), dtype=w_dtype)})
    return Case(name, model, inputs={"x": uniform(shape=(2, 2, 3), dtype=x_dtype)}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28392",
    runtimes=["onnxruntime"],
    cases=[
        case("cast", CAST, "float32", "float64", known=DIES),
        Case(
            "cast-from-integers",
            Onnx(CAST.replace("to=11", "to=1"), constants={"w": uniform(shape=(2, 1))}),
            inputs={"x": integers(-9, 9, shape=(2, 2, 3), dtype="int32")},
            known=DIES,
        ),
        case(
            "float16",
            PLAIN,
            "float16",
            "float16",
            known=[Known("onnxruntime>=1.23,!=1.29.*", outcome="crash", stage="load", signal="SIGSEGV", arch="x86_64")],
        ),
        case("no-cast", PLAIN, "float32", "float32"),
    ],
)
