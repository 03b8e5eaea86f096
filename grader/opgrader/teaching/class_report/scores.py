"""Final scores, which only nbgrader's gradebook has."""

import statistics
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from nbgrader.api import Assignment, Grade, Gradebook, MissingEntry, SubmittedAssignment, SubmittedNotebook
from sqlalchemy import func
from sqlalchemy.exc import DatabaseError

from opgrader.errors import UsageError
from opgrader.teaching.course.graded import Graded
from opgrader.teaching.course.settings import Course


@dataclass(frozen=True)
class Scores:
    points: Mapping[str, float]  # by student
    out_of: float
    automatic: int  # how many of them the gradebook lacks
    unmarked: int  # how many still wait for a manual score

    @property
    def mean(self) -> float:
        return statistics.fmean(self.points.values())

    @property
    def median(self) -> float:
        return statistics.median(self.points.values())

    @property
    def histogram(self) -> list[int]:
        """Students in each tenth of the points, and then those with all of them."""
        tenths = Counter(min(int(round(10 * one / (self.out_of or 1), 6)), 10) for one in self.points.values())
        return [tenths[tenth] for tenth in range(11)]


@dataclass(frozen=True)
class _Recorded:
    points: Mapping[str, float] = field(default_factory=dict)
    out_of: float = 0
    unmarked: frozenset[str] = frozenset()
    names: Mapping[str, str] = field(default_factory=dict)


def read_scores(course: Course, graded: Sequence[Graded]) -> tuple[Scores, Mapping[str, str]]:
    """Of one assignment. With the full names that the gradebook knows, by student."""
    recorded = _read_gradebook(course, graded[0].assignment)
    points = {one.student: max(round(recorded.points.get(one.student, one.points), 6), 0) for one in graded}
    out_of = recorded.out_of or max(one.max_points for one in graded)
    automatic, unmarked = points.keys() - recorded.points.keys(), points.keys() & recorded.unmarked
    return Scores(points, out_of, len(automatic), len(unmarked)), recorded.names


def _read_gradebook(course: Course, assignment: str) -> _Recorded:
    if not (path := course.root / "gradebook.db").exists():  # opening it would make one
        return _Recorded()
    try:
        with warnings.catch_warnings(action="ignore"), Gradebook(f"sqlite:///{path}") as gradebook:
            # One query: nbgrader's own properties make several for each submission, and each reads every grade.
            rows = (
                gradebook.db.query(
                    SubmittedAssignment.student_id,
                    func.sum(Grade.score) - func.coalesce(SubmittedNotebook.late_submission_penalty, 0),
                    # Not needs_manual_grade, which a regrade also sets on every cell that has been marked.
                    func.max(Grade.auto_score.is_(None) & Grade.manual_score.is_(None)),
                )
                .select_from(Grade)
                .join(SubmittedNotebook)
                .join(SubmittedAssignment)
                .join(Assignment)
                .filter(Assignment.name == assignment)
                .group_by(SubmittedNotebook.id)
                .all()
            )
            return _Recorded(
                {student: points for student, points, _ in rows},
                gradebook.find_assignment(assignment).max_score,
                frozenset(student for student, _, is_unmarked in rows if is_unmarked),
                {one.id: " ".join(filter(None, [one.first_name, one.last_name])) for one in gradebook.students},
            )
    except MissingEntry:
        return _Recorded()
    except DatabaseError as error:
        raise UsageError(f"{path} cannot be read: {error.orig}.") from None
