"""opgold check"""

from typing import Annotated

import typer

from opgold import summary
from opgold.api import Session
from opgold.cli.model_options import with_model_options
from opgold.cli.options import Devices, ExpectationsPath, Paths, Results, Runtimes, Timeout
from opgold.cli.output import Output
from opgold.engine.agenda import Agenda
from opgold.engine.expectations import ExpectationsFile
from opgold.engine.harness import DEFAULT_TIMEOUT
from opgold.engine.selection import Selection
from opgold.sources.paths import find_tests
from opgold.sources.user_models import UserOptions


@with_model_options
def command(
    options: UserOptions,
    paths: Paths,
    runtimes: Runtimes = None,
    devices: Devices = None,
    results: Results = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    expectations: ExpectationsPath = None,
    update_expectations: Annotated[
        bool, typer.Option("--update-expectations", help="Make the expectations file say what this run sees.")
    ] = False,
) -> None:
    """Run models or suites, and hold their outputs against the right answer."""
    selection = Selection(devices or (), runtimes or ())
    file = ExpectationsFile(expectations, update=update_expectations)
    with Output(results) as output, Session(timeout=timeout, expectations=file, notify=output.notify) as session:
        agenda = Agenda(find_tests(paths, options), selection)
        coming = session.results(agenda)
        output.begin("Checking", len(agenda.pairs))
        for test, _ in agenda.pairs:
            output.doing(f"Checking {test.id}")
            result = next(coming)
            output.add(result)
            output.say(summary.brief(result))
        closing = agenda.close(output.results, file)
        for line in (*summary.tables(output.results), summary.tally(output.results)):
            output.say(line)
        output.fail(closing.faults)
        for line in closing.remarks:
            output.say(line)
    raise typer.Exit(output.exit_status(output.results, lacking=closing.lacking))
