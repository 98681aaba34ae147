"""GRU and LSTM abort the process on a batch of no sequences, where RNN gives the empty answer.

No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite, uniform

ABORTS = Known("onnxruntime>=1.15", outcome="crash", stage="run", signal="SIGABRT", also="unoptimised")


def case(operator, gates, **fields):
    weights = uniform(shape=(1, 2 * gates, 2))
    model = Onnx(f"y = {operator}<hidden_size=2>(x, w, r)", constants={"w": weights, "r": weights})
    inputs, expected = {"x": np.zeros((3, 0, 2), "float32")}, {"y": np.zeros((3, 1, 0, 2), "float32")}
    return Case(operator.lower(), model, inputs=inputs, expected=expected, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[case("GRU", 3, known=ABORTS), case("LSTM", 4, known=ABORTS), case("RNN", 1)],
)
