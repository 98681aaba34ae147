"""Judges what was seen in a setting, without running anything."""

from opgold import Case, Onnx
from opgold.engine.connections import Connection
from opgold.engine.core import by_suite
from opgold.engine.judge import judge
from opgold.engine.run import Run
from opgold.extend import Runtime
from opgold.sources.tests import case_test
from opgold.suite.target import Target


def suite_test(known):
    return case_test(Case("a", Onnx(""), known=known), has_source=True)


def judged(seen, known, setting):
    target = Target(Runtime(setting.runtime, setting.variant or None), setting.device)
    run = Run(suite_test(known), target, seen, Connection(target, None, setting, emulated=False))
    return judge(run, by_suite(run))
