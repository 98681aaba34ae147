"""The options that say how to treat users' own models, shared by every command that takes a PATH."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any

import typer

from opgold.errors import BadInput
from opgold.formats.generated_inputs import Sizes
from opgold.formats.limits import Limits
from opgold.sources.user_models import UserOptions
from opgold.suite.case import Tolerance

_SIZE = "[0-9]{1,18}"


def _repeated(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{help} May be repeated.")


def _limit(help: str) -> Any:
    return typer.Option(min=1, metavar="N", help=help)


def _user_options(
    inputs: Annotated[
        list[str] | None, _repeated("--input", "[NAME=]FILE", "Inputs from .npy, .npz or .pb, or NAME=[1,2].")
    ] = None,
    dims: Annotated[list[str] | None, _repeated("--dim", "NAME=SIZE", "The size of a symbolic dimension.")] = None,
    shapes: Annotated[list[str] | None, _repeated("--shape", "NAME=1x3x8", "The shape of a generated input.")] = None,
    ignored: Annotated[list[str] | None, _repeated("--ignore-output", "NAME", "Leave this output unchecked.")] = None,
    freeze_random: Annotated[
        bool, typer.Option("--freeze-random", help="Replace random operators with fixed noise.")
    ] = False,
    rtol: Annotated[float | None, typer.Option(help="Allow this error, relative to each golden value.")] = None,
    atol: Annotated[float | None, typer.Option(help="Allow this absolute error.")] = None,
    of_scale: Annotated[float | None, typer.Option(help="Allow this error, relative to the largest value.")] = None,
    steps: Annotated[int | None, typer.Option(help="Allow quantised results this many steps (default: 1).")] = None,
    max_tensor_mb: Annotated[int | None, _limit(f"Refuse a larger tensor (default: {Limits.max_tensor_mb}).")] = None,
    max_nesting: Annotated[int | None, _limit(f"Refuse deeper subgraphs (default: {Limits.max_nesting}).")] = None,
    max_memory_mb: Annotated[int | None, _limit("Memory for the oracle (default: half the machine's).")] = None,
) -> UserOptions:
    sizes = Sizes(
        {name: size for name, (size,) in _sizes("--dim", dims, _SIZE, "batch=1").items()},
        _sizes("--shape", shapes, rf"[\[(]?{_SIZE}(?: *[x,] *{_SIZE})*,?[\])]?", "image=1x3x224x224"),
    )
    return UserOptions(
        Tolerance(rtol=rtol, atol=atol, of_scale=of_scale, steps=steps),
        tuple(inputs or ()),
        sizes,
        tuple(ignored or ()),
        freeze_random,
        Limits.configured(max_tensor_mb=max_tensor_mb, max_nesting=max_nesting, max_memory_mb=max_memory_mb),
    )


def _sizes(flag: str, texts: list[str] | None, pattern: str, example: str) -> dict[str, tuple[int, ...]]:
    sizes = {}
    for text in texts or ():
        name, _, value = (part.strip() for part in text.rpartition("="))
        if not name or "=" in name or not re.fullmatch(pattern, value):
            raise BadInput(f"Cannot read {flag} {text!r}. Write one name each time, as in {flag} {example}.")
        sizes[name] = tuple(map(int, re.findall(_SIZE, value)))
    return sizes


def with_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options above, gathered into its first parameter."""
    shared = inspect.signature(_user_options).parameters
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        command(_user_options(**{name: arguments.pop(name) for name in shared}), **arguments)

    parameters = [*own, *shared.values()]
    vars(gathered)["__signature__"] = inspect.Signature(parameters)
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered
