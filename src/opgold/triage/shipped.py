"""Puts a comparison's candidate on the baseline's inputs and golden, when it is another model or in another format."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from opgold.engine import goldens
from opgold.engine.harness import Harness
from opgold.engine.run import Run
from opgold.errors import BadInput
from opgold.formats import find_format
from opgold.formats.matching import match, shapes_for_both
from opgold.golden.reference import Golden
from opgold.sources.steps import Steps
from opgold.sources.tests import Checking, Original, Test, TestData
from opgold.sources.user_models import model_of, with_shapes
from opgold.worker.job import Artifact, Tensors


def sized_for(original: Test, shipped: Test, told: Sequence[str]) -> Test:
    """A converter often fixes the sizes that the original leaves open, and generated inputs must suit both."""
    with suppress(BadInput):  # whatever is wrong shows in the result of the side that it concerns
        return with_shapes(original, shapes_for_both(model_of(original), model_of(shipped), told))
    return original


def on_data_of(before: Run, test: Test, told: Sequence[str], harness: Harness) -> Test:
    def read() -> TestData:
        assert before.data
        model = model_of(test)
        one_step = ("Only its first step was compared.",) if before.data.steps else ()
        if not told and _interchangeable(before.data.model, model):
            if test.checking == Checking.NONE:
                return test.read()
            if not before.unchecked:
                return TestData(
                    model, before.data.inputs, _golden(before, test, harness), steps=_steps(before, harness)
                )
            return TestData(model, before.data.inputs, _golden(before, test, harness), one_step)
        try:
            matching = match(before.data.model, model, told, before.outputs | before.data.inputs)
            inputs = matching.feed(before.data.inputs)
        except BadInput:
            if test.checking == Checking.NONE:  # any two models have a speed
                return test.read()
            if before.data.generated:  # then the first cause is whatever kept the inputs from being sized for both
                shapes_for_both(before.data.model, model, told)
            raise
        original = Original(before.test, matching, find_format(model.format).precision(model))
        return TestData(model, inputs, _golden(before, test, harness), (*matching.notes, *one_step), original=original)

    return replace(test, read=read, further=(), data_set=before.test.data_set)


def _interchangeable(ours: Artifact, theirs: Artifact) -> bool:
    """Whether one is meant to take the other's place in an app as it is. An output that it lacks is then a fault."""
    if ours.format != theirs.format:
        return False
    (our_inputs, our_outputs), (their_inputs, their_outputs) = (
        (
            {port.name for port in side if not port.has_default}
            for side in find_format(each.format).ports(each) or ([], [])
        )
        for each in (ours, theirs)
    )
    return our_inputs == their_inputs and (our_outputs <= their_outputs or their_outputs <= our_outputs)


def _golden(before: Run, test: Test, harness: Harness) -> Golden | None:
    if test.checking == Checking.NONE:
        return None
    if before.unchecked:
        return goldens.completed_by(before, f"baseline {before.where}", harness)
    return _right_answer(before.test, harness)


def _steps(before: Run, harness: Harness) -> Steps | None:
    """Each is held against what the baseline's model should make of the same state."""
    data = before.data
    if not (data and (steps := data.steps)):
        return None

    def answer(inputs: Tensors) -> Golden | None:
        step = replace(data, inputs=inputs, golden=steps.answer(inputs), steps=None)
        return _right_answer(before.test.with_data(step), harness)

    return replace(steps, answer=answer)


def _right_answer(baseline: Test, harness: Harness) -> Golden | None:
    right, note = goldens.find(baseline, harness), f"It is held against the right answer of {baseline.id}."
    return right and replace(right, source="baseline model", note=note, given=False, of_baseline=True)
