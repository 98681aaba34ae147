"""The inputs to measure on. Each is read when its turn comes, so that memory does not grow with their number."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from opgold.accuracy.fitting import Fitter
from opgold.errors import BadInput
from opgold.files import explained, shown
from opgold.formats import find_format
from opgold.formats.generated_inputs import InputMaker
from opgold.formats.limits import Limits
from opgold.formats.ports import Port, Shape
from opgold.formats.tensor_files import SUFFIXES, fitted, read_tensors
from opgold.sources import user_data
from opgold.sources.layout import Layout
from opgold.sources.user_models import UserOptions
from opgold.worker.job import Artifact, Tensors

Inputs = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any] | None
Shapes = Mapping[str, Shape]

_GENERATED = 8
_WARNING = (
    "Warning: the inputs were generated, and say little about a model that was calibrated on real ones. "
    "Give samples with --inputs."
)
_NUMBERED_INPUT = re.compile(r"(?i)input[-_ ]?[0-9]+")
_ANSWER = re.compile(r"(?i)(output|label|target)s?[-_ ]?[0-9]*")


@dataclass(frozen=True)
class Sample:
    name: str
    read: Callable[[], Tensors]


@dataclass(frozen=True)
class Samples:
    each: list[Sample]
    notes: tuple[str, ...] = ()
    generated: bool = False


def find_samples(given: Inputs, model: Artifact, label: str, options: UserOptions, shapes: Shapes) -> Samples:
    """Every one is read here once, so that a bad file is not first met at the end of a long run.

    `shapes` are the sizes to generate, where the model leaves them open.
    """
    ports, outputs = find_format(model.format).ports(model) or ([], [])
    fixed = user_data.from_flags(options.inputs, ports, options.limits)
    if given is None:
        return _generated(model, label, ports, fixed, options, shapes)
    if options.sizes.dims or options.sizes.shapes:
        raise BadInput("--dim and --shape size generated inputs, and samples have their own sizes. Leave them out.")
    if fixed and all(port.name in fixed or port.has_default for port in ports):
        raise BadInput("--input gives every input, so the samples would not be used. Leave out one of the two.")
    reader = _Reader(ports, outputs, options.limits)
    if isinstance(given, str | os.PathLike):
        found = reader.in_path(Path(given).expanduser())
    else:
        found = reader.in_python(given)

    def whole(sample: Sample) -> Tensors:
        inputs = sample.read() | fixed
        if lacking := [port.name for port in ports if port.name not in inputs and not port.has_default]:
            raise BadInput(f"The sample {sample.name} lacks the input {', '.join(lacking)}. Add it to every sample.")
        return inputs

    for sample in found:
        whole(sample)
    return Samples([Sample(sample.name, partial(whole, sample)) for sample in found], (*reader.notes(given),))


def _generated(
    model: Artifact, label: str, ports: list[Port], fixed: Tensors, options: UserOptions, shapes: Shapes
) -> Samples:
    def made(seed: int) -> tuple[Tensors, InputMaker]:
        maker = InputMaker(label, model, options.sizes, options.limits)
        maker.seed = seed
        return maker.complete(ports, fixed, shapes), maker

    maker = made(0)[1]
    if not maker.made_any:
        return Samples([Sample("--input", lambda: fixed)])
    guesses = [f"Generated {', '.join(maker.guesses[:6])}. --dim and --shape change them."] if maker.guesses else []
    each = [Sample(f"generated {seed + 1}", partial(lambda seed: made(seed)[0], seed)) for seed in range(_GENERATED)]
    return Samples(each, (_WARNING, *guesses), generated=True)


class _Reader:
    def __init__(self, ports: list[Port], outputs: list[Port], limits: Limits) -> None:
        self._ports, self._outputs, self._limits = ports, outputs, limits
        self._needed = [port for port in ports if not port.has_default]
        self._fitter, self._unused = Fitter(ports), list[Path]()
        self._rows = lru_cache(maxsize=1)(self._read_rows)  # a stack is read once for all its samples

    def notes(self, given: Inputs) -> Iterator[str]:
        """Complete once every sample has been read."""
        if self._unused and isinstance(given, str | os.PathLike):
            top = Path(given).expanduser()
            names = sorted({each.relative_to(top).as_posix() for each in self._unused})
            more = f" and {len(names) - 6} more" if names[6:] else ""
            yield f"Did not use {', '.join(names[:6])}{more} in {shown(top)}."
        yield from self._fitter.notes

    def in_path(self, path: Path) -> list[Sample]:
        if not os.path.lexists(path):
            raise BadInput(f"--inputs: {str(path)!r} does not exist. Check the path.")
        if not (each := self._in_folder(path, "") if path.is_dir() else self._in_file(path, path.name)):
            raise BadInput(f"{shown(path)} holds no sample. Put .npz or .npy files there, or test_data_set_N folders.")
        return each

    def in_python(self, given: Any) -> list[Sample]:
        listed = [given] if isinstance(given, Mapping | np.ndarray) else given
        each: list[Sample] = []
        for index, sample in enumerate(listed if isinstance(listed, Iterable) else ()):
            if isinstance(sample, np.ndarray) and len(self._needed) == 1:
                sample = {self._needed[0].name: sample}
            if not isinstance(sample, Mapping):
                names = ", ".join(port.name for port in self._needed)
                raise BadInput(f"inputs[{index}] must give each input by its name: {names}.")
            # An iterator may fill the same array again for its next sample.
            rows = self._fitter.rows(dict(sample) if isinstance(listed, Sequence) else deepcopy(dict(sample)))
            names_and_rows = zip(_numbered(f"inputs[{index}]", len(rows)), rows, strict=True)
            each += [Sample(name, partial(self._from_python, row)) for name, row in names_and_rows]
        if not each:
            raise BadInput('inputs= takes a folder, or a list of samples such as [{"x": array}].')
        return each

    def _in_folder(self, folder: Path, prefix: str) -> list[Sample]:
        with explained("read", folder):
            layout = Layout.of(folder)
        needed = {port.name for port in self._needed}
        tensors = (each for each in layout.tensors if each.suffix.lower() in SUFFIXES)
        files = [each for each in tensors if each.stem in needed or not _ANSWER.fullmatch(each.stem)]
        parts = all(each.stem in needed or _NUMBERED_INPUT.fullmatch(each.stem) for each in files)
        if layout.data_sets:
            used = layout.data_sets
            each = [Sample(prefix + path.name, partial(self._from_folder, path)) for path in used]
        elif len(needed) > 1 and parts and {each.suffix.lower() for each in files} - {".npz"}:
            # A file for each input of one sample.
            used, each = files, [Sample(prefix.rstrip("/") or folder.name, partial(self._from_folder, folder))]
        elif files or prefix:
            used, each = files, [one for path in _in_order(files) for one in self._in_file(path, prefix + path.name)]
        else:  # a folder for each class, or for each sample
            used = _in_order(layout.folders)
            each = [one for path in used for one in self._in_folder(path, f"{path.name}/")]
        self._unused += {*layout.tensors, *layout.folders, *layout.others}.difference(used)
        return each

    def _in_file(self, path: Path, name: str) -> list[Sample]:
        names = _numbered(name, len(self._rows(path)))
        return [Sample(each, partial(self._from_file, path, row)) for row, each in enumerate(names)]

    def _read_rows(self, path: Path) -> list[Tensors]:
        only = self._needed[0] if len(self._needed) == 1 else None
        return self._fitter.rows(read_tensors(path, self._limits, only), path.stem)

    def _from_file(self, path: Path, row: int) -> Tensors:
        sample, ports = self._fitter.fit(self._rows(path)[row]), {port.name: port for port in self._ports}
        if not sample or sample.keys() - ports.keys():
            return user_data.from_file(path, self._ports, self._limits)  # which says what is wrong with it
        return {name: fitted(value, ports[name], path, "input") for name, value in sample.items()}

    def _from_folder(self, folder: Path) -> Tensors:
        loose = [port if port.containers else replace(port, dtype=None, shape=None) for port in self._ports]
        sample = self._fitter.fit(user_data.from_folder(folder, loose, self._outputs, self._limits)[0])
        ports = (port for port in self._ports if port.name in sample)
        return {port.name: fitted(sample[port.name], port, folder, "input") for port in ports}

    def _from_python(self, sample: Tensors) -> Tensors:
        return user_data.from_python(self._fitter.fit(sample), "input", self._ports)


def _numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}[{row}]" for row in range(count)]


def _in_order(paths: list[Path]) -> list[Path]:
    """So that 2 comes before 10."""
    return sorted(paths, key=lambda path: (len(path.name), path.name))
