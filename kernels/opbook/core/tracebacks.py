"""The way back from an error to the student's line."""

import os
import sysconfig
import traceback
from types import FrameType

_LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib"))


def is_students(frame: FrameType) -> bool:
    """Whether a frame runs code that is neither ours nor a library's."""
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    filename = frame.f_code.co_filename
    generated = filename == "<string>" or filename.startswith("<frozen")
    return not (generated or package in ("opbook", "opgrader") or filename.startswith(_LIBRARY_FOLDERS))


def students_line(error: BaseException) -> tuple[int | None, str]:
    """The number and text of the student's innermost line in a traceback."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if is_students(frame):
            return line, traceback.FrameSummary(frame.f_code.co_filename, line, "").line or ""
    return None, ""
