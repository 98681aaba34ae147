"""One launch of the runner: sends the steps and their models, and turns whatever comes back into reports."""

import hashlib
import shutil
import signal
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from opgold.devices.base import UNKNOWN_CAUSE
from opgold.devices.native.records import FORMAT, read_records, record
from opgold.devices.native.steps import Step, read_answers
from opgold.devices.native.transport import Ending, Transport
from opgold.errors import BadInput, DeviceLost
from opgold.files import explained
from opgold.worker import transcript
from opgold.worker.job import Artifact, Report

_OTHER_STAGES = 2  # of a step, beside its runs: load and release
_SECONDS_TO_LAUNCH = 60
_FROM_OUTSIDE = ("SIGHUP", "SIGINT", "SIGPIPE", "SIGTERM")  # Ctrl-C and its kin are no runtime's crash
_QUOTED = 1000  # characters of a dying runner's last words


class Launcher:
    def __init__(self, transport: Transport, device: str) -> None:
        self.transport, self.device = transport, device
        self._models: dict[str, str] = {}  # the path on the device, by fingerprint
        self._folders: set[str] = set()

    def perform(self, steps: Sequence[Step]) -> Iterator[Report]:
        """A report for each step that began. A crash or a hang is the last one.

        Raises `DeviceLost`, after the reports that did arrive, if the fault is not the runtime's.
        """
        name = uuid.uuid4().hex[:12]  # so that no stale reply can be taken for this one
        self._send(name, steps)
        limits = sum(min(step.timeout, 86400) * (step.runs + _OTHER_STAGES) for step in steps) * self.transport.patience
        ending = self.transport.launch(name, min(limits + _SECONDS_TO_LAUNCH, 7 * 86400))
        try:
            if ending.lost:
                raise ending.lost
            reply = self.transport.fetch(f"{name}/reply")
        except DeviceLost:
            yield from read_answers(read_records(ending.echo)).reports
            raise
        transcript.note(["(runner)", *(step.tag for step in steps)], f"status {ending.status}", reply=reply or b"")
        records = read_records(reply or b"")
        header = next(records, None)
        if header is None or header.tag != "opgold-reply" or header.fields[:1] != [b"%d" % FORMAT]:
            raise self._lost("left no reply", ending.console)
        word, answers = header.text(1).strip(), read_answers(records)
        yield from answers.reports
        if word == "full":
            raise self._lost("could not write its reply", "No space left on device")
        if word == "done" or len(answers.reports) == len(steps):
            return
        if (cause := _name_of(ending.status)) in _FROM_OUTSIDE:
            raise self._lost("was ended from outside", cause)
        log = (self.transport.fetch(f"{name}/log") or b"").decode(errors="replace")
        transcript.note(["(runner's log)"], word, log=log)
        if answers.unfinished_stage is None:
            raise self._lost("stopped between jobs", ending.console or log)
        limit = steps[len(answers.reports)].timeout * self.transport.patience
        yield replace(_last_report(word, answers.unfinished_stage, ending, log, limit), runs_begun=answers.runs_begun)

    def close(self) -> None:
        self._keep_only(set())

    def _send(self, name: str, steps: Sequence[Step]) -> None:
        """Models travel with the first launch that needs them, and stay while the next launches use them too."""
        models = {step.job.model: _fingerprint(step.job.model) for step in steps if step.job}
        self._keep_only({self._models[key].partition("/")[0] for key in models.values() if key in self._models})
        with explained("write", Path(tempfile.gettempdir())), tempfile.TemporaryDirectory() as scratch:
            folder, placed = Path(scratch, name), dict(self._models)
            folder.mkdir()
            for model, key in models.items():
                if key not in placed:
                    placed[key] = f"{name}/{key}/{_copy_model(model, folder / key)}"
            with (folder / "request").open("wb") as request:
                listens = self.transport.listens and all(step.tag != "sample" for step in steps)
                request.write(record("opgold-request", FORMAT, int(listens)))
                for step in steps:
                    model_path = [f"../{placed[models[step.job.model]]}"] if step.job else []
                    request.write(step.encode(self.transport.patience, *model_path))
            self._folders.add(name)
            self.transport.send(folder)
        self._models = placed

    def _keep_only(self, folders: set[str]) -> None:
        for name in self._folders - folders:
            self.transport.discard(name)
        self._folders &= folders
        self._models = {key: path for key, path in self._models.items() if path.partition("/")[0] in folders}

    def _lost(self, what: str, words: str) -> DeviceLost:
        cure = "Free some space on it" if "No space left" in words else "Check the device"
        cause = words.strip()[-_QUOTED:] or "it gave no reason"
        return DeviceLost(f"The runner on {self.device} {what}: {cause}. {cure}, and run again.")


def check_model(model: Artifact) -> None:
    """Raises `BadInput` for a model that cannot be copied to a device."""
    for name in model.sidecars:
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
            raise BadInput(f"The model's external data {name!r} is outside its folder. Save the model again.")
    for path in _files_of(model):
        with explained("read", path):
            path.open("rb").close()


def _files_of(model: Artifact) -> list[Path]:
    if not model.path:
        return []
    return [Path(model.path), *(Path(model.path).parent / name for name in model.sidecars)]


def _fingerprint(model: Artifact) -> str:
    stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in _files_of(model)]
    return hashlib.sha256(ascii(stamps).encode() if stamps else model.data).hexdigest()[:16]


def _copy_model(model: Artifact, folder: Path) -> str:
    """Returns the model's file name."""
    folder.mkdir()
    name = f"{folder.name}.{model.format}"  # which no external data can share
    if not model.path:
        (folder / name).write_bytes(model.data)
    for source, copy in zip(_files_of(model), [name, *model.sidecars], strict=False):
        (folder / copy).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / copy)
    return name


def _last_report(word: str, stage: str, ending: Ending, log: str, limit: float) -> Report:
    if word == "fault":
        return Report("error", stage, (ending.console or log).strip()[-_QUOTED:], log=log)
    if word == "timeout" or ending.timed_out:
        return Report("timeout", stage, f"No end to {stage} after {limit:g} s", log=log)
    cause = word if word.startswith("SIG") else _name_of(ending.status)
    return Report("crash", stage, f"The process died in {stage} with {cause}", signal=cause, log=log + ending.console)


def _name_of(status: int | None) -> str:
    if status is None:
        return UNKNOWN_CAUSE
    return signal.Signals(-status).name if -status in set(signal.Signals) else f"exit {status}"
