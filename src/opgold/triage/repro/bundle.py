"""Puts the folder together. The script and the suite file are both run before anything is claimed of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.version import Version

from opgold.errors import OpgoldError
from opgold.files import write_atomically
from opgold.formats import find_format
from opgold.spec import NoScript
from opgold.suite.case import Refusal
from opgold.triage import blame
from opgold.triage.folders import write_test_data
from opgold.triage.repro import draft, script, suite_file
from opgold.triage.repro.history import find_history
from opgold.triage.suspect import Suspect, whole_answer


@dataclass
class Bundle:
    findings: list[str] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)  # what the folder should hold, and does not


def write_bundle(
    suspect: Suspect, folder: Path, releases: Sequence[Version], issue: str | None, blamed: blame.Blame | None = None
) -> Bundle:
    """`blamed` saves searching for the pass again."""
    bundle, data = Bundle(), suspect.data
    golden = whole_answer(suspect.run, suspect.engine)
    history, blamed = find_history(suspect, releases), blamed or _blame(suspect, bundle)
    bundle.findings += [f"Releases: {history.summary}."] if len(history.points) > 1 else []
    model_format = find_format(data.model.format)
    model_format.save(data.model, folder)
    write_test_data(folder, data.inputs, golden, data.before, data.after, data.model.meta.get("signature", ""))
    trials = _write_script(suspect, folder, bundle)
    has_script = (folder / script.NAME).exists()
    write_atomically(folder / draft.NAME, draft.draft(suspect, history, blamed, has_script, trials))
    if model_format.file_name() is None:
        bundle.findings.append("It has no suite file, as the case is in one already.")
    elif data.before or data.after:
        bundle.findings.append("It has no suite file: it takes several data sets in one session, as the folder has.")
    elif not golden and not isinstance(suspect.test.case.expected, Refusal):
        bundle.shortfalls.append("No suite file: not all right outputs are known. Reduce it first, or give --good.")
    elif not suite_file.write_suite_file(folder, suspect.engine, suspect.run, golden, history.known(), issue):
        bundle.shortfalls.append("No suite file: written as one, the case did not fail in the same way.")
    return bundle


def _blame(suspect: Suspect, bundle: Bundle) -> blame.Blame | None:
    if suspect.target.runtime.spec.optimiser is None:
        return None
    try:
        found = blame.blame(suspect)
    except OpgoldError as error:  # the report is worth having without it
        bundle.findings.append(f"No pass is named. {error}")
        return None
    bundle.findings.append(found.summary)
    return found


def _write_script(suspect: Suspect, folder: Path, bundle: Bundle) -> list[str]:
    """Returns what the draft may say of it."""
    run, good, bad = suspect.run, suspect.good, suspect.run.where
    try:
        script.write_script(folder, suspect.engine, run)
    except NoScript as reason:
        bundle.shortfalls.append(f"No script: {reason}.")
        return ["The model and its inputs are attached, in ONNX's test-data layout."]
    lines = []
    if (ending := script.try_script(folder, suspect.engine, run, suspect.target)) is None:
        lines.append(f"The script has not been run: the failure was seen on {bad}, where it cannot be.")
    elif ending.shows(run):
        lines.append(f"The script fails on {bad}.")
    else:
        bundle.shortfalls.append(f"The script does not show the failure on {bad}. It said: {_last_line(ending)}")
    if good and (ending := script.try_script(folder, suspect.engine, run, good)):
        release = f"{good.runtime.label} {suspect.engine.connect(good).setting.version}"
        if ending.status:
            bundle.shortfalls.append(f"The script fails on {release} too. It said: {_last_line(ending)}")
        else:
            lines.append(f"It passes on {release}.")
    bundle.findings += lines
    return lines


def _last_line(ending: script.Ending) -> str:
    return ending.output.strip().rpartition("\n")[2][:300]
