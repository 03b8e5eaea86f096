"""The lessons: authored once in solutions/, and released blank in assignments/.

In a lesson, each cell's title is its id. A cell named after a task holds the answer, `TASK-check` scores it,
and cells named `demo-...` are left out of grading.
"""

import copy
import linecache
import re
from collections.abc import Mapping
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from opgrader.judging.spec import Namespace
from opgrader.notebooks import cpp_cells
from opgrader.notebooks.files import FORMAT, SCHEMA
from opgrader.tasks import ASSIGNMENTS, find_task

_PACKAGE = Path(__file__).parents[1]
# A wheel carries both folders inside the package; a checkout has them at its root.
DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parents[1]

DEMO = "demo-"
# A lesson in C++ is Markdown, in which its cells need not be commented out.
_FORMATS = {".py": "py:percent", ".md": "md"}


def notebook_in(folder: Path, assignment: str) -> Path:
    return folder / assignment / f"{assignment}.ipynb"


def blank(assignment: str) -> NotebookNode:
    return nbformat.read(notebook_in(DATA / "assignments", assignment), 4)


def source_of(assignment: str) -> Path:
    return next(path for suffix in _FORMATS if (path := DATA / "solutions" / f"{assignment}{suffix}").exists())


def solved(assignment: str) -> NotebookNode:
    """The lesson with its answers, as nbgrader's source notebook."""
    path = source_of(assignment)
    notebook = from_text(path.read_text(encoding="utf-8"), path.suffix)
    answers = {task.cell_id for task in ASSIGNMENTS[assignment] if task.points}
    points = {task.check_cell_id: task.points for task in ASSIGNMENTS[assignment]}
    for cell in notebook.cells:
        if cell.cell_type == "code" and not cell.id.startswith(DEMO):
            cell.metadata.nbgrader = nbgrader_marks(cell.id, cell.id in answers, points.get(cell.id))
    notebook.metadata = {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
        "opbook": {"format": FORMAT, "assignment": assignment},
    }
    return nbformat.from_dict(notebook)


def nbgrader_marks(cell_id: str, is_answer: bool, points: float | None) -> dict[str, object]:
    """Only a check has points."""
    return {
        "grade": points is not None,
        "grade_id": cell_id,
        "locked": not is_answer,
        "schema_version": SCHEMA,
        "solution": is_answer,
        "task": False,
    } | ({} if points is None else {"points": points})


def from_text(text: str, suffix: str = ".py") -> NotebookNode:
    import jupytext

    # jupytext would take a cell that is fenced as C++ for text.
    notebook = jupytext.reads(re.sub(r"(?m)^```(?:cuda|cpp)(?= title=)", "```python", text), _FORMATS[suffix])
    for cell in notebook.cells:
        # jupytext would draw a new id at each read.
        cell.id, cell.metadata = cell.metadata.get("title", cell.id), NotebookNode()
    return notebook


def with_answers(notebook: NotebookNode, answers: Mapping[str, str]) -> NotebookNode:
    """A copy in which these tasks' answer cells hold this code."""
    notebook, sources = (copy.deepcopy(notebook), {find_task(task).cell_id: code for task, code in answers.items()})
    for cell in notebook.cells:
        cell.source = sources.get(cell.id, cell.source)
    return notebook


def load_answers(notebook: NotebookNode, module: str = "__main__") -> Namespace:
    """Runs a trusted lesson's set-up and answer cells in this process."""
    namespace: Namespace = {"__name__": module}
    for cell in code_to_load(notebook):
        run_cell(cell.id, cell.source, namespace)
    return namespace


def code_to_load(notebook: NotebookNode) -> list[NotebookNode]:
    code = (cell for cell in notebook.cells if cell.cell_type == "code")
    return [cell for cell in code if not cell.id.startswith(DEMO) and not cell.id.endswith("-check")]


def run_cell(name: str, source: str, namespace: Namespace) -> None:
    if cell := cpp_cells.parse(source):
        cpp_cells.keep(cell, namespace)
        return
    # As in IPython, the file's name follows the content, and a kernel finds its source under it.
    filename = f"<{name} {hash(source):x}>"
    linecache.cache[filename] = (len(source), None, (source + "\n").splitlines(True), filename)
    exec(compile(source, filename, "exec"), namespace)
