"""Matches the inputs and outputs of a shipped model to those of its original, in whichever formats the two are.

Converters rename and reorder them, move channels last, narrow their types and quantise them. Whatever is not matched
by its own name, as it is, gets a note. What the files leave open is an error, which `--match` settles.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opgold.errors import BadInput, unknown_name
from opgold.formats import find_format
from opgold.formats.ports import Port, Shape, describe
from opgold.suite.inputs import is_float
from opgold.worker.job import Artifact, Tensors

# The shipped model's layout: where the original has the channels, and where they go.
_MOVES = {"same": (0, 0), "nhwc": (1, -1), "nchw": (-1, 1)}
_IMAGE_RANKS = range(3, 6)


@dataclass(frozen=True)
class Link:
    """One input or output, as each of the two models declares it."""

    original: Port
    shipped: Port
    by: str  # "name", "position", "shape" or "--match"
    layout: str = "same"

    def to_shipped(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray) or self.shipped.containers:
            return value
        made = _reshaped(_moved(value, *_MOVES[self.layout]), self.original, self.shipped)
        made = np.asarray(_retyped(made, self.original, self.shipped), order="C")
        if not self.shipped.fits(made.shape) or not _has_type(made, self.shipped):
            raise BadInput(
                f"The shipped model takes {self.shipped.name!r} as {self.shipped}, which cannot hold the original's "
                f"{self.original.name!r}, {describe(value.dtype, value.shape)}. Give inputs that suit both."
            )
        return made

    def to_original(self, value: Any) -> Any:
        """What is not as the shipped model declares it stays so, for the comparison to find."""
        if not isinstance(value, np.ndarray) or not _has_type(value, self.shipped):
            return value
        made = _reshaped(_moved(value, *reversed(_MOVES[self.layout])), self.shipped, self.original)
        return _retyped(made, self.shipped, self.original)

    @property
    def changes(self) -> list[str]:
        ours, theirs = self.original, self.shipped
        found = [f"{theirs.name} by {self.by}"] if ours.name != theirs.name else []
        found += [self.layout.upper()] if self.layout != "same" else []
        if ours.dtype is not None and theirs.dtype is not None and ours.dtype != theirs.dtype:
            found.append(f"quantised to {theirs.dtype}" if theirs.quantisation else theirs.dtype.name)
        elif ours.quantisation and theirs.quantisation and ours.quantisation != theirs.quantisation:
            found.append("at another scale")
        return found


@dataclass(frozen=True)
class Matching:
    inputs: tuple[Link, ...]
    outputs: tuple[Link, ...]  # those that both models have

    def feed(self, inputs: Tensors) -> Tensors:
        """The original's inputs, as the shipped model takes them."""
        links = {link.original.name: link for link in self.inputs}
        for name in inputs.keys() - links.keys():
            raise BadInput(f"The shipped model has no input for {name!r}, so it cannot be given. Leave it out.")
        return {links[name].shipped.name: links[name].to_shipped(value) for name, value in inputs.items()}

    def restore(self, outputs: Tensors) -> Tensors:
        """The shipped model's outputs, as the original gives them. One that the original lacks keeps its name."""
        linked = {link.shipped.name for link in self.outputs}
        return {name: value for name, value in outputs.items() if name not in linked} | {
            link.original.name: link.to_original(outputs[link.shipped.name])
            for link in self.outputs
            if link.shipped.name in outputs
        }

    @property
    def notes(self) -> tuple[str, ...]:
        """For every result that rests on this matching."""
        return tuple(
            f"The {side} {link.original.name} is matched as {', '.join(link.changes)}."
            for side, links in (("input", self.inputs), ("output", self.outputs))
            for link in links
            if link.changes
        )


def match(original: Artifact, shipped: Artifact, told: Sequence[str] = (), seen: Tensors | None = None) -> Matching:
    """`told` holds the user's NAME=OTHER[@LAYOUT]. `seen` holds tensors of the original, whose shapes say more."""
    ours, theirs, pairs = _ports(original), _ports(shipped), _parsed(told)
    for name in pairs.keys() - {port.name for side in ours for port in side}:
        raise BadInput(f"--match: {unknown_name('input or output', name, [p.name for side in ours for p in side])}")
    shapes = {name: value.shape for name, value in (seen or {}).items() if isinstance(value, np.ndarray)}
    inputs, outputs = ([replace(port, shape=shapes.get(port.name, port.shape)) for port in side] for side in ours)
    turn = _likely_turn(original, shipped)
    return Matching(_links("input", inputs, theirs[0], pairs, turn), _links("output", outputs, theirs[1], pairs, turn))


def shapes_for_both(original: Artifact, shipped: Artifact, told: Sequence[str] = ()) -> dict[str, Shape]:
    """The shape of each input of the original, with the sizes that it leaves open and the shipped model does not."""
    roles, shapes = find_format(shipped.format).roles(shipped), {}
    for link in _links(
        "input", _ports(original)[0], _ports(shipped)[0], _parsed(told), _likely_turn(original, shipped)
    ):
        ours, theirs = link.original.shape, link.shipped.shape
        if theirs is not None and (ours is None or len(ours) == len(theirs)):
            sizes = tuple(
                size if isinstance(size, int) else roles.forced_size(link.shipped.name, axis, len(theirs)) or ""
                for axis, size in enumerate(theirs)
            )
            sizes = _turned(sizes, *reversed(_MOVES[link.layout]))
            shapes[link.original.name] = tuple(
                own if isinstance(own, int) or other == "" else other
                for own, other in zip(ours or sizes, sizes, strict=True)
            )
    return shapes


def _ports(model: Artifact) -> tuple[list[Port], list[Port]]:
    if (ports := find_format(model.format).ports(model)) is None:
        raise BadInput(f"A {model.format} model does not list its inputs, so it cannot be matched with another model.")
    return ports


def _likely_turn(original: Artifact, shipped: Artifact) -> str:
    ours, theirs = (find_format(each.format).channels_last for each in (original, shipped))
    return "same" if ours == theirs else "nhwc" if theirs else "nchw"


def _parsed(told: Sequence[str]) -> dict[str, tuple[str, str]]:
    pairs = {}
    for text in told:
        if not (found := re.fullmatch(rf"(.+?)=(.+?)(?:@((?i:{'|'.join(_MOVES)})))?", text)):
            raise BadInput(
                f"Cannot read --match {text}. Write NAME=OTHER, and after it @same, @nhwc or @nchw if need be."
            )
        pairs[found[1]] = found[2], (found[3] or "").lower()
    return pairs


def _links(
    side: str, ours: list[Port], theirs: list[Port], told: Mapping[str, tuple[str, str]], turn: str
) -> tuple[Link, ...]:
    links = [
        Link(own, other, by, told.get(own.name, ("", ""))[1] or _layout(side, own, other, turn))
        for own, other, by in _pairs(side, ours, theirs, told)
    ]
    for link in links if side == "input" else ():  # a misfit among the outputs is a finding
        if link.layout not in _fitting(link.original, link.shipped):
            raise BadInput(
                f"The original takes {link.original.name!r} as {link.original}, and the shipped model takes "
                f"{link.shipped.name!r} as {link.shipped}. They cannot be given the same input."
            )
    return tuple(sorted(links, key=lambda link: ours.index(link.original)))


def _pairs(
    side: str, ours: list[Port], theirs: list[Port], told: Mapping[str, tuple[str, str]]
) -> Iterator[tuple[Port, Port, str]]:
    left, right = list(ours), list(theirs)

    def take(own: Port, other: Port, by: str) -> tuple[Port, Port, str]:
        left.remove(own)
        right.remove(other)
        return own, other, by

    for own in (port for port in ours if port.name in told):
        wanted = told[own.name][0]
        if not (found := [port for port in right if wanted in (port.name, port.alias)]):
            raise BadInput(f"--match {own.name}: {unknown_name(side, wanted, [port.name for port in right])}")
        yield take(own, found[0], "--match")
    for alike in (lambda own, other: own.name == other.name, lambda own, other: _names(own) & _names(other)):
        for own, other in _only_choices(left, right, alike):
            yield take(own, other, "name")
    left, right = ([port for port in ports if not port.has_default] for ports in (left, right))
    if len(left) == len(right) and (len(left) == 1 or all(map(_fitting, left, right))):
        yield from [take(own, other, "position") for own, other in zip(left[:], right[:], strict=True)]
    for own, other in _only_choices(left, right, _fitting):
        yield take(own, other, "shape")
    if (left and right) or (side == "input" and (left or right)):
        listed = (", ".join(f"{port.name} {port}" for port in ports) or "nothing" for ports in (left, right))
        cure = "Pair them with --match NAME=OTHER" if left and right else "Use --time-only to compare their speed"
        raise BadInput(f"The two models have different {side}s ({' against '.join(listed)}). {cure}.")


def _only_choices(left: list[Port], right: list[Port], alike: Any) -> list[tuple[Port, Port]]:
    """The pairs of which neither has another candidate."""
    pairs = [(own, other) for own in left for other in right if alike(own, other)]
    return [pair for pair in pairs if sum(pair[0] is own or pair[1] is other for own, other in pairs) == 1]


def _names(port: Port) -> set[str]:
    """Without what TensorFlow adds to a name, and the marks that Core ML and TensorFlow replace."""
    bare = re.sub(r"^serving_default_|:0$", "", port.name)
    return {re.sub(r"\W", "_", name).strip("_") for name in (bare, port.alias)} - {""}


def _layout(side: str, own: Port, other: Port, turn: str) -> str:
    fitting = _fitting(own, other)
    best = [layout for layout, agreeing in fitting.items() if agreeing == max(fitting.values())]
    if "same" in best and turn in best and turn != "same" and not _moves_nothing(own.shape or other.shape):
        raise BadInput(
            f"Nothing tells the layout of the {side} {other.name!r}: {other} fits the original's {own} as it is, and "
            f"as {turn.upper()}. Say which, with --match {own.name}={other.name}@same or @{turn}."
        )
    return next((layout for layout in ("same", turn, *best) if layout in best), "same")


def _moves_nothing(shape: Shape | None) -> bool:
    """As in [1, 1, 1, 1], where either layout holds the same data."""
    return shape is None or all(size == 1 for size in shape[1:])


def _fitting(own: Port, other: Port) -> dict[str, int]:
    """Each layout in which one could be the other, with the number of fixed sizes that bear it out."""
    if own.containers != other.containers or not _same_kind(own, other):
        return {}
    if own.shape is None or other.shape is None:
        return dict.fromkeys(_MOVES if len(own.shape or other.shape or ()) in _IMAGE_RANKS else ["same"], 0)
    if {own.shape, other.shape} == {(), (1,)}:
        return {"same": 0}
    found = {}
    for layout in _MOVES if len(own.shape) in _IMAGE_RANKS else ["same"]:
        sizes = zip(_turned(own.shape, *_MOVES[layout]), other.shape, strict=False)
        fixed = [(ours, theirs) for ours, theirs in sizes if isinstance(ours, int) and isinstance(theirs, int)]
        if len(own.shape) == len(other.shape) and all(ours == theirs for ours, theirs in fixed):
            found[layout] = len(fixed)
    return found


def _same_kind(own: Port, other: Port) -> bool:
    """Whole numbers may travel as floats, as Core ML's do by default. Real numbers need a scale to travel as whole."""
    if own.dtype is None or other.dtype is None or own.dtype == other.dtype:
        return True
    if "O" in (own.dtype.kind, other.dtype.kind):
        return False
    return not is_float(own.dtype) or is_float(other.dtype) or other.quantisation is not None


def _has_type(value: Any, port: Port) -> bool:
    return port.dtype is None or port.dtype == value.dtype


def _turned(shape: Shape, source: int, destination: int) -> Shape:
    sizes = list(shape)
    if source != destination and len(shape) in _IMAGE_RANKS:
        sizes.insert(destination % len(shape), sizes.pop(source))
    return tuple(sizes)


def _moved(value: Any, source: int, destination: int) -> Any:
    return np.moveaxis(value, source, destination) if value.ndim in _IMAGE_RANKS else value


def _reshaped(value: Any, source: Port, target: Port) -> Any:
    """Core ML has no scalars."""
    scalar = {source.shape, target.shape} == {(), (1,)} and value.size == 1
    return value.reshape(target.shape) if scalar else value


def _retyped(value: Any, source: Port, target: Port) -> Any:
    """In the target's type, or unchanged if that cannot hold these whole numbers."""
    dtype = target.dtype
    if dtype is None or "O" in (dtype.kind, value.dtype.kind):
        return value
    if source.quantisation and (is_float(dtype) or target.quantisation not in (None, source.quantisation)):
        value = (value.astype(np.float64) - source.quantisation[1]) * source.quantisation[0]
    if target.quantisation and is_float(value.dtype):
        limits = np.iinfo(dtype)
        value = np.clip(np.rint(value / target.quantisation[0]) + target.quantisation[1], limits.min, limits.max)
    with np.errstate(all="ignore"):
        made = np.asarray(value).astype(dtype, copy=False)
    return made if (is_float(dtype) and is_float(value.dtype)) or np.array_equal(made, value) else value
