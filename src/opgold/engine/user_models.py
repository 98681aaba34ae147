"""A user's model file, or a folder in ONNX's test-data layout, as a case."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from opgold.engine import user_data
from opgold.engine.subjects import Material, Subject
from opgold.engine.suite_files import shown
from opgold.errors import BadInput, unknown_name
from opgold.formats import find_format, format_of
from opgold.formats.generated_inputs import InputMaker, Sizes
from opgold.formats.limits import Limits
from opgold.formats.model_file import ModelFile, open_model
from opgold.formats.ports import Port
from opgold.golden.reference import Golden
from opgold.suite.case import Case, Tolerance
from opgold.suite.target import Runtime, Target
from opgold.worker.job import Artifact, Job, Tensors

if TYPE_CHECKING:
    from opgold.engine.core import Engine

_LISTED_GUESSES = 6


@dataclass(frozen=True)
class UserOptions:
    """What the command line says about users' own models."""

    tolerance: Tolerance = field(default_factory=Tolerance)
    inputs: tuple[str, ...] = ()
    sizes: Sizes = field(default_factory=Sizes)
    ignored: tuple[str, ...] = ()
    freeze_random: bool = False
    limits: Limits = field(default_factory=Limits)

    @cached_property
    def flags(self) -> tuple[str, ...]:
        numbers = {name: value for name, value in asdict(self.tolerance).items() if value is not None}
        numbers |= {name: value for name, value in asdict(self.limits).items() if value != getattr(Limits, name)}
        return (
            *(f"--input={text}" for text in self.inputs),
            *(f"--dim={name}={size}" for name, size in self.sizes.dims.items()),
            *(f"--shape={name}={'x'.join(map(str, shape))}" for name, shape in self.sizes.shapes.items()),
            *(f"--ignore-output={name}" for name in self.ignored),
            *(["--freeze-random"] if self.freeze_random else []),
            *(f"--{name.replace('_', '-')}={value}" for name, value in numbers.items()),
        )


def check_names(subjects: Sequence[Subject], options: UserOptions) -> None:
    """Refuse a flag that none of the models has a use for, so that a typing mistake does not pass unnoticed."""
    asked = {"dimension": options.sizes.dims, "input": options.sizes.shapes, "output": options.ignored}
    paths = [each.case.model.path for each in subjects if not each.suite and isinstance(each.case.model, ModelFile)]
    if not paths and replace(options, limits=Limits()).flags:
        flag = options.flags[0].partition("=")[0]
        raise BadInput(f"{flag} is for model files and test-data folders. A suite's cases say this for themselves.")
    if not any(asked.values()):
        return
    inputs: list[Port] = []
    outputs: list[Port] = []
    for path in paths:
        with suppress(*([BadInput] if len(paths) > 1 else [])):  # its own result will say so
            own_inputs, own_outputs = _ports(open_model(path, options.limits))
            inputs, outputs = inputs + own_inputs, outputs + own_outputs
    symbols = {size for port in inputs for size in port.shape or () if isinstance(size, str) and size}
    names = {
        "dimension": symbols | {term.strip() for symbol in symbols for term in symbol.split("+")},
        "input": {port.name for port in inputs},
        "output": {port.name for port in outputs},
    }
    for kind, wanted in asked.items():
        for name in wanted:
            if name not in names[kind]:
                cure = " --shape sets axes that have no name." if kind == "dimension" else ""
                where = shown(paths[0]) if len(paths) == 1 else "These models"
                raise BadInput(f"{where}: {unknown_name(kind, name, names[kind])}{cure}")


def folder_model(folder: Path, entries: list[Path]) -> Path | None:
    """The model, if this folder is one case in the test-data layout."""
    models = [entry for entry in entries if not entry.is_dir() and format_of(entry)]
    has_data = any(entry.name.startswith("test_data_set_") for entry in entries)
    named = [model for model in models if model.stem == "model"]
    if has_data and not named and len(models) != 1:
        raise BadInput(f"{shown(folder)} has test data but no model.onnx. Put the model there under that name.")
    if has_data or (named and len(models) == 1):
        return min(named or models, key=lambda model: model.suffix != ".onnx")
    return None


def model_subject(model: Path, folder: Path | None, options: UserOptions) -> Subject:
    runtimes = [found.usual_runtime] if (found := format_of(model)) and not found.oracle_reads else []
    case = Case("model", ModelFile(model), tolerance=options.tolerance)
    data_sets = sorted(folder.glob("test_data_set_*"), key=lambda path: (len(path.name), path.name)) if folder else []
    no_data: list[Path | None] = [None]
    first, *further = (
        Subject(
            shown(folder or model),
            replace(case, tags={"data_set": data.name}) if data and len(data_sets) > 1 else case,
            read=partial(_read, model, data, options),
            default_runtimes=runtimes,
            ignored=options.ignored,
            limits=options.limits,
            flags=options.flags,
        )
        for data in data_sets or no_data
    )
    return replace(first, further=tuple(further))


def _read(path: Path, data: Path | None, options: UserOptions, engine: "Engine") -> Material:
    artifact = open_model(path, options.limits)
    inputs, outputs = _ports(artifact)
    given, answer = _data_set(data, inputs, outputs, options) if data else ({}, {})
    maker = InputMaker(str(path), artifact, options.sizes, options.limits)
    feeds = maker.complete(inputs, given | user_data.from_flags(options.inputs, inputs, options.limits))
    notes = [_listed(maker.guesses)] if maker.guesses else []
    if ignored := [port.name for port in outputs if port.name in options.ignored]:
        notes.append(f"As asked, {', '.join(ignored)} was not checked.")
    changed = bool(options.inputs)
    found = find_format(artifact.format)
    if options.freeze_random:
        artifact, count = found.freeze_random(artifact, str(path))
        if count:
            changed = True
            notes.append(f"Fixed noise stood in for its random nodes ({count}), so those were not tested.")
    if answer and changed:
        answer = {}
        notes.append("Its stored outputs were set aside, since they belong to other inputs or other noise.")
    golden = Golden(answer, "files", given=True) if answer else _reference_kernels(artifact, feeds, engine)
    return Material(artifact, feeds, golden, tuple(notes), maker.made_any)


def _ports(model: Artifact) -> tuple[list[Port], list[Port]]:
    return find_format(model.format).ports(model) or ([], [])


def _data_set(folder: Path, inputs: list[Port], outputs: list[Port], options: UserOptions) -> tuple[Tensors, Tensors]:
    given = user_data.from_folder(folder, "input", inputs, options.limits)
    answer = user_data.from_folder(folder, "output", outputs, options.limits)
    if answer and (lacking := [port.name for port in inputs if port.name not in given and not port.has_default]):
        names = ", ".join(lacking)
        raise BadInput(f"{folder} has outputs but not the input {names} that made them. Add it, or delete the outputs.")
    if answer and (lacking := [port.name for port in outputs if port.name not in (*answer, *options.ignored)]):
        raise BadInput(
            f"{folder} lacks the output {', '.join(lacking)}. Add it, or delete the others to use the oracle."
        )
    return given, answer


def _listed(guesses: list[str]) -> str:
    more = f", and {len(guesses) - _LISTED_GUESSES} more" if len(guesses) > _LISTED_GUESSES else ""
    return f"Generated {', '.join(guesses[:_LISTED_GUESSES])}{more}. --dim, --shape and --input change them."


def _reference_kernels(artifact: Artifact, inputs: Tensors, engine: "Engine") -> Golden | None:
    if not (reference := find_format(artifact.format).reference_runtime):
        return None
    station = engine.stations.get(Target(Runtime.parse(reference)))
    (report,) = station.executor.run([Job(artifact, inputs, station.setting.variant, timeout=engine.timeout)])
    if report.status != "ok":
        return None
    version = station.setting.version
    note = f"No outputs were given, so it is held against LiteRT {version}'s reference kernels."
    return Golden(report.outputs, f"{reference} {version}", (reference, version), note)
