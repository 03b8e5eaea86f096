"""Runs prepared notebooks and judges them. No other part of grade-pr runs an entrant's code."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nbformat import NotebookNode

from opgrader.execution.grader import Grader
from opgrader.execution.job import Setting
from opgrader.execution.sandbox import Sandbox
from opgrader.execution.workers import as_finished, open_workers
from opgrader.judging.results import Result
from opgrader.judging.spec import PUBLIC_SEED, Task
from opgrader.limits import Limits
from opgrader.notebooks.answers import files_in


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
    setting, judged = Setting(limits=limits, sandbox=sandbox), {}
    hidden = None if seed == PUBLIC_SEED else seed
    graders = [Grader(tasks=one.tasks, devices=one.devices, hidden_seed=hidden, setting=setting) for one in work]
    with open_workers(sandbox, jobs) as workers:
        started = (
            (n, workers.submit(graders[n].job(one.notebook, files_in(one.folder)))) for n, one in enumerate(work)
        )
        for n, future in as_finished(started, workers):
            judged[n] = graders[n].judge(work[n].notebook, files_in(work[n].folder), future.result())
    return [(judged[n].results, judged[n].notes) for n in range(len(work))]
