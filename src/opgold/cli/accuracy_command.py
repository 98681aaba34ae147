"""opgold accuracy"""

import sys
from pathlib import Path

import click

from opgold.accuracy.request import Request
from opgold.accuracy.study import measure
from opgold.accuracy.text import describe
from opgold.api import Session
from opgold.cli.model_options import keep_only, with_model_options
from opgold.cli.options import RUNTIME_HELP, device_option, expectations_option, results_option, timeout_option
from opgold.cli.output import Output
from opgold.engine.expectations import ExpectationsFile
from opgold.sources.user_models import UserOptions
from opgold.suite.outcomes import Outcome


@click.command(epilog="ORIGINAL gives the right answers. SHIPPED, in any format, runs on the runtime and device.")
@click.argument("original", type=Path)
@click.argument("shipped", type=Path)
@click.option("--inputs", "samples", type=Path, metavar="DIR", help="Samples: .npz or .npy files, or test-data sets.")
@click.option("--runtime", help=RUNTIME_HELP)
@device_option
@click.option("--match", "told", multiple=True, metavar="NAME=OTHER[@LAYOUT]", help="As for compare.")
@click.option("--all-layers", is_flag=True, help="Print every layer, and not only those that add the most.")
@click.option("--no-layers", is_flag=True, help="Measure the outputs alone, which is quicker.")
@click.option("--no-timing", is_flag=True, help="Leave out the speed-up.")
@results_option
@timeout_option
@expectations_option
@with_model_options
def command(
    options: UserOptions,
    original: Path,
    shipped: Path,
    samples: Path | None,
    runtime: str | None,
    device: str,
    told: tuple[str, ...],
    all_layers: bool,
    no_layers: bool,
    no_timing: bool,
    results: Path | None,
    timeout: float,
    expectations: Path | None,
) -> None:
    """Say whether float16 or int8 hurt a model, and at which layer."""
    request = Request.of(
        original, shipped, samples, runtime, device, options, told=told, layers=not no_layers, timed=not no_timing
    )
    file = ExpectationsFile(expectations)
    with Output(results) as output, Session(timeout=timeout, expectations=file, notify=output.notify) as session:
        request.selection.reach(session.engine)
        output.begin("Measuring", 1)
        output.doing("Lining up the layers", len(request.samples.each) + 2)

        def progress(doing: str) -> None:
            output.advance()
            output.doing(doing)

        result = measure(session.engine, request, progress)
        output.add(result)
        output.say(describe(result, options.tolerance, all_layers=all_layers))
        unavailable = result.outcome == Outcome.UNAVAILABLE
        output.fail([f"{result.case} was not {'checked in full' if result.accuracy else 'measured'}."] * unavailable)
    sys.exit(output.exit_status(output.results, lacking=unavailable and result.stage == "load"))


keep_only(command, "inputs", "dims", "shapes", "ignored", "option_texts", "min_", "max_")
