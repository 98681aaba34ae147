"""No case is dropped or widened in silence, and a suite's own mistakes are not blamed on a runtime."""

import numpy as np
import pytest

from opgold import Case, Onnx
from opgold.extend import BadInput
from opgold.sources.paths import find_tests
from support.models import run_case
from support.runs import write_suite
from support.text_models import save

NEG = "g (float[1] x) => (float[1] y) { y = Neg(x) }"
SUITE = """
    case = Case("c", Onnx("y = Neg(x)"), inputs={"x": [1.0]})
    suite = Suite(cases=[case], runtimes=["onnxruntime", "litert"])
"""


def test_a_case_is_found_once_and_never_lost_to_its_namesake(tmp_path):
    first, second = (str(write_suite(tmp_path / name, SUITE)) for name in "ab")
    assert len(find_tests([first, str(tmp_path / "a")]).tests) == 1
    with pytest.raises(BadInput, match="could not be told apart"):
        find_tests([first, second])


def test_a_bare_model_does_not_hide_the_folders_beside_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("zoo/model.onnx", "zoo/small/model.onnx"):
        save(tmp_path / name, NEG)
    assert [test.id for test in find_tests(["zoo"]).tests] == ["zoo", "zoo/small"]
    with pytest.raises(BadInput, match="no case 'c'"):
        find_tests(["zoo/model.onnx::c"])


def test_the_target_in_a_pytest_id_is_kept(tmp_path):
    path = write_suite(tmp_path, SUITE)

    def runtimes(*targets):
        (test,) = find_tests([f"{path}::c[{target}]" for target in targets]).tests
        return [str(runtime) for runtime in test.runtimes([])]

    assert runtimes("litert") == ["litert"]
    assert runtimes("litert", "onnxruntime") == ["litert", "onnxruntime"]
    with pytest.raises(BadInput, match="Drop the brackets"):
        runtimes("onert")


def test_an_answer_that_is_computed_in_place_leaves_the_inputs_alone(session):
    case = Case("c", Onnx("y = Neg(x)"), inputs={"x": [1.0]}, expected=lambda x: {"y": np.negative(x, out=x)})
    result = run_case(session, case)
    assert (result.outcome, result.outputs["y"].tolist()) == ("ok", [-1])


@pytest.mark.parametrize(
    ("x", "expected", "words"),
    [
        ([1.0], {"Y": [-1.0]}, "Did you mean 'y'"),
        ([1.0], {"y": np.float64([-1])}, "gives 'y' as float64"),
        ([1], None, "gives 'x' as int64"),
    ],
)
def test_a_suite_that_does_not_fit_its_model_is_bad_input(session, x, expected, words):
    model = Onnx("y = Neg(x)", inputs={"x": "float[N]"})
    result = run_case(session, Case("c", model, inputs={"x": x}, expected=expected))
    assert (result.outcome, result.bad_input) == ("error", True)
    assert words in result.message
