"""Suites whose claims differ. They are never run."""

from opgold import Absolute, Case, Claim, Known, Onnx, Requires, Suite


def case(name, *known, **fields):
    return Case(name, Onnx(""), known=known, **fields)


def wrong(releases="onnxruntime", **fields):
    return Known(releases, outcome="wrong", **fields)


TWO = Suite(cases=[case("open", wrong()), case("old", wrong("onnxruntime<1.1")), case("control")])
SLOW = Suite(cases=[case("a", Known("onnxruntime<1.1", outcome="slow"), budgets=Absolute(ms=1, hardware="iPad"))])
BUDGET = Suite(cases=[case("a", budgets=Absolute(ms=1, hardware="iPad"))])
PLACES = Suite(cases=[case("a", wrong("onnxruntime<1.1"), wrong(device="android"))])
VARIANTS = Suite(cases=[case("a", wrong(also="unoptimised"))])
PLAIN = Suite(runtimes=["onnxruntime", "onert"], cases=[case("a")])
LUCI = Suite(runtimes=["luci", "onert"], claim=Claim(runtime="luci"), cases=[case("a", wrong("onert")), case("b")])
PHONE = Suite(claim=Claim(cases=["a"], device=["android", "ipad"]), cases=[case("a"), case("b")])
NEEDS = Suite(claim=Claim(requires=Requires("a phone", lambda on: on.device == "android")), cases=[case("a")])
