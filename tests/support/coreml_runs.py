"""Runs cases on a real coremltools worker."""

from opgold import Case
from opgold.extend import Runtime
from opgold.formats import convert
from opgold.suite.inputs import materialise
from opgold.suite.target import Target
from support.wheels import need_wheel


class CoreMl:
    def __init__(self, session, runtime):
        need_wheel("coremltools")
        self.session, self.target = session, Target(Runtime.parse(runtime))

    @property
    def executor(self):
        return self.session.engine.connect(self.target).executor

    def run(self, model, inputs, expected=None, **options):
        case = Case("case", model, inputs=inputs, expected=expected, options=options)
        return self.session.check(case, runtime=str(self.target))[0]

    def saved_operations(self, model, inputs, **options):
        arrays = materialise(inputs)
        program = convert(model.build(arrays), ("mil",), arrays, options)
        report = self.executor.call("inspect", {"model": program, **options}, 120)
        assert report.status == "ok", report.message
        return report.details["answer"]["operations"]
