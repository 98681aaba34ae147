"""Options that several commands take."""

import math
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

from opgold.engine.harness import DEFAULT_TIMEOUT

Command = Callable[..., None]

PATH_HELP = (
    "PATH is a model file, a test-data folder, a folder of those, a suite file, FILE::CASE, or opgold.conformance."
)
RUNTIME_HELP = "NAME[:VARIANT], with ==VERSION for a release or @PYTHON for an interpreter of your own."


def above_zero(_: object, __: object, value: float | None) -> float | None:
    """click's own ranges let NaN and infinity through."""
    if value is not None and not 0 < value < math.inf:
        raise click.BadParameter("give a number above zero")
    return value


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Several options as one decorator, in this order in the help."""
    return lambda command: reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True)
runtimes_option = click.option("--runtime", "runtimes", multiple=True, help=f"{RUNTIME_HELP} May be repeated.")
devices_option = click.option(
    "--device", "devices", multiple=True, help="Where to run (default: host). May be repeated."
)
device_option = click.option("--device", default="host", help="Where to run.")
results_option = click.option("--results", type=Path, metavar="FILE", help="Write the results as JSON Lines.")
timeout_option = click.option(
    "--timeout", default=DEFAULT_TIMEOUT, callback=above_zero, help="Seconds for each stage of a case."
)
expectations_option = click.option(
    "--expectations", type=Path, metavar="FILE", help="Your own known failures, which overrule those of the suites."
)
