"""Qualcomm's real compiler and simulator. They have their own licence, so these run only with --qualcomm."""

import subprocess
import sys

import numpy as np
import onnx
import pytest

import opgold
from opgold import Case, Onnx, uniform
from opgold.runtimes.onnxruntime.qnn.chips import CHIPS, Chip
from opgold.suite.target import Runtime
from support.placing import flags_of, write_convolution
from support.runs import run_opgold
from support.shrunk import net_of
from support.text_models import save

QNN, CPU = "QNNExecutionProvider", "CPUExecutionProvider"
X = {"x": uniform(shape=(1, 2, 4, 4))}
W = {"w": uniform(shape=(2, 2, 1, 1))}
NO_ERF = "Operators of type `Erf` are not supported by QNN EP."


@pytest.fixture(scope="module", autouse=True)
def _accepted(request):
    if not request.config.getoption("qualcomm"):
        pytest.skip("It installs Qualcomm's libraries, which have their own licence. To accept that, add --qualcomm.")


@pytest.fixture(scope="module")
def check(_accepted):
    with opgold.Session() as session:

        def run(model, device="htp-sm8650", runtime=None, **fields):
            case = Case("case", Onnx(model) if isinstance(model, str) else model, **{"inputs": X, **fields})
            (result,) = session.check(case, device=device, runtime=runtime)
            return result

        yield run


def saved(folder, text, **constants):
    inputs = {"x": X["x"].draw("x")}
    (folder / "model.onnx").write_bytes(Onnx(text, constants=constants).build(inputs).read())
    return "model.onnx"


@pytest.mark.parametrize("runtime", ["onnxruntime:qnn", "onnxruntime:qnn==2.4.0"])
def test_each_node_that_is_left_has_the_compilers_reason(check, runtime):
    result = check("a = Sigmoid(x)  [first] b = Erf(a)  c = Add(a, b)  y = Erf(c)", runtime=runtime)
    assert (result.outcome, result.emulated, result.measures) == ("ok", True, {})
    assert result.placement["providers"][QNN] == {"nodes": 2, "partitions": 2, "operators": {"Sigmoid": 1, "Add": 1}}
    assert result.placement["left"] == [{"node": name, "operator": "Erf", "reason": NO_ERF} for name in ("first", "")]
    assert result.details["soc_model"] == 57
    assert result.version == (runtime.partition("==")[2] or Runtime.parse(runtime).spec.own_environment)
    assert result.environment["onnxruntime"] == "1.32.0"


def test_a_session_that_fails_still_says_what_was_left_under_the_models_own_names(check):
    result = check(Onnx("[one] a = Conv(x, w)  [two] b = Conv(a, w)  [erf] y = Erf(b)", constants=W), "htp-sm7325")
    assert (result.outcome, result.stage) == ("refused", "load")
    reasons = {each["node"]: each["reason"] for each in result.placement["left"]}
    assert reasons == {"one": "Failed to add node.", "two": "Failed to add node.", "erf": NO_ERF}


def test_a_model_of_which_the_npu_takes_nothing_never_passes(check):
    assert check("y = Sigmoid(x)", "htp-sm7325").outcome == "misplaced"
    folded = check(Onnx("y = Add(w, w)", constants=W), inputs={})
    assert (folded.outcome, folded.stage, list(folded.notes)) == ("unavailable", "place", [])


def test_nodes_within_a_branch_are_left_with_it(check):
    branch = "b () => (float[1,2,4,4] r) {r = Erf(a)}"
    text = f"a = Sigmoid(x)  y = If<then_branch={branch}, else_branch={branch}>(c)"
    result = check(text, inputs={**X, "c": np.array(True)})
    assert {each["reason"] for each in result.placement["left"] if each["operator"] == "Erf"} == {
        "It is inside an If, Loop or Scan that was left."
    }


@pytest.mark.parametrize(
    ("model", "device", "outcome"),
    [
        ("y = Transpose(x)", "htp-sm8650", "ok"),
        ("y = Transpose(x)", "htp-sm7325", "wrong"),  # which takes it, and has no float16
        ("[on_cpu] y = Erf(x)  z = Sigmoid(x)", "htp-sm8650", "wrong"),
        ("y = Erf(x)  i = NonZero(x)  s = Shape(i)  z = Add(s, s)", "htp-sm8650", "wrong"),  # it takes only integers
    ],
)
def test_float16s_tolerance_is_only_for_what_the_npu_computes_in_it(check, model, device, outcome):
    exact = check(model, "host").outputs
    assert check(model, device).outcome == "ok"
    assert check(model, device, expected={**exact, "y": exact["y"] * np.float32(1.0003)}).outcome == outcome


def test_a_case_cannot_choose_another_chip(check):
    result = check("y = Sigmoid(x)", options={"provider_options": {"soc_model": 43}})
    assert (result.outcome, result.bad_input) == ("error", True)
    assert "device decides soc_model" in result.message


def test_a_chip_that_the_compiler_lacks_is_unavailable(monkeypatch):
    monkeypatch.setitem(CHIPS, "htp-sm8850", Chip("SM8850", 999, float16=True))
    (result,) = opgold.check(Case("case", Onnx("y = Sigmoid(x)"), inputs=X), device="htp-sm8850")
    assert result.outcome == "unavailable"
    assert "cannot compile for SM8850" in result.message


def test_the_install_names_the_licence(tmp_path):
    model = saved(tmp_path, "y = Sigmoid(x)")
    run = run_opgold("check", model, "--device=htp-sm8750", cwd=tmp_path, env={"OPGOLD_CACHE": str(tmp_path / "cache")})
    assert run.status == 0, run.output
    assert "Installing onnxruntime-qnn 2.7.0. Its Qualcomm libraries have their own licence" in run.output


def test_a_sweep_goes_over_the_plugins_releases():
    suite = "suites/qnn/is_nan_infinity.py::infinity"
    run = run_opgold("sweep", suite, "--runtime=onnxruntime:qnn", "--device=htp-sm8650", "--releases=2.4.0,2.7..2.7")
    assert run.status == 0, run.output
    assert {record["version"]: record["verdict"] for record in run.records} == {"2.4.0": "known", "2.7.0": "known"}


def test_a_failure_is_reduced_and_its_script_shows_it(tmp_path):
    model = saved(tmp_path, "a = Erf(x)  b = Conv(a, w)  y = Sigmoid(b)", **W)
    for command in (["reduce", model, "--out=small"], ["repro", "small", "--out=issue"]):
        arguments = [sys.executable, "-m", "opgold", *command, "--device=htp-sm7325", "--runs=1"]
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert [node.op_type for node in onnx.load(tmp_path / "small/model.onnx").graph.node] == ["Conv"]
    assert "The script fails on onnxruntime:qnn" in done.stdout
    assert "pip install onnxruntime-qnn==2.7.0 onnxruntime==1.32.0" in (tmp_path / "issue/ISSUE.md").read_text()


def test_place_answers_by_chip_and_its_cures_work(tmp_path):
    text = "g (float[n,2,4,4] x) => (float[n,2,4,4] y) {c = Conv(x, w) y = Erf(c)}"
    model = save(tmp_path / "m.onnx", text, w=np.ones((2, 2, 1, 1), "float32"))
    chips = ["--on=htp-sm7325", "--on=htp-sm8550", "--on=htp-sm8650"]
    done = run_opgold("place", model, *chips)
    old, _, new = done.records
    assert (done.status, "predicted" in new, new["details"]["soc_model"]) == (0, False, 57)
    assert [each["reason"] for each in new["placement"]["left"]] == ["Cannot get shape", NO_ERF]
    assert old["details"]["cures"][0].startswith("fix its sizes and quantise it")
    assert "the same as htp-sm8550" in done.output

    cured = run_opgold("place", model, *chips[::2], *flags_of(new["details"]["cures"][0]), "--max-partitions=2")
    assert (cured.status, [each["outcome"] for each in cured.records]) == (1, ["refused", "ok"])
    assert [each["operator"] for each in cured.records[1]["placement"]["left"]] == ["Erf"]


def test_place_finds_the_option_that_gives_the_npu_all_of_a_quantised_model(tmp_path):
    ask = ["place", write_convolution(tmp_path / "m.onnx", "uint8"), "--on=htp-sm7325", "--min-share=1"]
    plain = run_opgold(*ask)
    (cure,) = plain.record["details"]["cures"]
    assert (plain.status, run_opgold(*ask, *flags_of(cure)).status) == (1, 0)


def test_accuracy_names_the_layer_that_overflows_on_the_npu(tmp_path):
    text = "a = Mul(x, gain) b = Mul(a, a) y = Mul(b, back)"
    net = net_of(text, {"gain": [100], "back": [1e-3]}, [{"x": np.float32([[1, 2, 3, 4]])}], tmp_path)
    frame = opgold.accuracy(net.save(), net.save(), inputs=net.samples, device="htp-sm8650", min_sqnr=40)
    assert [frame.attrs[key] for key in ("outcome", "culprit", "cause")] == ["wrong", "node_b", "float16 overflow"]
