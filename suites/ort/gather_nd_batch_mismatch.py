"""GatherND divides by zero when data and indices have different batch sizes.

The inputs are invalid, so the right behaviour is to refuse them. Division by zero does not trap on ARM64, so there
the same releases give an answer.
"""

from opgold import Case, Claim, Known, Onnx, Refusal, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/23828",
    runtimes=["onnxruntime"],
    claim=Claim(runtime="onnxruntime"),
    cases=[
        Case(
            "four-rows-two-indices",
            Onnx(
                "y = GatherND<batch_dims=1>(x, indices)",
                inputs={"x": "float[N,2]", "indices": "int64[M,1]"},
                outputs={"y": "float[M]"},
            ),
            inputs={"x": uniform(shape=(4, 2)), "indices": [[1], [0]]},
            expected=Refusal(stage="run", message="batch size"),
            known=[
                Known(
                    "onnxruntime>=1.15,<1.24.3",
                    outcome="crash",
                    stage="run",
                    signal="SIGFPE",
                    arch="x86_64",
                    also="unoptimised",
                ),
                Known(
                    "onnxruntime>=1.15,<1.24.3",
                    outcome="wrong",
                    message="gave an answer",
                    arch="arm64",
                    also="unoptimised",
                ),
            ],
        ),
    ],
)
