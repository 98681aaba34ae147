"""`opgold doctor` through the real adb and Debian's real adbd, confined."""

import sys

import pytest

from support.android_bench import Bench, make_ndk
from support.doctor import GENERAL, Visit

PRIVATE = {"ro.serialno": "R5CT30ABCDE", "persist.sys.device_name": "Zoe's own", "ro.ril.oem.imei1": "490154203237518"}


@pytest.fixture(scope="module")
def shared_bench(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("android"))
    yield bench
    bench.close()


@pytest.fixture
def bench(shared_bench):
    yield shared_bench
    shared_bench.clear()


def visit(bench, device="android", **variables):
    out = bench.folder / "doctor.txt"
    done = bench.run(sys.executable, "-m", "opgold", "doctor", "--device", device, "--out", out, variables=variables)
    return Visit(done.returncode, done.stdout, out.read_text())


def test_a_phone_passes_and_its_file_names_no_device(bench):
    phone, other = bench.attach(**PRIVATE), bench.attach_unauthorised()
    seen = visit(bench, f"android:{phone}")
    assert seen.passed() == {"tools", "versions", "pairing", "build", "install", *GENERAL}
    assert "nnapi_devices = stand-in dsp accelerator, " in seen.said("connection")
    assert "has no XnnpackExecutionProvider" in seen.said("start", "not checked")
    assert "nnapi" not in seen.said("model")  # the stand-in takes no node
    assert "[ro.build.version.sdk]: [30]" in seen.file
    assert [text for text in (phone, other, str(bench.folder), *PRIVATE.values()) if text in seen.file] == []
    assert len(seen.file) < 500_000  # the tensors are left out
    assert bench.shell(phone, "ls opgold/runs") == ""


def test_an_emulator_passes_and_is_not_timed(bench):
    bench.attach(**{"ro.kernel.qemu": "1"})
    seen = visit(bench, "android-emulator")
    assert seen.passed() == {"tools", "versions", "pairing", "build", "install", *GENERAL} - {"times"}
    assert "never timed" in seen.said("times", "n/a")


def test_it_stops_at_what_is_not_ready(bench, tmp_path):
    visit(bench, ANDROID_NDK_HOME="").assert_stops_at("tools", 2, "NDK is missing")
    visit(bench, f"android:{bench.attach_unauthorised()}").assert_stops_at("pairing", 2, "accept the USB debugging")
    old, full = bench.attach(**{"ro.build.version.sdk": "23"}), bench.attach(disk="4k")
    visit(bench, f"android:{old}").assert_stops_at("versions", 2, "has API level 23")
    (make_ndk(tmp_path) / "build/cmake/android.toolchain.cmake").write_text('message(FATAL_ERROR "Half an NDK")')
    visit(bench, f"android:{full}", ANDROID_NDK_HOME=str(tmp_path)).assert_stops_at("build", 1, "Half an NDK")
    visit(bench, f"android:{full}").assert_stops_at("install", 1, "Free some space")
