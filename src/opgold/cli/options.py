"""Arguments that several commands take."""

import math
from pathlib import Path
from typing import Annotated

import typer


def above_zero(value: float) -> float:
    if not 0 < value < math.inf:
        raise typer.BadParameter("give a number above zero")
    return value


PATH_HELP = "A model file, a test-data folder, a folder of those, a suite file, FILE::CASE, or opgold.conformance."
RUNTIME_HELP = "NAME[:VARIANT], with ==VERSION for a release or @PYTHON for an interpreter of your own."

Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help=PATH_HELP)]
Runtimes = Annotated[list[str] | None, typer.Option("--runtime", help=f"{RUNTIME_HELP} May be repeated.")]
Devices = Annotated[list[str] | None, typer.Option("--device", help="Where to run (default: host). May be repeated.")]
OneDevice = Annotated[str, typer.Option("--device", help="Where to run.")]
Results = Annotated[Path | None, typer.Option("--results", metavar="FILE", help="Write the results as JSON Lines.")]
Timeout = Annotated[float, typer.Option(callback=above_zero, help="Seconds for each stage of a case.")]
ExpectationsPath = Annotated[
    Path | None,
    typer.Option("--expectations", metavar="FILE", help="Your own known failures, which overrule those of the suites."),
]
