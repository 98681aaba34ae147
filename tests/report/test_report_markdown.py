import random
from html.parser import HTMLParser

from markdown_it import MarkdownIt

from opgold.report import writers
from opgold.report.plain_text import markdown_code, markdown_text
from support.reports import ISSUE, WRONG, build, result, write_run

PIECES = [*"`|*_~[]()<>&\\!#$ a", "``", "<b>", "</pre>", "[x](y)", "&amp;", "@name", "http://a.b", "__", "<!--"]


class Rendered(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text, self.outside_code, self._depth = [], "", "", 0
        self.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes).get("href")))
        self._depth += tag in ("code", "pre")

    def handle_endtag(self, tag):
        self._depth -= tag in ("code", "pre")

    def handle_data(self, data):
        self.text += data
        self.outside_code += "" if self._depth else data


def test_any_text_comes_out_of_a_table_as_it_went_in():
    chance = random.Random(0)
    for _ in range(400):
        text = " ".join(("x" + "".join(chance.choices(PIECES, k=chance.randint(1, 7))))[chance.randint(0, 1) :].split())
        for escape in (markdown_text, markdown_code):
            page = Rendered(f"| {escape(text)} |\n| --- |\n")
            assert page.text.strip() == text
            assert {tag for tag, _ in page.tags} - {"code"} == {"table", "thead", "tr", "th"}
            assert "@name" not in page.outside_code


def test_odd_text_adds_no_markup_to_the_report(tmp_path):
    def rendered(text):
        fields = dict.fromkeys(("runtime", "title", "log", "advice", "rerun", "issue", "message"), text)
        tags = {"operator": text, "dtype": text, "conformance": True, "operators": [text]}
        report = build(write_run(tmp_path / "run.jsonl", result(text, text, tags=tags, **WRONG | fields)))
        return Rendered(writers.markdown(report))

    odd = rendered("javascript:x | <img src=x> </pre></details>\n\n# [a](http://b) ``` **c** @name")
    assert [each for each in odd.tags if each[0] != "code"] == [
        each for each in rendered("a").tags if each[0] != "code"
    ]
    assert "<img src=x> </pre></details>" in odd.text
    assert "@name" not in odd.outside_code


def test_it_fits_in_a_comment_and_says_what_it_left_out(tmp_path):
    failure = WRONG | {"message": "<&> " * 500, "log": "line\n" * 1000}
    records = [result(f"case-{number}", issue=f"{ISSUE}{number}", **failure) for number in range(500)]
    text = writers.markdown(build(write_run(tmp_path / "run.jsonl", *records)))
    assert len(text) < 65_536
    assert text.startswith("# opgold: 500 unexpected failures")
    assert "more, in the page and the CSV" in text
    assert ("a", f"{ISSUE}0") in Rendered(text).tags
