"""One writer at a time, or a submission that is replaced in mid-run could be given the earlier one's score."""

import contextlib
from collections.abc import Iterator

from filelock import FileLock, Timeout

from opgrader.errors import UsageError
from opgrader.teaching.course.settings import Course
from opgrader.teaching.course.stamps import FOLDER


@contextlib.contextmanager
def alone_in(course: Course) -> Iterator[None]:
    (folder := course.root / FOLDER).mkdir(exist_ok=True)
    try:
        held = FileLock(folder / "lock").acquire(timeout=0)
    except Timeout:
        raise UsageError(
            f"Another `opbook grade` or `opbook collect` is at work in {course.root}. Wait for it to end."
        ) from None
    with held:
        yield
