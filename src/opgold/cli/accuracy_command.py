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
    """Say whether float16 or int8 hurt a model, and at which layer.

    --inputs is a folder of .npz or .npy files, of test_data_set_N folders, or of a folder for each class or sample. A
    file may stack samples along its first axis. A missing batch axis is added and the width of a type is changed, each
    with a note, but integers never become floats. Without --inputs, eight samples are generated, which say little about
    a calibrated model.

    Top-1 and top-5 are taken along the last of at most three axes, or along the channels of [N,C,1,1] or of an output
    named like logits. An output named like hidden, embedding or boxes has none. A limit that applies to no output is an
    error.

    Two failures count even if the limits are met. The first is one sample below 3 dB. That is only a warning if its
    answer is faint or has fewer than eight values, if --min-top1 covers the output, or if --min-sqnr is below 3. The
    second is one class everywhere, where eight or more of the original's values differ.

    Layers need two ONNX models of under 2 GB, and are measured on the first 16 samples and the worst one. Nodes that
    the shipped model has merged count as one layer, as do those of a subgraph. The cause is one of: clipped range,
    coarse scale, float16 overflow, underflow or rounding, lost bias, changed weights, saturated sums (on x86 without
    VNNI), or unknown.

    The cure is a script that keeps in float32 the culprit, each other layer that alone misses the limit, and whatever
    was in float32 before. Add the options that the file does not show, such as your way of calibrating, and measure
    cured.onnx in turn.

    Exposing layers blocks fusions, so the outputs' figures come from the untouched model. If that is 10 dB worse than
    the exposed one, no layer is blamed: try `opgold blame`.
    """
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
