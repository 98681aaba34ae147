"""The limits on speed and memory that `compare` and `sweep --time` take."""

from dataclasses import fields
from functools import wraps
from typing import Any

import click

from opgold.cli.options import Command, above_zero, stacked
from opgold.triage.pace import TimingRules

NAMES = [each.name for each in fields(TimingRules)]


def _ratio(flag: str, default: float, help: str) -> Any:
    return click.option(flag, type=click.FloatRange(1), default=default, callback=above_zero, help=help)


def with_pace_options(command: Command) -> Command:
    """Passes them to the command as one `rules`."""

    @stacked(
        _ratio("--slower-than", TimingRules.slower_than, "The ratio of inference times that is slow."),
        _ratio("--load-slower-than", TimingRules.load_slower_than, "The ratio of load times that is slow."),
        _ratio("--heavier-than", TimingRules.heavier_than, "The ratio of memory that is too much."),
        click.option("--seconds", type=click.FloatRange(0.01), callback=above_zero, help="Cap on timing each case."),
    )
    @wraps(command)
    def wrapped(*arguments: Any, **given: Any) -> None:
        rules = TimingRules(**{name: given.pop(name) for name in NAMES})
        command(*arguments, rules=rules, **given)

    return wrapped
