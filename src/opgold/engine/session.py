"""A session's runs: which data sets or steps share one, how often it repeats them, and which run speaks for it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from opgold.engine.harness import Harness
from opgold.engine.run import Run, Runs
from opgold.sources.tests import Test, TestData
from opgold.suite.outcomes import Outcome
from opgold.worker.job import Artifact, Job, Report, Tensors
from opgold.worker.runs import same_bits

_USUAL_REPEAT = 2
_SLOW_SECONDS = 1.0
_MOST_INPUT_BYTES = 256 << 20  # of the data sets that share a session
_FEWEST_FOR_A_RATE = 10  # passes


def with_repeats(job: Job, test: Test) -> Job:
    repeat = test.case.repeat
    return replace(job, repeat=repeat or _USUAL_REPEAT, slow_s=0.0 if repeat else _SLOW_SECONDS)


def with_company(job: Job, test: Test, harness: Harness, job_of: Callable[[Test], Job]) -> Job:
    """The job with the test's other steps or data sets, as far as they all run on the very same model."""
    data = harness.cache.data(test)
    if data.before or data.after:
        sets = [*data.before, job.inputs, *data.after]
        return replace(job, inputs=sets[0], further=sets[1:])
    if data.steps:  # a lowered model is made for one step's inputs
        stays = job.model is data.model
        return replace(job, further=data.steps.inputs, feedback=data.steps.feedback) if stays else job
    further, size = [], 0
    with suppress(Exception):  # that data set meets the same failure in a session of its own
        for data_set in takewhile(lambda each: not harness.cache.data(each).steps, test.further):
            other = job_of(data_set)
            size += sum(getattr(each, "nbytes", 0) for each in other.inputs.values())
            if size > _MOST_INPUT_BYTES or not _same(other.model, job.model):
                break
            further.append(other.inputs)
    return replace(job, further=further) if further else job


def _same(ours: Artifact, theirs: Artifact) -> bool:
    return vars(ours) == vars(theirs)


class SessionRuns:
    """What a report tells of each run that it made."""

    def __init__(self, run: Run, harness: Harness) -> None:
        assert run.job
        assert run.report
        assert run.data
        self._run, self._report, self._data, self._harness = run, run.report, run.data, harness
        self._job = run.conversion.job or run.job
        self._outputs = _outputs_of_each(run.report)
        self._length = 1 + len(self._job.further) - run.report.declined  # of a pass
        if run.report.status == "ok":
            self._length = min(self._length, len(self._outputs))
        self._compared: dict[int, Run] = {}  # by the run's number

    def stopped(self) -> Run:
        """The run in which the runtime failed."""
        if self._report.stage != "run" or not (number := max(self._report.runs_begun - 1, 0)):
            return replace(self._run, rest=self._data_sets_after(0))
        state_is_known = not self._job.feedback or number <= len(self._outputs)
        run = replace(self._one(number), around=self._around(number)) if state_is_known else self._run
        note = f"It failed in run {number + 1} of its session."
        rest = self._data_sets_after(number % self._length)
        return replace(run, number=number, runs=Runs(number + 1, 1), notes=(*run.notes, note), rest=rest)

    def distinct_runs(self) -> Iterator[Run]:
        """Each with its own data and outputs. Tell `add` how it compares before taking the next."""
        for number, outputs in enumerate(self._outputs):
            if (self._data.before or self._data.after) and number % self._length != len(self._data.before):
                continue
            if self._job.feedback and number % self._length and not self._is_sound(number - 1):
                continue  # its state is wrong already
            first = self._compared.get(number % self._length)
            if not (first and self._alike(first.number, number)):
                yield replace(self._one(number), report=replace(self._report, outputs=outputs, later=[]))
            else:
                self._compared[number] = first

    def add(self, compared: Run) -> None:
        self._compared[compared.number] = compared

    def summary(self) -> Run:
        """The first run that is wrong speaks for the session, else one that could not be checked, else the first."""
        runs = [*self._compared.values()]
        chosen = min(runs, key=lambda run: (run.seen.outcome != Outcome.WRONG, run.ok, not run.unchecked))
        wrong = [number for number in self._compared if not self._is_sound(number)]
        passes = len(self._outputs) // self._length
        chosen = replace(
            chosen,
            runs=Runs(len(runs), len(wrong)),
            passes=passes,
            parts=tuple(run for number, run in self._compared.items() if number < self._length),
            rest=self._data_sets_after(chosen.number % self._length) if wrong else self._rest(),
            notes=(*chosen.notes, *self._report.notes, *self._not_done()),
        )
        if chosen.ok:
            errors = [run.max_error for run in runs if run.max_error is not None]
            return replace(chosen, max_error=max(errors, default=None))
        chosen = replace(chosen, around=self._around(chosen.number))
        own = [number // self._length for number in wrong if (number - chosen.number) % self._length == 0]
        if not 0 < len(own) < passes:
            return chosen
        how_often = f"wrong in {len(own)} of {passes} runs, first in run {own[0] + 1}"
        comes_and_goes = passes >= _FEWEST_FOR_A_RATE and len(own) < passes - own[0]
        rate = float(f"{len(own) / passes / 4:.1g}") if comes_and_goes else None  # it varies with the machine's load
        return replace(chosen, seen=replace(chosen.seen, message=f"{chosen.seen.message} ({how_often})", rate=rate))

    def _is_sound(self, number: int) -> bool:
        return number in self._compared and self._compared[number].seen.outcome != Outcome.WRONG

    def _alike(self, first: int, second: int) -> bool:
        """Whether two runs at one place in their passes had the same inputs and gave the same outputs."""
        if not same_bits(self._outputs[first], self._outputs[second]):
            return False
        fed = self._job.feedback and first % self._length
        return not fed or same_bits(self._outputs[first - 1], self._outputs[second - 1])

    def _one(self, number: int) -> Run:
        place, run = number % self._length, replace(self._run, number=number)
        if not place or self._data.before or self._data.after:
            return run
        test = self._step(place, self._outputs[number - 1]) if self._data.steps else run.test.further[place - 1]
        data = self._harness.cache.data(test)
        return replace(run, test=test, data=data, golden=None, notes=data.notes)

    def _around(self, number: int) -> tuple[tuple[Tensors, ...], tuple[Tensors, ...]]:
        place, sets = number % self._length, [self._job.inputs, *self._job.further][: self._length]
        if self._job.feedback:
            states = (self._fed(last) for last in self._outputs[number - place :])
            sets[1:] = [inputs | state for inputs, state in zip(sets[1:], states, strict=False)]
        return tuple(sets[:place]), tuple(sets[place + 1 :])

    def _fed(self, last: Tensors) -> Tensors:
        assert self._data.steps
        return {name: last[source] for name, source in self._data.steps.feedback.items()}

    def _step(self, place: int, last: Tensors, *, goes_on: bool = False) -> Test:
        """A step is judged on the state that it was given, which the step before has been held to."""
        steps, first = self._data.steps, self._data
        assert steps
        inputs = first.inputs | steps.inputs[place - 1] | self._fed(last)

        def read() -> TestData:
            rest = replace(steps, inputs=steps.inputs[place:], number=steps.number + place)
            return replace(
                first, inputs=inputs, golden=steps.answer(inputs), steps=rest if goes_on and rest.inputs else None
            )

        data_set = self._run.test.data_set.removesuffix(f"step {steps.number}").rstrip()
        name = f"{data_set} step {steps.number + place}".lstrip()
        return replace(self._run.test, read=read, data_set=name, store=None, needs_golden=False, further=())

    def _rest(self) -> Test | None:
        done = self._length
        if self._has_steps_left:
            test = self._step(done, self._outputs[done - 1], goes_on=True)
            return replace(test, timed=False, further=self._run.test.further)
        return self._data_sets_after(done - 1)

    @property
    def _has_steps_left(self) -> bool:
        return bool(self._data.steps and len(self._data.steps.inputs) >= self._length)

    def _data_sets_after(self, place: int) -> Test | None:
        """All the steps of a session belong to one data set."""
        left = self._run.test.further[0 if self._data.steps else place :]
        return replace(left[0], further=left[1:]) if left else None

    def _not_done(self) -> Iterator[str]:
        if self._has_steps_left or self._data_sets_after(self._length - 1):
            yield f"Its {'steps' if self._has_steps_left else 'data sets'} could not all share one session."
        if self._job.threads and not (runtime := self._run.runner.target.runtime).spec.takes_threads:
            yield f"opgold cannot set the threads of {runtime.name}, so it chose its own."
        if len(self._outputs) < self._length * self._job.repeat:
            yield f"It was not repeated in its session: {self._report.unrepeated or 'this device cannot do that'}."


def _outputs_of_each(report: Report) -> list[Tensors]:
    outputs = [report.outputs] if report.outputs or report.status == "ok" else []
    for each in report.later:
        outputs.append(outputs[each] if isinstance(each, int) else each)
    return outputs
