"""Runs prepared notebooks and judges them. No other part of grade-pr runs an entrant's code."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nbformat import NotebookNode

from opgrader.execution.job import Job
from opgrader.execution.sandbox import Sandbox
from opgrader.execution.score import judge_run, packed_inputs
from opgrader.execution.workers import as_finished, open_workers
from opgrader.judging.results import Result
from opgrader.judging.spec import Task
from opgrader.limits import Limits
from opgrader.tasks import ASSIGNMENTS


class Work(NamedTuple):
    notebook: NotebookNode
    tasks: Sequence[Task]
    folder: Path  # holds the Python files that lay beside it
    device: str

    @property
    def devices(self) -> dict[str, str]:
        return {task.id: self.device for task in self.tasks}


def run_all(
    work: Sequence[Work], seed: int | str, limits: Limits, sandbox: Sandbox | None, jobs: int | None
) -> list[tuple[list[Result], list[str]]]:
    """For each piece of work, its results and the run's notes."""
    judged = {}
    with open_workers(sandbox, jobs) as workers:
        started = ((n, workers.submit(_job(one, seed, limits, sandbox))) for n, one in enumerate(work))
        for n, future in as_finished(started, workers):
            done = future.result()
            judged[n] = judge_run(done, work[n].tasks, seed, work[n].devices), done.notes
    return [judged[n] for n in range(len(work))]


def _job(work: Work, seed: int | str, limits: Limits, sandbox: Sandbox | None) -> Job:
    earliest = next(name for name, tasks in ASSIGNMENTS.items() if set(tasks) & set(work.tasks))
    return Job(
        notebook=work.notebook,
        inputs=packed_inputs(work.tasks, seed),
        devices=work.devices,
        files={path.name: path.read_bytes() for path in work.folder.glob("*.py")},
        limits=limits,
        sandbox=sandbox and replace(sandbox, assignment=earliest),
    )
