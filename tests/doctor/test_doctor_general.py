"""The checks that every device gets: on the host and under qemu, and on an outside device that is broken to order."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from opgold import devices
from opgold.devices.base import TimingFailed
from opgold.doctor import checks, link
from opgold.doctor.privacy import Censor
from opgold.errors import OpgoldError, Unavailable
from opgold.extend import Build, Device, Executor, Hardware, Report, Runtime, WorkerExecutor
from support.doctor import GENERAL, Visit, visit
from support.needs import need
from support.runs import run_opgold


def test_the_host_passes_with_every_runtime_that_it_has(tmp_path):
    run = run_opgold("doctor", cwd=tmp_path)
    seen = Visit(run.status, run.output, (tmp_path / "opgold-doctor.txt").read_text())
    assert seen.passed() == set(GENERAL)
    assert "20 in a row" in seen.said("launches")
    assert seen.file.partition("==== launches")[2].partition("\n====")[0].count("__main__.py") == 20
    assert "(exit 7)" in seen.said("exit")
    assert "onnx.reference: the convolution is right" in seen.said("model")
    assert "onnxruntime:nnapi: This build" in seen.said("start", "not checked")
    assert "onnxruntime: cold, " in seen.said("times")


@pytest.mark.parametrize(("core", "sums"), [("arm64-a76", "in float16, as"), ("arm64-a53", "wider than float16")])
def test_an_emulated_core_passes_shows_how_it_sums_and_is_not_timed(core, sums, tmp_path, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("qemu-user runs only on Linux")
    try:
        devices.find_device(core).connect()
    except Unavailable as missing:
        need(False, str(missing))
    monkeypatch.setattr(link, "LAUNCHES", 1)
    monkeypatch.setattr(link, "_SECONDS_TO_HANG", 0.1)
    monkeypatch.setattr(checks, "all_runtimes", lambda: [Runtime("onnxruntime")])
    seen = visit(core, tmp_path)
    assert seen.passed() == {"tools", "versions", "build", "install", *GENERAL} - {"times"}
    assert sums in seen.said("sums")
    assert "never timed" in seen.said("times", "n/a")
    assert "$ qemu-aarch64 -cpu" in seen.file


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
            idle = {"accelerator": "NPU", "providers": {"CPU": {"nodes": 1}}} if self.flaw == "falls-back" else None
            yield replace(report, outputs={"y": y}, placement=idle)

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
def outside(worker, monkeypatch, tmp_path):
    class Outside(Device):
        def supports(self, runtime):
            return runtime.label == "onnxruntime"

        def connect(self):
            if self.serial == "absent":
                raise Unavailable("Plug it in.")
            return Hardware("linux", "arm64", {}["model"] if self.serial == "surprises" else "board")

        def executor(self, runtime):
            return (Misreading if self.serial in link.FAULTS else Faulty)(worker, self.serial)

    monkeypatch.setattr(devices, "DEVICES", {"outside": Outside, "host": devices.DEVICES.get("host")})
    return lambda flaw: visit(f"outside:{flaw}", tmp_path)


def test_an_outside_device_gets_the_general_checks_and_the_rest_are_not_passed(outside):
    seen = outside("SN-0042-XY")
    assert seen.passed() == set(GENERAL) - set(link.FAULTS)
    assert "no such check" in seen.said("pairing", "not checked")
    assert "cannot be made to fail" in seen.said("hang", "not checked")
    assert "0042-XY" not in seen.file


def test_an_accelerator_that_takes_nothing_is_not_passed(outside):
    seen = outside("falls-back")
    assert not seen.passed() & {"model", "sums", "times"}
    assert "NPU took none of the model" in seen.said("model", "not checked")


@pytest.mark.parametrize(
    ("flaw", "check", "status", "words"),
    [
        ("absent", "connection", 2, "Plug it in."),
        ("surprises", "connection", 1, "KeyError: 'model'. Report it"),
        ("missing", "start", 2, "No runtime starts on outside. Its library is odd. Mend it."),
        ("broken", "start", 1, "Mend it."),
        ("flips-a-bit", "transfer", 1, "Try another cable"),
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
