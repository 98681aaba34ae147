"""The `opgold` command. Each subcommand is `command` in a `NAME_command.py` file."""

import errno
import gc
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from opgold.errors import OpgoldError, unknown_name

_INTERRUPTED = 130  # as a shell reports Ctrl-C
_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF)  # click itself ends quietly on a broken pipe


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(path.stem.removesuffix("_command") for path in Path(__file__).parent.glob("*_command.py"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Imports only the command that is asked for: pandas alone would double the start-up of `check`."""
        if cmd_name not in self.list_commands(ctx):
            if ctx.resilient_parsing or cmd_name.startswith("-"):
                return None
            raise unknown_name("command", cmd_name, self.list_commands(ctx))
        gc.disable()  # imports make many objects and no garbage
        command: click.Command = import_module(f"{__name__}.{cmd_name}_command").command
        gc.freeze()
        gc.enable()
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)


@click.group(cls=_Commands, context_settings={"show_default": True, "max_content_width": 120})
@click.version_option(package_name="opgold", message="opgold %(version)s", help="Show the version.")
def _opgold() -> None:
    """Test ML runtimes, converters and devices for wrong outputs, CPU fallback and slowdowns.

    Exit status: 0 all as expected, 1 something is not, 2 bad usage or input, or a device or release that cannot be had.
    """


def _start_check() -> None:
    # The host multiplies no matrices, and BLAS's idle threads would spin on the core that the worker needs.
    if own := "OPENBLAS_NUM_THREADS" not in os.environ:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from opgold.devices.worker_executor import start_default_worker  # and with it numpy

    if own:
        del os.environ["OPENBLAS_NUM_THREADS"]
    if not any(word.startswith(("--runtime", "--device", "--help")) for word in sys.argv):
        start_default_worker()


def main() -> None:
    if sys.argv[1:2] == ["check"]:
        gc.disable()  # until the command is imported
        _start_check()
    try:
        try:
            _opgold(prog_name="opgold")
        finally:
            print(end="", flush=True)  # here a failure can still be explained
    except OpgoldError as error:
        print(f"opgold: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if error.filename or error.errno not in _CANNOT_WRITE:
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Python flushes once more as it ends
        cure = "Free some space, or send it elsewhere."
        print(f"opgold: Cannot write the output: {error.strerror}. {cure}", file=sys.stderr)
        sys.exit(2)
