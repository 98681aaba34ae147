"""luci's protocol, against a stand-in for its two drivers."""

import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from opgold import uniform
from opgold.extend import Unavailable
from support.lite_runs import model_of, open_workers
from support.right import right_outputs
from support.runs import run_pytest
from support.wheels import need_wheel

STANDIN = Path(__file__).parents[1] / "standins" / "luci_driver.py"
MODEL, INPUTS = model_of(
    "d = Sub(x, z) y = Relu(d) best = ArgMax<axis=1, keepdims=0>(z) mean = ReduceMean<keepdims=0>(x)",
    {"x": uniform(shape=(2, 3, 4, 5)), "z": uniform(shape=(2, 3, 4, 5))},
)


@pytest.fixture
def luci():
    with open_workers() as workers:
        yield workers


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(name="circle-interpreter", fault="", debug=""):
        program = tmp_path / "one bin" / name
        program.parent.mkdir()
        program.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(STANDIN), name])} "$@"\n')
        program.chmod(0o755)
        monkeypatch.setenv("OPGOLD_LUCI", str(program))
        monkeypatch.setenv("STANDIN_FAULT", fault)
        monkeypatch.setenv("STANDIN_DEBUG", debug)
        return program

    need_wheel("ai-edge-litert")
    return install


@pytest.mark.parametrize(("name", "version"), [("circle-interpreter", "1.30.1"), ("luci_eval_driver", "unknown")])
def test_either_driver_is_found_on_the_path_and_run(luci, install, monkeypatch, name, version):
    monkeypatch.setenv("PATH", str(install(name).parent))
    monkeypatch.delenv("OPGOLD_LUCI")
    if Path("/usr/share/one/bin").exists():
        pytest.skip("a real luci is installed, and would be found too")
    build, report = luci.executor("luci").build(), luci.run("luci", MODEL, INPUTS)
    assert (build.version, build.facts["program"]) == (version, name)
    for output, want in right_outputs(MODEL, INPUTS).items():
        np.testing.assert_allclose(report.outputs[output], want, atol=1e-6, strict=True)


@pytest.mark.parametrize(
    ("fault", "stage", "words"),
    [
        ("load", "load", "Failed to load"),
        ("operator", "load", "Unsupported operator: ARG_MAX"),
        ("kernel", "run", "luci-intp Add Unsupported type."),
        ("short", "run", "wrote 479 of the 480 bytes of 'y'"),
        ("silent", "run", "wrote 0 of the 480 bytes of 'y'"),
    ],
)
def test_a_failure_is_a_refusal_in_the_drivers_words(luci, install, fault, stage, words):
    install(fault=fault)
    report = luci.run("luci", MODEL, INPUTS)
    assert (report.status, report.stage) == ("refused", stage)
    assert words in report.message


@pytest.mark.parametrize(
    ("fault", "stage", "words"),
    [("operator", "load", "Unsupported operator: ARG_MAX"), ("kernel", "run", "luci-intp Add Unsupported type.")],
)
def test_a_debug_builds_uncaught_exception_is_the_same_refusal(luci, install, fault, stage, words):
    install("luci_eval_driver", fault, debug="yes")
    report = luci.run("luci", MODEL, INPUTS)
    assert (report.status, report.stage, report.message) == ("refused", stage, f"ERROR: {words}")


@pytest.mark.parametrize(
    ("fault", "stage", "signal"),
    [("crash", "run", "SIGSEGV"), ("crash in load", "load", "SIGSEGV"), ("corruption", "run", "SIGABRT")],
)
def test_the_drivers_crash_is_recorded_with_its_stage_and_signal(luci, install, fault, stage, signal):
    install(fault=fault, debug="yes")
    report = luci.run("luci", MODEL, INPUTS)
    assert (report.status, report.stage, report.signal) == ("crash", stage, signal)


def test_the_peak_memory_is_the_drivers(luci, install):
    install(fault="hungry")
    assert 300 < luci.run("luci", MODEL, INPUTS).measures["peak_memory_mb"] < 600


@pytest.mark.skipif(sys.platform != "linux", reason="luci is built for Linux only")
def test_the_peak_memory_leaves_out_the_workers(luci, install):
    """Linux starts a child's peak at its parent's."""
    install().write_text('#!/bin/sh\n[ "$3" ] && head -c 8000000 /dev/zero >"$3"0\n')
    model, inputs = model_of("y = Relu(x)", {"x": uniform(shape=(2_000_000,))})
    assert luci.run("luci", model, inputs).measures["peak_memory_mb"] < 25


@pytest.mark.parametrize(("fault", "verdict"), [("crash", "known"), ("corruption", "known"), ("", "pass")])
def test_the_suite_knows_means_heap_overflow_and_that_a_build_may_survive_it(install, fault, verdict):
    install(fault=fault)
    run = run_pytest("suites/luci/operators.py", "--runtime=luci", "-k", "Mean and uint8")
    assert run.by_case() == {
        "Mean-spatial-uint8": "regressed" if fault else "pass",
        "Mean-spatial-dropped-uint8": verdict,
        "Mean-channels-uint8": verdict,
    }


def test_a_driver_that_lacks_its_libraries_is_unavailable(luci, install):
    install(fault="library")
    with pytest.raises(Unavailable, match=r"cannot start.*libluci_interpreter"):
        luci.executor("luci").build()


def test_a_setting_that_names_no_driver_is_reported(luci, tmp_path, monkeypatch):
    monkeypatch.setenv("OPGOLD_LUCI", str(tmp_path))
    with pytest.raises(Unavailable, match=r"OPGOLD_LUCI is .* Mend or unset it"):
        luci.executor("luci").build()
