"""Whatever a runtime does costs one case, and no process outlives its run."""

import json
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version

import psutil
import pytest

from support.faults import FAULTY, shadow_runtime
from support.runs import run_opgold, run_pytest, user_environment, write_suite


def test_each_fault_costs_one_case_and_is_pinned_on_its_stage(tmp_path):
    faults = {
        "segfault_in_run": ("crash", "run", "SIGSEGV"),
        "segfault_in_load": ("crash", "load", "SIGSEGV"),
        "abort_in_run": ("crash", "run", "SIGABRT"),
        "exit_in_load": ("crash", "load", "exit 0"),
        "hang_in_run": ("timeout", "run", None),
        "flood_in_run": ("timeout", "run", None),
        "chatter_in_run": ("ok", "compare", None),
    }
    cases = [f"faulty({name!r}, timeout={3 if ending[0] == 'timeout' else 120})" for name, ending in faults.items()]
    between = [f"{case}, faulty('after{index}')" for index, case in enumerate(cases)]
    write_suite(tmp_path, FAULTY + f"suite = Suite(cases=[{', '.join(between)}])")
    run = run_pytest("suites", cwd=tmp_path, env=shadow_runtime(tmp_path))
    seen = {r["case"].partition("::")[2]: (r["outcome"], r["stage"], r.get("signal")) for r in run.records}
    assert seen == faults | {f"after{index}": ("ok", "compare", None) for index in range(len(faults))}
    assert run.status == 1
    assert "died in run with SIGABRT" in run.output
    assert "while it printed" in run.output
    assert len(run.output) < 30_000
    assert max(len(json.dumps(record)) for record in run.records) < 10_000


@pytest.mark.skipif(sys.platform != "linux", reason="the stand-in for Metal reads /proc")
def test_a_worker_is_spawned_and_so_can_reach_metal(tmp_path):
    write_suite(tmp_path, FAULTY + 'suite = Suite(cases=[faulty("metal_in_load")])')
    run = run_opgold("check", "suites", cwd=tmp_path, env=shadow_runtime(tmp_path))
    assert run.record["outcome"] == "ok", run.output


def test_a_case_that_is_started_early_keeps_its_own_result_when_a_check_comes_between(tmp_path):
    write_suite(tmp_path, FAULTY + 'suite = Suite(cases=[faulty("abort_in_run"), faulty("last")])', name="b")
    check = 'def test_between(opgold_target):\n    opgold_target.run(faulty("inner"))'
    write_suite(tmp_path, FAULTY + f'suite = Suite(cases=[faulty("first")])\n{check}', name="a")
    run = run_pytest("suites", cwd=tmp_path, env=shadow_runtime(tmp_path))
    assert run.by_case("outcome") == {"first": "ok", "test_between": "ok", "abort_in_run": "crash", "last": "ok"}


def test_a_known_failure_hides_neither_an_import_error_nor_another_refusal(tmp_path):
    write_suite(
        tmp_path,
        FAULTY
        + """
anything = [Known("onnxruntime", outcome="refused", stage="load", message="e")]
specific = [Known("onnxruntime", outcome="refused", stage="load", message="the reported reason")]
same_text = [Known("onnxruntime", outcome="refused", stage="load", message="another reason")]
segfault = [Known("onnxruntime", outcome="crash", stage="run", signal="SIGSEGV")]
suite = Suite(cases=[
    faulty("importerror_in_load", known=anything),
    faulty("refusal_in_load", known=specific),
    faulty("refusal_in_run", known=same_text),
    faulty("abort_in_run", known=segfault),
    faulty("segfault_in_run", known=segfault),
    faulty("healthy", known=specific),
])""",
    )
    run = run_pytest("suites", cwd=tmp_path, env=shadow_runtime(tmp_path))
    assert list(run.by_case().values()) == ["error", "changed", "changed", "changed", "known", "fixed"]
    assert "5 failed, 1 xfailed" in run.output


@pytest.mark.parametrize("source", ["import a_missing_dependency", "import os; os.abort()"])
def test_a_runtime_that_cannot_be_imported_is_an_error_not_a_skip_or_a_crash(tmp_path, source):
    known = 'Known("onnxruntime", outcome="crash", stage="load", signal="SIGABRT")'
    write_suite(tmp_path, FAULTY + f'suite = Suite(cases=[faulty("a", known={known})])')
    run = run_opgold("check", "suites", cwd=tmp_path, env=shadow_runtime(tmp_path, source))
    assert (run.status, run.record["outcome"], run.record["verdict"]) == (1, "error", "error")
    assert "could not be started" in run.output


def test_workers_have_telemetry_off_and_the_harness_loads_no_runtime(tmp_path):
    source = "import os; raise RuntimeError('telemetry=' + os.environ['ORT_DISABLE_TELEMETRY'])"
    write_suite(tmp_path, FAULTY + 'suite = Suite(cases=[faulty("a")])')
    run = run_pytest("suites", cwd=tmp_path, env={**shadow_runtime(tmp_path, source), "ORT_DISABLE_TELEMETRY": "0"})
    assert "could not be started: RuntimeError: telemetry=1" in run.record["message"]


@pytest.mark.parametrize(
    ("command", "how"),
    [
        (["pytest", "-p", "no:playwright", "suites", "--opgold-results=results"], signal.SIGKILL),
        (["pytest", "-p", "no:playwright", "suites", "--opgold-results=results"], signal.SIGINT),
        (["opgold", "check", "suites", "--results=results"], signal.SIGINT),
        (["opgold", "sweep", "suites", "--results=results", "--runtime=onnxruntime==INSTALLED"], signal.SIGINT),
    ],
    ids=["pytest-killed", "pytest-ctrl-c", "check-ctrl-c", "sweep-ctrl-c"],
)
def test_an_ended_run_keeps_its_results_and_leaves_no_process(tmp_path, command, how):
    write_suite(tmp_path, FAULTY + 'suite = Suite(cases=[faulty("first"), faulty("hang_in_run", timeout=600)])')
    pids, scratch = tmp_path / "pids", tmp_path / "scratch"
    scratch.mkdir()
    host = subprocess.Popen(
        [sys.executable, "-m", *(part.replace("INSTALLED", version("onnxruntime")) for part in command)],
        cwd=tmp_path,
        env=user_environment(**shadow_runtime(tmp_path), HANGING_PIDS=pids, TMPDIR=scratch),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell ignores it in background jobs
    )
    # The hanging case may begin a moment before the first one's result is written, but must not hold it back.
    while not (pids.exists() and (tmp_path / "results").read_text().endswith("\n")):
        with suppress(subprocess.TimeoutExpired):
            host.wait(0.05)
        assert host.returncode is None, host.stdout.read()
    started = [psutil.Process(int(pid)) for pid in pids.read_text().split()]
    host.send_signal(how)
    output, _ = host.communicate(timeout=120)
    for _ in range(1200):
        if not (left := [process for process in started if alive(process)]):
            break
        psutil.wait_procs(left, timeout=0.05)
    assert left == []
    assert host.returncode != 0
    assert "Traceback" not in output
    assert list(scratch.glob("opgold-*")) == []
    assert [json.loads(line)["verdict"] for line in (tmp_path / "results").read_text().splitlines()] == ["pass"]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
