"""Gathers each assignment's figures, and fills in the template."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from nbformat import NotebookNode

from opbook.devices import SIM
from opgrader import catalog
from opgrader.catalog import ASSIGNMENTS
from opgrader.errors import UsageError
from opgrader.notebooks.files import read_notebook
from opgrader.teaching.class_report.matches import Matches, find_matches
from opgrader.teaching.class_report.outcomes import Mistake, TaskOutcome, mistakes, task_outcomes
from opgrader.teaching.class_report.scores import Scores
from opgrader.teaching.class_report.similarity import ALIKE
from opgrader.teaching.course.graded import read_graded
from opgrader.teaching.course.records import Records, open_records
from opgrader.teaching.course.settings import Course
from opgrader.teaching.lms.scores import Score, read_scores


@dataclass(frozen=True)
class Section:
    assignment: str
    scores: Scores
    names: Mapping[str, str]
    tasks: list[TaskOutcome]
    named: list[Mistake]
    unnamed: list[Mistake]
    matches: Matches


def class_report(course: Course, assignment: str | None = None) -> tuple[str, list[Score]]:
    """The page, for one assignment or for all, and the scores that it leaves out or that may not be final."""
    with open_records(course) as records:
        scores = [one for one in read_scores(records, assignment and course.find(assignment)) if one.is_submitted]
        if not any(records.entries(name) for name in {one.assignment for one in scores}):
            what = f"No submission of {assignment}" if assignment else "Nothing"
            raise UsageError(f"{what} has been graded in {course.root}. Run `opbook grade` on it first.")
        doubtful, sections = [one for one in scores if one.note], []
        for name in course.assignments:
            if current := [one for one in scores if one.assignment == name and one.points is not None]:
                sections.append(_section(records, name, current))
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
    template = templates.get_template("page.html.jinja")
    page = template.render(course=course.root.name, sections=sections, doubtful=doubtful, alike=ALIKE)
    # A folder's name or a student's message can hold a lone surrogate, which no file can.
    return page.encode(errors="replace").decode(), doubtful


def _section(records: Records, assignment: str, scores: Sequence[Score]) -> Section:
    course = records.course
    found = [read_graded(records, records.submission(assignment, one.student.id)) for one in scores]
    graded, cells = [one for one, _ in found], {one.student: own for one, own in found}
    tasks = task_outcomes(graded)
    # An instructor may have rewritten a solution, and opbook's own is public all the same.
    ids = {task.id for task in tasks}
    stock = [name for name, own in ASSIGNMENTS.items() if any(task.id in ids for task in own)]
    solved = [_read(course, "source", assignment), *map(catalog.solved, stock)]
    matches = find_matches(
        _read(course, "release", assignment), solved, [each.id for each in graded[0].results if each.groups], cells
    )
    points = {one.student.id: one.points or 0.0 for one in scores}
    unmarked = sum(any(grade.points is None for grade in one.grades) for one in scores)
    names = {one.student.id: f"{one.student.first_name} {one.student.last_name}".strip() for one in scores}
    return Section(assignment, Scores(points, scores[0].max_points, unmarked), names, tasks, *mistakes(graded), matches)


def _read(course: Course, folder: str, assignment: str) -> NotebookNode:
    path = course.root / folder / assignment / f"{course.notebooks(assignment)[0]}.ipynb"
    try:
        return read_notebook(path)
    except UsageError as error:
        raise UsageError(f"Answers are compared with the notebook in {path.parent}, but {error}") from None
