"""The list of commands, and how warnings and errors reach the terminal."""

import atexit
import contextlib
import functools
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from jaxbandit._core.cache import cache_compilations
from jaxbandit._core.errors import InputError
from jaxbandit._version import __version__
from jaxbandit.cli._allocate import allocate
from jaxbandit.cli._cluster import cluster
from jaxbandit.cli._compare import compare
from jaxbandit.cli._design import design
from jaxbandit.cli._evaluate import evaluate
from jaxbandit.cli._exhibits import demo, list_policies, verify
from jaxbandit.cli._output import say
from jaxbandit.cli._run import run
from jaxbandit.cli._select import select
from jaxbandit.cli._show import show
from jaxbandit.cli._size import size

_FAILED, _BAD_INPUT, _INTERRUPTED = 1, 2, 130
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


# A command imports JAX, pandas and the rest only once it has checked its flags. So `--help`, and a
# mistake in the flags, are answered at once.
for _command in (
    demo,
    compare,
    size,
    design,
    allocate,
    evaluate,
    cluster,
    select,
    run,
    show,
    verify,
):
    _app.command()(_command)
_app.command("list")(list_policies)


@_app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    no_cache: Annotated[
        bool,
        typer.Option(
            "--no-cache",
            envvar="JAXBANDIT_NO_CACHE",
            help="Neither use nor keep compiled programs in your cache folder.",
        ),
    ] = False,
) -> None:
    """A Monte Carlo laboratory for sequential decisions. Start with `jaxbandit demo`."""
    if version or context.invoked_subcommand is None:
        say(f"jaxbandit {__version__}" if version else context.get_help())
        raise typer.Exit
    if "jax" not in sys.modules:  # else it is part of a larger program
        _collect_less_garbage()
        if not no_cache:
            with contextlib.suppress(InputError):  # no command needs it
                cache_compilations()


def _collect_less_garbage() -> None:
    """Python would spend a second on searching the libraries' objects, as they load and at exit."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exit with 0, with 2 after bad input, or with 130 after Ctrl-C. A bug keeps its traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a redirected one may be in cp1252
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = functools.partial(_show_warning, set())
            status = _app(arguments, prog_name="jaxbandit", standalone_mode=False)
    except typer.TyperException as error:
        _fail(f"{getattr(error, 'format_message', error.__str__)()} (see --help)")
    except InputError as error:
        _fail(str(error))
    except OSError as error:  # such as a full disk
        _fail(str(error), _FAILED)
    if status == _INTERRUPTED and arguments is None:
        sys.stdout.flush()
        os._exit(status)  # an orderly exit would wait for threads that are still compiling
    sys.exit(status or 0)


def _show_warning(said: set[str], message: Warning | str, *details: object, **more: object) -> None:
    """Once each, as an experiment has a dry run first."""
    if str(message) not in said:
        said.add(str(message))
        say(f"Warning: {message}", error=True)


def _fail(message: str, status: int = _BAD_INPUT) -> NoReturn:
    say(f"Error: {' '.join(message.splitlines())}", error=True)
    sys.exit(status)
