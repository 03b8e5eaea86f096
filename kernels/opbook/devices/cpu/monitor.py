"""A thread that tells compiled code to stop: on an interrupt, or when it has had its CPU time or its memory."""

import contextlib
import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import psutil

from opbook.core.messages import Message

_TICK_SECONDS = 0.02


@dataclass
class Call:
    """The limits of one call of compiled code, and why it was told to stop."""

    seconds: float | None
    room: int  # bytes
    started: float
    resident: int = 0  # bytes, at the first tick
    interrupted: bool = False
    excess: Message | None = None


class Monitor:
    """Once a call should end, `stop` goes up by one at each tick."""

    def __init__(self, stop: np.ndarray) -> None:
        self._stop, self._process = stop, 0
        self._call: Call | None = None

    @contextlib.contextmanager
    def watching(self, seconds: float | None, room: int) -> Iterator[Call]:
        if self._process != os.getpid():  # a fork leaves the thread behind
            self._start()
        self._signals()  # those from before this call
        # Python runs no signal handler until compiled code returns, but it does write the signal to a socket at once.
        in_main = threading.current_thread() is threading.main_thread()
        before = signal.set_wakeup_fd(self._bell.fileno()) if in_main else -1
        try:
            with self._lock:
                self._call, self._stop[0] = Call(seconds, room, time.process_time()), 0
            self._busy.set()
            yield self._call
        finally:
            self._busy.clear()
            if in_main:
                signal.set_wakeup_fd(before)

    def _start(self) -> None:
        self._process, self._busy, self._lock = os.getpid(), threading.Event(), threading.Lock()
        self._bell, self._ear = socket.socketpair()
        self._bell.setblocking(False)
        self._ear.setblocking(False)
        threading.Thread(target=self._watch, daemon=True).start()

    def _signals(self) -> bytes:
        try:
            return self._ear.recv(4096)
        except BlockingIOError:
            return b""

    def _watch(self) -> None:
        while self._busy.wait():
            time.sleep(_TICK_SECONDS)
            with self._lock:
                if self._call and self._busy.is_set():
                    self._tick(self._call)

    def _tick(self, call: Call) -> None:
        call.interrupted |= signal.SIGINT in self._signals()
        resident = _resident_bytes()
        call.resident = call.resident or resident
        if resident - call.resident > call.room:
            call.excess = Message(
                "this loop was still running after taking {gb:.0f} GB of memory", gb=call.room / 2**30
            )
        elif call.seconds and time.process_time() - call.started > call.seconds:
            call.excess = Message("this loop was still running after {seconds:g} s", seconds=call.seconds)
        if call.interrupted or call.excess:
            self._stop[0] += 1


def _resident_bytes() -> int:
    try:
        return psutil.Process().memory_info().rss
    except (psutil.Error, OSError):  # a sandbox may have no /proc, and has a limit of its own
        return 0
