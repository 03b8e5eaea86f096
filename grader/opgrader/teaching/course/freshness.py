"""The one test of whether a stored score is current."""

import json
import re
from enum import Enum
from typing import Any

from opgrader.teaching.course.assignment import Assignment
from opgrader.teaching.course.records import Entry, Grade, Records
from opgrader.teaching.course.stamps import Stamp, digest_of_manual, read_stamp, stamp_scores, stamp_sources
from opgrader.teaching.course.submission import Submission


class Stale(Enum):
    """Why a submission has no current score. Each value words it for the instructor."""

    NOT_GRADED = "it has not been graded. Run `opbook grade`"
    REMOVED = "it is no longer in submitted/"
    INCOMPLETE = "its result was not stored whole, or has been altered. Run `opbook grade`"
    RELEASE = "the released assignment has changed since it was graded. Run `opbook grade`"
    SETTINGS = "opbook.toml has changed since it was graded. Run `opbook grade`"
    SUBMISSION = "it has changed since it was graded. Run `opbook grade`"
    LATENESS = "its time, its due date or its late penalty has changed since it was graded. Run `opbook grade`"


def why_stale(records: Records, one: Submission, entry: Entry) -> Stale | None:
    """The first reason that applies, or None if `entry` is current. Raises UsageError if there is no telling."""
    if not one.folder.is_dir():
        return Stale.REMOVED
    if all(grade.points is None for grade in entry.grades):
        return Stale.NOT_GRADED
    if not records.scored(one).is_file():  # `collect` moves it aside with the submission that it replaces
        return Stale.NOT_GRADED
    if not (then := read_stamp(records, one)):
        return _why_stale_unstamped(records, one, entry)
    now = stamp_scores(stamp_sources(records, one), records, one, entry, records.scored(one))
    changes = {
        Stale.INCOMPLETE: now.scores != then.scores,
        Stale.RELEASE: now.release != then.release,
        Stale.SETTINGS: now.settings != then.settings,
        Stale.SUBMISSION: now.submission != then.submission,
        Stale.LATENESS: now.lateness != then.lateness,
    }
    return next((reason for reason, has_changed in changes.items() if has_changed), None)


def to_review(records: Records, one: Submission, entry: Entry) -> list[Grade]:
    """The manual scores that were given for earlier work, and have been neither changed nor resolved since."""
    flagged = [grade for grade in entry.grades if grade.is_by_hand and grade.is_flagged]
    if flagged and (then := read_stamp(records, one)):
        return [grade for grade in flagged if digest_of_manual(grade) in then.carried]
    # A written answer is flagged from the start, and a script that scores it may leave it so.
    return [grade for grade in flagged if grade.automatic is not None]


def is_other_work(records: Records, one: Submission, sources: Stamp, scored: Any) -> bool:
    """Whether the stored result, if any, was of another submission than the one that `scored` is of."""
    if then := read_stamp(records, one):
        return then.submission != sources.submission
    try:
        return _work_in(json.loads(records.scored(one).read_bytes())) != _work_in(scored)
    except (OSError, ValueError, KeyError, TypeError):
        return True


def _why_stale_unstamped(records: Records, one: Submission, entry: Entry) -> Stale | None:
    """opbook's first release stored no stamp that can be checked, so the scored notebook stands in for one."""
    try:
        scored = json.loads(records.scored(one).read_bytes())
        stored = scored["metadata"]["opbook"]
        points = {f"{result['id'].replace('.', '-', 1)}-check": result["points"] for result in stored["results"]}
    except (OSError, ValueError, KeyError, TypeError):
        return Stale.INCOMPLETE
    if stored.get("stamped") or not points.items() <= {(grade.cell, grade.automatic) for grade in entry.grades}:
        return Stale.INCOMPLETE
    assignment = Assignment(records.course, one.assignment, why_not=lambda device: "")  # nothing is run
    if _points_by_cell(scored) != _points_by_cell(assignment.released):
        return Stale.RELEASE
    if _work_in(scored) != _texts(assignment.read(one).notebook.cells):
        return Stale.SUBMISSION
    automatic = sum(points.values())  # on which the penalty was computed, if manual scores came later
    due = {records.penalty_for(one.student, total, entry.seconds_late) for total in (entry.raw_points, automatic)}
    if one.timestamp() not in (None, entry.time) or round(entry.late_penalty, 6) not in due:
        return Stale.LATENESS
    return None


def _points_by_cell(notebook: Any) -> dict[str, float]:
    marks = (cell["metadata"].get("nbgrader", {}) for cell in notebook["cells"])
    return {mark["grade_id"]: mark["points"] for mark in marks if "points" in mark}


def _work_in(scored: Any) -> list[str]:
    has_notes = bool(scored["metadata"]["opbook"]["notes"])  # which the first cell shows
    return _texts(scored["cells"][has_notes:])


def _texts(cells: Any) -> list[str]:
    """The text of each cell but the checks, with the escaping of a written answer undone."""
    texts = ("".join(cell["source"]) for cell in cells if not cell["id"].endswith("-check"))
    return [re.sub(r"&#(\d{1,7});|^<pre>|</pre>\Z", _unescaped, text) for text in texts]


def _unescaped(found: re.Match[str]) -> str:
    return chr(int(found[1]) % 0x110000) if found[1] else ""
