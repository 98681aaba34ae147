"""Every link and every mention of a page resolves, and the examples that cannot be run here at least parse."""

import ast
import inspect
import re
import shlex
import subprocess
import tomllib
from collections import Counter
from itertools import pairwise

import click
import pytest
import yaml
from manual import PAGES, ROOT, blocks, name, tokens

import opgold
from opgold import config
from opgold.cli import _opgold
from opgold.engine.selection import Selection
from support.needs import need_program

each_page = pytest.mark.parametrize("page", PAGES, ids=name)


def anchors(page):
    """As GitHub makes them."""
    titles = [text.content for start, text in pairwise(tokens(page)) if start.type == "heading_open"]
    counts = Counter(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{slug}-{repeat}" if repeat else slug for slug, count in counts.items() for repeat in range(count)}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    found = [child.attrGet("href") or child.attrGet("src") for child in inline]
    return [link for link in found if link and "://" not in link]


@pytest.mark.parametrize("page", [*PAGES, *ROOT.glob("examples/*/*.md"), *ROOT.glob("reports/*.md")], ids=name)
def test_links_resolve(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_readme_leads_to_every_page():
    linked = {(ROOT / link.partition("#")[0]) for link in links(PAGES[0])}
    assert set(PAGES[1:]) <= linked


def test_pages_that_the_code_names_exist():
    git = need_program("git", "apt-get install git")
    search = [git, "grep", "--no-index", "--exclude-standard", "-InoP", r"(?<![\w/])docs/[\w/-]+\.\w+(#[\w-]+)?"]
    mentions = subprocess.run(search, cwd=ROOT, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [each for each in mentions if not resolves(each.rpartition(":")[2], PAGES[0])] == []


@each_page
def test_files_that_a_page_names_exist(page):
    named = re.findall(r"`((?:tools|tests|\.ci|engine|golden|hunt|devices)/[a-z_./-]+)[` ]", page.read_text())
    assert [each for each in named if not any((top / each).exists() for top in (ROOT, ROOT / "src/opgold"))] == []


@each_page
def test_examples_parse(page, pytestconfig):
    for block in blocks(page):
        if block.language == "python":
            parse_python(block.text)
        elif block.language == "yaml":
            assert yaml.safe_load(block.text)["jobs"]
        elif block.language == "toml":
            for table, keys in tomllib.loads(block.text).get("tool", {}).get("opgold", {}).items():
                assert set(keys) <= set(config.SETTINGS[table])
        elif block.language == "sh":
            for words in filter(None, (shlex.split(line, comments=True) for line in block.text.splitlines())):
                if words[0] == "opgold":
                    parse_command(*words[1:])
                elif words[0] == "pytest":
                    assert pytestconfig._parser.parse_known_and_unknown_args(words[1:])[1] == []
        else:
            assert block.language == "console"


def parse_python(text):
    """The keywords that it gives to opgold's classes must exist."""
    for call in ast.walk(ast.parse(text)):
        if isinstance(call, ast.Call) and getattr(call.func, "id", None) in opgold.__all__:
            inspect.signature(getattr(opgold, call.func.id)).bind_partial(**{each.arg: 0 for each in call.keywords})


def parse_command(command, *arguments):
    _opgold.get_command(click.Context(_opgold), command).make_context(command, list(arguments))
    devices = [value for flag, value in pairwise(arguments) if flag == "--device" or value.startswith("htp-")]
    runtimes = [value.partition("@")[0] for flag, value in pairwise(arguments) if flag == "--runtime"]
    assert Selection(devices, runtimes).devices


def test_help_describes_every_public_name():
    """The reference sends its readers there."""
    members = dict(inspect.getmembers(opgold))
    for public in opgold.__all__:
        described = members[public].__doc__ or ""
        assert described.rstrip().endswith("."), f"{public} needs a docstring"
