"""opgold reduce"""

import shlex
from collections import Counter
from pathlib import Path

import click

from opgold.cli.model_options import with_model_options
from opgold.cli.one_failure import (
    ONE_PATH_HELP,
    confirmed,
    good_options,
    good_target,
    one_case,
    one_failure,
    out_option,
)
from opgold.cli.options import (
    above_zero,
)
from opgold.engine.core import Engine
from opgold.formats.onnx.writing import write_model
from opgold.sources.user_models import UserOptions
from opgold.triage.folders import fresh_folder, holds_all_of, write_test_data
from opgold.triage.reduce.reducer import DEFAULT_TIME_LIMIT, Reduction, reduce
from opgold.triage.reduce.trial import Trial
from opgold.triage.suspect import is_innocent, told


@click.command(epilog=ONE_PATH_HELP)
@one_failure
@out_option
@good_options
@click.option(
    "--time-limit",
    default=DEFAULT_TIME_LIMIT,
    callback=above_zero,
    help="Seconds after which to keep the smallest model so far.",
)
@with_model_options
def command(
    options: UserOptions,
    path: str,
    out: Path,
    runtime: str | None,
    device: str,
    good: str | None,
    good_device: str | None,
    takes: str | None,
    time_limit: float,
    runs: int,
    timeout: float,
) -> None:
    """Shrink a failing ONNX model to the few nodes and small tensors that fail in the same way.

    It cuts nodes, drops outputs, skips nodes that keep their input's shape, and crops axes, until none of that gains
    anything. A smaller model is kept only if it has the same outcome at the same stage and is still right on --good. A
    refusal must keep its message, a crash its signal, a fallback one of its operators and reasons, and a wrong result
    its kind and a quarter of its error.

    The folder gets ONNX's test-data layout, and a suite.py if the case has a tolerance, options or a placement. On
    Ctrl-C, at --time-limit, or if the device is lost, the smallest model so far is written.

    It does not cut .tflite or .circle files, or the bodies of If, Loop, Scan and functions, and it does not reduce a
    slowdown or a wrong number of partitions. If two bugs feed one output it may end at either, which --good narrows. A
    wrong shape that makes a later node refuse the model is reduced as that refusal. All intermediate values are kept in
    memory, whatever --max-memory-mb says. For a model of up to 4 MB with no Loop, the oracle has no limit of memory
    either, unless you set one.

    Exit status: 0 it was written; 1 the case does not fail alike in every run, or fails on --good too; 2 it could not
    be run, or its right outputs are unknown, in which case --good supplies them.
    """
    test, target = one_case(path, options, runtime, device, takes)
    control = good_target(good, good_device, target)
    with fresh_folder(out), confirmed(test, target, control, runs, timeout, accusing=False) as (suspect, output):

        def progress(trial: Trial) -> None:
            output.doing(f"Down to {trial.best.specimen.size}")

        reduction = reduce(suspect, time_limit, progress)
        written = _write(reduction, out, suspect.engine)
        for line in _lines(reduction):
            output.say(line)
        if written is None:
            output.say("The folder holds the model and tensors, but not the case's settings, such as its options.")
        if is_innocent(suspect.run, control):
            output.say(f"Wrote {out}. The cause is in the model or its data, so there is nothing to report upstream.")
            return
        flags = {"--runtime": str(target.runtime), "--device": device != "host" and device, "--good": good}
        given = [word for pair in {**flags, "--good-device": good_device}.items() if pair[1] for word in map(str, pair)]
        output.say(
            f"Wrote {out}. For a report: {shlex.join(['opgold', 'repro', str(written or out), *given])} --out DIR"
        )


def _write(reduction: Reduction, out: Path, engine: Engine) -> Path | None:
    """Returns the PATH that shows the failure, unless that takes a suite file and none could be made."""
    specimen, run = reduction.finding.specimen, reduction.finding.run
    write_model(out, specimen.model)
    assert run.data
    write_test_data(out, specimen.inputs, reduction.golden, run.data.before, run.data.after)
    if holds_all_of(run.test.case):
        return out
    # Imported here, as Jinja would add to the start-up of every reduction.
    from opgold.triage.repro.suite_file import write_suite_file

    return write_suite_file(out, engine, run, reduction.golden)


def _lines(reduction: Reduction) -> list[str]:
    specimen = reduction.finding.specimen
    operators = Counter(node.op_type for node in specimen.model.graph.node).most_common(12)
    inputs = [f"{name} {list(getattr(value, 'shape', ()))}" for name, value in specimen.inputs.items()][:6]
    return [
        *([f"{reduction.stopped}. This is the smallest model so far."] if reduction.stopped else []),
        f"From {reduction.before}",
        f"to   {specimen.size} (models tried: {reduction.attempts})",
        "    operators: " + ", ".join(name if count == 1 else f"{count} {name}" for name, count in operators),
        "    inputs: " + (", ".join(inputs) or "none"),
        f"    {told(reduction.finding.run)}",
        *reduction.notes,
    ]
