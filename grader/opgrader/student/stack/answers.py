"""Answers as Python objects: the solutions, or a student's own, straight from the notebooks of a workbook."""

import contextlib
import importlib
import io
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from opbook.ops.plain import PLAIN
from opbook.runners.outcomes import as_fault
from opgrader.errors import UsageError
from opgrader.execution import outside
from opgrader.judging.spec import Namespace
from opgrader.notebooks import cpp_cells, lessons
from opgrader.notebooks.files import read_notebook
from opgrader.notebooks.rebuild import rebuild
from opgrader.tasks import ASSIGNMENTS, TASKS

RUNTIME, OPS, INFERENCE, CUDA = "1-runtime", "2-ops", "3-inference", "4-port-cuda"
# Under this key, a student's namespace has the error of each task whose cell could not be run.
FAULTS = "<faults>"

# The answers that a running model is made of.
_OF_THE_RUNTIME = [TASKS[f"runtime.{name}"] for name in ("device", "allocator", "strides", "view", "dispatch")]
PARTS = (*_OF_THE_RUNTIME, *(task for task in ASSIGNMENTS[OPS] if task.names[0] in PLAIN), *ASSIGNMENTS[INFERENCE])


@cache
def solutions(assignment: str) -> Namespace:
    # Under this name, an error is traced past these lines to the student's.
    return lessons.load_answers(lessons.solved(assignment), module=__name__)


def workbook_at(path: Path) -> Path:
    folder = path.expanduser().resolve()
    folder = folder.parent if folder.is_file() else folder
    return folder.parent if folder.name in ASSIGNMENTS else folder  # JupyterLab opens a terminal beside the notebook


def answers_to(assignment: str, workbook: str | Path | None) -> Namespace:
    return solutions(assignment) if workbook is None else own_answers(Path(workbook), assignment)


def own_answers(workbook: Path, assignment: str) -> Namespace:
    """Runs the cells that the grader would, in this process. As there, a cell that fails does not stop the rest."""
    workbook = workbook_at(workbook)
    if not (path := lessons.notebook_in(workbook, assignment)).is_file():
        raise UsageError(f"{workbook} is not a whole workbook: it has no {assignment}/{path.name}.")
    tasks = ASSIGNMENTS[assignment]
    namespace: Namespace = {"__name__": "__main__", FAULTS: {}}
    notebook = rebuild(lessons.blank(assignment), read_notebook(path), tasks)
    if not any(task.in_python for task in tasks):
        return next(namespace for task, namespace in outside.walk(notebook) if task is None)
    with contextlib.redirect_stdout(io.StringIO()), _importing_from(path.parent):
        for cell in lessons.code_to_load(notebook):
            try:
                lessons.run_cell(cell.id, _without_magics(cell.source), namespace)
            except (Exception, SystemExit) as error:
                namespace[FAULTS] |= {task.id: as_fault(error) for task in tasks if task.defined_in(cell.source)}
            namespace["check"] = _NoChecks()
    return namespace


class _NoChecks:
    """A student's extra checks, and the demonstrations that wait for them, would only cost time."""

    def __call__(self, *_: Any, **__: Any) -> bool:
        return False

    def __getattr__(self, _: str) -> "_NoChecks":
        return self


def _without_magics(source: str) -> str:
    """`%%time` and `!pip` mean nothing outside IPython. The lines keep their numbers."""
    if cpp_cells.parse(source):
        return source
    try:
        compile(source, "<string>", "exec")
    except SyntaxError:
        return re.sub(r"^([ \t]*)(?:%%?|!)[A-Za-z].*$", r"\1pass", source, flags=re.MULTILINE)
    return source


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """A notebook may import the .py files beside it. They are read afresh, and two notebooks may share a name."""
    names = {path.stem for path in folder.glob("*.py")} - sys.stdlib_module_names
    # Another notebook's helper gives way. A library of that name would not in the notebook's own process.
    places = {name: Path(getattr(sys.modules.get(name), "__file__", None) or "").parent for name in names}
    aside = {name: sys.modules.pop(name) for name, place in places.items() if place.name in ASSIGNMENTS}
    names -= sys.modules.keys()
    sys.path.insert(0, entry := str(folder.resolve()))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(entry)
        for name in names:
            sys.modules.pop(name, None)
        sys.modules.update(aside)
