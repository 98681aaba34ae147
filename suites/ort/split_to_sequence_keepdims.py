"""Given a scalar `split` and `keepdims=0`, SplitToSequence drops the axis that ONNX's shape inference keeps."""

import numpy as np

from opgold import Case, Known, Onnx, Suite, uniform

ROWS = np.arange(12, dtype=np.float32).reshape(4, 3)
CONTESTED = "The specification ignores keepdims where split is given. The report asks inference to drop the axis too."


def inferred_shape(model):
    """Answers with the shape that inference finds, as an optimiser that folds Shape would."""
    import onnx

    (item,) = (each for each in onnx.shape_inference.infer_shapes(model).graph.value_info if each.name == "item")
    sizes = [dim.dim_value for dim in item.type.tensor_type.shape.dim]
    del model.graph.node[:]
    model.graph.node.append(onnx.helper.make_node("Constant", [], ["y"], value_ints=sizes))
    return model


def first_item(name, split, shape, **more):
    return Case(
        name,
        Onnx(
            f"""
            items = SplitToSequence<axis=0, keepdims=0>(x{", one" if split else ""})
            item = SequenceAt(items, zero)
            y = Shape(item)
            """,
            constants={"zero": 0, **({"one": 1} if split else {})},
            outputs={"y": "int64[R]"},
        ),
        inputs={"x": uniform(shape=(3, 2, 4))},
        expected={"y": shape},
        contested=CONTESTED if split else None,
        **more,
    )


INFERENCE = {"runtimes": ["function:onnx"], "options": {"function": inferred_shape}}
DROPS = Known("onnxruntime", also="unoptimised", outcome="wrong", mismatch="shape")

suite = Suite(
    issue="https://github.com/onnx/onnx/issues/6656",
    runtimes=["onnxruntime"],
    cases=[
        first_item("split", True, [1, 2, 4], known=[DROPS]),
        first_item("split-inferred", True, [1, 2, 4], **INFERENCE),
        Case(
            "longer-pieces",
            Onnx("y = SplitToSequence<keepdims=0>(x, two)", constants={"two": 2}),
            inputs={"x": ROWS},
            expected={"y": [ROWS[:2], ROWS[2:]]},
            known=Known("onnxruntime", also="unoptimised", outcome="refused", stage="run", message="!= new size"),
        ),
        first_item("no-split", False, [2, 4]),
        first_item("no-split-inferred", False, [2, 4], **INFERENCE),
    ],
)
