"""`%%cuda` and its kin: each compiles a cell, and runs it if it has a `main`."""

import argparse
import re
import sys
from functools import partial
from typing import Any, NoReturn

from opbook.core import progress
from opbook.devices import languages, simulator_of
from opbook.native.cell import HEADER_NAME, Cell
from opbook.native.compile import Target, build
from opbook.native.functions import MAIN
from opbook.native.language import Language
from opgrader.errors import UsageError
from opgrader.execution import recorder
from opgrader.judging.report import show
from opgrader.notebooks import cpp_cells
from opgrader.student.programs import choose_for, run_main
from opgrader.tasks import TASKS, choose_device
from opgrader.tasks.native.cell_task import CellTask

_OPTIONS = "Its options are NAME.h for a header, and --show and --device NAME for a cell that has a main."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}. {_OPTIONS}")


def register() -> None:
    ipython = sys.modules.get("IPython")
    if shell := ipython and ipython.get_ipython():

        def magic(language: Language, line: str, body: str) -> None:
            if not recorder.exchange:  # the grader reads these cells for itself
                with progress.shown(language.title):
                    run_cell(language, line, body, shell.user_ns)

        for name, language in languages().items():
            function = partial(magic, language)
            function.__doc__ = f"Compiles {language.title}, and runs it if it has a main. {_OPTIONS}"
            shell.register_magic_function(function, "cell", name)


def run_cell(language: Language, line: str, body: str, namespace: dict[str, Any]) -> None:
    parser = _Parser(f"%%{language.magic}", add_help=False)
    parser.add_argument("name", nargs="?")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--show", action="store_true")
    options, kept = parser.parse_args(line.split()), cpp_cells.CppCell(language, "\n" + body, line)
    if options.name and not (re.fullmatch(HEADER_NAME, options.name) or kept.file_name):
        parser.error(f"{options.name} is not the name of a header")

    cpp_cells.keep(kept, namespace)
    if kept.header_name:
        return
    own = [task for task in TASKS.values() if isinstance(task, CellTask) and task.language is language]
    cells = cpp_cells.cells_of(namespace, language)
    cell = cells.with_headers(kept.text)
    tasks = [task for task in own if task.defined_in(f"{parser.prog} {line}{kept.text}")]
    device = choose_for(cell, language, options.device)
    if MAIN.defined_in(cell.text):
        _run_main(cell, device, options.show)
    elif not tasks:
        build(cell, (), Target(simulator_of(device)))
    for task in tasks:  # as its check will, which then finds it built
        task.compile(cells, simulator_of(choose_device(task, options.device)))


def _run_main(cell: Cell, device: str, drawing: bool) -> None:
    printed, report, picture = run_main(cell, device, drawing)
    print(printed, end="")
    for shown in (report, picture):
        if shown:
            show(shown)
