"""Stores a scored notebook: in autograded/, in nbgrader's gradebook, and as a feedback page."""

import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader import api, utils
from nbgrader.converters import Autograde, GenerateFeedback

from opgrader.errors import UsageError
from opgrader.teaching.course import stamps
from opgrader.teaching.course.create import CONFIG_FILE
from opgrader.teaching.course.feedback import Renderer
from opgrader.teaching.course.records import Entry, Records
from opgrader.teaching.course.submission import Submission

_FOR_THE_EXCHANGE = ("timestamp.txt", "submission_secret.txt")  # by these, feedback finds its way back


class Recorder:
    """Does for a class what nbgrader's last steps of autograde, and its generate_feedback, do.

    Those delete the earlier result first, commit cell by cell, and compile the page's templates for each student.
    """

    def __init__(self, records: Records, autograde: Autograde | None = None) -> None:
        """`autograde` is nbgrader's command, if that is what runs. It leaves the feedback to another command."""
        self._records, self._with_feedback = records, autograde is None
        quiet = logging.Logger("nbgrader", logging.CRITICAL)
        options = {"coursedir": records.directory, "config": records.config, "log": quiet}
        self._autograde, self._feedback = autograde or Autograde(**options), GenerateFeedback(**options)
        self._renderer = Renderer(self._feedback)

    def record(self, one: Submission, scored: NotebookNode, sources: stamps.Stamp, new_scores: bool = True) -> None:
        """All that can fail for want of room comes before anything is replaced, and the stamp is replaced last.

        Saving the same scores again would have Formgrader ask for each manual score to be reviewed.
        """
        records, entry = self._records, self._entry_for(one, scored)
        scored.metadata.opbook["stamped"] = True  # so that it is never taken for a result from before stamps
        notebook, page, stamp = records.scored(one), records.page(one), stamps.stamp_file(records, one)
        folders = [notebook.parent, page.parent] if self._with_feedback else [notebook.parent]
        try:
            drafted = _draft_folder(one, notebook, nbformat.writes(scored) + "\n")
            new = stamps.stamp_scores(sources, records, one, entry, drafted)
            if self._with_feedback:
                comments = _automatic_comments(scored) | self._comments(one)
                drafted = _draft_folder(one, page, self._renderer.render(one, scored, entry, comments))
                new = replace(new, feedback=self.feedback_digest(one, entry, drafted))
            _draft(stamp).write_bytes(new.to_bytes())
            self._commit(one, scored, entry, new_scores)
            for path in folders:
                _remove(path)
                _draft(path).rename(path)
            _draft(stamp).replace(stamp)
        finally:
            records.gradebook.db.rollback()
            for path in (*folders, stamp):
                _remove(_draft(path))
        self._autograde.set_permissions(one.assignment, one.student)
        if self._with_feedback:
            self._feedback.set_permissions(one.assignment, one.student)

    def feedback_digest(self, one: Submission, entry: Entry, page: Path) -> str:
        manual = [(grade.cell, grade.manual, grade.extra_credit) for grade in entry.grades]
        files = [page, self._records.course.root / CONFIG_FILE, *_exchange_files(one)]
        return stamps.digest(manual, entry.late_penalty, self._comments(one), [*map(stamps.content, files)])

    def _entry_for(self, one: Submission, scored: NotebookNode) -> Entry:
        """The gradebook's entry as it will be. A first one is made at once, with no scores."""
        records, gradebook = self._records, self._records.gradebook
        if not (entry := records.entry(one)).grades:
            if self._autograde.create_student:
                gradebook.update_or_create_student(one.student)
            gradebook.update_or_create_submission(one.assignment, one.student)
            entry = records.entry(one)
        cells = {cell.metadata.nbgrader.grade_id: cell for cell in scored.cells if utils.is_grade(cell)}
        if unknown := cells.keys() - {grade.cell for grade in entry.grades}:
            raise UsageError(f"The gradebook lacks the cell {min(unknown)}. Run `nbgrader generate_assignment`.")
        automatic = {name: utils.determine_grade(cell)[0] for name, cell in cells.items()}
        automatic = {name: float(score) for name, score in automatic.items() if score is not None}
        grades = tuple(replace(grade, automatic=automatic.get(grade.cell)) for grade in entry.grades)
        entry = replace(entry, grades=grades, time=one.timestamp())
        return replace(entry, late_penalty=records.penalty_for(one.student, entry.raw_points, entry.seconds_late))

    def _commit(self, one: Submission, scored: NotebookNode, entry: Entry, new_scores: bool) -> None:
        gradebook = self._records.gradebook
        stored = gradebook.find_submission_notebook(one.assignment, one.assignment, one.student)
        stored.assignment.timestamp, stored.late_submission_penalty = entry.time, entry.late_penalty or None
        if new_scores:
            automatic = {grade.cell: grade.automatic for grade in entry.grades}
            for row, cell in self._rows(one, api.Grade):
                row.auto_score = automatic[cell]
                row.needs_manual_grade = row.manual_score is not None or row.auto_score is None
            remarks = _automatic_comments(scored)
            for row, cell in self._rows(one, api.Comment):
                row.auto_comment = remarks.get(cell)
        gradebook.db.commit()

    def _comments(self, one: Submission) -> dict[str, str]:
        """The instructor's, by cell."""
        comments = {cell: row.manual_comment for row, cell in self._rows(one, api.Comment)}
        return {cell: text for cell, text in comments.items() if text is not None}

    def _rows(self, one: Submission, table: Any) -> list[Any]:
        """A submission's grades or comments, each with the name of its cell."""
        return (
            self._records.gradebook.db.query(table, api.BaseCell.name)
            .select_from(table)
            .join(api.BaseCell, table.cell_id == api.BaseCell.id)
            .join(api.SubmittedNotebook, table.notebook_id == api.SubmittedNotebook.id)
            .join(api.SubmittedAssignment)
            .join(api.Assignment)
            .filter(api.Assignment.name == one.assignment, api.SubmittedAssignment.student_id == one.student)
            .order_by(api.BaseCell.name)
            .all()
        )


def _automatic_comments(scored: NotebookNode) -> dict[str, str]:
    marks = [(cell.metadata.nbgrader, utils.compute_checksum(cell)) for cell in scored.cells if utils.is_solution(cell)]
    return {mark.grade_id: "No response." for mark, checksum in marks if mark.get("checksum") == checksum}


def _exchange_files(one: Submission) -> list[Path]:
    return [path for name in _FOR_THE_EXCHANGE if one.holds(path := one.folder / name)]


def _draft(path: Path) -> Path:
    return path.with_name(f".{path.name}.draft")


def _draft_folder(one: Submission, file: Path, text: str) -> Path:
    """Writes the successor of `file`'s folder beside it, and returns the file in that."""
    _remove(folder := _draft(file.parent))
    folder.mkdir(parents=True)
    for path in _exchange_files(one):
        shutil.copyfile(path, folder / path.name)
    (folder / file.name).write_bytes(text.encode())
    return folder / file.name


def _remove(path: Path) -> None:
    if path.is_dir():
        utils.rmtree(path)  # which copes with read-only files on Windows
    elif path.exists():
        path.unlink()
