"""A tree's equality tests whose true branches meet in one leaf are merged wrongly."""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/24636",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "zero-or-one",
            Onnx(
                """
                # 10 if x is 0 or 1, and otherwise -4.
                y = ai.onnx.ml.TreeEnsembleRegressor<
                    n_targets=1,
                    nodes_treeids=[0, 0, 0, 0],
                    nodes_nodeids=[0, 1, 2, 3],
                    nodes_featureids=[0, 0, 0, 0],
                    nodes_modes=["BRANCH_EQ", "LEAF", "BRANCH_EQ", "LEAF"],
                    nodes_values=[0.0, 0.0, 1.0, 0.0],
                    nodes_truenodeids=[1, 0, 1, 0],
                    nodes_falsenodeids=[2, 0, 3, 0],
                    target_treeids=[0, 0],
                    target_nodeids=[1, 3],
                    target_ids=[0, 0],
                    target_weights=[10.0, -4.0]
                >(x)
                """,
                domains={"ai.onnx.ml": 3},
            ),
            inputs={"x": [[0.0], [1.0], [2.0], [-1.0]]},
            known=[Known("onnxruntime>=1.21,<1.23", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
    ],
)
