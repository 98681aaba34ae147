"""The inputs to measure on. Each is read when its turn comes, so that memory does not grow with their number."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from opgold.errors import BadInput
from opgold.files import explained, shown
from opgold.formats import find_format
from opgold.formats.generated_inputs import InputMaker
from opgold.formats.ports import Port, Shape
from opgold.formats.tensor_files import SUFFIXES
from opgold.sources import user_data
from opgold.sources.layout import Layout
from opgold.sources.user_models import UserOptions
from opgold.worker.job import Artifact, Tensors

Inputs = str | os.PathLike[str] | Mapping[str, Any] | Sequence[Any] | None
Shapes = Mapping[str, Shape]

_GENERATED = 8
_WARNING = (
    "Warning: the inputs were generated, and say little about a model that was calibrated on real ones. "
    "Give samples with --inputs."
)
_NUMBERED_INPUT = re.compile(r"(?i)input[-_ ]?[0-9]+")
_ANSWER = re.compile(r"(?i)outputs?[-_ ]?[0-9]*")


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
    if isinstance(given, str | os.PathLike):
        found = _in_path(Path(given), ports, outputs, options)
    else:
        found = _in_python(given, ports)

    def whole(sample: Sample) -> Tensors:
        inputs = sample.read() | fixed
        if lacking := [port.name for port in ports if port.name not in inputs and not port.has_default]:
            raise BadInput(f"The sample {sample.name} lacks the input {', '.join(lacking)}. Add it to every sample.")
        return inputs

    for sample in found.each:
        whole(sample)
    return Samples([Sample(sample.name, partial(whole, sample)) for sample in found.each], found.notes)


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


def _in_path(path: Path, ports: list[Port], outputs: list[Port], options: UserOptions) -> Samples:
    def file(each: Path) -> Sample:
        return Sample(each.name, lambda: user_data.from_file(each, ports, options.limits))

    def data_set(each: Path) -> Sample:
        return Sample(each.name, lambda: user_data.from_folder(each, ports, outputs, options.limits)[0])

    if not (path := path.expanduser()).is_dir():
        if not os.path.lexists(path):
            raise BadInput(f"--inputs: {str(path)!r} does not exist. Check the path.")
        return Samples([file(path)])
    with explained("read", path):
        layout = Layout.of(path)
    files = [each for each in layout.tensors if each.suffix.lower() in SUFFIXES and not _ANSWER.fullmatch(each.stem)]
    needed = {port.name for port in ports if not port.has_default}
    parts = all(each.stem in needed or _NUMBERED_INPUT.fullmatch(each.stem) for each in files)
    if layout.data_sets:
        used, each = layout.data_sets, [*map(data_set, layout.data_sets)]
    elif len(needed) > 1 and parts and {each.suffix.lower() for each in files} - {".npz"}:
        used, each = files, [data_set(path)]  # a file for each input of one sample
    else:
        used, each = files, [*map(file, sorted(files, key=lambda each: (len(each.name), each.name)))]
    if not each:
        raise BadInput(f"{shown(path)} holds no sample. Put .npz or .npy files there, or test_data_set_N folders.")
    unused = sorted(each.name for each in {*layout.tensors, *layout.folders, *layout.others}.difference(used))
    more = f" and {len(unused) - 6} more" if unused[6:] else ""
    return Samples(each, (f"Did not use {', '.join(unused[:6])}{more} in {shown(path)}.",) if unused else ())


def _in_python(given: Any, ports: list[Port]) -> Samples:
    listed = [given] if isinstance(given, Mapping) else given
    if not isinstance(listed, Sequence) or not listed:
        raise BadInput('inputs= takes a folder, or a list of samples such as [{"x": array}].')
    needed = [port.name for port in ports if not port.has_default]

    def read(index: int) -> Tensors:
        sample = listed[index]
        if isinstance(sample, np.ndarray) and len(needed) == 1:
            sample = {needed[0]: sample}
        if not isinstance(sample, Mapping):
            raise BadInput(f"inputs[{index}] must give each input by its name: {', '.join(needed)}.")
        return user_data.from_python(sample, "input", ports)

    return Samples([Sample(f"inputs[{index}]", partial(read, index)) for index in range(len(listed))])
