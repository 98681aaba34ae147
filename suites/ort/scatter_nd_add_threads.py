"""ScatterND with reduction="add" shares its updates among threads, which lose some of those to the same row."""

import numpy as np

from opgold import Case, Known, Onnx, Suite, integers

UPDATES = 20_000
# It takes two cores that are free at once, so the rate is far under the usual one.
RACE = Known("onnxruntime", outcome="wrong", mismatch="values", rate=0.001, also="unoptimised")

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/23396",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            name,
            Onnx('y = ScatterND<reduction="add">(data, rows, updates)'),
            inputs={
                "data": np.zeros((4, 64), np.float32),
                "rows": integers(0, 4, shape=(UPDATES, 1)),
                "updates": np.ones((UPDATES, 64), np.float32),
            },
            threads=threads,
            repeat=repeat,
            known=known,
        )
        for name, threads, repeat, known in [("four-threads", 4, 200, [RACE]), ("one-thread", 1, 10, [])]
    ],
)
