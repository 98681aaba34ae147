"""`opgold check` on a user's .tflite and .circle files."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from opgold import uniform
from opgold.zoo import quantise, trace
from support.lite_runs import converted, model_of
from support.right import right_outputs
from support.runs import run_opgold

MODEL, INPUTS = model_of("y = Gemm(x, w)", {"x": uniform(shape=(2, 6))}, constants={"w": uniform(shape=(6, 5))})


@pytest.fixture(autouse=True)
def _both_runtimes(workers):
    workers.executor("litert"), workers.executor("onert")


def test_without_outputs_the_reference_kernels_judge_and_a_broken_file_costs_itself(tmp_path):
    circle = converted(MODEL, INPUTS, "circle").data
    files = {
        "cut.circle": circle[:200],
        "foreign.circle": MODEL.SerializeToString(),
        "whole.circle": circle,
        "whole.tflite": converted(MODEL, INPUTS).data,
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    finished = run_opgold("check", *files, cwd=tmp_path)
    assert finished.status == 2
    assert list(finished.by_case("outcome").values()) == ["error", "error", "ok", "ok"]
    assert [record["runtime"] for record in finished.records[2:]] == ["onert", "litert"]
    assert "cut.circle is a truncated or damaged Circle model" in finished.output
    assert "foreign.circle is not a Circle model" in finished.output
    assert finished.output.count("reference kernels") == 2


def test_given_outputs_are_the_golden(tmp_path):
    right = right_outputs(MODEL, INPUTS)["y"]
    for name, output in (("right", right), ("wrong", right + np.float32(0.01))):
        data = tmp_path / name / "test_data_set_0"
        data.mkdir(parents=True)
        (tmp_path / name / "model.circle").write_bytes(converted(MODEL, INPUTS, "circle").data)
        onnx.save_tensor(numpy_helper.from_array(INPUTS["x"]), data / "input_0.pb")
        onnx.save_tensor(numpy_helper.from_array(output), data / "output_0.pb")
    finished = run_opgold("check", "right", "wrong", cwd=tmp_path)
    assert (finished.status, finished.by_case("outcome")) == (1, {"right": "ok", "wrong": "wrong"})
    assert "reference kernels" not in finished.output


def test_only_naming_xnnpack_insists_that_it_takes_part(tmp_path):
    model, inputs = model_of("y = Softmax(x)", {"x": uniform(shape=(2, 6))})
    quantised = quantise(model, "uint8", trace(model, inputs))
    (tmp_path / "softmax.tflite").write_bytes(converted(quantised, {"x": np.zeros((2, 6), np.uint8)}).data)
    finished = run_opgold("check", "softmax.tflite", "--runtime=litert", "--runtime=litert:xnnpack", cwd=tmp_path)
    outcomes = {record["runtime"]: record["outcome"] for record in finished.records}
    assert outcomes == {"litert": "ok", "litert:xnnpack": "misplaced"}
