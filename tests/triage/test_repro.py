"""The folder that `repro` writes, used as those who receive it would."""

import runpy
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from packaging.version import Version

from opgold import Case, Onnx, Placement, Refusal, TensorSequence, uniform
from opgold.devices.host_device import host_hardware
from opgold.engine.core import Engine
from opgold.extend import Report, Runtime
from opgold.sources.paths import find_tests
from opgold.sources.tests import case_test
from opgold.suite.target import Target
from opgold.triage.repro.bundle import write_bundle
from opgold.triage.repro.history import find_history
from opgold.triage.repro.rendering import block, span
from opgold.triage.suspect import confirm
from support.buried import ort, pad_and_pool_network, report
from support.runs import ROOT, run_opgold, run_pytest
from support.triage_cases import case_of, tamper

BAD = "1.31.1"


@pytest.fixture(scope="module")
def engine():
    with Engine() as engine:
        yield engine


def bundled(engine, folder, case, target, good=None):
    return write_bundle(confirm(engine, case, target, good, runs=1), folder, [], None)


def test_the_folder_is_ready_to_file_and_to_track(engine, tmp_path):
    out, url = tmp_path / "out", "https://github.com/microsoft/onnxruntime/issues/24737"
    runtimes = ("--runtime", "onnxruntime==1.22.1", "--good", f"onnxruntime=={BAD}")
    run = run_opgold("repro", "suites/ort/gemm_identity_transpose.py", *runtimes, "--issue", url, "--out", out)
    assert run.status == 0, run.output

    for release, status in (("1.22.1", 1), (BAD, 0)):
        python = engine.connect(ort(release)).executor.interpreter()
        if python[0] != sys.executable:
            assert subprocess.run([*python, "-c", "import opgold"], capture_output=True).returncode
        assert subprocess.run([*python, out / "repro.py"], capture_output=True).returncode == status

    draft = (out / "ISSUE.md").read_text()
    for fact in ("GemmTransposeFusion", "wrong 1.22.1, ok 1.31.1", "onnxruntime>=1.15,<1.30", "| Expected | Actual |"):
        assert fact in draft
    assert str(ROOT) not in draft

    (tmp_path / "suites").mkdir()
    shutil.copy(out / "suite.py", tmp_path / "suites/new.py")  # the file alone
    asked = ("--opgold-runtime=onnxruntime==1.22.1", "--opgold-runtime=onnxruntime")
    tracked = run_pytest("suites", *asked, cwd=tmp_path)
    assert tracked.status == 0, tracked.output
    assert [(each["verdict"], each["issue"]) for each in tracked.records] == [("known", url), ("pass", url)]


@pytest.mark.parametrize(
    ("name", "bad", "good"),
    [("matmul_empty_vector", BAD, None), ("max_fp16_nan", "1.17.3", BAD), ("qdq_resize_linear", "1.22.1", BAD)],
)
def test_refusals_nan_and_tolerances_carry_over(engine, tmp_path, name, bad, good):
    bundle = bundled(engine, tmp_path, report(name).test, ort(bad), good and ort(good))
    assert not bundle.shortfalls
    assert f"The script fails on onnxruntime {bad}." in bundle.findings
    assert good is None or f"It passes on onnxruntime {good}." in bundle.findings
    assert "Onnx(" in (tmp_path / "suite.py").read_text()


@pytest.mark.parametrize(
    ("path", "runtime"),
    [
        ("suites/litert/xnnpack_rank7.py::rank-7", "litert:xnnpack"),
        ("suites/samsung_onert/conv_same_whole_image.py::whole-image", "onert"),
    ],
)
def test_other_runtimes_get_a_script_of_their_own(engine, tmp_path, path, runtime):
    (case,) = find_tests([str(ROOT / path)]).tests
    target = Target(Runtime.parse(runtime))
    if engine.result(case, target).verdict != "known":
        pytest.skip(f"{runtime} is absent here, or lacks this bug")
    bundle = bundled(engine, tmp_path, case, target)
    assert not bundle.shortfalls
    assert any(line.startswith("The script fails on") for line in bundle.findings)


def test_a_misplacement_is_shown_too(engine, tmp_path):
    pytest.importorskip("ai_edge_litert")
    text = "a = Softmax(x) y = ArgMax<axis=1, keepdims=0>(a)"
    case = case_of(text, {"x": uniform(shape=(2, 8))}, placement=Placement(takes="all"))
    assert not bundled(engine, tmp_path, case, Target(Runtime.parse("litert:xnnpack"))).shortfalls
    ran = subprocess.run([sys.executable, tmp_path / "repro.py"], capture_output=True, text=True)
    assert "took some of the model, and left ['ARG_MAX']" in ran.stderr


def test_a_larger_model_with_awkward_names_is_kept_in_files(engine, tmp_path):
    model, inputs = pad_and_pool_network(50)
    name = 'a"""b\'\\ `|{{ c }}'
    model.graph.node[-1].output[0] = model.graph.output[0].name = name
    case = case_test(Case("case", Onnx.made_by(lambda: model), inputs=inputs))
    assert not bundled(engine, tmp_path, case, ort(BAD)).shortfalls
    assert "ModelFile(" in (tmp_path / "suite.py").read_text()
    assert onnx.load_tensor(tmp_path / "test_data_set_0/output_0.pb").name == name


def test_a_script_that_does_not_show_the_failure_is_not_passed_off(engine, tmp_path, monkeypatch):
    tamper(monkeypatch, lambda *_: Report("ok", "run", outputs={"y": np.zeros(2, "float32")}))
    bundle = bundled(engine, tmp_path, case_of("y = Neg(x)", {"x": [1.0, 2.0]}), ort())
    assert "does not show the failure" in bundle.shortfalls[0]
    assert "The script fails" not in (tmp_path / "ISSUE.md").read_text()


def test_the_script_allows_what_the_check_allows(engine, tmp_path, monkeypatch):
    tamper(monkeypatch, lambda *_: Report("ok", "run", outputs={"y": np.array(1)}))
    scores = np.float32([0.5, -3, 0.5000002, 0])
    bundled(engine, tmp_path, case_of("s = Tanh(x) y = ArgMax<keepdims=0>(s)", {"x": scores}), ort())
    script = runpy.run_path(str(tmp_path / "repro.py"))
    right = [script["DATA"][f"{part}_0"] for part in ("expected", "allowed", "ranges")]
    assert [script["fault"](np.array(index), *right) is None for index in range(4)] == [True, False, True, False]


def test_the_script_refuses_an_index_that_comes_twice(engine, tmp_path, monkeypatch):
    tamper(monkeypatch, lambda *_: Report("ok", "run", outputs={"y": np.array([0, 0])}))
    text = "s = Tanh(x) k = Constant<value_ints=[2]>() v, y = TopK(s, k)"
    bundled(engine, tmp_path, case_of(text, {"x": np.float32([0.5, -3, 0.5000002, 0])}), ort())
    script = runpy.run_path(str(tmp_path / "repro.py"))
    right = [script["DATA"][f"{part}_1"] for part in ("expected", "allowed", "ranges", "rankings")]
    assert [script["fault"](np.array(y), *right) is None for y in ([0, 2], [0, 0])] == [True, False]


def test_an_answer_in_place_of_a_refusal_is_shown(engine, tmp_path):
    case = case_of("y = Neg(x)", expected=Refusal(stage="run", message="No"))
    assert not bundled(engine, tmp_path, case, ort()).shortfalls


@pytest.mark.skipif(host_hardware().arch != "x86_64", reason="only x86-64 dies of dividing by zero")
def test_a_crash_on_invalid_inputs_is_cured_by_the_good_releases_refusal(engine, tmp_path):
    reported = report("gather_nd_batch_mismatch").test.case
    case = case_test(Case("case", reported.model, inputs=reported.inputs))
    bundle = bundled(engine, tmp_path, case, ort("1.22.1"), ort(BAD))
    assert not bundle.shortfalls
    assert f"It passes on onnxruntime {BAD}." in bundle.findings
    assert 'signal="SIGFPE"' in (tmp_path / "suite.py").read_text()


def test_ranges_claim_an_end_only_where_a_sweep_saw_it(engine):
    suspect = confirm(engine, report("max_fp16_nan").test, ort("1.17.3"), runs=1)
    assert find_history(suspect, []).known() == ['Known("onnxruntime==1.17.3", outcome="wrong", mismatch="nan")']
    swept = find_history(suspect, [Version("1.17.3"), Version("1.22.1")])
    assert swept.known() == ['Known("onnxruntime>=1.17.3,<1.22.1", outcome="wrong", mismatch="nan")']


def test_text_cannot_break_out_of_markdown():
    assert span("a`b|c\nd") == "`` a`b\\|c d ``"
    assert block("```\n# not a heading").startswith("````\n")


def test_a_sequence_carries_over(engine, tmp_path):
    bundle = bundled(engine, tmp_path, report("split_to_sequence_strings").test, ort("1.17.1"), ort("1.17.3"))
    assert not bundle.shortfalls
    assert {"The script fails on onnxruntime 1.17.1.", "It passes on onnxruntime 1.17.3."} <= set(bundle.findings)


def test_a_sequence_may_be_an_input_too(engine, tmp_path):
    text = "g (seq(float) s, float[2] x) => (seq(float) y) { y = SequenceInsert(s, x) }"
    model = Onnx.made_by(lambda: onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {text}'))
    inputs, wrong = {"s": TensorSequence([[1.0]]), "x": [2.0, 3.0]}, TensorSequence([[1.0], [2.0, 4.0]])
    test = case_test(Case("insert", model, inputs=inputs, expected={"y": wrong}))
    assert not bundled(engine, tmp_path, test, Target(Runtime("onnxruntime"))).shortfalls
    done = subprocess.run([sys.executable, tmp_path / "repro.py"], capture_output=True, text=True)
    assert "WRONG: y: item 1: 1 of 2 differ" in done.stderr
