"""Final scores from the gradebook, with manual scores, extra credit and late penalties."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from opgrader.errors import UsageError
from opgrader.teaching.course.settings import Course
from opgrader.teaching.lms import store
from opgrader.teaching.lms.gradebook import open_gradebook
from opgrader.teaching.lms.naming import PARTICIPANT

NOT_SUBMITTED = "nothing was submitted"


@dataclass(frozen=True)
class Student:
    id: str
    last_name: str = ""
    first_name: str = ""
    email: str = ""
    lms_user_id: str = ""

    @property
    def from_moodle(self) -> bool:
        return self.lms_user_id.startswith(PARTICIPANT)


@dataclass(frozen=True)
class Cell:
    id: str
    points: float | None  # None until it is marked by hand
    max_points: float


@dataclass(frozen=True)
class Score:
    student: Student
    assignment: str
    max_points: float
    raw_points: float | None = None  # None if there is no result, which is not a zero
    late_penalty: float = 0
    time: datetime | None = None
    cells: tuple[Cell, ...] = ()
    note: str = ""  # why there is no result, or why it may not be final

    @property
    def points(self) -> float | None:
        return None if self.raw_points is None else round(max(0.0, self.raw_points - self.late_penalty), 6)


def read_scores(course: Course, assignment: str | None) -> list[Score]:
    """For each student, in that assignment or in each that has a submission."""
    scores = []
    with open_gradebook(course) as gradebook:
        students = {one.id: _student(one) for one in gradebook.students}
        for entry in [gradebook.find_assignment(assignment)] if assignment else gradebook.assignments:
            graded = {one.student_id: one for one in entry.submissions}
            folders = (course.root / "submitted").glob(f"*/{entry.name}/")
            submitters = {folder.parent.name for folder in folders} | graded.keys()
            # Moodle gives a student a new number, and so a new id here, in each assignment.
            absent = {one.id for one in students.values() if not one.from_moodle} if submitters else set()
            for name in sorted(submitters | absent):
                blank = Score(students.get(name, Student(name)), entry.name, entry.max_score, note=NOT_SUBMITTED)
                scores.append(_score(course, blank, graded.get(name)) if name in submitters else blank)
    if not scores:
        raise UsageError(f"There are no submissions{f' of {assignment}' * bool(assignment)} to export.")
    return scores


def _student(entry: Any) -> Student:
    return Student(entry.id, entry.last_name or "", entry.first_name or "", entry.email or "", entry.lms_user_id or "")


def _score(course: Course, blank: Score, submission: Any) -> Score:
    grades = [grade for notebook in submission.notebooks for grade in notebook.grades] if submission else []
    cells = tuple(
        Cell(grade.name, None if grade.auto_score is grade.manual_score is None else grade.score, grade.max_score)
        for grade in grades
    )
    if all(cell.points is None for cell in cells):
        return replace(blank, note="it has not been graded. Run `opbook grade`")
    folder, scored = (course.root / top / blank.student.id / blank.assignment for top in ("submitted", "autograded"))
    try:
        retimed = store.time_in(folder) not in (None, submission.timestamp)
    except UsageError as error:
        return replace(blank, note=str(error).removesuffix("."))
    replaced = store.read(folder, store.RECEIPT) and not scored.is_dir()
    excused = submission.late_submission_penalty and not submission.total_seconds_late
    if replaced or retimed or excused:
        return replace(blank, note="it, its time or its due date has changed since it was graded. Run `opbook grade`")
    doubts = []
    if waiting := [cell.id for cell in cells if cell.points is None]:
        doubts.append(f"no score has been given for {', '.join(sorted(waiting))}")
    if not submission.timestamp and store.LATE_NOTE in store.read(folder, store.NOTES):
        doubts.append("Canvas marks it as late, but with no time it has no late penalty")
    return replace(
        blank,
        raw_points=round(submission.score, 6),
        late_penalty=round(submission.late_submission_penalty, 6),
        time=submission.timestamp,
        cells=cells,
        note="; ".join(doubts),
    )
