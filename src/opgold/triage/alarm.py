"""A limit on time that holds in the middle of a long run too, since it is a signal."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SHORTEST, _LONGEST = 1e-6, 1e8  # seconds. Zero would turn the timer off, and macOS takes no more.


class OutOfTime(BaseException):
    """Like Ctrl-C, it must pass the engine, which records any `Exception` as a result."""


@contextmanager
def alarm(seconds: float, error: type[BaseException] = OutOfTime) -> Iterator[None]:
    """One may lie inside another, each with its own `error`. The earlier of the two rings."""

    def ring(*_: object) -> None:
        raise error

    outer, began, seconds = signal.getitimer(signal.ITIMER_REAL)[0], time.monotonic(), min(seconds, _LONGEST)
    if seconds <= 0:
        raise error
    if 0 < outer <= seconds:
        yield
        return
    before = signal.signal(signal.SIGALRM, ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
        if outer:
            signal.setitimer(signal.ITIMER_REAL, max(outer - (time.monotonic() - began), _SHORTEST))
