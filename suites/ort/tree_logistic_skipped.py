"""A two-class TreeEnsembleClassifier skips its LOGISTIC transform when no leaf's weight is negative.

The first fix broke plain forests (forest_binary_probabilities.py). Since the second, the probabilities are right, but
the label again compares the untransformed score with 0.5.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite


def case(name, weights, **fields):
    model = Onnx(
        f"""
        label, probabilities = ai.onnx.ml.TreeEnsembleClassifier<
            post_transform="LOGISTIC",
            classlabels_int64s=[0, 1],
            nodes_treeids=[0, 0, 0],
            nodes_nodeids=[0, 1, 2],
            nodes_featureids=[0, 0, 0],
            nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF"],
            nodes_values=[0.0, 0.0, 0.0],
            nodes_truenodeids=[1, 0, 0],
            nodes_falsenodeids=[2, 0, 0],
            class_treeids=[0, 0],
            class_nodeids=[1, 2],
            class_ids=[0, 0],
            class_weights={weights}
        >(x)
        """,
        domains={"ai.onnx.ml": 3},
    )
    second = 1 / (1 + np.exp(-np.float32(weights)))
    expected = {"label": np.int64(second > 0.5), "probabilities": np.stack([1 - second, second], axis=1)}
    return Case(name, model, inputs={"x": [[-1.0], [1.0]]}, expected=expected, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/27533",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "weights-positive",
            [1.0, 2.0],
            known=[Known("onnxruntime<1.26", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
        case(
            "score-below-a-half",
            [0.25, 2.0],
            known=[
                Known("onnxruntime<1.26", outcome="wrong", mismatch="values", also="unoptimised"),
                Known("onnxruntime>=1.28", outcome="wrong", mismatch="values", also="unoptimised"),
            ],
        ),
        case("one-weight-negative", [-1.0, 2.0]),
    ],
)
