"""opgold hunt"""

import math
import sys
from itertools import islice
from pathlib import Path

import click
from click.core import ParameterSource

from opgold.cli.one_failure import good_target, out_option
from opgold.cli.options import RUNTIME_HELP, above_zero, device_option
from opgold.cli.output import Output
from opgold.devices import find_device
from opgold.engine.core import Engine
from opgold.engine.results import describe_target
from opgold.errors import BadInput
from opgold.formats import find_format
from opgold.formats.limits import Limits
from opgold.formats.onnx.graphs import peek
from opgold.hunt.generator import Generator, operators_of
from opgold.hunt.inquiry import Inquiry
from opgold.hunt.ledger import Ledger, merge
from opgold.hunt.loop import Hunt
from opgold.hunt.scope import scope_of
from opgold.sources.paths import find_tests
from opgold.sources.runtime_options import parse
from opgold.suite.target import Runtime, Target, check_taken
from opgold.triage.folders import fresh_folder

_SECONDS = 120.0


@click.command()
@click.option("--runtime", help=f"The runtime or converter to test: {RUNTIME_HELP}")
@device_option
@out_option
@click.option("--baseline", help="Show only what is right on this runtime, such as an older release.")
@click.option("--seconds", type=float, callback=above_zero, help=f"How long to search (default: {_SECONDS:g}).")
@click.option("--models", type=click.IntRange(1), help="Stop after this many models.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The same seed gives the same models.")
@click.option("--operators-of", "own", type=Path, metavar="MODEL", help="Use only the operators of this ONNX model.")
@click.option("--suites", multiple=True, metavar="PATH", help="Count their causes apart (default: suites, if there).")
@click.option("--option", "options", multiple=True, metavar="KEY=VALUE", help="An option for the runtime or converter.")
@click.option("--timeout", default=30.0, callback=above_zero, help="Seconds for each stage of a model.")
@click.option("--merge", "merged", multiple=True, type=Path, metavar="DIR", help="Only merge these earlier hunts.")
def command(
    runtime: str | None,
    device: str,
    out: Path,
    baseline: str | None,
    seconds: float | None,
    models: int | None,
    seed: int,
    own: Path | None,
    suites: tuple[str, ...],
    options: tuple[str, ...],
    timeout: float,
    merged: tuple[Path, ...],
) -> None:
    """Generate small valid models, and write a folder for each new cause of failure. Exit status 1 if there is one.

    Each folder holds the reduced model, its right outputs and what `opgold repro` writes. hunt.json holds the table.
    Ctrl-C keeps both. --seconds counts the search and the reductions. The last failures and all writing up get a
    quarter more and 15 s, and are then cut short. Failures that either leaves are kept in unexamined/. The exit status
    is also 1 if there is one of those, if no model was checked, or if opgold itself failed on one.

    These are counted apart: causes that a suite tracks, missing kernels (told by the words of the refusal), overflow in
    the model's own type, a step lost by a pass that is meant to quantise anew, results that ONNX leaves open, failures
    of the runtime behind a converter, and whatever fails on --baseline too.

    Two failures are one cause if they fail alike, the same passes cure them, and each has what the other needs: an
    attribute, a type, an empty tensor or the like. One bug can show as two causes, and two that need the same as one.
    "Right on" names a run that agrees with the oracle. Without it, check the expected values before you report them.

    For LiteRT, onert, luci and Core ML it draws only what opgold's own converters can express.
    """
    if merged:
        _refuse_other_options()
        with fresh_folder(out), Output() as output:
            ledger = merge(merged, out)
            _conclude(ledger, output)
        sys.exit(1 if ledger.new or ledger.faults else 0)
    if runtime is None:
        raise BadInput("Name what to test, as in --runtime onnxruntime.")
    target = Target(Runtime.parse(runtime).on_device_with(find_device(device).usual_runtime), device)
    good, settings = good_target(baseline, None, target), parse(options)
    if good and str(good) == str(target):
        raise BadInput(f"The baseline is {target} itself. Name another release, as in {target.runtime.name}==VERSION.")
    check_taken(settings, [target.runtime])
    operators = operators_of(peek(find_format("onnx").open(own, Limits.configured()))) if own else None
    paths = suites or ["suites"] * Path("suites").is_dir()
    tracked = find_tests(paths).tests if paths else []
    with (
        fresh_folder(out),
        Output(doing="Starting") as output,
        Engine(timeout=timeout, notify=output.notify) as engine,
    ):
        generator = Generator(scope_of(engine, [target, *filter(None, [good])], operators))
        subject = _described(engine, target) + f" with {', '.join(sorted(options))}" * bool(options)
        ledger = Ledger(subject, _described(engine, good) if good else "", [seed])
        inquiry = Inquiry(engine, target, good, tracked, settings)
        hunt = Hunt(inquiry, ledger, out, lambda cause: output.notify(f"Found {cause.folder}"))
        limit = seconds or (math.inf if models else _SECONDS)
        try:
            for _ in hunt.search(islice(generator.samples(seed), models), limit):
                output.doing(f"{hunt.seconds:.0f} s, {ledger.fates.total():,} models, {len(ledger.new)} new causes")
        finally:
            _conclude(ledger, output)
        if operators and (lacking := operators - generator.operators - {"Constant"}):
            output.say(f"No model had these operators of {own}: {', '.join(sorted(lacking))}.")
    sys.exit(1 if ledger.new or ledger.faults else 0)


def _refuse_other_options() -> None:
    context = click.get_current_context()
    for each in context.command.params:
        if (
            each.name not in ("merged", "out")
            and context.get_parameter_source(each.name or "") != ParameterSource.DEFAULT
        ):
            raise BadInput(f"--merge runs nothing, so it takes no {each.opts[0]}. Give only --merge and --out.")


def _described(engine: Engine, target: Target) -> str:
    connection = engine.connect(target)
    setting = connection.setting
    return describe_target(target.runtime.route, setting.version, setting.device, emulated=connection.emulated)


def _conclude(ledger: Ledger, output: Output) -> None:
    for line in (*ledger.table(), *ledger.faults):
        output.say(line)
