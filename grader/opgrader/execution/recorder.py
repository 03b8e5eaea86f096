"""Runs inside a notebook that is being graded: reads a task's inputs, and writes what the answer did."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opbook.runners import wire
from opbook.runners.outcomes import as_fault
from opgrader.execution.attempt import Record, attempt, failure
from opgrader.judging.spec import Namespace
from opgrader.tasks import task_to_run


@dataclass(frozen=True)
class Exchange:
    """The folder through which the grader and the notebook talk."""

    folder: Path

    def inputs(self, task_id: str) -> Path:
        return self.folder / f"{task_id}.inputs"

    def record(self, task_id: str) -> Path:
        return self.folder / f"{task_id}.record"

    def printed(self, task_id: str) -> Path:
        return self.folder / f"{task_id}.printed"

    def write(self, task_id: str, record: Record) -> None:
        """Whole or not at all, since the process can be stopped at any moment."""
        (part := self.folder / "part").write_bytes(wire.pack(record))
        part.replace(self.record(task_id))


# Set before any of the student's code runs, so that assigning to a notebook variable changes nothing.
exchange: Exchange | None = None
_failed_cells: list[tuple[str, Record]] = []


def start(shell: Any, folder: str) -> None:
    global exchange
    exchange = Exchange(Path(folder))
    # After exit() the process would die a moment later, in some innocent cell.
    shell.ask_exit = lambda: None
    # `!command` would ask for a terminal, and Landlock allows none.
    shell.system = lambda command: print(shell.getoutput(command, split=False, depth=1), end="")
    shell.events.register("post_run_cell", _after_cell)


def cell_failed(source: str, kind: str, message: str, line: int | None = None, code: str = "") -> None:
    _failed_cells.append((source, failure(kind, message, line, code)))


def record(task_id: str, answers: Namespace) -> None:
    assert exchange, "start comes first"
    task = task_to_run(task_id)
    reasons = [reason for source, reason in _failed_cells if task.defined_in(source)]
    if reasons and not all(name in answers for name in task.names):
        result = reasons[-1]
    else:
        result = attempt(task, answers, wire.unpack(exchange.inputs(task_id).read_bytes()))
    exchange.write(task_id, result)


def _after_cell(result: Any) -> None:
    error = result.error_before_exec or result.error_in_exec
    if isinstance(error, SyntaxError):
        message = f"{type(error).__name__}: {error.msg}"
        cell_failed(result.info.raw_cell, "compile", message, error.lineno, (error.text or "").strip())
    elif error:
        cell_failed(result.info.raw_cell, *as_fault(error).args)
