"""Col2Im over three spatial axes leaves strides and pads out of its count of blocks, so they land elsewhere.

With strides it reads past its input, so the wrong values vary from run to run.
"""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, attributes, image, blocks, **fields):
    model = Onnx(f"y = Col2Im{attributes}(x, image, block)", opset=18, constants={"image": image, "block": [2, 2, 2]})
    return Case(name, model, inputs={"x": uniform(shape=(1, 8, blocks))}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/18156",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "strides",
            "<strides=[2, 2, 2]>",
            [4, 4, 4],
            8,
            known=[
                Known("onnxruntime<1.28", outcome="wrong", mismatch=["values", "nan", "infinity"], also="unoptimised")
            ],
        ),
        case(
            "pads",
            "<pads=[1, 0, 0, 1, 0, 0]>",
            [2, 2, 3],
            6,
            known=[
                Known("onnxruntime<1.28", outcome="wrong", mismatch=["values", "nan", "infinity"], also="unoptimised")
            ],
        ),
        case("neither", "", [2, 2, 3], 2),
    ],
)
