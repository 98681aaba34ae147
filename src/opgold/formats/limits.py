"""Limits that refuse a model or a tensor before memory is taken for it."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from opgold import config
from opgold.errors import BadInput

_MB = 1 << 20


@dataclass(frozen=True)
class Limits:
    max_tensor_mb: int = 2048
    max_nesting: int = 24  # subgraphs and function calls, one inside another
    max_memory_mb: int = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // (2 * _MB)  # for the oracle

    @classmethod
    def configured(cls, **flags: int | None) -> "Limits":
        """From the flags that are given, or else from `[tool.opgold.limits]`."""
        keys = {each.name.replace("_", "-"): each.name for each in fields(cls)}
        settings = config.section("limits")
        values = {}
        for key in keys.keys() & settings.keys():
            text = str(settings[key]).strip()
            if not (text.isascii() and text.isdigit() and int(text)):
                raise BadInput(
                    f"{key} must be a whole number above zero, not {settings[key]!r}. Mend it under "
                    f"[tool.opgold.limits] in {settings['root'] / 'pyproject.toml'}, "
                    f"or in OPGOLD_LIMITS_{keys[key].upper()}."
                )
            values[keys[key]] = int(text)
        return cls(**values | {name: value for name, value in flags.items() if value is not None})

    def check_bytes(self, what: str, size: int) -> None:
        if size > self.max_tensor_mb * _MB:
            raise BadInput(
                f"{what} would take {-(-size // _MB):,} MB, and the limit for a tensor is {self.max_tensor_mb:,} MB. "
                "If that size is meant, raise --max-tensor-mb."
            )

    def check_tensor(self, what: str, shape: Iterable[int], dtype: np.dtype[Any]) -> None:
        sizes = [int(size) for size in shape]
        if (size := math.prod(sizes) * dtype.itemsize) > self.max_tensor_mb * _MB:
            self.check_bytes(f"{what} of shape {sizes}", size)
