"""What holds without Qualcomm's libraries: above all, that nothing installs them unasked."""

import platform
from dataclasses import replace

import numpy as np
import pytest

from opgold import uniform
from opgold.devices import find_device, htp_device
from opgold.devices.host_device import host_hardware
from opgold.extend import Artifact, Job, Report, Unavailable
from opgold.golden.reference import Arithmetic
from opgold.runtimes.onnxruntime.qnn.placement import annotate
from opgold.suite.target import Runtime, runtimes_for
from support.rule import Judged
from support.runs import run_opgold, run_pytest

SUITE = "suites/qnn/is_nan_infinity.py"


@pytest.mark.parametrize(
    ("run", "flags"), [(run_pytest, ["-rs"]), (run_opgold, ["--runtime=onnxruntime:qnn"])], ids=["pytest", "check"]
)
def test_without_a_device_it_skips_says_what_to_do_and_installs_nothing(tmp_path, run, flags):
    done = run(*["check"] * (run is run_opgold), SUITE, *flags, env={"OPGOLD_CACHE": str(tmp_path)})
    assert set(done.by_case().values()) == {"skipped"}
    assert "Add --device with one of htp-sm7325" in done.output
    assert "their own licence" in done.output
    assert not list(tmp_path.glob("environments/*"))


def test_another_runtime_on_a_chip_is_told_which_one_runs_there():
    done = run_opgold("check", SUITE, "--runtime=onnxruntime", "--device=htp-sm8650")
    assert (done.status, "htp-sm8650 runs only onnxruntime:qnn." in done.output) == (2, True)


def test_onnxruntimes_name_and_releases_are_not_the_plugins():
    def chosen(named, request):
        return [str(each) for each in runtimes_for(named, [Runtime.parse(request)])]

    assert chosen(["onnxruntime:qnn"], "onnxruntime") == chosen(["onnxruntime:qnn"], "onnxruntime==1.22.1") == []
    assert chosen(["onnxruntime"], "onnxruntime:qnn==2.5.0") == ["onnxruntime:qnn==2.5.0"]
    assert Runtime.parse("onnxruntime").in_build_of(Runtime.parse("onnxruntime:qnn==2.5.0")).version is None


@pytest.mark.parametrize(
    ("system", "arch", "libc", "words"),
    [
        ("macos", "arm64", ("", ""), "this is arm64 macos"),
        ("linux", "arm64", ("glibc", "2.36"), "this is arm64 linux"),
        ("linux", "x86_64", ("glibc", "2.31"), "this has glibc 2.31"),
        ("linux", "x86_64", ("", ""), "this has another C library"),
    ],
)
def test_where_the_simulator_cannot_run_it_says_why(monkeypatch, system, arch, libc, words):
    host = replace(host_hardware(), system=system, arch=arch)
    monkeypatch.setattr(htp_device, "host_hardware", lambda: host)
    monkeypatch.setattr(platform, "libc_ver", lambda: libc)
    with pytest.raises(Unavailable, match=words):
        find_device("htp-sm8650").connect()


@pytest.mark.parametrize(("used", "status"), [(57, "ok"), (43, "error"), (None, "error")])
def test_a_result_counts_only_for_the_chip_that_was_asked_for(used, status):
    assignment = [{"provider": "QNNExecutionProvider", "operators": ["Add"]}]
    evidence = {"asked": 57, "used": used, "declined": [], "on_cpu": []}
    report = Report("ok", "run", details={"assignment": assignment, "qnn": evidence})
    annotate(Job(Artifact("onnx"), {}, "qnn"), report)
    assert report.status == status


def test_nodes_that_fell_back_keep_float32s_tolerance():
    judged = Judged("[cpu] y = Erf(x)  [npu] z = Erf(x)", {"x": uniform(shape=(64,))})
    split = Arithmetic("float16", spared=("cpu",))
    assert judged.verdict(split, z=judged.golden["z"].astype(np.float16)) == "ok"
    assert judged.verdict(split, y=judged.golden["y"].astype(np.float16)) == "wrong"


@pytest.mark.parametrize("spared", [("first",), ("second",)])
def test_a_value_is_rounded_as_it_passes_between_the_npu_and_the_cpu(spared):
    first = "Abs" if spared == ("first",) else "Transpose"
    text = f"[first] a = {first}(x)  [second] y = Sub(a, ten)"
    judged = Judged(text, {"x": uniform(10.1, 11, shape=(64,))}, ten=np.float32(10))
    rounded = judged.inputs["x"].astype(np.float16).astype(np.float32) - 10
    assert judged.verdict(Arithmetic("float16", spared=spared), y=rounded) == "ok"
    assert judged.verdict(Arithmetic("float16", spared=spared), y=rounded + 0.1) == "wrong"
