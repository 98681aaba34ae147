"""`opgold doctor` through the real adb and Debian's real adbd, confined."""

import sys

from support.android_bench import make_ndk
from support.doctor import GENERAL, Visit
from support.runs import ROOT

PRIVATE = {
    "ro.serialno": "R5CT30ABCDE",
    "persist.sys.device_name": "Zoe's own",
    "ro.ril.oem.imei1": "490154203237518",
    "ril.barcode": "P1Q2R3S4T5",  # a vendor may keep a serial number under any name
}
SHORTENED = """
import sys
sys.path.insert(0, sys.argv.pop(1))
from support import doctor
doctor.shorten(setattr)
doctor.command()
"""


def visit(bench, device="android", **variables):
    out = bench.folder / "doctor.txt"
    command = (sys.executable, "-c", SHORTENED, ROOT / "tests", "--device", device, "--out", out)
    done = bench.run(*command, variables=variables)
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
