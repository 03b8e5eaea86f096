"""An assignment as a course released it: the steps that `opbook grade` and nbgrader's own commands share."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from opbook.core.messages import Message
from opgrader.catalog import ASSIGNMENTS, choose_devices, device_for, find_assignment, why_not_here
from opgrader.environment import build_id
from opgrader.errors import UsageError
from opgrader.execution.grader import Grader
from opgrader.execution.job import Job, Run, Setting
from opgrader.execution.score import write_scores
from opgrader.execution.verdicts import Verdicts, digest_of
from opgrader.notebooks import lessons
from opgrader.tasks import own
from opgrader.teaching.course.given import Given
from opgrader.teaching.course.settings import Course
from opgrader.teaching.course.submission import Submission, Work, read_work

VERDICTS = Path(".opbook", "verdicts")


class Assignment:
    def __init__(self, course: Course, name: str, why_not: Callable[[str], str] = why_not_here) -> None:
        """`why_not` says which devices the workers lack."""
        self.course, self.name = course, find_assignment(name)
        self.path = lessons.notebook_in(course.root / "release", self.name)
        self.released = self._read()
        known = {
            task.check_cell_id: task for task in (*ASSIGNMENTS[name], *own.checked_in(self.released, self.path.parent))
        }
        for cell in self.released.cells:
            marks = cell.metadata.get("nbgrader", {})
            if marks.get("grade") and not marks.get("solution") and cell.id not in known:
                raise UsageError(
                    f"{self.path} has a test cell, {cell.id}, that belongs to no task and cannot be scored. "
                    "Add a task of your own with `opbook add-task`."
                )
        self.tasks = [known[cell.id] for cell in self.released.cells if cell.id in known]
        self.devices = choose_devices(self.tasks, device_for(self.tasks, course.device), why_not)
        self._given = Given(self.released, self.name, self.path.parent)
        settings = digest_of(build_id(), course.seed, course.limits, bool(course.sandbox))
        self.grader = Grader(
            tasks=self.tasks,
            devices=self.devices,
            hidden_seed=course.seed,
            setting=Setting(limits=course.limits, sandbox=course.sandbox),
            verdicts=Verdicts(course.root / VERDICTS, settings),
        )

    def read(self, one: Submission) -> Work:
        return read_work(one, self.released, self.tasks, self.course.limits)

    def job(self, work: Work) -> Job:
        return replace(self.grader.job(work.notebook, work.files), released=self._given.to_run)

    def score(self, work: Work, done: Run) -> NotebookNode:
        device = self.course.device
        if beyond := [task.id for task in self.tasks if device in task.beyond]:
            template = "{device} cannot do {tasks}, so the default device graded this assignment."
            done = replace(done, notes=[*done.notes, Message(template, device=device, tasks=", ".join(beyond))])
        judged = self.grader.judge(work.notebook, work.files, done)
        self._given.require_sound(judged.results)
        return write_scores(work.notebook, self.tasks, judged)

    def _read(self) -> NotebookNode:
        try:
            notebook = nbformat.read(self.path, 4)
        except (OSError, ValueError):
            raise UsageError(
                f"{self.path} is missing or damaged. Run `nbgrader generate_assignment {self.name} --force`."
            ) from None
        for cell in notebook.cells:
            cell.id = cell.metadata.get("nbgrader", {}).get("grade_id", cell.id)
        notebook.metadata.setdefault("opbook", {})["assignment"] = self.name
        return notebook
