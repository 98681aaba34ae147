"""`check` and `Session`: what a script or a notebook calls, and what pytest and the commands call too."""

import html
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from opgold import summary
from opgold.engine.agenda import Agenda
from opgold.engine.core import Engine
from opgold.engine.expectations import ExpectationsFile
from opgold.engine.harness import DEFAULT_TIMEOUT
from opgold.engine.results import Result
from opgold.engine.selection import Selection
from opgold.errors import BadInput
from opgold.formats.generated_inputs import Sizes
from opgold.formats.limits import Limits
from opgold.sources.objects import Checkable, find_in_objects
from opgold.sources.user_models import UserOptions
from opgold.suite.case import Tolerance
from opgold.suite.target import check_taken
from opgold.tracked.hints import after_failure

Names = str | Sequence[str] | None


class Results(list[Result]):
    """One result for each case and target. Like any list it is true unless empty, so test `ok`.

    `faults` says what is wrong apart from the verdicts, as when a model ran and could not be checked.
    """

    def __init__(self, results: Iterable[Result] = (), faults: Iterable[str] = (), remarks: Iterable[str] = ()) -> None:
        super().__init__(results)
        self.faults = list(faults)  # what makes it red apart from the verdicts, such as a model left unchecked
        self._remarks = list(remarks)

    @property
    def ok(self) -> bool:
        """Whether `opgold check` would end with status 0."""
        return any(each.ran for each in self) and all(each.verdict.green for each in self) and not self.faults

    def __repr__(self) -> str:
        return summary.printable("\n".join([*map(summary.brief, self), *self._closing()]))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        def row(tag: str, *cells: str) -> str:
            style = "text-align: left; vertical-align: top; white-space: pre-wrap"
            return "<tr>" + "".join(f'<{tag} style="{style}">{html.escape(cell)}</{tag}>' for cell in cells) + "</tr>"

        rows = [
            row(
                "td",
                summary.headline(each),
                each.case,
                each.target,
                each.golden or "",
                "\n".join(summary.details(each)),
            )
            for each in self
        ]
        head = row("th", "Outcome", "Case", "Target", "Golden", "Details")
        return f"<table>{head}{''.join(rows)}</table>" + "".join(f"<p>{html.escape(x)}</p>" for x in self._closing())

    def _closing(self) -> list[str]:
        return [summary.tally(self), *self.faults, *self._remarks]


class Session:
    """Keeps its workers alive from one `check` to the next. Use it in a `with` block, and in one thread at a time.

    Only `check` and `close` are public. Each check reads its files afresh, and tries again for a device or a runtime
    that could not be had.
    """

    def __init__(
        self,
        *,
        timeout: float = DEFAULT_TIMEOUT,
        expectations: str | os.PathLike[str] | ExpectationsFile | None = None,
        update_golden: bool = False,
        record_budgets: bool = False,
        notify: Callable[[str], None] = lambda text: print(f"opgold: {text}", file=sys.stderr),
    ) -> None:
        """Nothing starts until the first check.

        - `timeout`: seconds for each stage, and for each run of the oracle.
        - `expectations`: the path of an expectations file.
        - `update_golden`, `record_budgets`: as pytest's options of those names, for suite files.
        - `notify`: is told of slow set-up work, such as installing a release.
        """
        if not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
            raise BadInput(f"timeout= takes seconds above zero, not {timeout!r}.")
        if not isinstance(expectations, str | os.PathLike | ExpectationsFile | None):
            raise BadInput(f"expectations= takes the path of a file, not {expectations!r}.")
        if not isinstance(expectations, ExpectationsFile):
            expectations = ExpectationsFile(None if expectations is None else Path(expectations))
        self._expectations = expectations
        # Not public: pytest and the commands reach it for what `check` does not offer.
        self.engine = Engine(
            timeout=timeout,
            expectations=expectations,
            update_golden=update_golden,
            record_budgets=record_budgets,
            notify=notify,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.close()

    def check(
        self,
        path_or_case: Checkable | Sequence[Checkable],
        *,
        runtime: Names = None,
        device: Names = None,
        inputs: Mapping[str, Any] | None = None,
        expected: Mapping[str, Any] | None = None,
        tolerance: Tolerance | None = None,
        dims: Mapping[str, int] | None = None,
        shapes: Mapping[str, Sequence[int]] | None = None,
        ignore_outputs: Names = None,
        freeze_random: bool = False,
        options: Mapping[str, Any] | None = None,
        repeat: int | None = None,
        threads: int | None = None,
        feedback: Mapping[str, str] | None = None,
        feedback_steps: int | None = None,
    ) -> Results:
        """Run a model, a case or a suite, and compare its outputs with the right ones.

        - `path_or_case`: any PATH of the commands, an `onnx.ModelProto`, a PyTorch module, an `Onnx`, a `Case`, a
          `Suite`, or a list of these. A `Case` has its own inputs, outputs and tolerance, so it takes only `runtime`
          and `device`, and its golden is not stored.
        - `runtime`, `device`: a name, or a list of names.
        - `inputs`: arrays by name, in the model's dtypes. Plain numbers and lists take those. The rest are generated.
        - `expected`: the right outputs by name, in place of the oracle's.
        - `tolerance`: a `Tolerance`.
        - The others are as the flags of `opgold check`.

        Bad usage, and a device or a release that cannot be had, raise `OpgoldError`. A model or a tensor that cannot be
        used gives a result with the outcome `error`, so that the others are still checked.
        """
        selection = Selection(_names("device", device), _names("runtime", runtime))
        given = UserOptions(
            tolerance=Tolerance() if tolerance is None else tolerance,
            sizes=sizes_of({} if dims is None else dims, {} if shapes is None else shapes),
            ignored=_names("ignore_outputs", ignore_outputs),
            freeze_random=freeze_random,
            limits=Limits.configured(),
            arrays={} if inputs is None else inputs,
            expected={} if expected is None else expected,
            runtime_options={} if options is None else options,
            feedback={} if feedback is None else feedback,
            feedback_steps=feedback_steps,
            repeat=repeat,
            threads=threads,
        )
        self.engine.expectations = self._expectations = ExpectationsFile(self._expectations.path)  # as it is now
        agenda = Agenda(find_in_objects(path_or_case, given), selection)
        check_taken(given.runtime_options, agenda.runtimes)
        try:
            results = list(self.results(agenda))
        except KeyboardInterrupt:
            self.close()  # or the next check would wait for the job that was sent ahead
            raise
        self.engine.save_goldens()
        closing = agenda.close(results, self._expectations)
        hints = [
            "\n".join(after_failure(test, result)) for (test, _), result in zip(agenda.pairs, results, strict=True)
        ]
        return Results(results, closing.faults, [*closing.remarks, *filter(None, hints)])

    def results(self, agenda: Agenda) -> Iterator[Result]:
        """Not public. It raises at once for a device or a release that cannot be had, then runs each test on demand."""
        self.engine.forget()  # the caller's files, arrays and devices may have changed since
        agenda.selection.reach(self.engine)
        return self.engine.results(agenda.pairs)


def check(
    path_or_case: Checkable | Sequence[Checkable],
    *,
    runtime: Names = None,
    device: Names = None,
    inputs: Mapping[str, Any] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    expectations: str | os.PathLike[str] | None = None,
    **more: Any,
) -> Results:
    """`Session.check`, with its arguments, in a session of its own."""
    with Session(timeout=timeout, expectations=expectations) as session:
        return session.check(path_or_case, runtime=runtime, device=device, inputs=inputs, **more)


def sizes_of(dims: object, shapes: object) -> Sizes:
    if not isinstance(dims, Mapping):
        raise BadInput(f'dims= takes sizes by name, as in {{"batch": 1}}, not {dims!r}.')
    if not (isinstance(shapes, Mapping) and all(np.ndim(shape) == 1 for shape in shapes.values())):
        raise BadInput(f'shapes= takes shapes by name, as in {{"image": (1, 3, 8, 8)}}, not {shapes!r}.')
    return Sizes(dict(dims), {name: tuple(shape) for name, shape in shapes.items()})


def _names(argument: str, given: object) -> tuple[str, ...]:
    names = () if given is None else tuple(given) if isinstance(given, list | tuple) else (given,)
    if not all(isinstance(name, str) for name in names):
        raise BadInput(f"{argument}= takes a name or a list of names, not {given!r}.")
    return names
