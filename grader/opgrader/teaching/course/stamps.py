"""Tells what has changed since a submission was last graded. A stamp is only a shortcut, and can be deleted."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from nbgrader.api import Gradebook, MissingEntry

from opgrader.environment import build_id
from opgrader.notebooks import lessons
from opgrader.tasks import own
from opgrader.teaching.course.assignment import Assignment
from opgrader.teaching.course.create import CONFIG_FILE
from opgrader.teaching.course.submission import Submission, Work

FOLDER = ".opbook"
_FORMAT = 1


@dataclass(frozen=True)
class Stamp:
    """Digests. It is written last, so that a grader that was killed half way leaves none that fits."""

    work: str  # all that decides the automatic scores
    scores: str  # those scores, as they are stored
    feedback: str  # the page, and all else that it and the late penalty depend on


def digest_of(assignment: Assignment, work: Work) -> str:
    course, folder = assignment.course, assignment.path.parent
    own_tasks = [_content(own.file_of(folder, task.id)) for task in assignment.tasks]
    settings = build_id(), course.seed, course.device, assignment.devices, course.limits, bool(course.sandbox)
    cells = [cell.source for cell in work.notebook.cells]
    return _digest(settings, _content(assignment.path), own_tasks, cells, work.notebook.metadata.opbook, work.files)


def stamp_now(root: Path, gradebook: Gradebook, one: Submission, work: str) -> Stamp | None:
    try:
        stored = gradebook.find_submission_notebook(one.assignment, one.assignment, one.student)
        automatic = sorted((grade.cell_id, grade.auto_score) for grade in stored.grades)
        manual = sorted((grade.cell_id, grade.manual_score, grade.extra_credit) for grade in stored.grades)
        comments = sorted((comment.cell_id, comment.manual_comment) for comment in stored.comments)
        lateness = one.timestamp(), stored.assignment.total_seconds_late, _content(root / CONFIG_FILE)
    except MissingEntry:
        return None
    finally:
        gradebook.db.rollback()  # so that the next look is a fresh one
    notebook = lessons.notebook_in(root / "autograded" / one.student, one.assignment)
    page = lessons.notebook_in(root / "feedback" / one.student, one.assignment).with_suffix(".html")
    secret = _content(path) if one.holds(path := one.folder / "submission_secret.txt") else ""
    return Stamp(
        work, _digest(automatic, _content(notebook)), _digest(manual, comments, lateness, secret, _content(page))
    )


def read_stamp(root: Path, one: Submission) -> Stamp | None:
    try:
        stored = json.loads(_file(root, one).read_bytes())
        return Stamp(**stored) if stored.pop("format") == _FORMAT else None
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return None


def write_stamp(root: Path, one: Submission, stamp: Stamp) -> None:
    (path := _file(root, one)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"format": _FORMAT, **asdict(stamp)}), encoding="utf-8")


def _file(root: Path, one: Submission) -> Path:
    return root / FOLDER / "stamps" / one.student / f"{one.assignment}.json"


def _content(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
