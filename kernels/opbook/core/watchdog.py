"""Stops an endless loop in an answer that is plain Python."""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from opbook.core.errors import Fault
from opbook.core.source import students_line

LOOP_SECONDS = 10.0


class _TimeIsUp(BaseException):
    """Not an Exception, so that an answer's own `except Exception` lets it through."""


@contextmanager
def time_limit() -> Iterator[None]:
    """Raises a `timeout` Fault, with the line that was running. Under a debugger there is no limit."""
    # Unlike a signal, this works on every system and in every thread.
    interrupt = ctypes.c_ulong(threading.get_ident()), ctypes.py_object(_TimeIsUp)
    alarm = threading.Timer(LOOP_SECONDS, ctypes.pythonapi.PyThreadState_SetAsyncExc, interrupt)
    if not sys.gettrace():
        alarm.start()
    try:
        yield
    except _TimeIsUp as error:
        message = f"it was still running after {LOOP_SECONDS:g} s. Can this loop end?"
        raise Fault("timeout", message, *students_line(error)) from None
    finally:
        alarm.cancel()
