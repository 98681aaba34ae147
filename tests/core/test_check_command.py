import numpy as np
import pytest

from opgold import Onnx, uniform
from support.models import write_folder
from support.runs import ROOT, run_opgold


def test_folders_files_and_case_ids(tmp_path):
    x = {"x": [[-1.0, 2.0]]}
    write_folder(tmp_path / "zoo/given", "y = Relu(x)", x, {"y": [[0.0, 2.0]]})
    write_folder(tmp_path / "zoo/from oracle é", "y = Tanh(x)", x)
    bare = write_folder(tmp_path / "bare", "y = Sigmoid(x)", x) / "model.onnx"
    case = f"{ROOT}/suites/ort/relu_clip_double.py::float64[onnxruntime]"
    run = run_opgold("check", "zoo", bare, case, cwd=tmp_path)
    assert run.status == 0, run.output
    assert [(r["case"], r["verdict"], r.get("golden")) for r in run.records] == [
        ("zoo/from oracle é", "pass", "oracle"),
        ("zoo/given", "pass", "files"),
        ("bare/model.onnx", "pass", "oracle"),
        ("suites/ort/relu_clip_double.py::float64", "known", "oracle"),
    ]


def test_a_wrong_stored_output_in_any_data_set_is_red(tmp_path):
    write_folder(tmp_path / "m", "y = Relu(x)", {"x": [1.0, 2.0]}, {"y": [1.0, 2.0]})
    write_folder(tmp_path / "m", "y = Relu(x)", {"x": [1.0, 2.0]}, {"y": [1.0, 3.0]}, data_set=1)
    run = run_opgold("check", tmp_path / "m")
    assert (run.status, run.record["outcome"], run.record["stage"]) == (1, "wrong", "compare")
    assert "test_data_set_1: y: 1 of 2 differ" in run.output


def test_a_model_newer_than_the_runtime_is_red_not_skipped(tmp_path):
    write_folder(tmp_path / "old", "y = Relu(x)", {"x": [1.0]})
    write_folder(tmp_path / "new", Onnx("y = Relu(x)", opset=23), {"x": [1.0]})
    run = run_opgold("check", tmp_path, "--runtime", "onnxruntime==1.17.3")
    assert (run.status, run.by_case()) == (1, {"new": "regressed", "old": "pass"})


def test_the_oracle_never_judges_itself(tmp_path):
    write_folder(tmp_path / "borrowed", "y = Tanh(x)", {"x": [1.0]})
    write_folder(tmp_path / "own", "y = LRN<size=3>(x)", {"x": uniform(shape=(1, 3, 2, 2))})
    write_folder(tmp_path / "given", "y = Neg(x)", {"x": [1.0]}, {"y": np.float32([-1])})
    run = run_opgold("check", tmp_path, "--runtime", "onnx.reference")
    assert (run.status, run.by_case()) == (1, {"borrowed": "skipped", "given": "pass", "own": "pass"})


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere.onnx"], "does not exist"),
        (["empty"], "holds no case"),
        (["m", "--runtime", "onnxrunime"], "Did you mean 'onnxruntime'"),
        (["m", "--device", "hots"], "Did you mean 'host'"),
        (["m", "--runtime", "onnxruntime@./no-python"], "is not a program"),
        (["m", "--results", "m/model.onnx/results"], "Cannot write m/model.onnx/results"),
        ([f"{ROOT}/suites/ort/relu_clip_double.py::float46"], "Did you mean 'float64'"),
    ],
)
def test_bad_usage_exits_2_with_one_line(tmp_path, arguments, words):
    (tmp_path / "empty").mkdir()
    write_folder(tmp_path / "m", "y = Relu(x)", {"x": [1.0]})
    run = run_opgold("check", *arguments, cwd=tmp_path)
    assert (run.status, len(run.output.splitlines())) == (2, 1), run.output
    assert words in run.output
