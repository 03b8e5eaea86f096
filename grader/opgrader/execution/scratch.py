"""The folder of one process that runs submitted code. It is filled before the process starts, and then only read."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from opgrader.execution.job import Job
from opgrader.execution.recorder import Exchange
from opgrader.execution.sandbox.view import environment

_MOST_RECORD_BYTES = 64 << 20
# Two threads on every machine, asleep when idle, since several notebooks run at once.
_THREADS = {"NUMBA_NUM_THREADS": "2", "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Scratch(Exchange):
    job: Job

    @property
    def working_folder(self) -> Path:
        return self.job.folder or self.folder / "work"

    @property
    def environment(self) -> dict[str, str]:
        variables = environment(self.folder) if self.job.sandbox else os.environ
        return {**variables, **_THREADS, "IPYTHONDIR": str(self.folder / "ipython")}

    def command(self, command: Sequence[str]) -> list[str]:
        job = self.job
        return (
            job.sandbox.command(command, self.folder, job.limits, job.devices.values()) if job.sandbox else [*command]
        )


_in_use: set[Path] = set()


@contextlib.contextmanager
def scratch_for(job: Job, tasks: Iterable[str]) -> Iterator[Scratch]:
    scratch = Scratch(Path(tempfile.mkdtemp(prefix="opbook-")).resolve(), job)
    _in_use.add(scratch.folder)
    try:
        (scratch.folder / "work").mkdir()
        for name, data in job.files.items():
            (scratch.folder / "work" / name).write_bytes(data)
        for task in tasks:
            scratch.inputs(task).write_bytes(job.inputs[task])
        yield scratch
    finally:
        _remove(scratch.folder)


def remove_all() -> None:
    for folder in list(_in_use):
        _remove(folder)


def _remove(folder: Path) -> None:
    with contextlib.suppress(OSError, RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
        if folder.exists():  # the code took away its owner's rights to a part
            folder.chmod(stat.S_IRWXU)
            for inner in (Path(parent, name) for parent, names, _ in os.walk(folder) for name in names):
                if not inner.is_symlink():
                    inner.chmod(stat.S_IRWXU)
            shutil.rmtree(folder, ignore_errors=True)
    _in_use.discard(folder)


def read_back(path: Path, most: int = _MOST_RECORD_BYTES) -> bytes | None:
    """Only a plain file: a link would be followed with the grader's rights, and a pipe would never end."""
    try:
        flags = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)  # Windows has neither
        with open(path, "rb", opener=lambda name, usual: os.open(name, usual | flags)) as file:
            return file.read(most) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else None
    except OSError:
        return None
