"""Reads a FlatBuffer by the slots of its schema, and checks every offset on the way."""

from __future__ import annotations

import struct
from typing import Any


class Table:
    """A FlatBuffer table. A read beyond the file raises `struct.error`."""

    def __init__(self, data: bytes, position: int) -> None:
        self.data, self.position = data, position
        self._slots = position - self._read("i", position)
        self._slots_size, size = self._read("H", self._slots), self._read("H", self._slots + 2)
        self._read(f"{size}s", position)

    @classmethod
    def root(cls, data: bytes) -> Table:
        return cls(data, struct.unpack_from("<I", data)[0])

    def scalar(self, slot: int, code: str) -> Any:
        position = self._field(slot)
        return self._read(code, position) if position else 0

    def target(self, slot: int) -> int:
        """Where the table, vector or string in this slot is, or 0."""
        position = self._field(slot)
        return position and position + int(self._read("I", position))

    def table(self, slot: int) -> Table | None:
        return Table(self.data, self.target(slot)) if self.target(slot) else None

    def span(self, slot: int, item_size: int = 1) -> range:
        """The position of each item of a vector."""
        position = self.target(slot)
        if not position:
            return range(0)
        end = position + 4 + self._read("I", position) * item_size
        self._read("B", end - 1)
        return range(position + 4, end, item_size)

    def numbers(self, slot: int, code: str) -> list[Any]:
        return [self._read(code, position) for position in self.span(slot, struct.calcsize("<" + code))]

    def tables(self, slot: int) -> list[Table]:
        return [Table(self.data, position + self._read("I", position)) for position in self.span(slot, 4)]

    def text(self, slot: int) -> str:
        span = self.span(slot)
        return self.data[span.start : span.stop].decode(errors="replace")

    def texts(self, slot: int) -> list[str]:
        starts = [position + self._read("I", position) for position in self.span(slot, 4)]
        return [self._read(f"{self._read('I', start)}s", start + 4).decode(errors="replace") for start in starts]

    def _field(self, slot: int) -> int:
        offset = self._read("H", self._slots + 4 + 2 * slot) if 4 + 2 * slot < self._slots_size else 0
        return int(offset and self.position + offset)

    def _read(self, code: str, position: int) -> Any:
        if position < 0:
            raise struct.error("before the start")
        return struct.unpack_from("<" + code, self.data, position)[0]
