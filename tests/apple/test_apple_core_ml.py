"""Core ML on a stand-in iPad, through coremltools' real remote client. None of it is evidence about Core ML."""

import numpy as np
import pytest

from opgold import Case, Mil, Onnx, Session, uniform
from opgold.devices.apple import model_runner
from opgold.devices.base import Slot
from opgold.engine.timing import Side
from opgold.sources.tests import case_test
from opgold.suite.target import Runtime, Target
from support.mac import MODEL_RUNNER, Mac, device
from support.wheels import need_wheel

CONVOLUTION = Onnx("c = Conv(x, w)  y = Sigmoid(c)", constants={"w": uniform(shape=(2, 3, 2, 2))})
X = np.float32([1, -2])
TRANSPOSED = np.arange(48, dtype="f").reshape(4, 4, 3, 1).T / 48  # not contiguous, which the client would scramble


@pytest.fixture(scope="module")
def bench(tmp_path_factory, apple_cache, ios_runtime):
    """One worker for all, since coremltools takes seconds to import."""
    need_wheel("coremltools")
    with pytest.MonkeyPatch.context() as monkeypatch:
        mac = Mac(tmp_path_factory.mktemp("core ml"), apple_cache, monkeypatch)
        monkeypatch.setenv("OPGOLD_APPLE_XCFRAMEWORK", str(ios_runtime))
        with Session() as session:
            yield mac, session
        mac.close()


def run(session, model, inputs, **fields):
    case = Case("case", model, inputs=inputs, **fields)
    return session.check(case, runtime="coreml", device="ipad")[0]


def negate(session, name="x", **fields):
    """An input's name can choose a fault."""
    return run(session, Mil(f"y = mb.mul(x={name}, y=-1.0)"), {name: X}, expected={"y": -X}, **fields)


def test_it_gives_numbers_the_compute_plan_and_the_devices_own_times(bench):
    _, session = bench
    result = run(session, CONVOLUTION, {"x": TRANSPOSED})
    assert (result.runtime, result.outcome, result.stage) == ("coreml", "ok", "place"), result.message
    operators = {name: share["operators"] for name, share in result.placement["providers"].items()}
    assert operators == {"NeuralEngine": {"conv": 1}, "CPU": {"sigmoid": 1}}
    assert result.measures == {"load_s": 0.003, "first_run_s": 0.00002}  # what the stand-in says, and no more
    on_cpu = run(session, CONVOLUTION, {"x": TRANSPOSED}, options={"compute_units": "CPU_ONLY"})
    assert list(on_cpu.placement["providers"]) == ["CPU"]


def test_it_is_timed_against_onnxruntime_though_only_one_app_can_be_in_front(bench):
    mac, session = bench
    test = case_test(Case("case", Onnx("y = Neg(x)"), inputs={"x": X}))
    names = ("coreml", "onnxruntime")
    runs = [session.engine.run(test, Target(Runtime.parse(name), "ipad")) for name in names]
    core_ml, other = (Side(each.connection.executor, each.job) for each in runs)
    assert core_ml.executor.time([Slot(core_ml.job, 1)]) == [0.00002]
    other.executor.time([Slot(other.job, 1)])
    before = len(mac.calls("copy", "to", MODEL_RUNNER))
    assert core_ml.executor.time([Slot(core_ml.job, 50)]) == [0.00002]
    assert len(mac.calls("copy", "to", MODEL_RUNNER)) - before == 2  # one prediction, of the model that stayed loaded
    mac.close()  # iOS may end an app that is in the background
    assert core_ml.executor.time([Slot(core_ml.job, 1)]) == [0.00002]
    core_ml.executor.unload()


def test_only_the_compiler_and_core_ml_can_refuse(bench):
    _, session = bench
    no_pad = Mil(
        "y = mb.conv(x=x, weight=w)", constants={"w": uniform(shape=(1, 3, 1, 1))}, edit={"conv": {"pad": None}}
    )
    uncompiled = run(session, no_pad, {"x": TRANSPOSED}, expected={"y": TRANSPOSED})
    assert (uncompiled.outcome, uncompiled.stage) == ("refused", "load")
    assert "Error compiling model" in uncompiled.message
    unloaded = negate(session, "unloadable")
    assert (unloaded.outcome, unloaded.stage) == ("refused", "load")
    assert unloaded.message == "Failed to build the model execution plan."
    assert negate(session, "declined").outcome == "refused"
    too_new = negate(session, options={"minimum_deployment_target": "iOS26"})
    assert (too_new.outcome, too_new.message) == (
        "unavailable",
        "The model is for iOS26, and the device has iOS 18. Update the device.",
    )


@pytest.mark.parametrize("fault", ["garbled", "unreadable", "full", "unlesbar", "undecodable", "no_array"])
def test_the_apps_own_trouble_is_no_refusal(bench, fault):
    assert negate(bench[1], fault).outcome == "error"


def test_a_transfer_may_fail_in_passing(bench):
    mac, session = bench
    commands = ("copy to", "copy from", "process launch", "info processes")
    mac.plug_in(mishaps={f"device {command}": [True, False, True] for command in commands})
    assert negate(session).outcome == "ok"
    mac.plug_in()


def test_an_app_that_dies_twice_on_a_model_has_crashed_and_one_that_dies_once_was_killed(bench):
    mac, session = bench
    crashed, killed = negate(session, "crashes"), negate(session, "killed")
    assert (crashed.outcome, crashed.stage) == ("crash", "run")
    assert killed.outcome == "error"
    assert "killed the app before it had finished" in killed.message
    assert negate(session).outcome == "ok"
    answered = mac.files_of(MODEL_RUNNER).with_name("answered").read_text().split()
    assert len(answered) == len(set(answered)), "a request was replayed"


def test_a_hung_app_is_replaced(bench):
    _, session = bench
    assert negate(session, "hangs", timeout=1).outcome == "timeout"
    assert negate(session).outcome == "ok"


def test_a_pulled_cable_is_not_blamed_on_core_ml(bench):
    mac, session = bench
    result = negate(session, "unplugs")
    mac.set(devices=[device()])
    session.close()
    assert result.outcome == "error"
    assert "is out of reach. Plug its cable in" in result.message


def test_nothing_is_sent_until_the_app_has_made_its_own_folders(mac, session, monkeypatch):
    """If devicectl made them, the app could never answer."""
    need_wheel("coremltools")
    monkeypatch.setattr(model_runner, "START_TIMEOUT", 0.2)
    mac.plug_in(mishaps={"never active": [True]})
    result = negate(session, timeout=2)
    assert result.outcome == "error"
    assert "did not come to the front" in result.message
    assert mac.calls("copy", "to") == []
