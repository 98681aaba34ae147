"""Reads the manual's pages. .ci/extra.d/wheel.sh uses this folder outside the checkout, so it needs no other."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
README, GUIDE = ROOT / "README.md", ROOT / "docs" / "guide"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]


@dataclass(frozen=True)
class Block:
    language: str
    text: str

    @property
    def file(self):
        """The name under which the reader is to save it, if its first line gives one."""
        named = re.match(r"# (\S+\.\w+)\n", self.text)
        return named and named[1]

    @property
    def commands(self):
        """Of a console block: each command, its exit status, and the lines that it is shown to print."""
        before, *parts = re.split(r"^\$ ", self.text, flags=re.MULTILINE)
        assert not before, f"A console block starts with a command: {self.text}"
        for part in parts:
            command, *shown = part.splitlines()
            status = re.search(r"  # exit status (\d)$", command)
            yield command, int(status[1]) if status else 0, shown


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    return [Block(token.info, token.content) for token in tokens(page) if token.type == "fence"]


def name(page):
    return str(page.relative_to(ROOT))
