"""Stops an endless loop in an answer that is plain Python."""

import ctypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from opbook.core.errors import Fault
from opbook.core.messages import Message
from opbook.core.source import students_line

LOOP_SECONDS = 10.0  # of processor time, for one case


class _TimeIsUp(BaseException):
    """Not an Exception, so that an answer's own `except Exception` lets it through."""


@contextmanager
def time_limit() -> Iterator[None]:
    """Raises a `timeout` Fault, with the line that was running."""
    thread, deadline, done = threading.get_ident(), time.process_time() + LOOP_SECONDS, threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            if time.process_time() > deadline:
                # Unlike a signal, this works on every system and in every thread.
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(_TimeIsUp))
                return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except _TimeIsUp as error:
        message = Message("it was still running after {seconds:g} s. Can this loop end?", seconds=LOOP_SECONDS)
        raise Fault("timeout", message, *students_line(error)) from None
    finally:
        done.set()
