"""Answers as Python objects: the solutions, or a student's own, straight from the notebooks of a workbook."""

import contextlib
import importlib
import io
import sys
from collections.abc import Iterator
from pathlib import Path

from opbook.ops.plain import PLAIN
from opbook.runners.program import Namespace
from opgrader.catalog import ASSIGNMENTS, TASKS
from opgrader.errors import UsageError
from opgrader.notebooks import lessons
from opgrader.notebooks.answers import Answers, read
from opgrader.notebooks.files import read_notebook
from opgrader.notebooks.lessons import INFERENCE, OPS, solutions
from opgrader.notebooks.rebuild import rebuild

# The answers that a running model is made of.
_OF_THE_RUNTIME = [TASKS[f"runtime.{name}"] for name in ("device", "allocator", "strides", "view", "dispatch")]
PARTS = (*_OF_THE_RUNTIME, *(task for task in ASSIGNMENTS[OPS] if task.names[0] in PLAIN), *ASSIGNMENTS[INFERENCE])


def workbook_at(path: Path) -> Path:
    folder = path.expanduser().resolve()
    folder = folder.parent if folder.is_file() else folder
    return folder.parent if folder.name in ASSIGNMENTS else folder  # JupyterLab opens a terminal beside the notebook


def answers_to(assignment: str, workbook: str | Path | None) -> Namespace:
    return solutions(assignment) if workbook is None else own_answers(Path(workbook), assignment)


def written_in(assignment: str, workbook: str | Path | None) -> Answers:
    """What the grader would read from a workbook's notebook. With no workbook, the solutions."""
    if workbook is None:
        return lessons.solved_answers(assignment)
    if not (path := lessons.notebook_in(workbook := workbook_at(Path(workbook)), assignment)).is_file():
        raise UsageError(f"{workbook} is not a whole workbook: it has no {assignment}/{path.name}.")
    tasks = ASSIGNMENTS[assignment]
    return read(lessons.without_demos(rebuild(lessons.blank(assignment), read_notebook(path), tasks)), tasks)


def own_answers(workbook: Path, assignment: str) -> Namespace:
    """Runs those cells in this process. A statement that fails does not stop the rest."""
    answers = written_in(assignment, workbook)
    with contextlib.redirect_stdout(io.StringIO()), _importing_from(workbook_at(workbook) / assignment):
        return lessons.load(answers)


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
