"""The tracker's own state of an issue, through GitHub's REST API. Nothing here runs unless it is asked for."""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from email.message import Message
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urljoin, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from opgold import config
from opgold.errors import BadInput
from opgold.files import cache_folder, read_versioned, write_atomically
from opgold.report.records import Warn

_FORMAT = 1
_API = "https://api.github.com"
# No version of the API is named: GitHub then uses the oldest that it supports, and would answer 410 to a retired one.
_HEADERS = {"Accept": "application/vnd.github+json", "User-Agent": "opgold"}
_ISSUE = re.compile(r"https?://(?:www\.)?github\.com/([\w-]+/(?!\.+/)[\w.-]+)/(?:issues|pull)/(\d+)(?:[/?#].*)?", re.A)
_FRESH_SECONDS = 3600
_PAUSE_SECONDS = 60  # GitHub's advice for a rate limit that names no time
_TIMEOUT_SECONDS = 15
_MOST_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)


@dataclass(frozen=True)
class Ticket:
    state: str  # open, merged, closed (perhaps with a reason), not found or deleted
    moved_to: str = ""
    as_of: str = ""  # the day of an old answer that could not be renewed

    @property
    def open(self) -> bool:
        return self.state == "open"

    @property
    def closed(self) -> bool:
        return self.state.startswith(("closed", "merged"))


class _Stop(Exception):
    """Further questions would fare no better."""


class _NoRedirects(HTTPRedirectHandler):
    """urllib would take the token along to any host."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def locate(url: str) -> tuple[str, str] | None:
    """The repository and the number in the address of an issue or a pull request."""
    found = _ISSUE.fullmatch(url)
    return (found[1], found[2]) if found else None


class Tracker:
    def __init__(self, warn: Warn, clock: Callable[[], float] = time.time) -> None:
        self._warn, self._clock, self._stopped = warn, clock, False
        self._api = str(config.section("github").get("api", _API)).rstrip("/")
        if not re.fullmatch(r"https?://[!-~]+", self._api):
            raise BadInput(f"The GitHub setting `api` takes an address such as {_API}, not {self._api!r}.")
        self._token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
        if not re.fullmatch(r"[!-~]*", self._token):
            raise BadInput("GITHUB_TOKEN or GH_TOKEN has characters that no token has. Set it again, or unset it.")
        self._limit_file = self._file(f"limit with{'' if self._token else 'out'} a token")
        self._opener = build_opener(_NoRedirects)

    def ticket(self, url: str) -> Ticket | None:
        """None if the issue is not on GitHub, or there is no answer and none is cached."""
        found = locate(url)
        if found is None:
            return None
        path = self._file("#".join(found).lower())
        stored = _read(path)
        try:
            old, asked = Ticket(**stored["ticket"]), float(stored["asked"])
        except (KeyError, TypeError, ValueError):
            old, asked = None, 0.0
        if old and 0 <= self._clock() - asked < _FRESH_SECONDS:
            return old
        try:
            if not self._stopped:
                ticket, etag = self._ask(*found, old, str(stored.get("etag", "")) if old else "")
                _write(path, ticket=asdict(ticket), etag=etag, asked=self._clock())
                return ticket
        except _Stop as reason:
            self._stopped = True
            self._warn(f"{reason} The remaining issues show their cached state, or none.")
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            self._warn(f"GitHub's answer about {url} cannot be used: {error}.")
        return old and replace(old, as_of=f"{datetime.fromtimestamp(asked, UTC):%Y-%m-%d}")

    def _ask(self, repository: str, number: str, old: Ticket | None, etag: str) -> tuple[Ticket, str]:
        # Pull requests are issues to this endpoint too.
        address = f"{self._api}/repos/{repository}/issues/{number}"
        for _ in range(_MOST_REDIRECTS):
            status, headers, body = self._get(address, etag)
            if status not in _REDIRECTS:
                break
            address = urljoin(address, headers.get("Location", ""))
            if urlsplit(address)[:2] != urlsplit(self._api)[:2]:
                raise ValueError("it redirects to another host")
        if status == HTTPStatus.NOT_MODIFIED and old:
            return old, etag
        if status == HTTPStatus.NOT_FOUND:
            return Ticket("not found"), ""
        if status == HTTPStatus.GONE and b"deleted" in body:
            return Ticket("deleted"), ""
        if status != HTTPStatus.OK:
            raise ValueError(f"status {status}")
        return _ticket(json.loads(body), repository, number), headers.get("ETag", "")

    def _get(self, address: str, etag: str) -> tuple[int, Message, bytes]:
        self._respect_limit()
        optional = {"Authorization": self._token and f"Bearer {self._token}", "If-None-Match": etag}
        request = Request(address, headers=_HEADERS | {name: value for name, value in optional.items() if value})
        try:
            try:
                response = self._opener.open(request, timeout=_TIMEOUT_SECONDS)
            except HTTPError as refusal:
                response = refusal
            with response:
                status, headers, body = response.status, response.headers, response.read()
        except (OSError, HTTPException) as error:
            raise _Stop(f"GitHub cannot be reached at {self._api}: {getattr(error, 'reason', error)}.") from error
        if status == HTTPStatus.UNAUTHORIZED:
            raise _Stop("GitHub rejects the token in GITHUB_TOKEN or GH_TOKEN. Renew it, or unset it.")
        limited = status == HTTPStatus.TOO_MANY_REQUESTS or (status == 403 and b"rate limit" in body.lower())
        if until := self._limited_until(headers, limited):
            _write(self._limit_file, until=until)
            if status in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
                raise self._limit_reached(until)
        return status, headers, body

    def _limited_until(self, headers: Message, limited: bool) -> float | None:
        wait, reset = headers.get("Retry-After", ""), headers.get("X-RateLimit-Reset", "")
        if wait.isdecimal():
            return self._clock() + int(wait)
        if headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
            return int(reset)
        return self._clock() + _PAUSE_SECONDS if limited else None

    def _respect_limit(self) -> None:
        """GitHub may ban a client that keeps asking, so the limit is remembered from one report to the next."""
        until = _read(self._limit_file).get("until")
        if isinstance(until, int | float) and self._clock() < until:
            raise self._limit_reached(until)

    def _limit_reached(self, until: float) -> _Stop:
        minutes = max(1, round((until - self._clock()) / 60))
        cure = "" if self._token else " Set GITHUB_TOKEN for a higher one."
        return _Stop(f"GitHub's rate limit is reached, for about {minutes} min more.{cure}")

    def _file(self, key: str) -> Path:
        return cache_folder("github") / f"{hashlib.sha256(f'{self._api} {key}'.encode()).hexdigest()[:24]}.json"


def _ticket(answer: dict[str, Any], repository: str, number: str) -> Ticket:
    state = {"open": "open", "closed": "closed"}[answer["state"]]
    if state == "closed" and answer.get("pull_request") is not None:
        state = "merged" if answer["pull_request"].get("merged_at") else "closed unmerged"
    elif state == "closed" and answer.get("state_reason") in ("not_planned", "duplicate"):
        state = f"closed as {answer['state_reason'].replace('_', ' ')}"
    now = locate(answer["html_url"])
    moved = now and (now[0].lower(), now[1]) != (repository.lower(), number)
    return Ticket(state, answer["html_url"] if moved else "")


def _read(path: Path) -> dict[str, Any]:
    """A cache that cannot be read is one that is empty."""
    with suppress(BadInput):
        return read_versioned(path, _FORMAT)
    return {}


def _write(path: Path, **content: Any) -> None:
    write_atomically(path, json.dumps({"format": _FORMAT, **content}))
