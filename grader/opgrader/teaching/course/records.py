"""A course's gradebook and folders, wherever its nbgrader_config.py puts them."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from nbgrader import api
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import AssignLatePenalties
from sqlalchemy.exc import SQLAlchemyError
from traitlets.config import Config

from opgrader.environment import put_scripts_on_path
from opgrader.errors import UsageError
from opgrader.teaching.course.create import load_config
from opgrader.teaching.course.settings import Course
from opgrader.teaching.course.submission import Submission


@dataclass(frozen=True)
class Grade:
    """The scores of one graded cell."""

    cell: str
    automatic: float | None
    manual: float | None
    extra_credit: float | None
    max_points: float
    is_flagged: bool = False  # as "needs manual grading", in Formgrader

    @property
    def is_by_hand(self) -> bool:
        return self.manual is not None or bool(self.extra_credit)

    @property
    def points(self) -> float | None:
        """None until the cell is marked by hand."""
        given = self.automatic if self.manual is None else self.manual
        return None if given is None else given + (self.extra_credit or 0)


@dataclass(frozen=True)
class Entry:
    """What the gradebook holds of one submission."""

    grades: tuple[Grade, ...] = ()
    time: datetime | None = None
    due: datetime | None = None  # with this student's extension
    late_penalty: float = 0

    @property
    def raw_points(self) -> float:
        return round(sum((grade.points or 0 for grade in self.grades), 0.0), 6)

    @property
    def seconds_late(self) -> float:
        return max((self.time - self.due).total_seconds(), 0) if self.time and self.due else 0


@dataclass(frozen=True)
class Records:
    course: Course
    config: Config
    directory: CourseDirectory
    gradebook: api.Gradebook

    def require(self, assignments: Iterable[str]) -> None:
        """Refuses assignments whose notebook the gradebook does not know."""
        known = {name for (name,) in self.gradebook.db.query(api.Notebook.name)}
        if name := min(set(assignments) - known, default=None):
            raise UsageError(f"The gradebook does not know {name}. Run `nbgrader generate_assignment {name} --force`.")

    def submission(self, assignment: str, student: str) -> Submission:
        folder = self.directory.format_path(self.directory.submitted_directory, student, assignment)
        return Submission(assignment, student, Path(folder))

    def scored(self, one: Submission) -> Path:
        """The path of the scored notebook."""
        folder = self.directory.format_path(self.directory.autograded_directory, one.student, one.assignment)
        return Path(folder, f"{one.assignment}.ipynb")

    def page(self, one: Submission) -> Path:
        """The path of the feedback page."""
        folder = self.directory.format_path(self.directory.feedback_directory, one.student, one.assignment)
        return Path(folder, f"{one.assignment}.html")

    def entry(self, one: Submission) -> Entry:
        return self.entries(one.assignment, one.student).get(one.student, Entry())

    def entries(self, assignment: str, student: str | None = None) -> dict[str, Entry]:
        """By student. It is one query: nbgrader's own properties make several for each submission."""
        submitted, grade = api.SubmittedAssignment, api.Grade
        query = (
            self.gradebook.db.query(submitted.student_id, submitted.timestamp, submitted.extension)
            .add_columns(api.Assignment.duedate, api.SubmittedNotebook.late_submission_penalty, api.BaseCell.name)
            .add_columns(grade.auto_score, grade.manual_score, grade.extra_credit, grade.max_score)
            .add_columns(grade.needs_manual_grade)
            .select_from(grade)
            .join(api.BaseCell, grade.cell_id == api.BaseCell.id)
            .join(api.SubmittedNotebook, grade.notebook_id == api.SubmittedNotebook.id)
            .join(submitted)
            .join(api.Assignment)
            .filter(api.Assignment.name == assignment)
            .order_by(api.BaseCell.name)
        )
        grades = defaultdict(list)
        for row in query if student is None else query.filter(submitted.student_id == student):
            grades[tuple(row[:5])].append(Grade(*row[5:]))
        self.gradebook.db.rollback()  # so that the next look is a fresh one
        return {
            name: Entry(tuple(own), time, due and due + (extension or timedelta()), penalty or 0.0)
            for (name, time, extension, due, penalty), own in grades.items()
        }

    def comments(self, assignment: str, student: str | None = None) -> dict[str, dict[str, str]]:
        """The instructor's, by student and then by cell."""
        submitted, comment = api.SubmittedAssignment, api.Comment
        query = (
            self.gradebook.db.query(submitted.student_id, api.BaseCell.name, comment.manual_comment)
            .select_from(comment)
            .join(api.BaseCell, comment.cell_id == api.BaseCell.id)
            .join(api.SubmittedNotebook, comment.notebook_id == api.SubmittedNotebook.id)
            .join(submitted)
            .join(api.Assignment)
            .filter(api.Assignment.name == assignment, comment.manual_comment != "")
            .order_by(api.BaseCell.name)
        )
        comments: dict[str, dict[str, str]] = defaultdict(dict)
        for name, cell, text in query if student is None else query.filter(submitted.student_id == student):
            comments[name][cell] = text
        return comments

    def penalty_for(self, student: str, points: float, seconds_late: float) -> float:
        """What the course's late policy takes from a score."""
        if not seconds_late:
            return 0.0
        try:
            (policy := AssignLatePenalties(config=self.config)).init_plugin()
            penalty = policy.plugin_inst.late_submission_penalty(student, points, seconds_late)
            return round(float(max(min(penalty or 0, points), 0)), 6)
        except Exception as error:  # it is the instructor's own Python
            raise UsageError(f"The late penalty cannot be computed: {type(error).__name__}: {error}") from None


@contextmanager
def open_records(course: Course, config: Config | None = None) -> Iterator[Records]:
    """`config` is nbgrader's, if one of its commands has loaded it already."""
    config = config or load_config(course.root)
    directory = CourseDirectory(config=config, root=str(course.root))
    file = directory.db_url.removeprefix("sqlite:///")
    if file != directory.db_url and not (course.root / file).is_file():  # nbgrader would start an empty one
        raise UsageError(f"The gradebook, {file}, is missing. `nbgrader generate_assignment` starts a new one.")
    put_scripts_on_path()  # nbgrader runs the `alembic` command to stamp an empty gradebook
    try:
        with warnings.catch_warnings(action="ignore"):  # SQLAlchemy's, about nbgrader's use of it
            with chdir(course.root):  # the URL may hold a relative path
                gradebook = api.Gradebook(directory.db_url, directory.course_id)
            with gradebook:
                yield Records(course, config, directory, gradebook)
    except SQLAlchemyError as error:
        raise UsageError(f"The gradebook cannot be used: {str(error).splitlines()[0]}.") from None
    except api.MissingEntry as error:
        raise UsageError(f"The gradebook is incomplete. {error}.") from None
