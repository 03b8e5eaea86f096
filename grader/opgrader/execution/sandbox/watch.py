"""Holds a tree of processes to the limits, by looking at it ten times a second."""

import contextlib
import os
import signal
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from opgrader.limits import Limits

_SECONDS_BETWEEN_LOOKS = 0.1
_BYTES_PER_FILE = 4096


@dataclass(frozen=True)
class Stop:
    """Why a run ended early, as a finding's kind and the start of its message."""

    kind: str
    what: str


def out_of_time(limits: Limits) -> Stop:
    return Stop("timeout", f"the whole submission's limit of {limits.submission_seconds} s ran out")


class Watch:
    """On leaving it, no process of the tree is left. `deadline` is by `time.monotonic`."""

    def __init__(self, limits: Limits, scratch: Path, deadline: float) -> None:
        self.stop: Stop | None = None
        self._limits, self._scratch, self._deadline = limits, scratch, deadline
        self._root: psutil.Process | None = None
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._keep_looking, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()
        self._kill()

    def follow(self, pid: int) -> None:
        """It must lead a session of its own."""
        self._root = psutil.Process(pid)

    def look(self) -> None:
        if stop := self._broken_limit():
            self.end(stop)

    def end(self, stop: Stop) -> None:
        self.stop = self.stop or stop
        self._kill()

    def _keep_looking(self) -> None:
        while not self._over.wait(_SECONDS_BETWEEN_LOOKS):
            self.look()

    def _broken_limit(self) -> Stop | None:
        limits, memory, threads = self._limits, 0, 0
        for process in self._tree():
            with contextlib.suppress(psutil.Error):
                memory, threads = memory + process.memory_info().rss, threads + process.num_threads()
        if threads > limits.processes:
            return Stop("limit", f"the limit of {limits.processes} processes and threads was passed")
        if memory > limits.memory_mb << 20:
            return Stop("limit", f"the limit of {limits.memory_mb} MB of memory was passed")
        if _holds_more(self._scratch, limits.disk_mb << 20):
            return Stop("limit", f"the limit of {limits.disk_mb} MB of files was passed")
        return out_of_time(limits) if time.monotonic() > self._deadline else None

    def _tree(self) -> list[psutil.Process]:
        try:
            return [self._root, *self._root.children(recursive=True)] if self._root else []
        except psutil.Error:
            return []

    def _kill(self) -> None:
        tree = self._tree()
        if self._root and sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self._root.pid, signal.SIGKILL)
        for process in tree:
            with contextlib.suppress(psutil.Error):
                process.kill()


def _holds_more(folder: Path, room: int) -> bool:
    folders = [str(folder)]
    while folders and room >= 0:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                room -= max(entry.stat(follow_symlinks=False).st_size, _BYTES_PER_FILE)
                folders += [entry.path] * entry.is_dir(follow_symlinks=False)
    return room < 0
