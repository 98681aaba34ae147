"""Keeps what is costly to make for a test, such as its data and its golden, for every target that runs it."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

from opgold.errors import OpgoldError
from opgold.sources.tests import Test, TestData

T = TypeVar("T")

_KEPT_BYTES = 64 << 20
_ENTRY_OVERHEAD = 16 << 10


class Memo:
    """Makes each thing once, and fails again at once if making it failed. Several threads may share it."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._made:
                try:
                    self._made[key] = make()
                except Exception as error:
                    self._made[key] = error
        if isinstance(made := self._made[key], Exception):
            raise made.with_traceback(None) if isinstance(made, OpgoldError) else made
        return cast(T, made)

    def put(self, key: Hashable, made: object) -> None:
        self.once(key, lambda: made)

    def forget_failures(self) -> None:
        with self._lock:
            self._made = {key: made for key, made in self._made.items() if not isinstance(made, Exception)}


class Cache:
    """A memo for each of the latest tests, up to a size, and for any other whose memo somebody still holds."""

    def __init__(self) -> None:
        self._memos: WeakValueDictionary[Hashable, Memo] = WeakValueDictionary()
        self._latest: OrderedDict[Memo, int] = OrderedDict()  # with its size
        self._size = 0
        self._lock = threading.Lock()

    def memo(self, test: Test) -> Memo:
        with self._lock:
            key = (test.case, test.read, test.store, test.ignored, test.needs_golden)
            return self._memos.setdefault(key, Memo())

    def clear(self) -> None:
        with self._lock:
            self._memos, self._latest, self._size = WeakValueDictionary(), OrderedDict(), 0

    def data(self, test: Test) -> TestData:
        memo = self.memo(test)
        data, size = memo.once("data", lambda: _sized(test.read()))
        with self._lock:
            self._size += size - self._latest.pop(memo, 0)
            self._latest[memo] = size
            while self._size > _KEPT_BYTES and len(self._latest) > 1:
                self._size -= self._latest.popitem(last=False)[1]
        return data


def _sized(data: TestData) -> tuple[TestData, int]:
    """Twice its own size, to allow for its golden and its converted model."""
    tensors = sum(getattr(each, "nbytes", 0) for each in data.inputs.values())
    return data, _ENTRY_OVERHEAD + 2 * (len(data.model.data) + tensors)
