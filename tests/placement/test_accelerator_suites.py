"""The NNAPI and fp16 suites choose the right expectation for each kind of device. The devices are stand-ins."""

import importlib.util

import pytest

from opgold import Result
from opgold.summary import issue_status
from support.needs import need
from support.runs import ROOT, run_pytest


def run_on(suite, devices, *arguments):
    """Each device's records, by case."""
    options = [f"--device={device}" for device in devices]
    plugin = ["-p", "standins.accelerator_devices"]
    finished = run_pytest(suite, *plugin, *options, *arguments, env={"PYTHONPATH": ROOT / "tests"})
    assert finished.records, finished.output
    records = {device.partition(":")[2]: {} for device in devices}
    for record in finished.records:
        records[record["device"].partition(":")[2]][record["case"].partition("::")[2]] = record
    return records


def with_verdict(records, *verdicts):
    return {case for case, record in records.items() if record["verdict"] in verdicts}


def red(records):
    return {case: records[case]["message"] for case in records.keys() - with_verdict(records, *GREEN)}


GREEN = ("pass", "known", "skipped")
EVERYWHERE = {"nnapi-is-preferred", "the-rest-goes-to-the-cpu", "cpu-disabled-still-falls-back", "cpu-only"}
FROM_28 = EVERYWHERE | {"both-cpu-flags", "float-on-against-off", "float-on-nnapis-cpu"}
FROM_29 = FROM_28 | {
    "quantised-on-against-off",
    "quantised-on-nnapis-cpu",
    "test_flags_choose_between_the_cpu_and_all_other_devices",
}
NO_FALLBACK, FORMS = "test_cpu_disabled_fails_and_does_not_fall_back", "test_which_forms_the_accelerators_take"
SPEED, NO_ACCELERATOR = "cpu-provider-beats-nnapi-reference", "cpu-disabled-without-accelerator"
PASSING = {
    "api26": EVERYWHERE,
    "api28": FROM_28 | {"cpu-disabled-is-ignored"},
    "emulator": FROM_29 | {NO_ACCELERATOR},  # it is never timed, so its speed may not pass
    "debug-build": FROM_29 | {SPEED, NO_ACCELERATOR},
    "1.19": FROM_29 | {SPEED, NO_ACCELERATOR},
    "dsp": FROM_29 | {SPEED, FORMS, NO_FALLBACK},
    "overclaims": FROM_29 | {SPEED, FORMS, NO_FALLBACK},
    "capable": FROM_29 | {SPEED, FORMS},
}


@pytest.fixture(scope="module")
def phones():
    kinds = {"emulator": "android-emulator"}
    devices = [f"{kinds.get(serial, 'android')}:{serial}" for serial in (*PASSING, "falls-back")]
    return run_on("suites/nnapi/fallback.py", devices)


@pytest.mark.parametrize("phone", PASSING)
def test_each_phone_gets_the_nnapi_cases_that_apply_to_it(phones, phone):
    assert red(phones[phone]) == {}
    assert with_verdict(phones[phone], "pass") == PASSING[phone]
    assert {record.get("observed") for record in phones[phone].values()} == {False}


def test_the_report_passes_only_on_a_phone_that_tests_its_main_claim(phones):
    statuses = {
        phone: issue_status([*map(Result.from_record, phones[phone].values())]) for phone in ("emulator", "dsp")
    }
    assert statuses == {"emulator": "partly run", "dsp": "passes"}


def test_a_silent_fallback_under_cpu_disabled_is_red(phones):
    assert "took none of the model" in red(phones["falls-back"])[NO_FALLBACK]


def test_what_differs_between_devices_is_recorded_and_is_no_failure(phones):
    assert phones["dsp"][FORMS]["notes"] == [
        "The float form does not run on the accelerators alone",
        "The quantised form runs on the accelerators alone",
    ]
    (timing,) = phones["dsp"]["float-on-against-off"]["timing"]
    assert timing["ratio"] == pytest.approx(3)


FP16_SUITE = "suites/coreml/fp16_rejection.py"
NETWORK, PROGRAM = "fp16-as-neural-network", "fp16-as-ml-program"
RELEASES = {
    "1.15.1": (set(), {NETWORK}),
    "1.19.2": ({"fp32-as-ml-program"}, {NETWORK, PROGRAM}),
    "1.20.1": ({"fp32-as-ml-program", PROGRAM}, {NETWORK}),
    "1.23.2": ({"fp32-as-ml-program"}, {NETWORK, PROGRAM}),
    "1.32.0": ({"fp32-as-ml-program", PROGRAM}, {NETWORK}),
}


@pytest.fixture(scope="module")
def converter():
    need(importlib.util.find_spec("onnxconverter_common"), "onnxconverter-common: pip install onnxconverter-common")


@pytest.fixture(scope="module")
def tablets(converter):
    devices = [f"ipad:{release}" for release in RELEASES]
    return run_on(FP16_SUITE, devices, "--runtime=onnxruntime:coreml", "-k", "not large and not cpu and not size")


@pytest.mark.parametrize("release", RELEASES)
def test_the_rejection_is_known_in_each_format_and_release_that_has_it(tablets, release):
    passing, known = RELEASES[release]
    assert red(tablets[release]) == {}
    assert with_verdict(tablets[release], "known") == known
    always = {"fp32-as-neural-network", "fp16-falls-back-with-right-numbers"}
    assert with_verdict(tablets[release], "pass") == passing | always


def test_a_neural_engines_speed_is_recorded_and_is_no_gate(converter):
    (records,) = run_on(FP16_SUITE, ["ipad:1.32.0+slow"], "-k", "large-fp32-as or large-fp16-as").values()
    assert [record["outcome"] for record in records.values()] == ["ok", "ok"], red(records)
    assert [timing["ratio"] for record in records.values() for timing in record["timing"]] == pytest.approx([2] * 3)
