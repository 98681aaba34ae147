"""The checks that every device gets: on the host and under qemu, and on an outside device that is broken to order."""

import re
import sys
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

from opgold import Session, devices
from opgold.cli import doctor_command
from opgold.devices.base import TimingFailed
from opgold.devices.checkup import NotChecked
from opgold.doctor import link, models
from opgold.doctor.privacy import Censor
from opgold.doctor.providers import Provider
from opgold.errors import OpgoldError, Unavailable
from opgold.extend import Build, Device, Executor, Hardware, Report, Runtime, WorkerExecutor
from opgold.suite.target import Target
from support.doctor import GENERAL, shorten, visit
from support.needs import need
from support.runs import run_opgold


@pytest.fixture(scope="module")
def session():
    """Shared, so that the oracle starts once."""
    with Session() as session:
        yield session


def provider_on(session, device, unit=""):
    return Provider(session.engine, session.engine.connect(Target(Runtime("onnxruntime"), device)), unit, {})


def test_the_host_passes_with_every_runtime_that_it_has(tmp_path, monkeypatch):
    shorten(monkeypatch.setattr, launches=2)
    seen = visit("host", tmp_path)
    assert seen.passed() == set(GENERAL)
    assert "2 in a row" in seen.said("launches")
    assert seen.file.partition("==== launches")[2].partition("\n====")[0].count("__main__.py") == 2
    assert "(exit 7)" in seen.said("exit")
    assert "onnx.reference: the convolution is right" in seen.said("model")
    assert "onnxruntime:nnapi: This build" in seen.said("start", "not checked")
    assert "onnxruntime: cold, " in seen.said("times")
    assert not seen.said("sums", "not checked")  # a format that opgold makes without float16 gets a float32 model
    assert re.search("^Not proved: .*onnxruntime:nnapi", seen.output, re.MULTILINE)


@pytest.fixture
def qemu(monkeypatch):
    if sys.platform != "linux":
        pytest.skip("qemu-user runs only on Linux")
    try:
        devices.find_device("arm64-a76").connect()
    except Unavailable as missing:
        need(False, str(missing))
    shorten(monkeypatch.setattr, "onnxruntime")


@pytest.mark.usefixtures("qemu")
def test_an_emulated_core_passes_shows_how_it_sums_and_is_not_timed(tmp_path):
    seen = visit("arm64-a76", tmp_path)
    assert seen.passed() == {"tools", "versions", "build", "install", *GENERAL} - {"times"}
    assert "in float16, as" in seen.said("sums")
    assert "never timed" in seen.said("times", "n/a")
    assert "$ qemu-aarch64 -cpu" in seen.file


@pytest.mark.usefixtures("qemu")
def test_a_core_without_float16_arithmetic_sums_wider(session):
    provider = provider_on(session, "arm64-a53")
    assert provider.model().startswith("the convolution is right")
    assert provider.sums() == "wider than float16"


NPU, CPU = {"nodes": 1, "operators": {"Relu": 1}}, {"nodes": 1, "operators": {"Conv": 1}}
PLACEMENTS = {
    "falls-back": {"accelerator": "NPU", "providers": {"CPU": CPU}},
    "takes-the-relu": {"accelerator": "NPU", "providers": {"NPU": NPU, "CPU": CPU}},
    "rounds": {"accelerator": "NPU", "providers": {"NPU": NPU}},
}


class Faulty(Executor):
    """Has a real worker do the work, and spoils what the device's serial says."""

    def __init__(self, worker, flaw):
        self.worker, self.flaw, self.small_jobs = worker, flaw, 0

    def build(self):
        if self.flaw in ("broken", "missing"):
            raise {"broken": OpgoldError, "missing": Unavailable}[self.flaw]("Its library is odd. Mend it.")
        return Build(self.worker.build().version)

    def run(self, jobs):
        for job, report in zip(jobs, self.worker.run(jobs), strict=True):
            x, y = job.inputs["x"], report.outputs["y"].copy()
            self.small_jobs += x.size == 4
            if self.flaw == "flips-a-bit" and y.nbytes > 10**7:
                y.view(np.uint8).flat[5_000_000] ^= 1
            if self.flaw == "tires" and self.small_jobs == 18:
                report = Report("error", "start", "It would not start")
            if self.flaw == "miscounts" and y.shape[1] == 32:
                y *= 1.01
            if x.dtype == np.float16:
                y += {"narrow": 0.25, "garbles": 50}.get(self.flaw, 0)
            if self.flaw == "rounds" and y.dtype == np.float32:
                y = np.nextafter(y, 2 * y)
            if self.flaw == "takes-no-floats" and x.shape[1] in (16, models.TERMS):
                report = Report("refused", "load", "No float Conv")
            if self.flaw == "takes-nothing" or (self.flaw == "takes-no-conv" and x.size > 4 and y.nbytes < 10**7):
                report = Report("unavailable", "load", "Not today")
            yield replace(report, outputs={"y": y}, placement=PLACEMENTS.get(self.flaw))

    def time(self, slots):
        if self.flaw == "overheats":
            raise TimingFailed(Report("crash", "time", "It died"), slots[0].job)
        return [0.0] if self.flaw == "has-no-clock" else self.worker.time(slots)


class Misreading(Faulty):
    def misbehave(self, fault, timeout):
        if fault == self.flaw:
            return Report("error", "run")
        return Report(link.FAULTS[fault][0], "run", signal=link.FAULTS[fault][1])


@pytest.fixture(scope="module")
def worker():
    executor = WorkerExecutor(Runtime("onnxruntime"), print)
    yield executor
    executor.close()


@pytest.fixture
def outside(worker, session, monkeypatch, tmp_path):
    class Outside(Device):
        def supports(self, runtime):
            return runtime.label == "onnxruntime"

        def connect(self):
            if self.serial == "absent":
                raise Unavailable("Plug it in.")
            facts = {"npu_float16": False} if self.serial == "takes-no-floats" else {}
            return Hardware("linux", "arm64", {}["model"] if self.serial == "surprises" else "board", facts=facts)

        def executor(self, runtime):
            return (Misreading if self.serial in link.FAULTS else Faulty)(worker, self.serial)

    monkeypatch.setattr(devices, "DEVICES", {"outside": Outside, "host": devices.DEVICES.get("host")})
    monkeypatch.setattr(doctor_command, "Session", lambda notify: nullcontext(session))

    def visit_with(flaw):
        if flaw != "tires":
            shorten(monkeypatch.setattr)
        return visit(f"outside:{flaw}", tmp_path)

    return visit_with


def test_an_outside_device_gets_the_general_checks_and_the_rest_are_not_passed(outside):
    seen = outside("SN-0042-XY")
    assert seen.passed() == set(GENERAL) - set(link.FAULTS)
    assert "no such check" in seen.said("pairing", "not checked")
    assert "cannot be made to fail" in seen.said("hang", "not checked")
    assert "0042-XY" not in seen.file


@pytest.mark.parametrize(
    ("flaw", "check", "why"),
    [
        ("falls-back", "model", "NPU took none of the model"),
        ("takes-the-relu", "model", "NPU did not take the convolution"),
        ("takes-no-conv", "model", "Not today"),
        ("takes-nothing", "transfer", "Not today"),
    ],
)
def test_a_device_on_which_nothing_was_proved_does_not_pass(outside, flaw, check, why):
    seen = outside(flaw)
    seen.assert_stops_at(check, 1, "nothing shows that this device works")
    assert why in seen.said(check, "not checked")
    assert not seen.said(check)


def test_a_compute_unit_is_not_proved_without_a_placement(session):
    with pytest.raises(NotChecked, match="does not tell which unit"):
        provider_on(session, "host", unit="NPU").model()


def test_an_accelerator_that_rounds_is_not_taken_for_a_bad_cable(outside):
    assert {"transfer", "launches", "model"} <= outside("rounds").passed()


def test_a_chip_without_floats_is_proved_with_a_quantised_model(outside):
    seen = outside("takes-no-floats")
    assert "sums" not in seen.passed()
    assert "the quantised-convolution is right" in seen.said("model")


@pytest.mark.parametrize(
    ("flaw", "check", "status", "words"),
    [
        ("absent", "connection", 2, "Plug it in."),
        ("surprises", "connection", 1, "KeyError: 'model'. Report it"),
        ("missing", "start", 2, "No runtime starts on outside. Its library is odd. Mend it."),
        ("broken", "start", 1, "Mend it."),
        ("flips-a-bit", "transfer", 1, "try another cable"),
        ("tires", "launches", 1, "Launch 17 of 20 failed"),
        ("exit", "exit", 1, "taken for `error` in run, and not for `crash` (exit 7)"),
        ("crash", "crash", 1, "not for `crash` (SIGSEGV)"),
        ("hang", "hang", 1, "not for `timeout`"),
        ("miscounts", "model", 1, "ended as `wrong`"),
        ("narrow", "sums", 1, "right answers would be called wrong"),
        ("garbles", "sums", 1, "no rounding explains"),
        ("overheats", "times", 1, "It died"),
        ("has-no-clock", "times", 1, "Its clock gives 0.0 s"),
    ],
)
def test_each_check_can_fail_and_is_then_the_last(outside, flaw, check, status, words):
    outside(flaw).assert_stops_at(check, status, words)


def test_a_bad_name_or_file_is_told_before_any_work(tmp_path):
    for arguments, words in ((["--device", "ipda"], "Did you mean 'ipad'?"), (["--out", tmp_path], "Cannot write")):
        run = run_opgold("doctor", *arguments, cwd=tmp_path)
        assert (run.status, words in run.output, "tools" in run.output) == (2, True, False), run.output
    assert not list(tmp_path.iterdir())


def test_a_name_is_hidden_however_a_tool_writes_it(monkeypatch):
    monkeypatch.setenv("HOME", "/Users/zoë b")
    hide = Censor(["Zoë's iPad", "A1B2C3D4E5", "Al", "🦊", "1", ""])
    forms = ["Zoë's iPad", "zoës-ipad.local", r"Zoë\u2019s%20iPad", "opgold.team-a1b2c3d4e5.runner", '"Al"', "a 🦊"]
    assert all(hide(form).count("<private-") == 1 for form in forms)
    assert hide(r"/Users/zoë b/a /Users/zoë\ b file:///Users/zo%C3%AB%20b/c") == "~/a ~ file://~/c"
    assert hide("https://me:secret@example.org/simple") == "https://<private>@example.org/simple"
    assert hide("Also all iPad13,8") == "Also all iPad13,8"
