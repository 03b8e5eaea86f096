"""`opbook due`: due dates and extensions, in the instructor's time zone."""

import contextlib
import difflib
from collections.abc import Iterator
from datetime import UTC, datetime

from dateutil import tz  # type: ignore[import-untyped]
from nbgrader.api import MissingEntry

from opgrader.errors import UsageError
from opgrader.teaching.course.extensions import read_extensions, write_extensions
from opgrader.teaching.course.lock import alone_in
from opgrader.teaching.course.records import Records
from opgrader.teaching.course.settings import FILE, Course
from opgrader.teaching.course.submission import find_submissions
from opgrader.teaching.moments import to_utc


def read_due(course: Course, text: str) -> datetime | None:
    """In UTC. "none" is none."""
    try:
        return None if text.strip().lower() == "none" else to_utc(text.strip(), course.zone or tz.tzlocal())
    except UsageError as error:
        raise UsageError(f"{text!r} {error}") from None


def spelled(course: Course, due: datetime | None) -> str:
    if due is None:
        return "none"
    return f"{due.replace(tzinfo=UTC).astimezone(course.zone):%a %Y-%m-%d %H:%M:%S %z}"


def set_due(records: Records, assignment: str, due: datetime | None) -> None:
    records.require([assignment])
    with alone_in(records):
        records.gradebook.find_assignment(assignment).duedate = due
        records.gradebook.db.commit()


def extend(records: Records, assignment: str, student: str, due: datetime | None) -> None:
    """`student` is an id, an email address or Canvas's number. They need not have submitted."""
    records.require([assignment])
    if not (usual := records.gradebook.find_assignment(assignment).duedate):
        raise UsageError(f"{assignment} has no due date to extend.")
    if due and due <= usual:
        raise UsageError(f"{assignment} is due at {spelled(records.course, usual)}, and an extension must be later.")
    known = records.students_named(student := student.strip())
    with alone_in(records):
        own = (extensions := read_extensions(records.course.root)).setdefault(assignment, {})
        for name in [name for name in own if name == student or {*records.students_named(name)} & {*known}]:
            del own[name]
        write_extensions(records.course.root, extensions | {assignment: own | ({student: due} if due else {})})
        for name in known:
            with contextlib.suppress(MissingEntry):
                records.gradebook.find_submission(assignment, name).extension = due and due - usual
        records.gradebook.db.commit()


def unmatched(records: Records, assignment: str) -> Iterator[str]:
    """A warning for each extension that is nobody's, once the assignment has submissions."""
    students = [one.student for one in find_submissions(records.course, assignment)[0]]
    for name in read_extensions(records.course.root).get(assignment, {}) if students else ():
        if not records.students_named(name):
            close = "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(name, students, 1))
            yield f"The extension of {assignment} for {name} fits no student so far.{close}"


def described(records: Records, assignments: list[str]) -> Iterator[str]:
    course, extensions = records.course, read_extensions(records.course.root)
    dates = {each.name: each.duedate for each in records.gradebook.assignments}
    for name in assignments:
        yield f"{name}: {spelled(course, dates.get(name))}"
        for student, due in sorted(extensions.get(name, {}).items()):
            unknown = "" if records.students_named(student) else "   No student has this id, address or number yet."
            yield f"  {student}: {spelled(course, due)}{unknown}"
    zone = course.zone or f"this machine's, since {FILE} has no timezone"
    yield f"Time zone: {zone}."
    policy = course.late_policy or f"none in {FILE}, so only one in nbgrader_config.py takes any points"
    yield f"Late policy: {policy}."
