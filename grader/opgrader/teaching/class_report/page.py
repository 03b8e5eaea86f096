"""Gathers each assignment's figures, and fills in the template."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from nbformat import NotebookNode

from opbook.devices import SIM
from opgrader import catalog
from opgrader.catalog import find_assignment
from opgrader.errors import UsageError
from opgrader.notebooks import lessons
from opgrader.notebooks.files import read_notebook
from opgrader.teaching.class_report.matches import Matches, find_matches
from opgrader.teaching.class_report.outcomes import Mistake, TaskOutcome, mistakes, task_outcomes
from opgrader.teaching.class_report.scores import Scores, read_scores
from opgrader.teaching.class_report.similarity import ALIKE
from opgrader.teaching.course.graded import Graded, all_graded
from opgrader.teaching.course.settings import Course


@dataclass(frozen=True)
class Section:
    assignment: str
    scores: Scores
    names: Mapping[str, str]
    ungraded: list[str]
    tasks: list[TaskOutcome]
    named: list[Mistake]
    unnamed: list[Mistake]
    matches: Matches


def class_report(course: Course, assignment: str | None = None) -> str:
    """The whole page, for one assignment or for all that have been graded."""
    found = all_graded(course, assignment and find_assignment(assignment))
    sections = [_section(course, name, list(each)) for name, each in groupby(found, lambda one: one[0].assignment)]
    if not sections:
        what = f"No submission of {assignment}" if assignment else "Nothing"
        raise UsageError(f"{what} has been graded in {course.root}. Run `opbook grade` on it first.")
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["number"] = lambda value: f"{round(value, 2):g}"
    templates.filters["device"] = lambda name: f"{name} (simulated)" if name.endswith(SIM) else name
    page = templates.get_template("page.html.jinja").render(course=course.root.name, sections=sections, alike=ALIKE)
    # A folder's name or a student's message can hold a lone surrogate, which no file can.
    return page.encode(errors="replace").decode()


def _section(course: Course, assignment: str, found: Sequence[tuple[Graded, dict[str, str]]]) -> Section:
    graded, cells = [one for one, _ in found], {one.student: own for one, own in found}
    tasks = task_outcomes(graded)
    # An instructor may have rewritten a solution, and opbook's own is public all the same.
    solved = [_read(course, "source", assignment), catalog.solved(assignment)]
    matches = find_matches(_read(course, "release", assignment), solved, [task.id for task in tasks], cells)
    submitted = {path.parent.name for path in (course.root / "submitted").glob(f"*/{assignment}") if path.is_dir()}
    ungraded = sorted(submitted - cells.keys())
    return Section(assignment, *read_scores(course, graded), ungraded, tasks, *mistakes(graded), matches)


def _read(course: Course, folder: str, assignment: str) -> NotebookNode:
    path = lessons.notebook_in(course.root / folder, assignment)
    try:
        return read_notebook(path)
    except UsageError as error:
        raise UsageError(f"Answers are compared with the notebook in {path.parent}, but {error}") from None
