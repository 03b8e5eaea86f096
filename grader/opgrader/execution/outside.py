"""C++ answers are graded with no Jupyter kernel: the grader reads their text, and builds and runs it for itself.

So nothing that a notebook's Python does can change a finding or a counter.
"""

import contextlib
import io
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from opbook.devices import languages
from opbook.native.cell import Cell
from opbook.native.compile import Target, build
from opbook.native.session import Session
from opbook.runners import wire
from opgrader.execution.attempt import attempt
from opgrader.execution.recorder import Exchange
from opgrader.judging.spec import Namespace, Task
from opgrader.notebooks import cpp_cells, cpp_files
from opgrader.tasks import TASKS, choose_device
from opgrader.tasks.native.cell_task import CellTask

ORDER = "order.json"
_TASKS = [task for task in TASKS.values() if isinstance(task, CellTask)]


def walk(notebook: NotebookNode) -> Iterator[tuple[Task | None, Namespace]]:
    """Each check's task with the cells above it, and at the end, None with all of them."""
    checks, answers = {task.check_cell_id: task for task in _TASKS}, {task.cell_id: task for task in _TASKS}
    namespace: Namespace = {}
    for cell in notebook.cells:
        if cell.cell_type != "code":
            continue
        if cell.id in checks:
            yield checks[cell.id], namespace
        elif parsed := cpp_cells.parse(cell.source):
            # In a task's own cell, a name that was copied from another task's must not hide the answer.
            hides = cell.id in answers and (parsed.header_name or parsed.file_name == answers[cell.id].not_in)
            cpp_cells.keep(replace(parsed, options="") if hides else parsed, namespace)
        elif cell.id in answers:  # it has lost its first line
            cpp_cells.keep(cpp_cells.CppCell(answers[cell.id].language, cell.source), namespace)
        elif "magic" in cell.metadata:  # a file
            cpp_files.keep(
                cpp_cells.cells_of(namespace, languages()[cell.metadata.magic]), cell.metadata.file, cell.source
            )
    yield None, namespace


def _say_ready() -> None:
    """The grader closes the pipe after one byte, so any later write to it would kill this process."""
    pipe = os.dup(1)
    os.dup2(2, 1)
    os.write(pipe, b".")
    os.close(pipe)


def main() -> None:
    """Records each task of an order, in the folder that the command line names."""
    exchange = Exchange(Path(sys.argv[1]))
    order = json.loads((exchange.folder / ORDER).read_text(encoding="utf-8"))
    devices = {task: choose_device(TASKS[task], device) for task, device in order["devices"].items()}
    for device in order["prove"]:  # a compiler that cannot work in here must not look like a student's mistake
        session = Session(Target(device))
        session.load(build(Cell(""), (), Target(device)))
        session.close()
    _say_ready()
    for task, namespace in walk(nbformat.from_dict(order["notebook"])):
        if task and task.id in devices:
            inputs = wire.unpack(exchange.inputs(task.id).read_bytes())
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                record = attempt(task, namespace, inputs, devices[task.id])
            exchange.printed(task.id).write_text(printed.getvalue(), encoding="utf-8", errors="replace")
            exchange.write(task.id, record)
