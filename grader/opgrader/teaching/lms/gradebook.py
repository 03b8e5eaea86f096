"""Opens a course's gradebook, wherever its nbgrader_config.py puts it."""

import warnings
from collections.abc import Iterator
from contextlib import chdir, contextmanager

from nbgrader.api import Gradebook, MissingEntry
from nbgrader.coursedir import CourseDirectory
from sqlalchemy.exc import DatabaseError

from opgrader.errors import UsageError
from opgrader.teaching.course.create import load_config
from opgrader.teaching.course.settings import Course


@contextmanager
def open_gradebook(course: Course) -> Iterator[Gradebook]:
    directory = CourseDirectory(config=load_config(course.root), root=str(course.root))
    file = directory.db_url.removeprefix("sqlite:///")
    if file != directory.db_url and not (course.root / file).is_file():  # nbgrader would start an empty one
        raise UsageError(f"The gradebook, {file}, is missing.")
    try:
        with warnings.catch_warnings(action="ignore"):  # SQLAlchemy's, about nbgrader's use of it
            with chdir(course.root):  # the URL may hold a relative path
                gradebook = Gradebook(directory.db_url, directory.course_id)
            with gradebook:
                yield gradebook
    except DatabaseError as error:
        raise UsageError(f"The gradebook cannot be used: {error.orig}.") from None
    except MissingEntry as error:
        raise UsageError(f"The gradebook is incomplete. {error}.") from None
