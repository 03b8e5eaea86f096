"""An assignment as a course released it: the steps that `opbook grade` and nbgrader's own commands share."""

from collections.abc import Callable
from dataclasses import replace

import nbformat
from nbformat import NotebookNode

from opgrader.errors import UsageError
from opgrader.execution.job import Job, Run
from opgrader.execution.score import judge_run, packed_inputs, write_scores
from opgrader.notebooks import lessons
from opgrader.tasks import ASSIGNMENTS, choose_devices, device_for, find_assignment, own, why_not_here
from opgrader.teaching.course.settings import Course
from opgrader.teaching.course.submission import Submission, Work, read_work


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

    def read(self, one: Submission) -> Work:
        return read_work(one, self.released, self.tasks, self.course.limits)

    def job(self, work: Work) -> Job:
        return Job(
            notebook=work.notebook,
            inputs=packed_inputs(self.tasks, self.course.seed),
            devices=self.devices,
            files=work.files,
            limits=self.course.limits,
            sandbox=self.course.sandbox and replace(self.course.sandbox, assignment=self.name),
        )

    def score(self, work: Work, done: Run) -> NotebookNode:
        device = self.course.device
        if beyond := [task.id for task in self.tasks if device in task.beyond]:
            note = f"{device} cannot do {', '.join(beyond)}, so the default device graded this assignment."
            done = replace(done, notes=[*done.notes, note])
        return write_scores(
            work.notebook, done, self.tasks, judge_run(done, self.tasks, self.course.seed, self.devices)
        )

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
