"""ONNX Runtime on a stand-in iPad and simulator, where the real runner and the app's C run as Linux programs."""

import os

import numpy as np
import onnx
import pytest

from opgold import Case, Onnx, Relative, Session
from opgold.devices import find_device
from opgold.devices.apple import runner_app, settings, xcode
from opgold.errors import Unavailable
from opgold.runtimes.coreml import devicectl
from support.mac import OLD_RELEASE, RUNNER, UDID

pytestmark = pytest.mark.usefixtures("with_onnxruntime")
X = np.float32([1, -2])


def run(session, *names, device="ipad", runtime="onnxruntime", **fields):
    """One batch. An input's name can choose a fault."""
    cases = [Case(name, Onnx(f"y = Neg({name})"), inputs={name: X}, **fields) for name in names]
    return session.check(cases, runtime=runtime, device=device)


def outcomes(results):
    return [result.outcome for result in results]


def test_a_batch_takes_one_launch_and_leaves_nothing_behind(mac):
    with Session() as session:
        results = run(session, *(f"x{index}" for index in range(12)))
        assert outcomes(results) == ["ok"] * 12
        assert results[0].outputs["y"].tolist() == [-1, 2]
        assert len(mac.calls("launch")) == 2  # the first asks for the version
        assert outcomes(run(session, "x", runtime="onnxruntime:unoptimised")) == ["ok"]
    assert len(mac.calls("install")) == 1
    assert os.listdir(mac.files_of(RUNNER)) == []
    builds = len(mac.calls("xcodebuild", "build"))
    with Session() as session:
        assert outcomes(run(session, "x")) == ["ok"]
    assert len(mac.calls("xcodebuild", "build")) == builds


def test_a_crash_a_hang_or_a_kill_costs_one_case(session):
    results = run(session, "a", "segfault", "b", "killed", "c")
    assert outcomes(results) == ["ok", "crash", "ok", "error", "ok"]
    assert results[1].signal == "SIGSEGV"
    assert "killed the app before it had finished. Leave the app in front" in results[3].message
    assert outcomes(run(session, "hang", timeout=0.3)) == ["timeout"]


def test_a_pulled_cable_keeps_the_finished_results(mac, session):
    mac.plug_in(pull_cable={"after_results": 3, "tunnel": "unavailable"})  # the first is that of opening the runtime
    results = run(session, "a", "b", "hang", "c")
    assert outcomes(results) == ["ok", "ok", "error", "error"]
    assert results[1].outputs["y"].tolist() == [-1, 2]
    assert all("is out of reach. Plug its cable in" in result.message for result in results[2:])


def test_a_pulled_cable_costs_nothing_if_the_device_answers_over_wifi(mac, session):
    mac.plug_in(pull_cable={"after_results": 3, "tunnel": "connected"})
    assert outcomes(run(session, "a", "b", "hang", "c", timeout=1)) == ["ok", "ok", "timeout", "ok"]


def test_any_call_may_fail_in_passing(mac):
    commands = ("info details", "info lockState", "install app", "copy to", "copy from", "process launch")
    mac.plug_in(mishaps={f"device {command}": [True, True, False, True] for command in commands})
    with Session() as session:
        assert outcomes(run(session, "a", "b")) == ["ok", "ok"]
    assert os.listdir(mac.files_of(RUNNER)) == []


def test_a_launch_that_ran_though_devicectl_lost_it_is_not_repeated(mac, session):
    mac.plug_in(mishaps={"process not found": [True, True]})
    results = run(session, "a", "segfault")
    assert [(result.outcome, result.signal) for result in results] == [("ok", None), ("crash", "SIGSEGV")]
    assert len(mac.calls("launch")) == 2  # the first asks for the version


def test_when_launches_keep_failing_the_reply_is_fetched_before_giving_up(mac, session, monkeypatch):
    monkeypatch.setattr(devicectl, "PAUSES", [0, 0])
    mac.plug_in(mishaps={"process not found": [False, True], "device process launch": [False, False, True, True]})
    first, *rest = run(session, "a", "killed", "b")
    assert outcomes([first, *rest]) == ["ok", "error", "error"]
    assert "could not be determined" in rest[0].message
    assert "Check its cable" in rest[0].message


def test_an_app_that_never_becomes_active_is_given_up_and_one_that_is_busy_is_not(mac, session, monkeypatch):
    assert outcomes(run(session, "x")) == ["ok"]
    monkeypatch.setattr(runner_app, "START_TIMEOUT", 2)
    mac.plug_in(mishaps={"never active": [True]})
    assert outcomes(run(session, "hang", timeout=3)) == ["timeout"]
    monkeypatch.setattr(runner_app, "START_TIMEOUT", 0.2)
    mac.plug_in(mishaps={"never active": [True, True]})
    (result,) = run(session, "x")
    assert result.outcome == "error"
    assert "did not come to the front" in result.message


def test_a_model_arrives_with_its_external_data(session, tmp_path):
    model = Onnx("y = Add(x, w)", constants={"w": np.arange(50_000, dtype="f")}).build({"x": np.float32([1])})
    (tmp_path / "some weights").mkdir()
    external = {"save_as_external_data": True, "location": "some weights/w 1:\n.bin"}
    onnx.save(onnx.load_from_string(model.data), tmp_path / "model.onnx", **external)
    assert outcomes(session.check(tmp_path / "model.onnx", device="ipad")) == ["ok"]


@pytest.mark.parametrize(
    ("state", "words"),
    [({"locked": True}, "is locked. Unlock it"), ({"trusts": False}, "VPN & Device Management")],
    ids=["locked", "untrusted"],
)
def test_a_refused_launch_says_why(mac, session, state, words):
    session.engine.harness.connections.device("ipad")
    mac.plug_in(**state)
    (result,) = run(session, "x")
    assert (result.outcome, result.verdict) == ("error", "error")
    assert words in result.message


def test_a_team_without_an_account_is_an_error_and_is_tried_once(mac, session, monkeypatch):
    monkeypatch.setenv("OPGOLD_APPLE_TEAM", "ZZZZZ99999")
    results = run(session, "x") + run(session, "x", runtime="onnxruntime:coreml")
    assert [result.verdict for result in results] == ["error", "error"]
    assert "Sign in to the team under Xcode > Settings > Accounts" in results[1].message
    assert 'No Account for Team "ZZZZZ99999"' in results[1].message
    assert len(mac.calls("xcodebuild", "build")) == 1


def test_an_app_whose_profile_has_expired_is_signed_again(mac):
    def write(folder):
        (folder / "ModelRunner.xcworkspace").mkdir(parents=True)
        return folder / "ModelRunner.xcworkspace"

    def builds_after_asking(profiles_end):
        mac.set(profiles_end=profiles_end)
        xcode.signed_app(xcode.Project("modelrunner", "expiring", write), settings.signing(), UDID, "26", print)
        return len(mac.calls("xcodebuild", "build"))

    expired = builds_after_asking(2001)
    assert builds_after_asking(2999) == expired + 1
    assert builds_after_asking(2999) == expired + 1


def test_two_releases_share_the_device_and_each_gets_core_mls_options_in_its_own_form(mac, session):
    options = {"provider_options": {"ModelFormat": "MLProgram", "MLComputeUnits": "CPUOnly"}}
    named, flagged = "CoreML was given MLComputeUnits=CPUOnly", "CoreML was given the flags 0x11"
    for release, given in (("", named), (f"=={OLD_RELEASE}", flagged), ("", named)):
        (result,) = run(session, "x", runtime=f"onnxruntime:coreml{release}", options=options)
        assert (result.outcome, result.version == OLD_RELEASE) == ("misplaced", bool(release)), result.message
        assert given in result.log
    assert len(mac.calls("install")) == 3


def test_without_the_xcframework_its_cases_say_how_to_get_it(session, monkeypatch):
    monkeypatch.delenv("OPGOLD_APPLE_XCFRAMEWORK")
    (result,) = run(session, "x")
    assert result.outcome == "unavailable"
    assert "onnxruntime-c pod" in result.message


def test_the_device_is_timed(session):
    (result,) = run(session, "x", budgets=Relative(at_most=None, runtime="onnxruntime:unoptimised", seconds=0.01))
    assert result.outcome == "ok", result.message
    assert result.timing[0]["rounds"] >= 3


def simulators(mac, *states):
    entries = [
        {"udid": f"S{n}", "name": f"iPad {n}", "state": state, "isAvailable": True} for n, state in enumerate(states)
    ]
    useless = {"udid": "U", "name": "iPad 0", "state": "Booted", "isAvailable": True}
    by_runtime = {"iOS-16-4": [useless], "tvOS-26-0": [useless], "iOS-27-0": [{**useless, "isAvailable": False}]}
    by_runtime["iOS-26-0"] = entries
    mac.set(simulators={f"com.apple.CoreSimulator.SimRuntime.{name}": each for name, each in by_runtime.items()})


def test_the_simulator_is_booted_and_gives_answers_and_placement_but_no_times(mac, session):
    simulators(mac, "Shutdown", "Shutdown")
    device = "ios-simulator:iPad 1"
    budget = Relative(at_most=1, runtime="onnxruntime:unoptimised")
    right, crashed = run(session, "x", "segfault", device=device, budgets=budget)
    assert (right.outcome, right.emulated, right.measures) == ("ok", True, {})
    assert right.timing[0]["conclusion"] == "not timed"
    assert right.environment["neural_engine"] is False
    assert (crashed.outcome, crashed.signal) == ("crash", "SIGSEGV")
    options = {"provider_options": {"ModelFormat": "MLProgram"}}
    (placed,) = run(session, "x", device=device, runtime="onnxruntime:coreml", options=options)
    assert placed.placement["providers"]["CoreMLExecutionProvider"]["partitions"] == 0
    assert "CoreML was given ModelFormat=MLProgram" in placed.log
    assert mac.calls("bootstatus") == [["xcrun", "simctl", "bootstatus", "S1", "-b"]]
    simulators(mac, "Shutdown", "Shutdown")
    assert "was shut down" in run(session, "x", device=device)[0].message


@pytest.mark.parametrize(
    ("states", "words"),
    [
        ((), "xcodebuild -downloadPlatform iOS"),
        (("Shutdown",), "No simulator is booted. Name one, and opgold boots it: --device ios-simulator:S0"),
        (("Booted", "Booted"), "2 simulators are booted. Pick one"),
    ],
)
def test_the_choice_of_simulator_is_explained(mac, states, words):
    simulators(mac, *states)
    with pytest.raises(Unavailable, match=words):
        find_device("ios-simulator").connect()
