"""`opgold doctor` against the stand-ins for Apple's tools. None of it is evidence about a device."""

import re

import pytest

from opgold.devices.apple.private import private_in
from opgold.doctor.link import Link
from opgold.runtimes.coreml import spec
from opgold.runtimes.onnxruntime import settings
from support.doctor import GENERAL, ORDER, shorten, visit
from support.mac import TEAM, UDID, device
from support.wheels import need_wheel

WATCH = device("00008301-WATCH", deviceType="appleWatch", name="Zoë\u2019s wrist")


@pytest.fixture(autouse=True)
def shortened(monkeypatch):
    shorten(monkeypatch.setattr, "onnxruntime", "onnxruntime:coreml", "coreml", launches=2)
    monkeypatch.setitem(settings._COREML_CHOICES, "MLComputeUnits", ["CPUAndNeuralEngine"])
    for units in ("ALL", "CPU_ONLY"):
        monkeypatch.delitem(spec._UNITS, units)


def assert_nothing_private(seen, *more):
    private = (TEAM, UDID, "Lab's", "00008301", "wrist", "opgold-echo", *more)
    assert [text for text in private if text.lower() in seen.file.lower()] == []


@pytest.mark.usefixtures("with_onnxruntime")
def test_an_ipad_passes_through_both_apps_and_its_file_holds_every_call(mac, tmp_path, monkeypatch):
    need_wheel("coremltools")
    monkeypatch.setenv("HOME", str(tmp_path))
    mac.set(devices=[device(), WATCH])
    launches = Link.launches

    def with_a_mishap(link):
        if link.name == "onnxruntime":
            mac.set(devices=[device(mishaps={"device process launch": [True]}), WATCH])
        return launches(link)

    monkeypatch.setattr(Link, "launches", with_a_mishap)
    seen = visit("ipad", tmp_path)
    assert seen.passed() == set(ORDER)
    assert seen.said("launches") == "onnxruntime: 2 in a row; commands that failed in passing: 1\ncoreml: 2 in a row"
    assert "coreml: ModelRunner is Apple's app" in seen.said("crash", "not checked")
    assert re.search(r"coreml CPU_AND_NE: the convolution is right; .*NeuralEngine: 1 node", seen.said("model"))
    unproved = seen.said("model", "not checked")
    assert "coreml CPU_AND_GPU: GPU took none" in unproved
    assert "onnxruntime:coreml CPUAndNeuralEngine: CoreMLExecutionProvider took none" in unproved
    assert "Not proved: onnxruntime:coreml CPUAndNeuralEngine, coreml CPU_AND_GPU." in seen.output
    assert "CoreML was given MLComputeUnits=CPUAndNeuralEngine" in seen.file
    assert seen.file.count("\n$ xcrun devicectl") == len(mac.calls("devicectl"))  # those of the worker too
    assert "error 10004" in seen.file
    assert_nothing_private(seen, str(tmp_path))


@pytest.mark.usefixtures("with_onnxruntime")
def test_the_simulator_passes_and_is_not_timed(mac, tmp_path):
    entry = {"udid": "5EED-51A1", "name": "Lab's own", "state": "Booted", "isAvailable": True}
    mac.set(simulators={"com.apple.CoreSimulator.SimRuntime.iOS-26-0": [entry]})
    seen = visit("ios-simulator", tmp_path)
    assert seen.passed() == {"tools", "versions", "build", *GENERAL} - {"times"}
    assert "never timed" in seen.said("times", "n/a")
    assert_nothing_private(seen, "5EED-51A1")


FAILURES = {
    "no Xcode": ({"xcode": None}, "tools", 2, "xcode-select --switch"),
    "old Xcode": ({"xcode": "15.4"}, "versions", 2, "Install Xcode 16"),
    "old iOS": ({"devices": [device(os="16.7")]}, "versions", 2, "Update it to 17"),
    "no device": ({"devices": [WATCH]}, "pairing", 2, "Plug in"),
    "unpaired": ({"devices": [device(pairing="unpaired")]}, "pairing", 2, f"manage pair --device {UDID}"),
    "no Developer Mode": ({"devices": [device(developer_mode="disabled")], "layout": 5}, "Developer Mode", 2, "Turn"),
    "locked": ({"devices": [device(locked=True)]}, "lock", 2, "Unlock it"),
    "signed out": ({"team": "Z9Y8X7W6V5", "xcode": "26.1"}, "signing", 1, "Sign in to the team"),
}


@pytest.mark.usefixtures("with_onnxruntime")
@pytest.mark.parametrize(("state", "check", "status", "cure"), FAILURES.values(), ids=FAILURES)
def test_it_stops_at_what_is_not_ready(mac, tmp_path, state, check, status, cure):
    mac.set(**state)
    seen = visit("ipad", tmp_path)
    seen.assert_stops_at(check, status, cure)
    assert not seen.said("build")
    assert_nothing_private(seen)


def test_a_lock_that_devicectl_does_not_tell_is_not_passed(mac, tmp_path, monkeypatch):
    monkeypatch.delenv("OPGOLD_APPLE_TEAM")
    mac.plug_in(locked=None)
    assert "does not say" in visit("ipad", tmp_path).said("lock", "not checked")


def test_without_a_team_the_device_cannot_be_had(mac, tmp_path, monkeypatch):
    monkeypatch.delenv("OPGOLD_APPLE_TEAM")
    visit("ipad", tmp_path).assert_stops_at("signing", 2, "No signing team is set")


def test_what_only_the_real_tools_print_is_found_too():
    listing = """{"devices": [{"hardwareProperties": {"serialNumber": "DMPX1", "ecid": 4242,
        "cpuType": {"name": "arm64e"}},
        "connectionProperties": {"potentialHostnames": ["Zoes-iPad.coredevice.local"],
        "tunnelIPAddress": "fd7b::1"}}]}"""
    log = """Signing Identity:     "Apple Development: Zoe Example (Q1W2E3R4T5)"
        { platform:macOS, arch:arm64, id:00006000-0012, name:Zoe's Mac }
        error: Signing certificate "Apple Development: Zoe Example (Q1W2E3R4T5)", serial number "7C0FFEE", is not"""
    in_listing = {"DMPX1", "4242", "Zoes-iPad.coredevice.local", "fd7b::1"}
    in_log = {"Zoe Example", "Q1W2E3R4T5", "00006000-0012", "Zoe's Mac", "7C0FFEE"}
    assert private_in([listing, log]) - {""} == in_listing | in_log
