"""How an output differs from its golden, as a value, so that nothing has to read a message to find out."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any


class Kind(StrEnum):
    """In the order in which they are looked for. An output has only the first that applies."""

    NAME = "name"  # the output is missing, or the golden has no such output
    DTYPE = "dtype"
    SHAPE = "shape"
    NAN = "nan"
    INFINITY = "infinity"
    VALUES = "values"


class Cause(StrEnum):
    RUNTIME = "runtime"
    CONVERTER = "converter"  # the model that it made is wrong already, as the oracle reads it
    EITHER = "either"  # the converter or the runtime, since nothing else can read the converted model
    QUANTISATION = "quantisation"  # the model needs more bits than it was quantised to
    OVERFLOW = "overflow"  # the model's own precision cannot hold one of its values
    ROUNDING = "rounding"  # it can take a value to the edge of a function's domain, as in Log(1 - Sigmoid(25))
    DATA = "data"  # the runtime and the oracle agree with each other, against the outputs that were given

    @property
    def is_precision(self) -> bool:
        return self in (Cause.OVERFLOW, Cause.ROUNDING, Cause.QUANTISATION)


@dataclass(frozen=True)
class Mismatch:
    output: str
    kind: Kind
    text: str = ""  # for people, without the output's name
    cause: Cause = Cause.RUNTIME
    node: str | None = None  # the first that overflows, or that meets such an edge

    def __str__(self) -> str:
        return f"{self.output}: {self.text}"

    def record(self) -> dict[str, Any]:
        """Without its text, which the result's message has."""
        return {name: value for name, value in asdict(self).items() if name != "text" and value is not None}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Mismatch":
        return cls(record["output"], Kind(record["kind"]), "", Cause(record["cause"]), record.get("node"))
