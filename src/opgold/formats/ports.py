"""A model's inputs and outputs, as it declares them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

Shape = tuple[int | str, ...]  # a symbolic size is its name, or "" if it has none


@dataclass(frozen=True)
class Port:
    name: str
    dtype: np.dtype[Any] | None
    shape: Shape | None
    containers: tuple[str, ...] = ()  # "optional", "sequence" or "map", outermost first
    has_default: bool = False
    quantisation: tuple[float, int] | None = None  # the scale and zero point, if its integers stand for real numbers
    widened: bool = False  # a float16 that its makers' own Python binding passes as float32
    alias: str = ""  # another name that the file has for it

    def fits(self, shape: tuple[int, ...]) -> bool:
        if self.shape is None:
            return True
        pairs = zip(self.shape, shape, strict=False)
        return len(self.shape) == len(shape) and all(isinstance(want, str) or want == got for want, got in pairs)

    def __str__(self) -> str:
        return describe(self.dtype, self.shape)


def describe(dtype: np.dtype[Any] | None, shape: Shape | None) -> str:
    kind = "any type" if dtype is None else "string" if dtype.kind == "O" else dtype.name
    return kind if shape is None else f"{kind}[{','.join(str(size) or '?' for size in shape)}]"


class Roles:
    """What a model uses each input for, as far as that limits its values. This one knows of no limit."""

    def table_size(self, name: str) -> int | None:
        """The number of rows, if it holds indices."""
        return None

    def forced_size(self, name: str, axis: int, rank: int) -> int | None:
        """The one size that a symbolic axis can have."""
        return None

    def is_length(self, name: str) -> bool:
        return False

    def is_divisor(self, name: str) -> bool:
        return False

    def must_be_positive(self, name: str) -> bool:
        return False

    def is_plain_number(self, name: str) -> bool:
        """Whether any small integer is safe."""
        return False
