"""Matches the tensors that a user gives, in a test-data folder or with --input, to a model's inputs and outputs."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from opgold.errors import BadInput, unknown_name
from opgold.files import explained
from opgold.formats.limits import Limits
from opgold.formats.ports import Port
from opgold.formats.tensor_files import SUFFIXES, fitted, from_text, read_tensors
from opgold.suite.inputs import is_float, materialise
from opgold.worker.job import Tensors

_Found = tuple[object, str, Any]  # where it came from, the name that it claims, and the value


def from_folder(
    folder: Path, inputs: Sequence[Port], outputs: Sequence[Port], limits: Limits, *, flat: bool = False
) -> tuple[Tensors, Tensors, list[Path]]:
    """Its inputs, its outputs, and the files that are neither. `flat`: it is the model's own folder.

    `SIDE_N.pb` and `SIDE_N.npy` are matched by their own names or else by N. A file may also be `SIDEs.npz`, or be
    named after its tensor.
    """
    ports = {"input": inputs, "output": outputs}
    found: dict[str, list[_Found]] = {"input": [], "output": []}
    unused: list[Path] = []
    with explained("read", folder):
        paths = [folder / name for name in sorted(os.listdir(folder)) if not name.startswith(".")]
    for path in paths:
        if numbered := re.fullmatch(r"(input|output)[-_ ]?([0-9]+)\.(?:pb|npy)", path.name.lower()):
            side, index = numbered[1], int(numbered[2])
            port = next(iter(ports[side][index:]), None)
            if path.stem != f"{side}_{index}":  # such as input1, which is also a common name for the first input
                port = next((each for each in ports[side] if each.name == path.stem), port)
            tensors = read_tensors(path, limits, port).items()
            found[side] += [(path, name or (port.name if port else path.stem), value) for name, value in tensors]
        elif archive := re.fullmatch(r"(input|output)s\.npz", path.name.lower()):
            found[archive[1]] += _in_file(path, ports[archive[1]], limits)
        elif path.suffix.lower() in SUFFIXES or not flat:
            unused.append(path)
    for side, own in ports.items():
        if found[side]:  # numbered files come first
            continue
        for port in own:
            for path in [each for each in unused if each.stem == port.name and each.suffix.lower() in (".npy", ".pb")]:
                found[side] += [(path, port.name, value) for value in read_tensors(path, limits, port).values()]
                unused.remove(path)
    for path in () if flat else unused:
        for side in ports:
            if path.name.startswith(side) and path.suffix.lower() in SUFFIXES:
                raise BadInput(f"{path} would not be read. Name it {side}_0.pb, {side}_0.npy or {side}s.npz.")
    return _matched(iter(found["input"]), "input", inputs), _matched(iter(found["output"]), "output", outputs), unused


def from_flags(texts: Sequence[str], ports: Sequence[Port], limits: Limits) -> Tensors:
    """Each text is FILE, NAME=FILE or NAME=VALUE."""

    def found(text: str) -> Iterator[_Found]:
        if os.path.exists(text) or "=" not in text:
            yield from _in_file(Path(text), ports, limits)
            return
        name, _, source = text.partition("=")
        port, path = _port_named(name, ports, "input", f"--input {text}"), Path(os.path.expanduser(source))
        if not os.path.isfile(path) and path.suffix.lower() not in SUFFIXES:
            value = from_text(source, port, f"--input {text[:80]}")
            fixed = [size for size in port.shape or () if isinstance(size, int)]
            if not value.ndim and len(fixed) == len(port.shape or ()):
                value = np.broadcast_to(value, fixed)
            yield f"--input {text[:80]}", name, value
            return
        tensors = read_tensors(path, limits, port)
        if len(tensors) != 1 and name not in tensors:
            raise BadInput(f"{path}: {unknown_name('array', name, tensors)}")
        yield path, name, tensors[name] if name in tensors else next(iter(tensors.values()))

    return _matched((each for text in texts for each in found(text)), "input", ports)


def from_file(path: Path, ports: Sequence[Port], limits: Limits) -> Tensors:
    return _matched(_in_file(path, ports, limits), "input", ports)


def from_python(values: Mapping[str, Any], side: str, ports: Sequence[Port]) -> Tensors:
    """Arrays must be as the model declares them. Plain numbers and lists take its type, if that loses nothing."""
    source = "inputs=" if side == "input" else "expected="

    def found(name: str, value: Any) -> _Found:
        port = _port_named(name, ports, side, source)
        if value is None and "optional" not in port.containers:
            raise BadInput(f"{source} gives None for {name!r}, which is not optional. Give an array, or leave it out.")
        if port.containers:
            return source, name, value
        (array,) = materialise({name: value}).values()
        if isinstance(value, list | tuple | int | float) and port.dtype is not None and array.dtype != object:
            written = np.asarray(value)
            if is_float(port.dtype) or np.array_equal(written.astype(port.dtype), written):
                array = written.astype(port.dtype)
        return source, name, array

    return _matched((found(*each) for each in values.items()), side, ports)


def _in_file(path: Path, ports: Sequence[Port], limits: Limits) -> Iterator[_Found]:
    needed = [port for port in ports if not port.has_default]
    only = needed[0] if len(needed) == 1 else None
    names = {port.name for port in ports}
    tensors = read_tensors(path, limits, only)
    if not tensors:
        raise BadInput(f"{path} holds no array. Write it again, as in numpy.savez(file, name=array).")
    for name, value in tensors.items():
        unnamed = re.fullmatch("arr_([0-9]+)", name)  # as numpy.savez calls its positional arguments
        if unnamed and name not in names and int(unnamed[1]) < len(ports):
            name = ports[int(unnamed[1])].name
        if not name and not only and path.stem not in names:
            raise BadInput(
                f"{path} does not say which input it is. "
                f"Write --input NAME={path}, with one of {', '.join(port.name for port in needed)}."
            )
        yield path, name or (only.name if only else path.stem), value


def _matched(found: Iterator[_Found], side: str, ports: Sequence[Port]) -> Tensors:
    tensors: Tensors = {}
    for source, name, value in found:
        if name in tensors:
            raise BadInput(f"{source} gives the {side} {name!r} a second time. Keep only one.")
        tensors[name] = fitted(value, _port_named(name, ports, side, source), source, side)
    return tensors


def _port_named(name: str, ports: Sequence[Port], side: str, source: object) -> Port:
    for port in ports:
        if port.name == name:
            return port
    raise BadInput(f"{source}: {unknown_name(side, name, [port.name for port in ports if not port.has_default])}")
