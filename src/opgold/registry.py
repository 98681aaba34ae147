"""Finds runtimes, formats and devices by their entry points, and imports each only when it is wanted."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from opgold.errors import BadInput, unknown_name

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint, EntryPoints

T = TypeVar("T")


class BrokenEntryPoint(BadInput):
    """An entry point that cannot be used. Only what asks for it by name fails."""


@cache
def _selector() -> Callable[..., EntryPoints]:
    """Reads every installed package's entry points, once for all groups."""
    from importlib.metadata import entry_points  # slow to import, and a worker does without

    return entry_points().select


@cache
def _warn_once(message: str) -> None:
    import logging

    logging.getLogger("opgold").warning("opgold: %s", message)


class Registry(Generic[T]):
    """The entry points of the group `opgold.KINDs`. `fault` says what is wrong with a loaded one, if anything."""

    def __init__(self, kind: str, fault: Callable[[str, Any], str | None]) -> None:
        self._kind, self._fault = kind, fault
        self._loaded: dict[str, T | BrokenEntryPoint] = {}

    def names(self) -> list[str]:
        """opgold's own come first, so that a search ends before it imports anyone else's."""
        return list(dict.fromkeys([*self._points, *self._loaded]))

    def get(self, name: str) -> T:
        if name not in self._loaded:
            if name not in self._points:
                raise unknown_name(self._kind, name, self.names())
            self._loaded[name] = self._load(name)
        found = self._loaded[name]
        if isinstance(found, BrokenEntryPoint):
            raise found.with_traceback(None)
        return found

    def add(self, name: str, value: T) -> None:
        """For this process alone, in place of any entry point of that name."""
        self._loaded[name] = value

    def first(self, wanted: Callable[[T], object]) -> T | None:
        for name in self.names():
            with suppress(BrokenEntryPoint):
                if wanted(found := self.get(name)):
                    return found
        return None

    def usable(self) -> dict[str, T]:
        """All that can be used. Each of the others is mentioned once, since it may be what the user is missing."""
        found = {}
        for name in self.names():
            try:
                found[name] = self.get(name)
            except BrokenEntryPoint as error:
                _warn_once(str(error))
        return found

    @cached_property
    def _points(self) -> dict[str, list[EntryPoint]]:
        points: dict[str, list[EntryPoint]] = {}
        group = _selector()(group=f"opgold.{self._kind}s")
        if not any(map(_is_built_in, group)):
            raise BadInput(f"opgold's own {self._kind}s are not registered. Install opgold again: pip install -e .")
        for point in sorted(group, key=lambda point: (not _is_built_in(point), point.name)):
            points.setdefault(point.name, []).append(point)
        return points

    def _load(self, name: str) -> T | BrokenEntryPoint:
        point, *rivals = self._points[name]
        if rivals:
            owners = " and ".join(map(_owner, (point, *rivals)))
            return BrokenEntryPoint(f"{owners} each register the {self._kind} {name!r}. Uninstall or rename one.")
        try:
            value: T = point.load()
            fault = self._fault(name, value)
        except (Exception, SystemExit) as error:
            fault = f"cannot be loaded ({type(error).__name__}: {error})"
        if fault is None:
            return value
        owner = _owner(point)
        return BrokenEntryPoint(
            f"The {self._kind} {name!r} of {owner} is broken: {point.value} {fault}. Mend or uninstall {owner}."
        )


def _is_built_in(point: EntryPoint) -> bool:
    return point.module.startswith(f"{point.group}.")  # its owner's name would take far longer to read


def _owner(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module
