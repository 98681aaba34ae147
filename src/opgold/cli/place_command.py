"""opgold place"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import click

from opgold.cli.model_options import keep_only, with_model_options
from opgold.cli.options import paths_argument, results_option, timeout_option
from opgold.cli.output import Output
from opgold.engine.core import Engine
from opgold.engine.jobs import source_model
from opgold.engine.predictions import on_cpu
from opgold.engine.results import Result
from opgold.place import table, targets
from opgold.place.gate import Gate
from opgold.place.question import FIX_SIZES, Question, is_answer
from opgold.sources.paths import find_tests
from opgold.sources.user_models import UserOptions, check_names
from opgold.suite.outcomes import Outcome

_EPILOG = (
    "PATH is an ONNX model, a folder of them, a suite file or FILE::CASE. coreml and nnapi are predicted; the rest are "
    "answered by the real compiler. The status is 0 once every target has answered, unless a limit is given and missed."
)
_ON_HELP = f"{', '.join(targets.NAMES)} (default: those that need no new install). May be repeated."
_RUNTIME_HELP = "Another release: onnxruntime==VERSION, or onnxruntime:qnn==VERSION for the htp targets."
_PREDICTED = "A prediction follows the provider's source, and is no run. `opgold check --device` asks the real one."
_TRIAL_ONLY = (
    "--dim and --shape only try sizes. A device needs them in the file, which "
    "`python -m onnxruntime.tools.make_dynamic_shape_fixed` writes."
)


def _share(_: object, __: object, value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise click.BadParameter("give a share from 0 to 1, as in 0.9 for 90%")
    return value


@click.command(epilog=_EPILOG)
@paths_argument
@click.option("--on", "names", multiple=True, metavar="TARGET", help=_ON_HELP)
@click.option("--min-share", type=float, callback=_share, metavar="SHARE", help="Fail below this share of the nodes.")
@click.option("--max-partitions", type=click.IntRange(1), metavar="N", help="Fail with more partitions, or with none.")
@click.option("--runtime", "builds", multiple=True, help=_RUNTIME_HELP)
@results_option
@timeout_option
@with_model_options
def command(
    options: UserOptions,
    paths: tuple[str, ...],
    names: tuple[str, ...],
    min_share: float | None,
    max_partitions: int | None,
    builds: tuple[str, ...],
    results: Path | None,
    timeout: float,
) -> None:
    """Say which nodes each accelerator takes, why it leaves the rest, and the cure. Nothing is run.

    The nodes are those of the optimised graph, so their number differs from the file's and from one target to the next.
    The share counts nodes, not their work. In CI, name the targets, since the default depends on what is installed.

    A cure that ends in flags has been tried, and those flags give the figures beside it. Its sizes are guesses: 1 for a
    batch, 3 for channels and otherwise 64. Core ML's provider options go to coreml alone, and the others to webgpu and
    the htp targets, which ignore a name that they do not know.

    A prediction takes the graph and the lists of operators from the release in use, and adds the conditions in the
    provider's source. It assumes iOS 17 or Android's API level 30, and for coreml a NeuralNetwork unless you ask for
    MLProgram. A node with a subgraph is left to the CPU. Core ML or a driver may still refuse what the provider takes.
    When a real device disagrees with the prediction, the run and its report say so, and no verdict changes.
    """
    gate, accelerators = Gate(min_share, max_partitions), targets.named(names or targets.NAMES, builds)
    absent: list[str] = []
    with Output(results) as output, Engine(timeout=timeout, notify=output.notify) as engine:
        if not names:
            accelerators, absent = targets.at_hand(accelerators, engine)
        targets.check_options(options.runtime_options, accelerators)
        tests = find_tests(paths, options, check=False).tests  # a cure can be tried on a suite's case too
        check_names([(test.id, partial(source_model, test, engine.harness)) for test in tests], options)
        for each in accelerators:  # one that cannot be had ends it before earlier results are lost
            engine.connect(on_cpu(each.target.runtime) if each.predicted else each.target)
        output.begin("Placing", len(tests) * len(accelerators))
        for test in tests:
            answers = {}
            with tempfile.TemporaryDirectory(prefix="opgold-") as scratch:
                question = Question(test, options, gate, engine, Path(scratch))
                for each in accelerators:
                    output.doing(f"Placing {test.id} on {each.name}")
                    answers[each.name] = question.put_to(each)
                    output.add(answers[each.name])
            engine.forget()
            output.say("\n".join([test.id, *table.render(answers), ""]))
        for line in (*_caveats(output.results, options), *absent):
            output.say(line)
    sys.exit(_status(output.results, gate))


keep_only(command, "dims", "shapes", "option_texts", "max_tensor_mb", "max_nesting")


def _caveats(results: Sequence[Result], options: UserOptions) -> Iterator[str]:
    if any(each.predicted for each in results):
        yield _PREDICTED
    cures = (cure for each in results for cure in each.details.get("cures", ()))
    if options.sizes.dims or options.sizes.shapes or any(cure.startswith(FIX_SIZES) for cure in cures):
        yield _TRIAL_ONLY


def _status(results: Sequence[Result], gate: Gate) -> int:
    unanswered = [each for each in results if not is_answer(each.outcome, each.placement)]
    if any(each.bad_input or each.outcome in (Outcome.UNAVAILABLE, Outcome.REFUSED) for each in unanswered):
        return 2
    return 1 if unanswered or (gate.flags and any(each.outcome != Outcome.OK for each in results)) else 0
