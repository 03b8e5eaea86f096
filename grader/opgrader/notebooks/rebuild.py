"""The notebook that gets graded: the released one, less its demos, with the student's answers and helpers.

Nothing else comes from the submission, so editing, skipping or deleting a check changes no score.
"""

import copy
from collections import defaultdict
from collections.abc import Sequence

from nbformat import NotebookNode, v4

from opgrader.notebooks.lessons import DEMO
from opgrader.tasks.spec import Task

_UNUSED = "an untouched stub, of a task that is answered in another cell"


def rebuild(released: NotebookNode, submitted: NotebookNode, tasks: Sequence[Task]) -> NotebookNode:
    """What was repaired is listed in `metadata.opbook.notes`."""
    notes: list[str] = []
    given = {cell.id: cell for cell in released.cells}
    written = {task.cell_id for task in tasks} | {i for i, c in given.items() if _is_solution(c)}
    names = _identify(released, submitted, tasks, notes)
    last = {name: number for number, name in enumerate(names)}

    answers: dict[str, str] = {}
    helpers: dict[str, list[str]] = defaultdict(list)  # by the released cell that they follow
    anchor = ""
    for number, (name, cell) in enumerate(zip(names, submitted.cells, strict=True)):
        if name in written and last[name] == number:
            answers[name] = cell.source
        elif cell.cell_type == "code" and cell.source.strip() and name != _UNUSED:
            is_own = name not in given or name in written
            # An edited set-up or demo cell may hold an import or a helper that an answer needs.
            if is_own or (cell.source != given[name].source and not _is_graded(given[name])):
                helpers[anchor if is_own else name].append(cell.source)
        if name in given and (name not in written or last[name] == number):
            anchor = name
    notes += [
        f"The answer cell {name} appears {names.count(name)} times. The last was graded."
        for name in sorted(written)
        if names.count(name) > 1
    ]

    notebook = copy.deepcopy(released)
    cells, notebook.cells = notebook.cells, [v4.new_code_cell(source) for source in helpers[""]]
    for cell in cells:
        cell.source = answers.get(cell.id, cell.source)
        if not cell.id.startswith(DEMO):
            notebook.cells.append(cell)
        notebook.cells += [v4.new_code_cell(source) for source in helpers[cell.id]]
    notebook.metadata.setdefault("opbook", {})["notes"] = notes
    return notebook


def _identify(released: NotebookNode, submitted: NotebookNode, tasks: Sequence[Task], notes: list[str]) -> list[str]:
    """For each submitted cell, the id of the released cell that it is, or ""."""
    stubs = {cell.id: cell.source for cell in released.cells}
    # A new cell that only repeats a stub is not an answer cell, if the real one is still there.
    present = {cell.id for cell in submitted.cells}
    by_source = {source: name for name, source in stubs.items() if name not in present}
    names = [cell.id if cell.id in stubs else by_source.get(cell.source, "") for cell in submitted.cells]

    for task in tasks:
        defining = [n for n, c in enumerate(submitted.cells) if c.cell_type == "code" and task.defined_in(c.source)]
        # JupyterLab copies a cell's name along with it, so a copy may since have become something else.
        copies = [number for number, name in enumerate(names) if name == task.cell_id]
        if set(copies) & set(defining):
            for number in set(copies) - set(defining):
                names[number] = ""
        unnamed = [number for number in defining if not names[number]]
        if unnamed and all(submitted.cells[number].source == stubs.get(task.cell_id) for number in copies):
            for number in copies:
                names[number] = _UNUSED
            names[unnamed[-1]] = task.cell_id
            notes.append(
                f"The answer cell {task.cell_id} is missing or blank. The last cell that defines it was graded."
            )
    return names


def _is_solution(cell: NotebookNode) -> bool:
    return bool(cell.metadata.get("nbgrader", {}).get("solution"))


def _is_graded(cell: NotebookNode) -> bool:
    return bool(cell.metadata.get("nbgrader", {}).get("grade"))
