"""`reduce` on real bugs, and on faults put into a real runtime's reports."""

import signal
from itertools import count

import numpy as np
import onnx
import pytest

from opgold import Case, Onnx, OpgoldError, Placement, Refusal, integers, uniform
from opgold.engine.core import Engine
from opgold.extend import BadInput, DeviceLost, Report, Runtime, WorkerExecutor
from opgold.sources.tests import case_test
from opgold.suite.failure import Failure
from opgold.suite.target import Target
from opgold.triage.suspect import NotReproduced, confirm
from support.buried import bury, operators_in, ort, pad_and_pool_network, report, save
from support.runs import run_opgold
from support.triage_cases import CHAIN, PAD_AND_POOL, PADS, case_of, operators, reduced, tamper

BAD = "1.31.1"


@pytest.fixture(scope="module")
def engine():
    with Engine() as engine:
        yield engine


def refusal(message="No."):
    return Report("refused", "load", message)


def refuse_sin(types, *_):
    return refusal() if "Sin" in types else None


@pytest.mark.parametrize(
    ("name", "bad", "good"),
    [("qdq_conv_bias_scale", "1.22.1", BAD), ("div_zero_dead_branch", BAD, None), ("max_fp16_nan", "1.17.3", BAD)],
)
def test_a_buried_report_comes_back_no_larger_than_it_was(engine, name, bad, good):
    reported = report(name)
    reduction = reduced(engine, bury(reported), ort(bad), good and ort(good))
    assert reduction.before.nodes == 150
    assert operators(reduction) == [node.op_type for node in reported.model.graph.node]
    small = reduction.finding.run.test
    seen = engine.run(small, ort(bad)).seen
    assert any(entry.matches(seen) for entry in reported.test.case.known)
    assert good is None or engine.run(small, ort(good)).right


def test_the_command_writes_a_folder_that_fails_alike_and_leaves_the_users_files_alone(tmp_path):
    model, inputs = pad_and_pool_network(150)
    folder = save(tmp_path / "my model", model, inputs)
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="weights", size_threshold=256)
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    run = run_opgold("reduce", folder, "--runtime", f"onnxruntime=={BAD}", "--out", tmp_path / "out")
    assert run.status == 0, run.output
    assert operators_in(tmp_path / "out") == ["Pad", "MaxPool"]
    assert onnx.load_tensor(tmp_path / "out/test_data_set_0/input_0.pb").dims == [1, 1, 1, 1]
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
    runtimes = (f"--runtime=onnxruntime=={BAD}", f"--runtime=onnxruntime:unoptimised=={BAD}")
    checked = run_opgold("check", tmp_path / "out", *runtimes).records
    assert [(each["outcome"], each["golden"]) for each in checked] == [("wrong", "files"), ("ok", "files")]

    again = run_opgold("reduce", folder, "--runtime", f"onnxruntime=={BAD}", "--out", folder)
    assert (again.status, "not an empty folder" in again.output) == (2, True)


def test_a_model_that_does_not_fail_is_said_not_to(tmp_path):
    run = run_opgold("reduce", save(tmp_path / "model", *pad_and_pool_network(8)), "--out", tmp_path / "out")
    assert (run.status, "does not fail" in run.output) == (1, True)
    assert not (tmp_path / "out").exists()


def test_a_crash_keeps_its_signal(engine):
    text = 'a = Neg(x) "", b, "" = Split<num_outputs=3>(a) y = Abs(b)'
    case = case_of(text, {"x": uniform(shape=(3,))}, {"opset": 18, "outputs": {"y": "float[1]"}})
    reduction = reduced(engine, case, ort(BAD))
    assert (operators(reduction), reduction.finding.run.seen.signal) == (["Split"], "SIGSEGV")


def test_a_hang_is_reduced_without_the_oracle_hanging_too(monkeypatch):
    real = WorkerExecutor.run

    def run(self, jobs):  # the real hang would make this a test of the clock
        return iter([Report("timeout", "run")]) if b"Loop" in jobs[0].model.read() else real(self, jobs)

    monkeypatch.setattr(WorkerExecutor, "run", run)
    body = "g (int64 i, bool c, float[2] v) => (bool d, float[2] w) { d = Identity(c) w = Neg(v) }"
    text, constants = f"a = Neg(x) b = Loop(n, go, a) <body = {body}> y = Abs(b)", {"n": 10**12, "go": True}
    case = case_of(text, {"x": [1.0, 2.0]}, {"constants": constants, "outputs": {"y": "float[2]"}})
    with Engine(timeout=1) as engine:  # all that the oracle gets
        assert operators(reduced(engine, case)) == ["Loop"]


def test_a_misplaced_model_comes_down_to_the_node_that_fell_back(engine):
    pytest.importorskip("ai_edge_litert")
    text, inputs = "a = Relu(x) b = Softmax(a) y = ArgMax<axis=1, keepdims=0>(b)", {"x": uniform(shape=(2, 8))}
    xnnpack = Target(Runtime.parse("litert:xnnpack"))
    assert operators(reduced(engine, case_of(text, inputs, placement=Placement(takes="all")), xnnpack)) == ["ArgMax"]
    with pytest.raises(BadInput, match="only for the model as a whole"):
        reduced(engine, case_of(text, inputs, placement=Placement(takes="some", partitions=2)), xnnpack)


def test_cropping_never_ends_at_an_invalid_model_that_is_refused_in_the_same_words(engine, monkeypatch):
    tamper(monkeypatch, lambda types, job, *_: refusal() if job.inputs["a"].shape[1] > 2 else None)
    inputs = {"a": uniform(shape=(2, 4)), "b": uniform(shape=(4, 5))}
    small = reduced(engine, case_of("y = MatMul(a, b)", inputs)).finding.specimen
    assert [value.shape for value in small.inputs.values()] == [(1, 3), (3, 1)]


def test_cropping_never_trades_a_large_error_for_rounding(engine, monkeypatch):
    def nudge(types, job, report, runtime):
        x, y = job.inputs["x"], report.outputs["y"]
        return Report("ok", "run", outputs={"y": y + np.float32(1e-6) + (x == 5)})

    tamper(monkeypatch, nudge)
    reduction = reduced(engine, case_of("y = Neg(x)", {"x": [1e-9, 1.0, 2.0, 5.0]}))
    assert reduction.finding.specimen.inputs["x"].tolist() == [5]


def test_channels_shrink_together_with_weights_groups_and_written_shapes(engine, monkeypatch):
    tamper(monkeypatch, lambda types, *_: refusal() if types == ["Conv", "Reshape"] else None)
    constants = {"w": uniform(shape=(16, 1, 3, 3)), "b": uniform(shape=(16,)), "shape": [16, -1]}
    text = "a = Conv<group=16>(x, w, b) y = Reshape(a, shape)"
    reduction = reduced(engine, case_of(text, {"x": uniform(shape=(1, 16, 9, 7))}, {"constants": constants}))
    assert reduction.finding.specimen.inputs["x"].shape == (1, 1, 3, 3)
    assert reduction.golden["y"].shape == (1, 1)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (refusal("Sin is unwell"), refusal("Tanh is unwell")),
        (refusal(), Report("refused", "run", "No.")),
        (Report("crash", "run", signal="SIGSEGV"), Report("crash", "run", signal="SIGFPE")),
        (refusal(), Report("error", "load", "No.")),
    ],
    ids=["message", "stage", "signal", "own-error"],
)
def test_it_does_not_drift_to_another_failure(engine, monkeypatch, first, second):
    tamper(monkeypatch, lambda types, *_: first if "Abs" in types else second)
    reduction = reduced(engine, case_of(CHAIN))
    assert operators(reduction) == ["Abs"]
    assert ("opgold itself failed" in "".join(reduction.notes)) == (second.status == "error")


def test_the_good_runtime_must_stay_right(engine, monkeypatch):
    def change(types, job, report, runtime):
        return refusal() if "Sin" in types and (runtime.variant == "" or "Neg" not in types) else None

    tamper(monkeypatch, change)
    assert operators(reduced(engine, case_of(CHAIN), good=ort(variant="unoptimised"))) == ["Neg", "Sin"]
    with pytest.raises(NotReproduced, match="given as good"):
        reduced(engine, case_of("y = Sin(x)"), good=ort(variant="unoptimised"))


def test_nodes_between_two_that_matter_are_bridged(engine, monkeypatch):
    def connected(types, job, *_):
        return refusal() if {"Tanh", "Cos"} <= set(types) and len(job.inputs) == 1 else None

    tamper(monkeypatch, connected)
    assert operators(reduced(engine, case_of(CHAIN))) == ["Tanh", "Cos"]


def test_open_sizes_stay_open_where_the_bug_needs_them(engine, monkeypatch):
    def dynamic(types, job, *_):
        (port,) = onnx.load_model_from_string(job.model.data).graph.input
        return refusal() if "Sin" in types and port.type.tensor_type.shape.dim[0].dim_param else None

    tamper(monkeypatch, dynamic)
    assert operators(reduced(engine, case_of(CHAIN, model={"inputs": {"x": "float[N,2,4,4]"}}))) == ["Sin"]


def test_axes_that_share_a_name_keep_one_size(engine, monkeypatch):
    tamper(monkeypatch, lambda types, job, *_: refusal() if job.inputs["a"].size > 1 else None)
    inputs, declared = dict.fromkeys("ab", uniform(shape=(4,))), dict.fromkeys("ab", "float[N]")
    small = reduced(engine, case_of("y = Add(a, b)", inputs, {"inputs": declared})).finding.specimen
    assert [value.shape for value in small.inputs.values()] == [(2,), (2,)]


def test_functions_and_old_style_initializers_survive_a_cut(engine, monkeypatch):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17, "own" : 1]>
        g (float[2] x, float[2] w = {1, 2}) => (float[2] y)
            { a = own.Spare(x) b = own.Outer(a) c = Add(b, w) y = Neg(c) }
        <domain: "own", opset_import: ["" : 17]> Spare (p) => (q) { q = Abs(p) }
        <domain: "own", opset_import: ["" : 17]> Inner (p) => (q) { q = Sin(p) }
        <domain: "own", opset_import: ["own" : 1]> Outer (p) => (q) { q = own.Inner(p) }""")
    tamper(
        monkeypatch, lambda types, job, real, _: refusal() if {"Outer", "Add"} <= set(types) and real.outputs else None
    )
    case = case_test(Case("case", Onnx.made_by(lambda: model), inputs={"x": [1.0, 2.0]}))
    small = reduced(engine, case).finding.specimen.model
    assert [node.op_type for node in small.graph.node] == ["Outer", "Add"]
    assert [function.name for function in small.functions] == ["Outer", "Inner"]
    assert "w" in {each.name for each in small.graph.input} & {each.name for each in small.graph.initializer}


def beyond_the_oracle():
    lacking = "com.microsoft.SampleOp"
    text = f"first = {lacking}(x) size = Abs(first) a = Neg(size) {PAD_AND_POOL} y = {lacking}(pooled)"
    return case_of(text, model={"constants": PADS, "domains": {"com.microsoft": 1}, "outputs": {"y": "float[1,2,5,5]"}})


def test_where_the_oracle_has_no_answer_the_good_runtime_gives_one(engine):
    with pytest.raises(OpgoldError, match="could not be judged"):
        reduced(engine, beyond_the_oracle(), ort(BAD))
    reduction = reduced(engine, beyond_the_oracle(), ort(BAD), ort(BAD, "unoptimised"))
    assert operators(reduction) == ["Pad", "MaxPool"]
    assert reduction.finding.run.golden.source == "oracle"


def test_an_innocent_node_is_not_blamed_for_wrong_given_outputs(engine):
    with pytest.raises(BadInput, match="differ from the oracle's"):
        reduced(engine, case_of(CHAIN, expected=lambda x: {"y": x}))


def test_a_case_that_must_be_refused_is_not_cut_down_to_a_valid_model(engine):
    with pytest.raises(BadInput, match="--good"):
        reduced(engine, case_of(CHAIN, expected=Refusal()))


def test_a_failure_that_comes_and_goes_is_said_to(engine, monkeypatch):
    calls = count()
    tamper(monkeypatch, lambda *_: refusal() if next(calls) % 3 == 1 else None)
    with pytest.raises(NotReproduced, match=r"(?s)only sometimes.*2 of 5 runs: refused"):
        confirm(engine, case_of(CHAIN), ort())


def test_a_part_that_fails_only_once_is_not_kept(engine, monkeypatch):
    alone = count()

    def change(types, *_):
        return refusal() if {"Neg", "Sin"} <= set(types) or (types == ["Neg"] and not next(alone)) else None

    tamper(monkeypatch, change)
    reduction = reduced(engine, case_of(CHAIN))
    assert operators(reduction) == ["Neg", "Sin"]
    assert "failed only sometimes" in reduction.notes[0]


def test_opgolds_own_failures_are_not_taken_for_the_bug(engine, monkeypatch):
    with pytest.raises(BadInput, match="predates"):
        confirm(engine, case_of("y = Relu(x)", model={"opset": 21}), ort("1.17.3"))
    pytest.importorskip("ai_edge_litert")
    with pytest.raises(BadInput, match="own converter"):
        confirm(
            engine,
            case_of("y = BitwiseNot(x)", {"x": integers(0, 9, shape=(2,))}, {"opset": 18}),
            Target(Runtime("litert")),
        )
    tamper(monkeypatch, lambda *_: Report("error", "load", "KeyError: 'x'"))
    with pytest.raises(OpgoldError, match="opgold itself failed"):
        confirm(engine, case_of(CHAIN), ort())


def lose_device():
    raise DeviceLost("It was unplugged.")


@pytest.mark.parametrize(
    ("stop", "told"),
    [
        (lambda: signal.default_int_handler(signal.SIGINT, None), "Interrupted"),
        (
            lambda: signal.getitimer(signal.ITIMER_REAL)[0] and signal.raise_signal(signal.SIGALRM),
            "Reached the time limit of 500 s",
        ),
        (lose_device, "It was unplugged"),
    ],
    ids=["ctrl-c", "time-limit", "lost-device"],
)
def test_stopping_early_keeps_the_smallest_model_so_far(monkeypatch, stop, told):
    def change(types, *_):
        if len(types) < 3:
            stop()
        return refuse_sin(types)

    tamper(monkeypatch, change)
    with Engine() as engine:
        reduction = reduced(engine, case_of(CHAIN), time_limit=500)
    assert (operators(reduction), reduction.stopped) == (["Tanh", "Neg", "Sin"], told)
    assert list(reduction.golden) == ["c"]


def test_a_refusals_wording_leaves_out_what_a_cut_changes():
    def message(node, name, shape, kind="int32"):
        return f"Fail: running {node} node. Name:'{name}' Status Message: '{name}' is tensor({kind}) {shape}"

    def reason(text):
        return Failure.of("refused", "load", text, None, ()).reason

    assert reason(message("FusedConv", "conv_12", "{1,8,16}")) == reason(message("Conv", "/a/b", "{2}"))
    assert reason(message("Conv", "n_1", "{2}")) != reason(message("Conv", "n_1", "{2}", "int64"))
