"""The onnx2tf backend around a stand-in, since the real one takes 536 MB. `--runtime onnx2tf` runs the real one."""

import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

from opgold import uniform
from opgold.extend import BadInput, Context, Job, Missing, Refused
from opgold.formats.onnx.graphs import onnx_artifact
from opgold.runtimes.onnx2tf.backend import Onnx2tfBackend
from support.lite_runs import converted, model_of
from support.right import right_outputs


@pytest.fixture
def through(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "/nowhere")

    def through(model, inputs, convert=None, **options):
        def write(source, output_folder_path, **_):
            Path(output_folder_path, "model_float32.tflite").write_bytes(converted(onnx.load(source), inputs).data)

        monkeypatch.setitem(sys.modules, "onnx2tf", SimpleNamespace(convert=convert or write))
        job = Job(onnx_artifact(model), inputs, options=options)
        return Onnx2tfBackend("").convert(job, Context(print, lambda: tmp_path))[0]

    return through


def test_the_layout_of_each_output_is_told_from_its_shape(through, workers):
    text = "moved = Relu(x) kept = Transpose<perm=[1,0,2,3]>(x)"
    model, inputs = model_of(text, {"x": uniform(shape=(2, 3, 4, 5))}, inputs={"x": "float[N,3,4,5]"})
    outputs = workers.run("litert", through(model, inputs), inputs).outputs
    for name, want in right_outputs(model, inputs).items():
        np.testing.assert_array_equal(outputs[name], want)


def test_names_that_lost_their_colon_are_found_again(through, workers):
    def write(source, output_folder_path, **_):
        made = converted(*model_of("y__0 = Relu(x__0)", {"x__0": inputs["x:0"]}))
        Path(output_folder_path, "model_float32.tflite").write_bytes(made.data)

    model, inputs = model_of('"y:0" = Relu("x:0")', {"x:0": uniform(shape=(2, 3, 4, 5))})
    outputs = workers.run("litert", through(model, inputs, write), inputs).outputs
    np.testing.assert_array_equal(outputs["y:0"], np.maximum(inputs["x:0"], 0))


def test_a_scalar_input_may_have_become_one_element(through, workers):
    def write(source, output_folder_path, **_):
        made = converted(*model_of("y = Add(x, k)", {**inputs, "k": np.float32([2])}))
        Path(output_folder_path, "model_float32.tflite").write_bytes(made.data)

    model, inputs = model_of("y = Add(x, k)", {"x": np.float32([[1, 2, 3]]), "k": np.array(2, np.float32)})
    assert workers.run("litert", through(model, inputs, write), inputs).outputs["y"].tolist() == [[3, 4, 5]]


def test_a_shape_that_fits_both_layouts_is_not_guessed_at(through):
    with pytest.raises(Missing, match="channels first or last"):
        through(*model_of("y = Relu(x)", {"x": uniform(shape=(1, 3, 3, 3))}))


@pytest.mark.parametrize(
    ("convert", "words"),
    [(lambda *_, **__: sys.exit(1), "exited with status 1"), (lambda *_, **__: None, "wrote no float32")],
)
def test_giving_up_is_a_refusal(through, convert, words):
    with pytest.raises(Refused, match=words):
        through(*model_of("y = Relu(x)", {"x": uniform(shape=(2, 3))}), convert)


OPEN = {"x": "float[N,C]", "z": "float[N,C]"}


@pytest.mark.parametrize(
    ("options", "arguments", "shapes"),
    [
        ({"ois": "x:2,3"}, {"overwrite_input_shape": ["x:2,3"]}, [["N", "C"], [2, 3]]),
        ({"b": 2}, {"batch_size": 2}, [["N", 3], ["N", 3]]),
    ],
)
def test_sizes_that_an_option_sets_are_left_to_onnx2tf_and_its_onnxsim(through, options, arguments, shapes):
    def look(source, output_folder_path, non_verbose, **given):
        ports = [port.type.tensor_type.shape.dim for port in onnx.load(source).graph.input]
        seen.extend([given, [[dim.dim_param or dim.dim_value for dim in port] for port in ports]])
        seen.append(Path(shutil.which("pytest")).parent)

    seen, inputs = [], dict.fromkeys(OPEN, uniform(shape=(2, 3)))
    with pytest.raises(Refused, match="wrote no"):
        through(*model_of("y = Add(x, z)", inputs, inputs=OPEN), look, **options)
    assert seen == [arguments, shapes, Path(sys.executable).parent]


@pytest.mark.parametrize(
    ("options", "words"), [({"ois": "x:1,3"}, "is 2,3"), ({"ois": "image:2,3"}, "Unknown input"), ({"b": 1}, "--dim")]
)
def test_sizes_that_the_inputs_lack_are_the_users_mistake(through, options, words):
    with pytest.raises(BadInput, match=words):
        through(*model_of("y = Relu(x)", {"x": uniform(shape=(2, 3))}), **options)
