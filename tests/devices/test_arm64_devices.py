"""The real ARM64 build of ONNX Runtime under qemu."""

import sys

import pytest

from opgold import Onnx, uniform
from opgold.devices import find_device
from opgold.errors import Unavailable
from support.models import write_folder
from support.needs import need
from support.runs import run_opgold

SUITE = "suites/arm64/fp16_conv_accumulation.py"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="qemu-user runs only on Linux")


@pytest.fixture
def _qemu():
    try:
        find_device("arm64-a76").connect()
    except Unavailable as missing:
        need(False, str(missing))


@pytest.mark.usefixtures("_qemu")
def test_the_two_cores_run_different_kernels():
    run = run_opgold("check", f"{SUITE}::576-terms", "--device", "arm64-a76", "--device", "arm64-a53")
    a76, a53 = sorted(run.records, key=lambda record: record["device"], reverse=True)
    assert run.status == 0, run.output
    assert (a76["outcome"], a53["outcome"]) == ("wrong", "ok")
    assert a76["max_error"] > 20 * a53["max_error"]
    for record in (a76, a53):
        assert (record["emulated"], record["environment"]["arch"]) == (True, "arm64")
        assert not record.get("measures")


@pytest.mark.usefixtures("_qemu")
def test_what_a_converter_makes_runs_on_the_device(tmp_path):
    model = Onnx("y = Conv(x, w)", constants={"w": uniform(0, 1, shape=(4, 64, 3, 3))})
    folder = write_folder(tmp_path / "conv", model, {"x": uniform(0, 1, shape=(1, 64, 6, 6))})
    devices = ["--device", "arm64-a76", "--device", "arm64-a53"]
    run = run_opgold("check", folder, "--runtime", "onnxconverter-common", *devices)
    a76, a53 = sorted(run.records, key=lambda record: record["device"], reverse=True)
    assert run.status == 0, run.output
    assert (a76["emulated"], a76["environment"]["arch"], a76["ran_on"]["runtime"]) == (True, "arm64", "onnxruntime")
    assert a76["max_error"] > 2 * a53["max_error"]  # only its kernels sum in float16


@pytest.mark.usefixtures("_qemu")
def test_a_release_that_does_not_exist_stops_the_run():
    run = run_opgold("check", SUITE, "--device", "arm64-a53", "--runtime", "onnxruntime==1.99.0")
    assert (run.status, run.records) == (2, [])
    assert "onnxruntime 1.99.0 for ARM64 cannot be had" in run.output


def test_every_missing_package_is_named_before_any_case(tmp_path):
    bare = {"PATH": tmp_path, "OPGOLD_CACHE": tmp_path / "cache", "OPGOLD_RUNNER_HEADERS": ""}
    run = run_opgold("check", SUITE, "--device", "arm64-a76", env=bare)
    assert (run.status, run.records) == (2, [])
    for cure in ("apt-get install qemu-user", "apt-get install gcc", "apt-get install cmake", "Install micromamba"):
        assert cure in run.output
