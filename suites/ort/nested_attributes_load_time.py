"""A large attribute makes a model slow to load when it lies deep inside If branches."""

from functools import partial

import numpy as np
from onnx import TensorProto, helper

from opgold import Case, Known, Onnx, Relative, Suite

LABELS = 20_000
DEPTH = 15  # the time doubles with each level


def pair(name):
    return helper.make_tensor_value_info(name, TensorProto.INT64, [2])


def nested(depth):
    keys, values = range(LABELS), range(1, LABELS + 1)
    node = helper.make_node("LabelEncoder", ["x"], ["y0"], domain="ai.onnx.ml", keys_int64s=keys, values_int64s=values)
    for level in range(depth):
        negate = helper.make_node("Neg", ["x"], [f"negated{level}"])
        branches = {
            "then_branch": helper.make_graph([node], f"then{level}", [], [pair(f"y{level}")]),
            "else_branch": helper.make_graph([negate], f"else{level}", [], [pair(f"negated{level}")]),
        }
        node = helper.make_node("If", ["encode"], [f"y{level + 1}"], **branches)
    inputs = [pair("x"), helper.make_tensor_value_info("encode", TensorProto.BOOL, [])]
    graph = helper.make_graph([node], "nested", inputs, [pair(f"y{depth}")])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def case(name, depth, **more):
    inputs = {"x": np.array([3, 8]), "encode": np.array(True)}
    return Case(name, Onnx.made_by(partial(nested, depth)), inputs=inputs, **more)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/19022",
    runtimes=["onnxruntime"],
    cases=[
        case("shallow", 1),
        case(
            "deep",
            DEPTH,
            # The load may grow in step with the depth, and no faster.
            budgets=[Relative(of="load", at_most=DEPTH, case="shallow", seconds=30)],
            known=Known("onnxruntime<1.29", outcome="slow"),
        ),
    ],
)
