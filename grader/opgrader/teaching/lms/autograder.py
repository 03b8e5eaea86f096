"""What runs inside a Gradescope autograder. Its folder has source/, submission/ and results/.

When the trouble is ours, no results.json is written. Gradescope then shows a failure, and not a zero.
"""

import json
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from nbgrader.converters import GenerateAssignment

from opbook.core import cache
from opbook.core.errors import Trouble
from opbook.devices import simulator_of, target_of
from opbook.native.compile import prebuilt
from opgrader.errors import UsageError
from opgrader.execution.workers import open_workers
from opgrader.teaching.course import grade as grading
from opgrader.teaching.course.assignment import Assignment
from opgrader.teaching.course.converters import convert
from opgrader.teaching.course.create import load_config
from opgrader.teaching.course.records import open_records
from opgrader.teaching.course.settings import open_course
from opgrader.teaching.lms.archive import open_download
from opgrader.teaching.lms.gradescope import results_files
from opgrader.teaching.lms.scores import read_scores
from opgrader.teaching.lms.unpack import unpack
from opgrader.teaching.moments import to_utc

_STUDENT = "student"


def prepare(root: Path, facts: dict[str, Any]) -> None:
    """Releases the assignment, and builds its simulators into the image."""
    folder, name = root / "source" / "course", facts["assignment"]
    convert(GenerateAssignment, folder, load_config(folder), [(".", name)])
    assignment = Assignment(open_course(folder), name)
    for task in (task for task in assignment.tasks if task.language):
        prebuilt(target_of(simulator_of(assignment.devices[task.id])))


def grade(root: Path, facts: dict[str, Any]) -> None:
    (results := root / "results" / "results.json").unlink(missing_ok=True)
    results.parent.mkdir(exist_ok=True)
    name, (time, due) = facts["assignment"], _times(root, facts)
    with tempfile.TemporaryDirectory() as scratch:
        course = open_course(shutil.copytree(root / "source" / "course", Path(scratch, "course")))
        if course.sandbox:
            course = replace(course, sandbox=replace(course.sandbox, hidden=(course.root, root / "source")))
        try:
            _ = course.sandbox and course.sandbox.kind()
        except UsageError:
            if facts["needs_sandbox"]:
                raise UsageError("This machine allows no sandbox. See --no-sandbox, of export-autograder.") from None
            course = replace(course, sandbox=None)
        try:
            with open_download(root / "submission") as entries:
                unpacked, _ = unpack(entries, name, Path(scratch), course.limits, [name])
        except UsageError as error:
            results.write_text(json.dumps({"score": 0, "output": str(error), "output_format": "text"}))
            return
        with open_records(course) as records:
            (one := records.submission(name, _STUDENT)).folder.parent.mkdir(parents=True)
            unpacked.rename(one.folder)
            (one.folder / "timestamp.txt").write_text(f"{time} UTC" if time else "")
            records.gradebook.update_or_create_assignment(name, duedate=due)
        with open_workers(course.sandbox, 1, None) as workers:
            (outcome,) = grading.grade(course, [one], workers)
        if isinstance(outcome, grading.Ungraded):
            raise Trouble(outcome.reason)
        with open_records(course) as records:
            results.write_bytes(results_files(records, read_scores(records, name), results)[results])


def _times(root: Path, facts: dict[str, Any]) -> tuple[datetime | None, datetime | None]:
    """When it was submitted, and when it was due: for this student if Gradescope says, or else in the course."""
    path = root / "submission_metadata.json"
    about = json.loads(path.read_bytes()) if path.is_file() else {}
    assignments = [(user.get("assignment") or {}) for user in about.get("users") or []] + [
        about.get("assignment") or {}
    ]
    stated = [to_utc(each["due_date"], None) for each in assignments if each.get("due_date")]
    due = max(stated) if stated else facts["due"] and to_utc(facts["due"], None)
    return to_utc(about["created_at"], None) if about.get("created_at") else None, due


def main(step: str, root: Path) -> None:
    os.environ.setdefault(cache.VARIABLE, str(root / "cache"))
    try:
        {"prepare": prepare, "grade": grade}[step](root, json.loads((root / "source" / "autograder.json").read_bytes()))
    except (UsageError, Trouble, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
