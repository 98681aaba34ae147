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
from opgold.sources.runtime_options import check_taken
from opgold.sources.user_models import UserOptions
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
    """Run models or suites, and hold their outputs against the right answer."""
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
