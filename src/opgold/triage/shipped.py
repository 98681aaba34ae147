"""Puts a comparison's candidate on the baseline's inputs and golden, when it is another model or in another format."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from opgold.engine import goldens
from opgold.engine.harness import Harness
from opgold.engine.run import Run
from opgold.errors import BadInput
from opgold.formats import find_format
from opgold.formats.matching import Matching, match, shapes_for_both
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


def on_data_of(baseline: Test, before: Run, test: Test, told: Sequence[str], harness: Harness) -> Test:
    """`before` is the run of `baseline`, which has one data set. It may speak of any step."""
    first, *later = before.parts or [replace(before, test=baseline, data=harness.cache.data(baseline))]
    assert first.data
    if test.checking == Checking.NONE or not first.data.steps:
        return _on_step(first, test, told, harness)
    with suppress(BadInput):  # its result will say so
        if not (before.unchecked or told) and _interchangeable(first.data.model, model_of(test)):
            return _on_step(first, test, told, harness, steps=_steps(first, harness))
    # Otherwise the right answer for the candidate's own state is not to be had.
    count = len(first.data.steps.inputs) + 1
    note = f"It is compared in {len(later) + 1} of {count} steps, each from the state that the baseline had."
    further = tuple(_on_step(step, test, told, harness) for step in later)
    return replace(_on_step(first, test, told, harness, notes=(note,)), further=further)


def _on_step(
    before: Run,
    test: Test,
    told: Sequence[str],
    harness: Harness,
    notes: tuple[str, ...] = (),
    steps: Steps | None = None,
) -> Test:
    def read() -> TestData:
        assert before.data
        model = model_of(test)
        if not told and _interchangeable(before.data.model, model):
            if test.checking == Checking.NONE:
                return test.read()
            return TestData(model, before.data.inputs, _golden(before, test, harness), notes, steps=steps)
        try:
            matching = match(before.data.model, model, told, before.outputs | before.data.inputs)
            inputs = matching.feed(before.data.inputs)
        except BadInput:
            if test.checking == Checking.NONE:  # any two models have a speed
                return test.read()
            if before.data.generated:  # then the first cause is whatever kept the inputs from being sized for both
                shapes_for_both(before.data.model, model, told)
            raise
        original = _original(before.test, matching, model)
        return TestData(model, inputs, _golden(before, test, harness), (*matching.notes, *notes), original=original)

    return replace(test, read=read, further=(), data_set=before.test.data_set)


def _original(test: Test, matching: Matching, shipped: Artifact) -> Original:
    model_format = find_format(shipped.format)
    coarse = model_format.layers(shipped).in_eight_bits
    others = tuple(link.original.name for link in matching.outputs if link.shipped.name not in coarse)
    return Original(test, matching, model_format.precision(shipped), others if coarse else ())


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
    right, note = goldens.find(baseline, harness), f"It is compared with the right answer of {baseline.id}."
    return right and replace(right, source="baseline model", note=note, given=False, of_baseline=True)
