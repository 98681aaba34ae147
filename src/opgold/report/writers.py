"""The report as one HTML page, as Markdown and as CSV."""

import base64
import hashlib
import re
from collections.abc import Iterator
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from opgold.engine.timing import describe as describe_timing
from opgold.errors import BadInput
from opgold.files import explained, write_atomically
from opgold.golden.fidelity import in_words
from opgold.report import marks, plain_text
from opgold.report.changes import Change
from opgold.report.contents import Report, counted
from opgold.report.issues import issue_name
from opgold.report.matrix import DETAIL_CHARACTERS, matrix_data
from opgold.report.rerun import rerun_command

# The page names this many; the matrix and the CSV have them all.
_PAGE_LIMITS = {
    "groups": 40,
    "members": 6,
    "issues": 300,
    "strips": 24,
    "timings": 100,
    "gaps": 15,
    "rows": 300,
    "accuracy": 30,
}
_SCRIPTS = ("data.js", "matrix.js", "filter.js")  # in one scope, each using those before it
_OWN_STARTS = {".html": rb" opgold report</title>", ".md": rb"\A\W*# opgold: ", ".csv": rb"\A\W*case,runtime,version,"}
_COMMENT_CHARACTERS = 65_000  # GitHub refuses a comment of more than 65,536


def write_all(report: Report, folder: Path) -> list[Path]:
    contents = {"report.html": html(report), "report.md": markdown(report)}
    contents["report.csv"] = plain_text.csv_text(report.tidy())
    for name in contents:
        _refuse_to_replace(folder / name)
    for name, content in contents.items():
        write_atomically(folder / name, content)
    return [folder / name for name in contents]


def html(report: Report, detail_characters: int = DETAIL_CHARACTERS, *, csv: bool = True) -> str:
    """`csv` says whether the CSV is written beside it, and so can be pointed to."""
    script, style = "".join(map(_asset, _SCRIPTS)), _asset("page.css")
    data = matrix_data(report.pairing, report.changes, report.issues, [*_listed(report)], detail_characters)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    values = {"data": data, "script": script, "script_digest": digest, "style": style, "most": _PAGE_LIMITS}
    return _render("page.html", report, csv=csv, **values)


def markdown(report: Report) -> str:
    """Lists are cut shorter until it fits in a comment on a pull request."""
    for most in (200, 100, 50, 25, 12, 6, 3, 1):
        text = _render("report.md", report, most=most)
        if len(text.encode()) <= _COMMENT_CHARACTERS:
            break
    return text


def _refuse_to_replace(path: Path) -> None:
    with explained("read", path):
        if not path.is_file():
            return
        with path.open("rb") as file:
            start = file.read(2000)
    if start and not re.search(_OWN_STARTS[path.suffix], start):
        raise BadInput(f"{path} is not a report of opgold's, so it will not be replaced. Give --out another folder.")


def _listed(report: Report) -> Iterator[Change]:
    for section in report.sections:
        for group in section.groups[: _PAGE_LIMITS["groups"]]:
            yield from group[: _PAGE_LIMITS["members"]]


def _asset(name: str) -> str:
    return (resources.files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _render(name: str, report: Report, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("opgold.report"),
        autoescape=name.endswith(".html"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.globals |= {"mark": marks.mark, "sign": marks.sign, "describe_timing": describe_timing, **values}
    environment.filters |= {
        "counted": counted,
        "issue_name": issue_name,
        "rerun": rerun_command,
        "number": "{:,}".format,
        "figure": "{:.3g}".format,
        "decibels": partial(in_words, "sqnr_db"),
        "short": plain_text.shortened,
        "address": plain_text.web_address,
        "text": plain_text.markdown_text,
        "code": plain_text.markdown_code,
        "block": plain_text.markdown_block,
        "as_verdict": marks.as_verdict,
    }
    return environment.get_template(name).render(report=report)
