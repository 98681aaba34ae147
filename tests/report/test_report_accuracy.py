"""The plot of error by layer."""

from opgold.report import writers
from support.pages import texts
from support.reports import WRONG, build, result, write_run

EVIL = "<img src=x onerror=alert(1)>"


def measured(alone, culprit):
    names = [EVIL if index == culprit else f"conv{index}" for index in range(len(alone))]
    layers = [
        {"name": name, "operator": "Conv", "sqnr_db": min(alone[: index + 1]), "alone_sqnr_db": alone[index]}
        for index, name in enumerate(names)
    ]
    words = {"culprit": EVIL, "cause": "coarse scale", "why": "its steps are wide", "cure": f"exclude({EVIL!r})"}
    return {"outputs": {"y": {"sqnr_db": 3.0, "cosine": 0.7}}, "layers": layers, **words}


def test_the_culprit_is_the_tallest_bar_and_is_marked(show, tmp_path):
    records = [
        result("int8.onnx", accuracy=measured([40, 200, 4, 35], culprit=2), **WRONG),
        result("damaged.onnx", accuracy={"outputs": {"y": {"sqnr_db": "high"}}}),
        result("other.onnx", runtime="litert"),
    ]
    report = build(write_run(tmp_path / "run.jsonl", *records))
    page = show(report)
    heights = [bar.bounding_box()["height"] for bar in page.locator(".layers rect").all()]
    assert sorted(range(4), key=heights.__getitem__) == [1, 0, 3, 2]
    assert page.locator("rect.culprit").bounding_box()["height"] == heights[2]
    assert EVIL in page.locator("text.culprit").text_content()
    assert texts(page, ".accuracy pre") == [f"exclude({EVIL!r})"]
    assert "coarse scale" in writers.markdown(report)
    page.select_option("#runtime", "litert")
    assert texts(page, "#accuracy p.unmatched:visible") == ["Nothing here matches the filter."]


def test_a_very_deep_model_keeps_its_culprit_in_a_small_page(tmp_path):
    deep = result("deep.onnx", accuracy=measured([40] * 4321 + [2] + [40] * 999, culprit=4321))
    page = writers.html(build(write_run(tmp_path / "run.jsonl", deep)))
    assert (page.count("<rect") <= 400, page.count('<rect class="culprit"')) == (True, 1)
