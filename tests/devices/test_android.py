"""The Android path from end to end: the real adb, Debian's real adbd and the real runner, all confined."""

import json
import os
import subprocess
import sys

import numpy as np
import onnx

from opgold import Onnx
from support import android_bench
from support.android_bench import make_aar, wait_until
from support.native import host_library
from support.runs import ROOT, Finished, write_suite

DEVICES_FOR_ANDROID_ALONE = """
from opgold import cli, devices
phones = {kind: device for kind, device in devices.device_classes().items() if kind.startswith("android")}
devices.device_classes = lambda: phones
cli.main()
"""


def negations(folder, *input_names, size=2):
    """A suite with a case for each name. Some names make the AAR's runtime misbehave: see faulty_onnxruntime.c."""
    source = f"""
        suite = Suite(cases=[
            Case(name, Onnx(f"y = Neg({{name}})"), inputs={{name: uniform(shape=[{size}])}},
                 expected=lambda **inputs: {{"y": -next(iter(inputs.values()))}})
            for name in {input_names!r}
        ])
    """
    return write_suite(folder, source)


def start_check(bench, suite, *arguments, **variables):
    results = suite.with_name("results.jsonl")
    results.unlink(missing_ok=True)
    command = ("-m", "opgold", "check", suite, "--results", results, *(arguments or ("--device", "android")))
    process = bench.start(sys.executable, *command, variables=variables)

    def finish():
        output, _ = process.communicate(timeout=300)
        assert "Traceback" not in output
        return Finished(process.returncode, output, records_in(results))

    return finish


def check(*arguments, **variables):
    return start_check(*arguments, **variables)()


def records_in(results):
    return [json.loads(line) for line in results.read_text().splitlines()] if results.exists() else []


def assert_stops_before_any_case(run, *words):
    assert (run.status, run.records) == (2, []), run.output
    for each in words:
        assert each in run.output


def test_nothing_starts_unless_the_confinement_is_proved(bench):
    confine = [sys.executable, ROOT / "tests/support/confine.py"]
    outer = os.readlink("/proc/self/ns/net")
    with_a_link = ["unshare", "--net", "sh", "-c", 'ip link add way-out type veth && exec "$@"', "-"]
    for where, words in (([], "outer network namespace"), (with_a_link, "has the interfaces")):
        refused = subprocess.run([*where, *confine, outer, "echo", "started"], capture_output=True, text=True)
        assert (refused.stdout, words in refused.stderr) == ("", True), refused.stderr
    serial = bench.attach()
    assert "Seccomp:\t2" in bench.shell(serial, "cat /proc/self/status")
    assert bench.shell(serial, "sed 1,2d /proc/self/net/dev | cut -d: -f1").split() == ["lo"]


def test_suites_run_and_only_what_changed_is_pushed(bench, tmp_path):
    serial = bench.attach()
    real = {"OPGOLD_ANDROID_AAR": str(make_aar(tmp_path / "real.aar", host_library()))}
    results, suite = tmp_path / "results.jsonl", "suites/ort/pad_max_pool_fusion.py"
    options = ("-p", "no:cacheprovider", "--device", "android", f"--opgold-results={results}")
    first = bench.run(sys.executable, "-m", "pytest", suite, *options, cwd=ROOT, variables=real)
    assert first.returncode == 0, first.stdout
    record = records_in(results)[0]
    assert record["device"] == "android"
    assert record["environment"]["hardware"] == android_bench.PROPERTIES["ro.product.model"]
    assert record["environment"]["api_level"] == 30
    assert [(each["name"], each["type"]) for each in record["environment"]["nnapi_devices"]] == [
        ("stand-in dsp", "accelerator"),
        ("stand-in gpu", "gpu"),
        ("nnapi-reference", "cpu"),
        ("of a later type", "unknown"),
    ]
    assert not list(bench.device_folder.iterdir())  # so every file did cross adb

    def files():
        return set(bench.shell(serial, "find opgold -type f -printf '%i %p\\n'").splitlines())

    before = files()
    assert sorted(line.rpartition("-")[2] for line in before) == ["libonnxruntime.so", "runner"]
    bench.shell(serial, "cd opgold && mkdir runs/lost && touch -d '40 days ago' runs/lost files/unused")
    second = check(bench, negations(tmp_path, "x", "segfault", "killed", "last"))  # with the other AAR
    assert second.by_case("signal") == {"x": None, "segfault": "SIGSEGV", "killed": "SIGKILL", "last": None}
    assert second.by_case("outcome") == {"x": "ok", "segfault": "crash", "killed": "crash", "last": "ok"}
    assert before < files()
    assert [line.rpartition("-")[2] for line in files() - before] == ["libonnxruntime.so"]
    assert bench.shell(serial, "ls opgold/runs") == ""


def test_names_with_spaces_and_quotes_stay_names(bench, tmp_path):
    """The folders of the NDK, the AAR and the device have such names in every test. Here the model's files do too."""
    bench.attach()
    made = Onnx("y = Add(x, w)", constants={"w": np.ones(512, np.float32)}).build({"x": np.ones(512, np.float32)})
    model = tmp_path / 'Bob\'s "best" `model`; $(exit 1).onnx'
    onnx.save(onnx.load_from_string(made.data), model, save_as_external_data=True, location='it\'s "big" & $HOME')
    run = check(bench, model)
    assert (run.status, run.record["outcome"]) == (0, "ok"), run.output


def test_a_lost_connection_keeps_what_had_finished(bench, tmp_path):
    serial = bench.attach()
    finish = start_check(bench, negations(tmp_path, "x", "second", "hang", "last"))
    wait_until(lambda: "running hang" in bench.shell(serial, "cat opgold/runs/*/*/log"), "the third case")
    bench.unplug(serial)
    run = finish()
    assert run.status != 0
    assert run.by_case("outcome") == {"x": "ok", "second": "ok", "hang": "error", "last": "error"}
    assert f"Lost the connection to {serial}" in run.by_case("message")["hang"]


def test_a_disk_that_fills_in_mid_run_keeps_what_had_finished(bench, tmp_path):
    bench.attach(disk="2m")
    source = """
        def tiles(name, count):
            model = Onnx("y = Tile(x, count)", constants={"count": [count]})
            return Case(name, model, inputs={"x": [1.0]}, expected={"y": np.ones(count, np.float32)})
        suite = Suite(cases=[tiles("small", 2), tiles("large", 2**20), tiles("last", 2)])
    """
    run = check(bench, write_suite(tmp_path, source))
    assert run.by_case("outcome") == {"small": "ok", "large": "error", "last": "error"}
    assert "No space left on device. Free some space" in run.by_case("message")["large"]


def test_a_disk_too_full_for_a_push_is_named_and_left_clean(bench, tmp_path):
    serial = bench.attach(disk="2m")
    run = check(bench, negations(tmp_path, "x", size=2**22))
    assert run.record["outcome"] == "error"
    assert f"The disk of {serial} is full" in run.record["message"]
    assert bench.shell(serial, "ls opgold/runs") == ""


def test_a_device_that_is_not_ready_is_named(bench, tmp_path):
    suite = negations(tmp_path, "x")
    locked = bench.attach_unauthorised()
    assert_stops_before_any_case(check(bench, suite), f"{locked} as unauthorized", "accept the USB debugging prompt")
    gone = bench.attach()
    bench.unplug(gone)
    assert_stops_before_any_case(check(bench, suite, "--device", f"android:{gone}"), f"{gone} as offline")


def test_two_devices_need_a_choice(bench, tmp_path):
    suite = negations(tmp_path, "x")
    first, second = bench.attach(), bench.attach(**{"ro.product.model": "the second"})
    assert_stops_before_any_case(check(bench, suite), f"--device android:{first}", f"--device android:{second}")
    assert check(bench, suite, ANDROID_SERIAL=second).record["environment"]["hardware"] == "the second"
    odd = "no 'such\" phone"
    assert_stops_before_any_case(check(bench, suite, "--device", f"android:{odd}"), f"adb lists no device {odd}")


def test_an_emulator_is_told_from_a_phone_and_labelled(bench, tmp_path):
    suite = negations(tmp_path, "x")
    serial = bench.attach(**{"ro.boot.qemu": "1"})
    assert_stops_before_any_case(check(bench, suite), "No Android device", f"--device android-emulator:{serial}")
    record = check(bench, suite, "--device", f"android-emulator:{serial}").record
    assert (record["outcome"], record["emulated"]) == ("ok", True)


def test_with_nothing_attached_all_that_is_missing_is_named(bench, tmp_path):
    run = check(bench, negations(tmp_path, "x"), ANDROID_NDK_HOME="", OPGOLD_ANDROID_AAR="")
    assert_stops_before_any_case(run, "No Android device is attached", "NDK is missing", "AAR is missing")


def test_opgold_devices_lists_each_serial_and_builds_nothing(bench, tmp_path):
    ready, old = bench.attach(), bench.attach(**{"ro.build.version.sdk": "23"})
    cold = {"OPGOLD_CACHE": str(tmp_path)}
    listing = bench.run(sys.executable, "-c", DEVICES_FOR_ANDROID_ALONE, "devices", variables=cold).stdout
    assert f"android:{ready}: Bob's" in listing
    assert "api_level = 30" in listing
    assert f"not tried: opgold doctor --device android:{ready}" in listing
    assert bench.shell(ready, "ls") == ""
    assert not list(tmp_path.glob("native/*"))  # nothing was unpacked or built
    assert f"android:{old}: not available\n  {old} has API level 23" in listing
    assert "android-emulator: not available\n  No Android emulator is running" in listing
