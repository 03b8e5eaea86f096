"""nbgrader has one stub for a notebook. A C++ cell needs its own."""

from typing import Any

from nbformat import NotebookNode
from nbgrader.converters import GenerateAssignment
from nbgrader.preprocessors import ClearSolutions
from traitlets.config import Config

from opgrader.notebooks import cpp_cells


class ClearEachLanguage(ClearSolutions):
    def preprocess_cell(self, cell: NotebookNode, resources: Any, cell_index: int) -> tuple[NotebookNode, Any]:
        if cell.cell_type != "code" or not cpp_cells.parse(cell.source):
            return super().preprocess_cell(cell, resources, cell_index)
        self.code_stub.setdefault("cpp", cpp_cells.STUB)
        return super().preprocess_cell(cell, {**resources, "language": "cpp"}, cell_index)[0], resources


def use_own_stubs(config: Config) -> None:
    usual = GenerateAssignment.preprocessors.default()
    config.GenerateAssignment.preprocessors = [ClearEachLanguage if step is ClearSolutions else step for step in usual]
