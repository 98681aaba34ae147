"""The part of `opgold doctor` that is particular to a device."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from opgold.errors import OpgoldError, Unavailable


class NotChecked(OpgoldError):
    """Says why a check cannot be made here. It has neither passed nor failed."""


class NotApplicable(NotChecked):
    """There is nothing of the kind on this device."""


@contextmanager
def building() -> Iterator[None]:
    """Every tool was found, so one that now fails is a failed check, and not something missing."""
    try:
        yield
    except Unavailable as failure:
        raise OpgoldError(f"{failure}\nMend what it names, or install that tool again.") from None


class Checkup:
    """The steps towards a first launch, called in this order and before the device is connected.

    Each returns what it found, or raises an `OpgoldError` with the cure: `Unavailable` if something is missing.
    """

    def tools(self) -> str:
        raise NotApplicable

    def versions(self) -> str:
        raise NotApplicable

    def pairing(self) -> str:
        raise NotApplicable

    def developer_mode(self) -> str:
        raise NotApplicable

    def lock(self) -> str:
        raise NotApplicable

    def build(self) -> str:
        raise NotApplicable

    def signing(self) -> str:
        raise NotApplicable

    def install(self) -> str:
        raise NotApplicable

    def private(self, answers: Sequence[str]) -> Iterable[str]:
        """The serial numbers, team ids and names that must be kept out of a file with these answers. Never raises."""
        return ()
