"""The `opbook` command: it gathers those in commands/, and turns their errors into a line and an exit status."""

import atexit
import gc
import io
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from opbook import CheckpointError
from opbook.core.errors import Trouble
from opbook.core.translations import VARIABLE
from opgrader import terminal
from opgrader.commands import authoring, chat, course, demo, devices, lms, pulls, report, workbook
from opgrader.commands.help import translate_help
from opgrader.errors import UsageError, find_language

app = typer.Typer(
    help="Learn how a language model runs on hardware.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for commands in (workbook, chat, devices, course, demo, authoring, lms, report, pulls):
    app.add_typer(commands.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"opbook {version('opbook')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    atexit.register(gc.freeze)  # or Python ends with a second's search for cycles among PyTorch's objects
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows gives a pipe its code page, which lacks our symbols and many students' names.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        if name := os.environ.get(VARIABLE):
            find_language(name, VARIABLE)
        translate_help(command := typer.main.get_command(app))
        command(prog_name="opbook")
    except (UsageError, OSError, Trouble, CheckpointError) as error:
        terminal.warn(str(error))
        sys.exit(2)
