"""A two-class forest whose leaves hold probabilities gives a negative one for class 0, and the wrong label."""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28557",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "one-stump",
            Onnx(
                """
                # As skl2onnx writes it: each leaf holds only the second class's probability.
                label, probabilities = ai.onnx.ml.TreeEnsembleClassifier<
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
                    class_weights=[0.25, 0.875]
                >(x)
                """,
                domains={"ai.onnx.ml": 3},
            ),
            inputs={"x": [[-1.0], [1.0]]},
            expected={"label": [0, 1], "probabilities": [[0.75, 0.25], [0.125, 0.875]]},
            known=[Known("onnxruntime>=1.26,<1.28", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
    ],
)
