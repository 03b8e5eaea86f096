"""Renders feedback pages with nbgrader's templates, which are compiled once for a class."""

import copy
from collections.abc import Mapping
from typing import Any

from nbconvert.exporters import HTMLExporter, TemplateExporter
from nbformat import NotebookNode
from nbgrader import utils
from nbgrader.converters import GenerateFeedback
from nbgrader.preprocessors import GetGrades

from opgrader.teaching.course.records import Entry
from opgrader.teaching.course.submission import Submission


class _KeepsPage(TemplateExporter):
    def from_notebook_node(self, *arguments: Any, **options: Any) -> Any:
        self.page, resources = super().from_notebook_node(*arguments, **options)
        return "", resources


class _Exporter(HTMLExporter, _KeepsPage):
    """HTMLExporter parses the finished page, to add attributes for JupyterLab's theme. That is most of its time."""

    def from_notebook_node(self, *arguments: Any, **options: Any) -> Any:
        _, resources = super().from_notebook_node(*arguments, **options)
        return self.page, resources


class Renderer:
    def __init__(self, settings: GenerateFeedback) -> None:
        kind = _Exporter if settings.exporter_class is HTMLExporter else settings.exporter_class
        self._exporter, self._db_url = kind(parent=settings, config=settings.config), settings.coursedir.db_url
        for step in settings.preprocessors:
            if step is not GetGrades:
                self._exporter.register_preprocessor(step)

    def render(self, one: Submission, scored: NotebookNode, entry: Entry, comments: Mapping[str, str]) -> str:
        """`entry` and `comments` take the place of GetGrades, so that the page is made before anything is stored."""
        notebook, grades = copy.deepcopy(scored), {grade.cell: grade for grade in entry.grades}
        for cell in notebook.cells:
            marks = cell.metadata.get("nbgrader", {})
            if utils.is_solution(cell) or utils.is_task(cell):
                marks["comment"] = comments.get(marks["grade_id"])
            if utils.is_grade(cell) or utils.is_task(cell):
                grade = grades[marks["grade_id"]]
                marks.update(score=grade.points or 0.0, points=grade.max_points)
        facts = {
            "student": one.student,
            "assignment": one.assignment,
            "notebook": one.assignment,
            "db_url": self._db_url,
            "score": entry.raw_points - entry.late_penalty,
            "max_score": sum(grade.max_points for grade in entry.grades),
            "late_penalty": entry.late_penalty,
        }
        return self._exporter.from_notebook_node(notebook, {"nbgrader": facts})[0]
