"""The order of a reduction's steps, and how it ends."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from opgold.errors import OpgoldError
from opgold.triage.alarm import OutOfTime, alarm
from opgold.triage.reduce import shapes
from opgold.triage.reduce.cuts import Cutter
from opgold.triage.reduce.specimen import Size, Specimen, declare
from opgold.triage.reduce.trial import Finding, Trial
from opgold.triage.reduce.values import Values, find_values
from opgold.triage.search import minimise, windows
from opgold.triage.suspect import Suspect, wrong_outputs
from opgold.worker.job import Tensors

DEFAULT_TIME_LIMIT = 600.0


@dataclass(frozen=True)
class Reduction:
    before: Size
    finding: Finding
    golden: Tensors  # empty if it is not known
    attempts: int
    stopped: str | None  # why the search did not run to its end
    notes: list[str]


def reduce(
    suspect: Suspect,
    time_limit: float = DEFAULT_TIME_LIMIT,
    progress: Callable[[Trial], None] = lambda _: None,
    *,
    steady: bool = True,
    crop: bool = True,
) -> Reduction:
    """Without `steady`, the result is not tried again in a new worker, which takes longer than a small search.

    Without `crop` only nodes and outputs go, which takes a fraction of the attempts.
    """
    trial = Trial(suspect, progress)
    stopped, notes = None, []
    try:
        try:
            with alarm(time_limit):
                _Steps(trial).run(crop)
        except OutOfTime:
            stopped = f"Reached the time limit of {time_limit:g} s"
        notes += _back_to_steady(trial) if steady else []
    except KeyboardInterrupt:
        stopped = "Interrupted"
    except OpgoldError as error:  # the device is lost
        stopped = str(error).rstrip(".")
    if errors := trial.own_errors:
        notes.append(f"{len(errors)} smaller models were set aside because opgold itself failed on them: {errors[0]}")
    before = trial.findings[0].specimen.size
    return Reduction(before, trial.best, trial.right_outputs(), trial.attempts, stopped, notes)


def _back_to_steady(trial: Trial) -> list[str]:
    """Each step rested on one run in a used worker. The result must fail every time, in a new one."""
    engine, notes = trial.suspect.engine, []
    while len(trial.findings) > 1:
        engine.disconnect()
        run = trial.best.run
        if all(trial.fails_alike(engine.run(run.test, run.target)) for _ in range(trial.suspect.runs)):
            break
        notes = [f"A smaller model ({trial.findings.pop().specimen.size}) failed only sometimes, and was not kept."]
    return notes


class _Steps:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._traced: tuple[Specimen, Values] | None = None

    def run(self, crop: bool) -> None:
        self._keep_one_wrong_output()
        before = None
        while before != self._best.size:
            before = self._best.size
            self._cut(symbolic=False)
            self._cut(symbolic=True)
            self._drop_outputs()
            self._bridge()
            if crop:
                self._crop()
        self._state_output_sizes()

    @property
    def _best(self) -> Specimen:
        return self._trial.best.specimen

    def _values(self) -> Values:
        if self._traced is None or self._traced[0] is not self._best:
            self._traced = self._best, find_values(self._best, self._trial.trace, self._trial.outputs_of)
        return self._traced[1]

    def _keep_one_wrong_output(self) -> None:
        """The cause lies upstream of it. Whatever else may be wrong elsewhere is not to be drifted to."""
        whole = self._best
        for name in sorted(wrong_outputs(self._trial.best.run), key=lambda name: len(whole.ancestors([name]))):
            if self._trial.accepts(Cutter(whole, {}).part(whole.ancestors([name]), outputs=[name])):
                return

    def _cut(self, *, symbolic: bool) -> None:
        values = self._values()
        cutter = Cutter(self._best, values.by_name)

        def fails(nodes: tuple[int, ...]) -> bool:
            return self._trial.accepts(cutter.part(nodes, symbolic=symbolic))

        nodes = tuple(range(self._best.size.nodes))
        # Only a part without those nodes has a right answer. Asking for all nodes drops the unused constants.
        judged = tuple(index for index in nodes if index not in values.beyond_oracle)
        minimise(judged if fails(judged) else nodes, fails)

    def _drop_outputs(self) -> None:
        whole = self._best
        cutter = Cutter(whole, {})
        names = [output.name for output in whole.model.graph.output]
        minimise(names, lambda kept: self._trial.accepts(cutter.part(whole.ancestors(kept), outputs=kept)))

    def _bridge(self) -> None:
        """For a failure that needs two places to be connected, but not what lies between them."""
        cutter = Cutter(self._best, self._values().by_name)
        bridges = cutter.bridges()

        def fails(kept: tuple[int, ...]) -> bool:
            left_out = {index: source for index, source in bridges.items() if index not in kept}
            return self._trial.accepts(cutter.bridged(left_out), altered=True)

        if bridges and not fails(()):
            minimise(list(bridges), fails)

    def _crop(self) -> None:
        for group in shapes.groups(self._best):
            while self._crop_once(group):
                pass

    def _crop_once(self, group: shapes.Group) -> bool:
        sizes = shapes.sizes(self._best)
        size, *others = {sizes.get(slot, 1) for slot in group}
        crop = partial(shapes.cropped, self._best, group)
        return not others and any(self._trial.accepts(crop(window), altered=True) for window in windows(size))

    def _state_output_sizes(self) -> None:
        model, golden = self._best.copy_of_model(), self._trial.right_outputs()
        for output in model.graph.output:
            open_sizes = any(not dim.WhichOneof("value") for dim in output.type.tensor_type.shape.dim)
            if open_sizes and (declared := declare(output.name, golden.get(output.name))):
                output.CopyFrom(declared)
        if model != self._best.model:
            self._trial.restate(Specimen(model, self._best.inputs))
