"""`opbook grade`: workers run the notebooks, and this process alone judges them and keeps the gradebook."""

import contextlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

import nbformat
from nbformat import NotebookNode
from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from sqlalchemy.exc import SQLAlchemyError
from traitlets.config import Config

from opbook import DeviceError
from opbook.core.errors import Trouble
from opgrader.environment import put_scripts_on_path
from opgrader.errors import UsageError
from opgrader.execution.job import Run
from opgrader.execution.workers import Workers, as_finished
from opgrader.notebooks import lessons
from opgrader.teaching.course import stamps
from opgrader.teaching.course.assignment import Assignment
from opgrader.teaching.course.create import load_config
from opgrader.teaching.course.graded import Graded, graded_in
from opgrader.teaching.course.lock import alone_in
from opgrader.teaching.course.recording import record
from opgrader.teaching.course.settings import Course
from opgrader.teaching.course.submission import Submission, Work


@dataclass(frozen=True)
class Ungraded:
    """Something on our side failed, so the submission has no result. That is not a score of zero."""

    student: str
    assignment: str
    reason: str


def grade(
    course: Course, submissions: Sequence[Submission], workers: Workers, force: bool = False
) -> Iterator[Graded | Ungraded]:
    """Yields each submission as soon as its scores are in the gradebook and its feedback is written."""
    config = load_config(course.root)
    directory = CourseDirectory(config=config, root=str(course.root))
    submissions = [one for one in submissions if one.student not in directory.student_id_exclude.split(",")]
    assignments = {name: Assignment(course, name, workers.why_not) for name in {s.assignment for s in submissions}}
    with alone_in(course), _gradebook(directory, [*assignments]) as gradebook:
        batch, changed = _Batch(course, config, gradebook, assignments), []
        for one in submissions:
            try:
                if not force and (graded := batch.unchanged(one)):
                    yield graded
                else:
                    changed.append(one)
            except Exception as error:  # one submission never stops the others
                yield _ungraded(one, error)
        for (one, work), done in as_finished((batch.start(one, workers) for one in changed), workers):
            try:
                yield batch.finish(one, done.result(), work)
            except Exception as error:
                yield _ungraded(one, error)


@dataclass(frozen=True)
class _Batch:
    course: Course
    config: Config
    gradebook: Gradebook
    assignments: dict[str, Assignment]

    def unchanged(self, one: Submission) -> Graded | None:
        """The stored result, if it still holds. Its late penalty and its feedback are brought up to date."""
        root, assignment = self.course.root, self.assignments[one.assignment]
        if not (then := stamps.read_stamp(root, one)):
            return None
        now = stamps.stamp_now(root, self.gradebook, one, stamps.digest_of(assignment, assignment.read(one)))
        if not now or (now.work, now.scores) != (then.work, then.scores):
            return None
        scored = nbformat.read(lessons.notebook_in(root / "autograded" / one.student, one.assignment), 4)
        if now.feedback != then.feedback:
            self._store(one, scored, now.work, new_scores=False)
        return graded_in(scored, one.student, unchanged=True)

    def start(self, one: Submission, workers: Workers) -> tuple[tuple[Submission, Work | None], Future[Run]]:
        try:
            one.timestamp()  # a bad one is reported before the run, not after it
            work = (assignment := self.assignments[one.assignment]).read(one)
            return (one, work), workers.submit(assignment.job(work))
        except Exception as error:
            failed: Future[Run] = Future()
            failed.set_exception(error)
            return (one, None), failed

    def finish(self, one: Submission, done: Run, work: Work | None) -> Graded:
        assert work, "it has run"
        scored = (assignment := self.assignments[one.assignment]).score(work, done)
        self._store(one, scored, stamps.digest_of(assignment, work), new_scores=True)
        return graded_in(scored, one.student)

    def _store(self, one: Submission, scored: NotebookNode, digest: str, new_scores: bool) -> None:
        record(self.course.root, self.config, one, scored, new_scores)
        if not (stamp := stamps.stamp_now(self.course.root, self.gradebook, one, digest)):
            raise Trouble("its scores did not reach the gradebook")
        stamps.write_stamp(self.course.root, one, stamp)


def _ungraded(one: Submission, error: Exception) -> Ungraded:
    plain = isinstance(error, UsageError | Trouble | DeviceError | OSError)
    return Ungraded(one.student, one.assignment, str(error) if plain else f"{type(error).__name__}: {error}")


def _gradebook(directory: CourseDirectory, assignments: Sequence[str]) -> Gradebook:
    put_scripts_on_path()
    try:
        with contextlib.chdir(directory.root):
            gradebook = Gradebook(directory.db_url, directory.course_id)
        known = {notebook.name for assignment in gradebook.assignments for notebook in assignment.notebooks}
    except SQLAlchemyError as error:
        raise UsageError(f"The gradebook cannot be opened: {str(error).splitlines()[0]}") from None
    for name in set(assignments) - known:
        raise UsageError(f"The gradebook does not know {name}. Run `nbgrader generate_assignment {name} --force`.")
    return gradebook
