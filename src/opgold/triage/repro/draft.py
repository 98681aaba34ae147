"""A first draft of the upstream report, in Markdown."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from packaging.requirements import Requirement

from opgold.devices.environments import release_for
from opgold.engine.judge import Expected, judge
from opgold.engine.results_file import harness_versions
from opgold.formats import find_format
from opgold.suite.case import Refusal
from opgold.suite.failure import without_path
from opgold.suite.outcomes import Outcome
from opgold.suite.target import parse_version
from opgold.triage.blame import Blame
from opgold.triage.repro import script
from opgold.triage.repro.history import History
from opgold.triage.repro.rendering import render, span
from opgold.triage.suspect import Suspect, against_oracle, wrong_outputs

NAME = "ISSUE.md"
_VALUES_SHOWN = 8
_OUTPUTS_SHOWN = 5
_WORDS = {  # for the title, and for the first sentence
    Outcome.WRONG: ("Wrong result", "the model gives a wrong result"),
    Outcome.REFUSED: ("Failure to {stage}", "the model is refused at the {stage} stage"),
    Outcome.CRASH: ("{signal} in {stage}", "the process dies at the {stage} stage"),
    Outcome.TIMEOUT: ("Hang in {stage}", "the {stage} stage does not end"),
    Outcome.MISPLACED: ("Unexpected placement", "the nodes do not run where they should"),
}


def draft(suspect: Suspect, history: History, blame: Blame | None, has_script: bool, trials: Sequence[str]) -> str:
    """`trials` says how the script fared."""
    result, expected = judge(suspect.run, Expected()), suspect.test.case.expected
    title, happening = (text.format(stage=result.stage, signal=result.signal) for text in _WORDS[result.outcome])
    operators, graph = find_format(suspect.data.model.format).listing(suspect.data.model)
    title += f" with {', '.join(map(span, operators))}" if 0 < len(operators) <= 6 else ""
    title += f", caused by {' and '.join(map(span, blame.cures[0]))}" if blame and blame.cures else ""
    return render(
        "issue.md",
        title=title,
        happening=happening,
        result=result,
        runs=suspect.runs,
        message=without_path(result.message),
        must_refuse=expected if isinstance(expected, Refusal) else None,
        source=_source(suspect),
        rows=_rows(suspect),
        blame=blame and blame.summary,
        script=has_script and _commands(suspect),
        trials=trials,
        graph=graph,
        versions=_versions(suspect, history),
    )


def _source(suspect: Suspect) -> str | None:
    if (golden := suspect.golden) is None:
        return None
    oracle = f"an evaluation in float64 that is built on the reference evaluator of onnx {onnx.__version__}"
    if golden.source == "oracle":
        return oracle
    given = {"files": "the model's own test data", "suite": "the test case"}.get(golden.source, span(golden.source))
    if (faults := against_oracle(suspect)) is None:
        return given
    return f"{given}, and {'differ from' if faults else 'agree with'} {oracle}"


def _rows(suspect: Suspect) -> list[tuple[str, str, str]]:
    rows = []
    for name, want in wrong_outputs(suspect.run).items():
        start = _worst(got := suspect.run.outputs[name], want)
        rows.append((name, _excerpt(want, start), _excerpt(got, start)))
    return rows[:_OUTPUTS_SHOWN]


def _worst(got: Any, want: Any) -> int:
    """Where to begin an excerpt, so that it holds the largest difference."""
    if not all(isinstance(each, np.ndarray) for each in (got, want)) or got.shape != want.shape or not want.size:
        return 0
    differs = (got != want) & ((got == got) | (want == want))
    if want.dtype.kind in "fiu" and got.dtype == want.dtype:
        with np.errstate(all="ignore"):
            differs = np.where(differs, np.nan_to_num(np.abs(got.astype(float) - want), nan=np.inf), 0)
    at = int(np.argmax(differs))
    return at - at % _VALUES_SHOWN


def _excerpt(value: Any, start: int) -> str:
    if not isinstance(value, np.ndarray):
        return str(value)[:200]
    shown = ", ".join(map(str, value.ravel()[start : start + _VALUES_SHOWN]))
    part = f"flat[{start}:{min(start + _VALUES_SHOWN, value.size)}] = " if value.size > _VALUES_SHOWN else ""
    return f"{value.dtype} {value.shape}: {part}{shown}"


def _commands(suspect: Suspect) -> str:
    runtime, version = suspect.target.runtime, suspect.run.setting.version
    spec = runtime.spec
    if not spec.distribution or not parse_version(version):
        return f"pip install numpy\npython {script.NAME}"
    release = release_for(replace(runtime, version=version))
    needs = [f"{spec.distribution}=={version}", *(release.pins if release else ())]
    needs += [] if any(need.startswith("numpy") for need in needs) else ["numpy"]
    if spec.runs_on and (runner := runtime.runner.spec.distribution) not in (None, spec.distribution):
        ran_on = suspect.run.conversion.ran_on
        needs = [each for each in needs if Requirement(each).name != runner]
        # A converter that depends on its runtime may admit no other release than the one beside it.
        beside = suspect.run.setting.facts.get(str(runner)) or (ran_on and ran_on.setting.version)
        needs.append(f"{runner}=={beside}" if beside else str(runner))
    return f"pip install {shlex.join(needs)}\npython {script.NAME}"


def _versions(suspect: Suspect, history: History) -> dict[str, object]:
    run, setting, case = suspect.run, suspect.run.setting, suspect.test.case
    good = suspect.good and suspect.engine.connect(suspect.good).setting
    assert run.job
    assert run.connection
    return {
        "Runtime": f"{setting.label} {setting.version}",
        "Run on": run.conversion.details.get("ran_on"),
        "Right on": good and f"{good.label} {good.version}" + ("" if good.device == "host" else f" on {good.device}"),
        "Releases tried": len(history.points) > 1 and history.summary,
        "Tracked range": " and ".join(
            entry.releases for entry in case.known if entry.concerns(setting) and entry.matches(run.seen)
        ),
        "Options": run.job.options,
        "Device": setting.device != "host" and setting.device + (" (emulated)" if run.connection.emulated else ""),
        "System": f"{setting.system} {setting.facts.get('os', '')} {setting.arch}",
        "Hardware": setting.hardware,
        "Python": setting.facts.get("python"),
        "numpy": setting.facts.get("numpy"),
        "Found with": "opgold {opgold}, onnx {onnx}".format(**harness_versions()),
    }
