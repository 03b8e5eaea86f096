"""What is sent to be run, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nbformat import NotebookNode

from opbook.runners import wire
from opgrader.execution.attempt import failure
from opgrader.execution.sandbox import Sandbox
from opgrader.limits import Limits


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that a run needs, on any machine. It holds no seed and no reference."""

    notebook: NotebookNode
    inputs: Mapping[str, bytes]  # by task
    devices: Mapping[str, str]  # by task
    files: Mapping[str, bytes] = field(default_factory=dict)  # to put beside the notebook
    folder: Path | None = None  # to run in, for a user's own check
    limits: Limits = field(default_factory=Limits)
    sandbox: Sandbox | None = None


@dataclass
class Run:
    records: dict[str, bytes] = field(default_factory=dict)  # by task
    printed: dict[str, str] = field(default_factory=dict)  # by cell
    notes: list[str] = field(default_factory=list)

    def fail(self, task: str, kind: str, message: str) -> None:
        self.records[task] = wire.pack(failure(kind, message))
