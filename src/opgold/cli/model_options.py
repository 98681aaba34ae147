"""The options that say how to treat users' own models, shared by every command that takes a PATH."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Any

import click

from opgold.cli.options import stacked
from opgold.errors import BadInput
from opgold.formats.generated_inputs import Sizes
from opgold.formats.limits import Limits
from opgold.sources import runtime_options
from opgold.sources.steps import USUAL_STEPS
from opgold.sources.user_models import UserOptions
from opgold.suite.case import Tolerance

_SIZE = "[0-9]{1,18}"


def _repeated(flag: str, name: str, metavar: str, help: str) -> Any:
    return click.option(flag, name, multiple=True, metavar=metavar, help=f"{help} May be repeated.")


def _limit(flag: str, help: str) -> Any:
    return click.option(flag, type=click.IntRange(1), metavar="N", help=help)


_OPTIONS = stacked(
    _repeated("--input", "inputs", "[NAME=]FILE", "Inputs from .npy, .npz or .pb, or NAME=[1,2]."),
    _repeated("--dim", "dims", "NAME=SIZE", "The size of a symbolic dimension."),
    _repeated("--shape", "shapes", "NAME=1x3x8", "The shape of an input that leaves it open."),
    _repeated("--ignore-output", "ignored", "NAME", "Leave this output unchecked."),
    _repeated("--option", "option_texts", "KEY=VALUE", "An option of the runtime or converter."),
    _limit("--repeat", "Runs in one session (default: 2, or 1 if it is slow)."),
    click.option("--threads", type=click.IntRange(0), help="0 lets the runtime choose (default: 0, but 1 to time)."),
    _repeated("--feedback", "feedback", "INPUT=OUTPUT", "State: each step's input takes the last one's output."),
    _limit("--feedback-steps", f"Steps of a stateful model (default: {USUAL_STEPS})."),
    click.option("--freeze-random", is_flag=True, help="Replace random operators with fixed noise."),
    click.option("--rtol", type=float, help="Allow this error, relative to each golden value."),
    click.option("--atol", type=float, help="Allow this absolute error."),
    click.option("--of-scale", type=float, help="Allow this error, relative to the largest value."),
    click.option("--steps", type=int, help="Allow quantised results this many steps (default: 1)."),
    click.option("--min-sqnr", type=float, metavar="DB", help="Judge each output by its signal-to-noise ratio."),
    click.option("--min-top1", type=float, metavar="SHARE", help="Judge scores by how often the best class agrees."),
    _limit("--max-tensor-mb", f"Refuse a larger tensor (default: {Limits.max_tensor_mb})."),
    _limit("--max-nesting", f"Refuse deeper subgraphs (default: {Limits.max_nesting})."),
    _limit("--max-memory-mb", "Memory for the oracle (default: half the machine's)."),
)


def _user_options(
    inputs: tuple[str, ...],
    dims: tuple[str, ...],
    shapes: tuple[str, ...],
    ignored: tuple[str, ...],
    option_texts: tuple[str, ...],
    repeat: int | None,
    threads: int | None,
    feedback: tuple[str, ...],
    feedback_steps: int | None,
    freeze_random: bool,
    rtol: float | None,
    atol: float | None,
    of_scale: float | None,
    steps: int | None,
    min_sqnr: float | None,
    min_top1: float | None,
    max_tensor_mb: int | None,
    max_nesting: int | None,
    max_memory_mb: int | None,
) -> UserOptions:
    sizes = Sizes(
        {name: size for name, (size,) in _sizes("--dim", dims, _SIZE, "batch=1").items()},
        _sizes("--shape", shapes, rf"[\[(]?{_SIZE}(?: *[x,] *{_SIZE})*,?[\])]?", "image=1x3x224x224"),
    )
    return UserOptions(
        Tolerance(rtol=rtol, atol=atol, of_scale=of_scale, steps=steps, min_sqnr=min_sqnr, min_top1=min_top1),
        inputs,
        sizes,
        ignored,
        freeze_random,
        Limits.configured(max_tensor_mb=max_tensor_mb, max_nesting=max_nesting, max_memory_mb=max_memory_mb),
        runtime_options=runtime_options.parse(option_texts),
        feedback=_feedback(feedback),
        feedback_steps=feedback_steps,
        repeat=repeat,
        threads=threads,
    )


def _feedback(texts: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, _, source = (part.strip() for part in text.partition("="))
        if not (name and source) or name in pairs:
            raise BadInput(f"Cannot read --feedback {text!r}. Name each input once, as in --feedback state=new_state.")
        pairs[name] = source
    return pairs


def _sizes(flag: str, texts: tuple[str, ...], pattern: str, example: str) -> dict[str, tuple[int, ...]]:
    sizes = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.rpartition("="))
        if not name or "=" in name or not re.fullmatch(pattern, value):
            raise BadInput(f"Cannot read {flag} {text!r}. Write one name each time, as in {flag} {example}.")
        sizes[name] = tuple(map(int, re.findall(_SIZE, value)))
    return sizes


def with_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options above, gathered into its first parameter."""
    shared = inspect.signature(_user_options).parameters

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        command(_user_options(**{name: arguments.pop(name) for name in shared}), **arguments)

    return _OPTIONS(gathered)


def keep_only(command: click.Command, *starts: str) -> None:
    """Of the options above, hide and refuse those whose parameters start otherwise."""

    def refuse(context: click.Context, option: click.Parameter, value: Any) -> Any:
        if context.get_parameter_source(str(option.name)) == click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[0]} is not an option of {context.info_name}.")
        return value

    shared = inspect.signature(_user_options).parameters
    for option in command.params:
        if isinstance(option, click.Option) and option.name in shared and not option.name.startswith(starts):
            option.hidden, option.callback = True, refuse
