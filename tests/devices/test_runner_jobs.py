"""The C runner under the address and undefined-behaviour sanitisers, on the real ONNX Runtime."""

import sys

import ml_dtypes
import numpy as np
import onnx
import pytest

from opgold import Onnx
from opgold.devices import environments
from opgold.devices.base import Slot, TimingFailed
from opgold.devices.native.executor import Installation, RunnerExecutor
from opgold.devices.native.local import LocalTransport
from opgold.errors import DeviceLost, Unavailable
from opgold.suite.target import Runtime
from opgold.worker.job import Artifact, Job
from support.native import faulty_library, host_library, host_runner, job_for, negation

ENDLESS = """
y = Loop(trips, "", x) <body = body (int64 i, bool go, float[1] v) => (bool on, float[1] w) {
    on = Identity(go)
    w = Neg(v)
}>
"""


class Sanitised(LocalTransport):
    """Fails on a sanitiser's finding, even one that comes after the last result, as a leak does."""

    def __init__(self):
        super().__init__([host_runner(sanitised=True)])
        self.sent = []

    def send(self, folder):
        self.sent.append([path.name for path in folder.rglob("*") if path.is_file()])
        super().send(folder)

    def launch(self, name, timeout):
        ending = super().launch(name, timeout)
        said = (self.fetch(f"{name}/log") or b"").decode(errors="replace") + ending.console
        assert "Sanitizer" not in said
        assert "runtime error" not in said
        return ending


@pytest.fixture
def transport():
    transport = Sanitised()
    yield transport
    transport.close()


def executor_on(transport, library, runtime="onnxruntime"):
    return RunnerExecutor(Runtime.parse(runtime), "the bench", lambda: Installation(transport, str(library)))


@pytest.fixture
def real(transport):
    return executor_on(transport, host_library())


@pytest.fixture
def faulty(transport):
    return executor_on(transport, faulty_library())


def test_values_of_every_type_and_layout_come_back_unchanged(real):
    ramp = np.arange(-3, 3).reshape(2, 3)
    numeric = [*(np.dtype(code) for code in "?bBhHiIlLefd"), ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn]
    values = [
        *(ramp.astype(dtype) for dtype in numeric),
        np.array([["", "two\nlines 3:"], ["é", "a b"]], object),
        np.zeros((2, 0, 3), np.float32),
        np.array(np.nan, np.float32),
        ramp.astype(np.float32).T,
    ]
    reports = real.run([job_for("y = Identity(x)", {"x": value}, {"opset": 21}) for value in values])
    for value, report in zip(values, reports, strict=True):
        assert report.status == "ok", report.message
        got = report.outputs["y"]
        assert (got.dtype, got.shape) == (value.dtype, value.shape)
        assert got.tolist() == value.tolist() if value.dtype == object else got.tobytes() == value.tobytes()


def test_the_types_that_the_runtime_numbers_in_its_own_way(real):
    codes = {ml_dtypes.uint2: 25, ml_dtypes.int2: 26, ml_dtypes.float8_e8m0fnu: 24}
    values = [np.array(items, dtype) for items, dtype in zip(([3, 0, 1], [-2, 1, -1], [4, 0.5, 1]), codes, strict=True)]
    text = "wide = Cast<to=1>(x) y = Cast<to={}>(wide)"
    model = {"opset": 25, "outputs": {"wide": None, "y": None}}
    jobs = [job_for(text.format(codes[value.dtype.type]), {"x": value}, model) for value in values]
    for value, report in zip(values, real.run(jobs), strict=True):
        assert report.status == "ok", report.message
        assert report.outputs["y"].dtype == value.dtype
        assert report.outputs["y"].tolist() == report.outputs["wide"].tolist() == value.tolist()


def test_packed_types_sequences_optionals_and_maps(real):
    def model(signature, nodes):
        header = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 1]>'
        return Artifact("onnx", onnx.parser.parse_model(f"{header} g {signature} {{ {nodes} }}").SerializeToString())

    nibbles, one = np.array([-8, 7, -1], ml_dtypes.int4), np.array(1, np.float32)
    both_ways = model("(int4[3] x, float s) => (float[3] f, int4[3] y)", "f = DequantizeLinear(x, s) y = Transpose(x)")
    longer = model("(seq(float[N]) s, float[N] x) => (seq(float[N]) y)", "y = SequenceInsert(s, x)")
    optional = model("(optional(float[1]) x) => (optional(float[1]) y)", "y = Optional<type = float[1]>()")
    maps = model("(float[1,2] x) => (seq(map(int64, float)) y)", "y = ai.onnx.ml.ZipMap<classlabels_int64s=[4,9]>(x)")
    packed, sequence, absent, mapped, empty = real.run(
        [
            Job(both_ways, {"x": nibbles, "s": one}),
            Job(longer, {"s": [np.float32([1]), np.float32([2, 3])], "x": np.float32([4])}),
            Job(optional, {"x": None}),
            Job(maps, {"x": np.float32([[0.25, 0.75]])}),
            Job(longer, {"s": [], "x": np.float32([4])}),
        ]
    )
    assert packed.outputs["f"].tolist() == packed.outputs["y"].tolist() == [-8, 7, -1]
    assert [item.tolist() for item in sequence.outputs["y"]] == [[1], [2, 3], [4]]
    assert absent.outputs == {"y": None}
    assert mapped.outputs == {"y": [{4: 0.25, 9: 0.75}]}
    assert (empty.status, "empty sequence" in empty.message) == ("unavailable", True)


def test_each_failure_has_its_status_and_stage_and_spares_the_batch(real, transport):
    good = negation()
    jobs = [
        negation(options={"session_config": "not a dict"}),
        Job(Artifact("onnx", b"garbage"), {}),
        job_for("y = Gather(x, i)", {"x": np.float32([1]), "i": np.int64([5])}),
        job_for("y = Identity(x)", {"x": np.array(["a\0b"], object)}),
        good,
        Job(Artifact("onnx", path="/no/such/model.onnx"), {}),
    ]
    reports = list(real.run(jobs))
    assert [(report.status, report.stage) for report in reports] == [
        ("error", "load"),
        ("refused", "load"),
        ("refused", "run"),
        ("unavailable", "load"),
        ("ok", "run"),
        ("error", "load"),
    ]
    assert "INVALID_PROTOBUF" in reports[1].message
    assert "out of data bounds" in reports[2].message
    assert "out of data bounds" in reports[2].log
    assert reports[4].log == ""
    assert reports[4].measures.keys() == {"load_s", "first_run_s", "peak_memory_mb"}
    assert len(transport.sent) == 2  # one launch to learn the version, and one for the batch


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="onnxruntime 1.21.0 has no wheel for this Python")
def test_a_library_older_than_the_headers_runs_and_refuses_what_it_predates(transport):
    release = environments.release_for(Runtime.parse("onnxruntime==1.21.0"))
    too_new = job_for("y = Identity(x)", {"x": np.float32([1])}, {"opset": 24})
    with environments.using(release, print):
        executor = executor_on(transport, min(release.folder.rglob("libonnxruntime.*")), "onnxruntime==1.21.0")
        ran, refused = executor.run([negation(), too_new])
    release.spec.annotate(too_new, refused)
    assert ran.outputs["y"].tolist() == [-1]
    assert (refused.status, refused.predates) == ("refused", True)


def test_a_crash_or_a_hang_costs_one_job(faulty):
    faults = {"segfault": "SIGSEGV", "abort": "SIGABRT", "overflow": "SIGSEGV", "killed": "SIGKILL", "exits": "exit 0"}
    trips = {"x": np.float32([1]), "trips": np.array(2**62)}
    endless = job_for(ENDLESS, trips, {"outputs": {"y": "float[1]"}}, timeout=2)
    first, *crashes, hang, last = faulty.run([negation(value=2), *map(negation, faults), endless, negation(value=3)])
    assert [first.outputs["y"].item(), last.outputs["y"].item()] == [-2, -3]
    assert [(each.status, each.stage, each.signal, each.log) for each in crashes] == [
        ("crash", "run", signal, f"running {name}\n") for name, signal in faults.items()
    ]
    assert hang.status == "timeout"


def test_a_signal_from_outside_ends_the_batch_and_blames_no_model(faulty):
    reports = faulty.run([negation(), negation("terminated"), negation()])
    assert next(reports).status == "ok"
    with pytest.raises(DeviceLost, match="ended from outside: SIGTERM"):
        next(reports)


def test_settings_reach_the_session(real):
    def applied(**fields):
        job = job_for(
            "i = Identity(x) c = Constant<value_floats=[1.0]>() n = Neg(c) y = Add(i, n)", {"x": np.float32([1])}
        )
        options = {"verbose": True, **fields.pop("options", {})}
        return Job(job.model, job.inputs, options=options, **fields)

    plain, unoptimised, disabled, threaded = real.run(
        [
            applied(),
            applied(variant="unoptimised"),
            applied(options={"disabled_optimizers": ["ConstantFolding", "EliminateIdentity"]}),
            applied(threads=3, options={"session_config": {"session.disable_prepacking": "1"}}),
        ]
    )
    assert "Number of nodes: 1" in plain.log
    assert "Number of nodes: 3" in unoptimised.log
    assert "Number of nodes: 3" in disabled.log
    assert "thread_pool_size: 3" in threaded.log
    assert "session.disable_prepacking: 1" in threaded.log


def test_nnapi_gets_its_flags_and_the_assignment_comes_back(transport):
    job = negation(variant="nnapi", options={"nnapi_flags": ["CPU_DISABLED", "USE_FP16"]})
    (report,) = executor_on(transport, faulty_library(), "onnxruntime:nnapi").run([job])
    assert "NNAPI flags 5\n" in report.log
    assert report.details["assignment"] == [{"provider": "CPUExecutionProvider", "operators": ["Neg"]}]
    Runtime("onnxruntime").spec.annotate(job, report)
    assert report.placement["providers"]["NnapiExecutionProvider"]["nodes"] == 0


def test_external_data_travels_with_its_model(real, tmp_path):
    inputs, weights = {"x": np.ones(512, np.float32)}, np.arange(512, dtype=np.float32)
    model = onnx.load_from_string(Onnx("y = Add(x, w)", constants={"w": weights}).build(inputs).data)
    path = tmp_path / "it's a model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="its weights")
    whole, escaping = real.run(
        [Job(Artifact("onnx", path=str(path), sidecars=[name]), inputs) for name in ("its weights", "../its weights")]
    )
    assert whole.outputs["y"].tolist() == (weights + 1).tolist()
    assert (escaping.status, "outside its folder" in escaping.message) == ("error", True)


def test_paired_samples_come_from_one_launch_in_order(faulty, transport):
    quick, slow = negation(threads=1), negation("slow", threads=1)
    list(faulty.run([quick, slow]))
    seconds = faulty.time([Slot(slow, 2), Slot(quick, 1), Slot(quick, 3), Slot(slow, 1)])
    assert len(seconds) == 4
    assert min(seconds) > 0
    assert min(seconds[0], seconds[3]) >= 0.002  # the stand-in sleeps that long in each call
    assert transport.sent[2:] == [["request"]]  # the models were already there
    faulty.close()
    assert not list(transport.work.iterdir())


def test_a_crash_while_timing_names_its_job(faulty):
    good, bad = negation(), negation("abort_when_warm")
    with pytest.raises(TimingFailed) as failure:
        faulty.time([Slot(good, 1), Slot(bad, 20), Slot(good, 1)])
    assert failure.value.job is bad
    assert (failure.value.report.signal, failure.value.report.stage) == ("SIGABRT", "time")


@pytest.mark.parametrize(
    ("runtime", "library", "words"),
    [
        ("onnxruntime:xnnpack", None, "has no XnnpackExecutionProvider"),
        ("onnxruntime==1.15.0", None, "not 1.15.0"),
        ("onnxruntime@/usr/bin/python3", None, "runs no Python"),
        ("onnxruntime", "/no/such/library.so", "Cannot open ONNX Runtime"),
    ],
)
def test_what_cannot_be_had_is_unavailable(transport, runtime, library, words):
    with pytest.raises(Unavailable, match=words):
        executor_on(transport, library or host_library(), runtime).build()


def test_a_runner_that_cannot_start_is_no_runtime_s_crash():
    transport = LocalTransport(["/bin/sh", "-c", "echo wrong ELF class >&2; exit 126"])
    with pytest.raises(DeviceLost, match="left no reply: wrong ELF class"):
        executor_on(transport, "").build()
    transport.close()


def test_a_session_repeats_its_steps_and_feeds_outputs_back(real):
    inputs = {"x": np.float32([1]), "sum": np.float32([0])}
    further = [{"x": np.float32([10])}, {"x": np.float32([100])}]
    options = {"session_options": {"enable_cpu_mem_arena": False, "graph_optimization_level": "ORT_ENABLE_BASIC"}}
    fields = {"further": further, "feedback": {"sum": "total"}, "repeat": 17, "options": options}
    (report,) = real.run([job_for("total = Add(x, sum)", inputs, **fields)])
    assert [each["total"].item() for each in (report.outputs, *report.later)] == [1, 11, 111] * 17


def test_a_refusal_of_a_later_run_tells_which_and_binding_is_not_passed_over(real):
    misfit = negation(further=[{"x": np.float32([2])}, {"x": np.float32([1, 2])}], repeat=2)
    refused, bound = real.run([misfit, negation(options={"io_binding": True})])
    assert (refused.status, refused.runs_begun, bound.status) == ("refused", 3, "unavailable")
