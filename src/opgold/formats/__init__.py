"""Model formats, one folder each: reading a model, its inputs and outputs, and lowering to it.

Workers import parts of these folders, so every `__init__.py` on the way needs only Python 3.9.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from opgold.errors import BadInput, Unconvertible
from opgold.registry import Registry
from opgold.worker.job import Artifact, Tensors

if TYPE_CHECKING:
    from opgold.formats.limits import Limits
    from opgold.formats.ports import Port, Roles


class Listing(NamedTuple):
    """A model, as a bug report shows it."""

    operators: tuple[str, ...] = ()  # each type once
    text: str | None = None  # if it is small enough to read


class Operation(NamedTuple):
    """A node, as far as a node of another model can be like it."""

    operator: str
    types: frozenset[str] = frozenset()  # of its first input and output, where they are known
    modes: frozenset[str] = frozenset()  # such as "mode=reflect", each of which makes it another operator in effect
    traits: frozenset[str] = frozenset()  # its other unusual attributes, and the operators that feed it


class Layers(NamedTuple):
    """What sets the tolerance of a model that the oracle cannot read."""

    products: int = 1  # convolutions, matrix products and their like
    in_eight_bits: Collection[str] = ()  # the outputs that a product feeds whose floats a kernel may quantise
    in_float16: Collection[str] = ()  # those that float16 arithmetic feeds, unless the runtime reports it


class Format:
    """What the host knows of a kind of model. A subclass needs a name, suffixes, a usual runtime and `ports`.

    Its `reference_runtime` gives the right outputs where a user has none. With `lowers_from` and `lower`, ONNX suites
    run on its runtimes, and `real_converter` tells users what to use when `lower` refuses. `steps` and `layers` set the
    tolerance, and `save` and `listing` serve `opgold repro`.
    """

    name: str
    suffixes: tuple[str, ...] = ()  # of its files, in small letters and with the dot
    usual_runtime: str
    reference_runtime: str | None = None  # gives the golden, where the oracle cannot read the format
    evaluator: str | None = None  # a runtime that is opgold's own reading of it, and so can tell a converter's fault
    oracle_reads = False
    own_oracle: str | None = None  # a backend that takes the oracle's place, on the Python of what is under test
    converters: Mapping[str, str] = {}  # if opgold lowers it to nothing: its makers' converter to each other format
    is_folder = False  # whether a model is a folder with such a suffix
    channels_last = False  # whether converters to it are apt to move an image's channels to the last axis
    has_signatures = False  # whether a file may hold several entry points
    lowers_from: tuple[str, ...] = ()  # the formats that `lower` takes
    vocabulary: str | None = None  # if it has `operations`: the format whose names for operators they use
    real_converter = ""  # a sentence for when `lower` refuses: what users ship through instead
    impostors: tuple[tuple[bytes, str], ...] = ()  # a pattern for the first bytes of a wrong file, and the complaint

    def open(self, path: Path, limits: Limits) -> Artifact:
        """A user's file, left where it is. Raises `BadInput` if it is no such model."""
        from opgold.formats.impostors import refuse_impostor, refuse_missing

        refuse_missing(path)
        refuse_impostor(path, self.impostors)
        return Artifact(self.name, path=str(path.absolute()))

    def unpacked(self, model: Artifact) -> Artifact:
        """What a converter has sent, in the form that runtimes take."""
        return model

    def ports(self, model: Artifact) -> tuple[list[Port], list[Port]] | None:
        """The inputs, those with a default last, and the outputs. None if only the case can tell."""
        return None

    def signatures(self, model: Artifact) -> list[str]:
        """The names of its entry points, the usual one first. An artifact's `meta["signature"]` chooses one."""
        return []

    def fingerprint(self, model: Artifact) -> str:
        """A hash that changes whenever the right answer may."""
        from opgold.formats.fingerprint import digest

        return digest([model.read()])

    def steps(self, model: Artifact) -> dict[str, float]:
        """One step of each quantised output, for a format that the oracle cannot read."""
        return {}

    def layers(self, model: Artifact) -> Layers:
        return Layers()

    def precision(self, model: Artifact) -> str | None:
        """Gives "float16" or "dynamic int8" if any of its weights or arithmetic is, whatever its ports are."""
        return None

    def roles(self, model: Artifact) -> Roles:
        """What each input is for, so that generated values are valid ones."""
        from opgold.formats.ports import Roles

        return Roles()

    def freeze_random(self, model: Artifact, label: str) -> tuple[Artifact, int]:
        """The model with fixed noise in place of its random nodes, and their number. `label` names it in errors."""
        return model, 0

    def file_name(self, stem: str = "model") -> str | None:
        """None for a format whose models exist only in memory."""
        return stem + self.suffixes[0] if self.suffixes else None

    def save(self, model: Artifact, folder: Path) -> None:
        """Write it under `file_name()`, with whatever else it needs."""
        from opgold.files import write_atomically

        if name := self.file_name():
            write_atomically(folder / name, model.read())

    def listing(self, model: Artifact) -> Listing:
        return Listing()

    def operations(self, model: Artifact) -> Iterable[Operation]:
        return ()

    def lower(self, model: Artifact, inputs: Tensors, options: Mapping[str, Any]) -> Artifact:
        """The model in this format. Raises `Unconvertible`, naming the operator, for what it cannot express exactly."""
        raise NotImplementedError


def _fault(name: str, found: object) -> str | None:
    if not isinstance(found, Format):
        return "is no instance of opgold.extend.Format"
    if found.name != name:
        return f"calls itself {found.name!r}"
    if not all(each.startswith(".") and each == each.lower() for each in found.suffixes):
        return 'must give its suffixes in small letters, such as (".bin",)'
    return None if found.usual_runtime else "names no usual runtime"


FORMATS: Registry[Format] = Registry("format", _fault)


def find_format(name: str) -> Format:
    return FORMATS.get(name)


def format_of(path: Path) -> Format | None:
    """By its suffix. A format that is named after the suffix has it, and then no other is imported."""
    suffix = path.suffix.lower()
    if suffix[1:] in FORMATS.names() and suffix in (named := FORMATS.get(suffix[1:])).suffixes:
        return named
    claims = [each for each in FORMATS.usable().values() if suffix in each.suffixes] if suffix else []
    if len(claims) > 1:
        raise BadInput(f"The formats {' and '.join(each.name for each in claims)} each claim {path}. Uninstall one.")
    return claims[0] if claims else None


def is_package(folder: Path) -> bool:
    """Whether this folder is itself a model."""
    return bool((found := format_of(folder)) and found.is_folder)


def suffixes() -> tuple[str, ...]:
    return tuple(suffix for each in FORMATS.usable().values() for suffix in each.suffixes)


def can_take(formats: tuple[str, ...], source: str) -> bool:
    """Whether a runtime that takes these formats can be given a model in that one, as it is or lowered."""
    return source in formats or _lowering(formats, source) is not None


def convert(model: Artifact, formats: tuple[str, ...], inputs: Tensors, options: Mapping[str, Any]) -> Artifact:
    """The model in one of the formats that a runtime takes. Raises `Unconvertible`."""
    if model.format in formats:
        return model
    if (wanted := _lowering(formats, model.format)) is None:
        raise Unconvertible(f"This runtime takes {' or '.join(formats)} models, and this one is {model.format}.")
    try:
        return wanted.lower(model, inputs, options)
    except Unconvertible as refusal:
        whose = "That is a limit of opgold's own converter, not of the runtime."
        raise Unconvertible(f"{refusal} {whose} {wanted.real_converter}".strip()) from None


def _lowering(formats: tuple[str, ...], source: str) -> Format | None:
    return next((each for each in map(find_format, formats) if source in each.lowers_from), None)
