"""The clock, as a back-stop for a process whose real limit is processor time."""

import contextlib
import time

import psutil

from opbook.core.errors import Trouble

TICK = 0.1  # seconds between two looks at the process
_SAMPLES, _ASLEEP = 20, 18  # one that polls for something is awake now and then


class Backstop:
    """Watches a process and its children. Call `is_idle` about once a tick."""

    def __init__(self, pid: int, seconds: float) -> None:
        self._pid, self._left, self._last = pid, seconds, time.monotonic()
        self._samples: list[bool] = []

    def is_idle(self) -> bool:
        """Whether time is up with the process asleep. If it is stopped or runnable by then, this raises Trouble."""
        if (step := time.monotonic() - self._last) < TICK:
            return False
        # A long step means that we were suspended ourselves, and probably the process too.
        self._last, self._left = self._last + step, self._left - min(step, 5 * TICK)
        if self._left > 0:
            return False
        self._samples.append(self._is_asleep())
        if len(self._samples) < _SAMPLES:
            return False
        if sum(self._samples) < _ASLEEP:
            raise Trouble("a process got too little time to finish. Is the machine overloaded, or was it stopped?")
        return True

    def _is_asleep(self) -> bool:
        with contextlib.suppress(psutil.Error):
            return all(each.status() == psutil.STATUS_SLEEPING for each in family(self._pid))
        return False


def family(pid: int) -> list[psutil.Process]:
    """A process's descendants, and then itself."""
    with contextlib.suppress(psutil.Error):
        return [*psutil.Process(pid).children(recursive=True), psutil.Process(pid)]
    return []


def cpu_seconds(*processes: psutil.Process) -> float:
    total = 0.0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total
