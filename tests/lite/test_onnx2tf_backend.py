"""The onnx2tf backend around a stand-in, since the real one takes 536 MB. `--runtime onnx2tf` runs the real one."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from opgold import uniform
from opgold.extend import Context, Job, Missing, Refused
from opgold.formats.onnx.graphs import onnx_artifact
from opgold.runtimes.onnx2tf.backend import Onnx2tfBackend
from support.lite_runs import converted, model_of
from support.right import right_outputs


@pytest.fixture
def through(monkeypatch, tmp_path):
    def through(model, inputs, convert=None):
        def write(onnx_graph, output_folder_path, non_verbose):
            Path(output_folder_path, "model_float32.tflite").write_bytes(converted(onnx_graph, inputs).data)

        monkeypatch.setitem(sys.modules, "onnx2tf", SimpleNamespace(convert=convert or write))
        return Onnx2tfBackend("").convert(Job(onnx_artifact(model), inputs), Context(print, lambda: tmp_path))[0]

    return through


def test_the_layout_of_each_output_is_told_from_its_shape(through, workers):
    text = "moved = Relu(x) kept = Transpose<perm=[1,0,2,3]>(x)"
    model, inputs = model_of(text, {"x": uniform(shape=(2, 3, 4, 5))}, inputs={"x": "float[N,3,4,5]"})
    outputs = workers.run("litert", through(model, inputs), inputs).outputs
    for name, want in right_outputs(model, inputs).items():
        np.testing.assert_array_equal(outputs[name], want)


def test_a_shape_that_fits_both_layouts_is_not_guessed_at(through):
    with pytest.raises(Missing, match="channels first or last"):
        through(*model_of("y = Relu(x)", {"x": uniform(shape=(1, 3, 3, 3))}))


@pytest.mark.parametrize(
    ("convert", "words"), [(lambda **_: sys.exit(1), "exited with status 1"), (lambda **_: None, "wrote no float32")]
)
def test_giving_up_is_a_refusal(through, convert, words):
    with pytest.raises(Refused, match=words):
        through(*model_of("y = Relu(x)", {"x": uniform(shape=(2, 3))}), convert)
