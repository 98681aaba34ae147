"""Fills the templates. Whatever comes from a model or a runtime passes through `repr`, `span` or `block`."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, TemplateError

from opgold.files import explained
from opgold.spec import NoScript


def render(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)


def render_file(path: Path, **values: Any) -> str:
    """A template that a runtime brings, which may come from another package."""
    try:
        with explained("read", path):
            return _environment().from_string(path.read_text(encoding="utf-8")).render(values)
    except TemplateError as error:
        raise NoScript(f"the template {path} is broken: {error}") from error


def span(text: object) -> str:
    """Markdown code that stays on its line and in its table cell."""
    content = " ".join(str(text).split()).replace("|", "\\|")
    marks = _longer_than_any_in(content, 1)
    return f"{marks} {content} {marks}" if "`" in content else f"`{content}`"


def block(text: str) -> str:
    marks = _longer_than_any_in(text, 3)
    return f"{marks}\n{text.strip()}\n{marks}"


def _longer_than_any_in(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"repr": repr, "span": span, "block": block}
    return environment
