"""One of nbgrader's assignments may have several notebooks. opbook grades them as one, joined end to end.

In the joined notebook, a cell of any but the main one is named NOTEBOOK/CELL, and so is its grade.
"""

import copy
from collections.abc import Mapping

from nbformat import NotebookNode


def cell_name(notebook: str, main: str, cell: str) -> str:
    return cell if notebook == main else f"{notebook}/{cell}"


def joined(notebooks: Mapping[str, NotebookNode]) -> NotebookNode:
    """The first is the main one."""
    (main, whole), *others = copy.deepcopy(dict(notebooks)).items()
    for name, notebook in others:
        for cell in notebook.cells:
            _rename(cell, cell_name(name, main, cell.id))
        whole.cells += notebook.cells
    return whole


def split(whole: NotebookNode, names: list[str]) -> dict[str, NotebookNode]:
    """The reverse. The main one alone keeps the results."""
    if len(names) == 1:
        return {names[0]: whole}
    shared = {key: value for key, value in whole.metadata.items() if key != "opbook"}
    parts = {name: NotebookNode(whole | {"cells": [], "metadata": shared}) for name in names}
    parts[names[0]].metadata = whole.metadata
    for cell in copy.deepcopy(whole.cells):
        name, _, own = cell.id.rpartition("/")
        _rename(cell, own)
        parts[name or names[0]].cells.append(cell)
    return parts


def _rename(cell: NotebookNode, name: str) -> None:
    cell.id = name
    if "grade_id" in cell.metadata.get("nbgrader", {}):
        cell.metadata.nbgrader.grade_id = name
