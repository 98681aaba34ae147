"""opgold check"""

import sys
from pathlib import Path

import click

from opgold import summary
from opgold.api import Session
from opgold.cli.model_options import with_model_options
from opgold.cli.options import (
    PATH_HELP,
    devices_option,
    expectations_option,
    paths_argument,
    results_option,
    runtimes_option,
    timeout_option,
)
from opgold.cli.output import Output
from opgold.engine.agenda import Agenda
from opgold.engine.expectations import ExpectationsFile
from opgold.engine.selection import Selection
from opgold.sources.paths import find_tests
from opgold.sources.user_models import UserOptions
from opgold.suite.target import check_taken
from opgold.tracked.hints import after_failure


@click.command(epilog=PATH_HELP)
@paths_argument
@runtimes_option
@devices_option
@results_option
@timeout_option
@expectations_option
@click.option("--update-expectations", is_flag=True, help="Make the expectations file say what this run sees.")
@with_model_options
def command(
    options: UserOptions,
    paths: tuple[str, ...],
    runtimes: tuple[str, ...],
    devices: tuple[str, ...],
    results: Path | None,
    timeout: float,
    expectations: Path | None,
    update_expectations: bool,
) -> None:
    """Run models or suites, and compare their outputs with the right answer.

    The right answer comes from the outputs that are stored with the model, or else from a float64 reference, the
    oracle. An output that has neither is reported as unchecked, and the exit status is 1.

    Test data is read from test_data_set_N/ beside the model: input_0.pb, input_0.npy, inputs.npz or a file named after
    its tensor, and outputs named in the same way. With one model in the folder, the files may lie beside it. If you
    give inputs or sizes of your own, the stored outputs give way to the oracle's. Nothing is cast, and nothing is
    unpickled, so save strings with array.astype(str).

    Missing inputs are generated, the same on every run. A symbolic size is taken from an input that you gave, or from
    the weights of the first Conv or MatMul. Otherwise it is 2 for the batch, 3 for channels, 64 for height and width,
    and 16 for the rest. The values are:

    \b
      floats            -1 to 1; 0.5 to 1 for a variance, a scale, a speed or the argument of Log or Sqrt
      table indices     spread over the table's rows
      masks, lengths    the whole sequence, but three quarters of it in the last row
      divisors          1 to 9
      other integers    any value up to 8 bits; -9 to 9 if they only feed arithmetic; otherwise 0 or 1

    --freeze-random covers RandomNormal, RandomUniform, their Like forms and Bernoulli, from opset 11. Multinomial and
    Dropout in training stay random.

    Each data set of a stateful model takes all its steps in a session of its own. Stored outputs are those of the first
    step, and a decoder that has them goes on only with --feedback-steps. A cache of a fixed size needs --feedback. A
    model that keeps its own state, such as a .tflite with variables, runs once in each session, so its use of that
    state is not checked.
    """
    selection = Selection(devices, runtimes)
    file = ExpectationsFile(expectations, update=update_expectations)
    with Output(results) as output, Session(timeout=timeout, expectations=file, notify=output.notify) as session:
        agenda = Agenda(find_tests(paths, options), selection)
        check_taken(options.runtime_options, agenda.runtimes)
        coming = session.results(agenda)
        output.begin("Checking", len(agenda.pairs))
        for test, _ in agenda.pairs:
            output.doing(f"Checking {test.id}")
            result = next(coming)
            output.add(result)
            output.say("\n".join([summary.brief(result), *after_failure(test, result)]))
        closing = agenda.close(output.results, file)
        for line in (*summary.tables(output.results), summary.tally(output.results)):
            output.say(line)
        output.fail(closing.faults)
        for line in closing.remarks:
            output.say(line)
    sys.exit(output.exit_status(output.results, lacking=closing.lacking))
