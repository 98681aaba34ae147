from contextlib import closing

import numpy as np

from opgold import Onnx
from opgold.extend import Job, Runtime, WorkerExecutor


def test_an_answer_that_nobody_waited_for_is_not_taken_for_the_next():
    """A time limit is a signal, so it may strike between a request and the wait for its answer."""
    inputs = {"x": np.float32([2])}
    dropped, wanted = (Job(Onnx(text).build(inputs), inputs) for text in ("y = Neg(x)", "y = Abs(x)"))
    with closing(WorkerExecutor(Runtime.parse("onnxruntime"), print)) as executor:
        executor.run([dropped])
        (report,) = executor.run([wanted])
    assert report.outputs["y"].tolist() == [2]
