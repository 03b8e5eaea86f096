"""`check`, as a student calls it in a notebook."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from opbook import Fault
from opbook.core import progress
from opbook.core.pictures import Picture
from opbook.native.cell import Cells
from opgrader.errors import UsageError
from opgrader.execution import recorder
from opgrader.execution.attempt import attempt
from opgrader.judging.judge import judge
from opgrader.judging.report import Report, show
from opgrader.judging.results import Result
from opgrader.judging.spec import Case, Namespace, Task
from opgrader.student.summary import summary
from opgrader.tasks import ASSIGNMENTS, PUBLIC_SEED, TASKS, cases, choose_device, find_assignment, find_task
from opgrader.tasks.ascend.ascend_task import AscendTask
from opgrader.tasks.cuda.launcher_task import CudaTask
from opgrader.tasks.native.launcher_task import LauncherTask
from opgrader.tasks.sparse.sparse_task import SparseTask


class Check:
    """`check("ops.rope")` tests the answer that is defined now, shows a report, and returns the points."""

    def __init__(self) -> None:
        self._shown: dict[str, tuple[Result, int]] = {}  # with its seed
        self._latest: dict[str, Result] = {}  # on the device that the task's own check uses

    def __call__(self, task_id: str, *, seed: int = PUBLIC_SEED, device: str = "auto") -> float:
        if recorder.exchange:  # the grader runs each check itself; a student's extra calls would only cost time
            return 0.0
        task, answers = find_task(task_id), sys._getframe(1).f_globals
        # Trying another chip, which may well refuse the task, says nothing about what is left to do.
        if counts := choose_device(task, device) == choose_device(task, "auto"):
            self._latest.pop(task.id, None)  # an interrupted check must not leave an earlier pass standing
        with progress.shown(f"Checking {task.id}") as line:
            report = report_on(task, answers, seed, device)
        result = report.result
        self._shown[task.id] = result, seed
        if counts:
            self._latest[task.id] = result
        # `opbook status` finds this in the saved notebook.
        line.replace(report.bundle(), {"opbook": {"status": result.status, "points": result.points}})
        # A plain float, because nbgrader gives full marks for any other last value.
        return float(result.points)

    def inputs(self, task_id: str) -> Any:
        """The inputs of the case that the last report showed, or of a small case if nothing has failed."""
        task = find_task(task_id)
        return task.unpack(self._case(task))[0]

    def expected(self, task_id: str) -> Any:
        """The right answer for `check.inputs(task_id)`."""
        task = find_task(task_id)
        return task.unpack(self._case(task))[1]

    def passed(self, *task_ids: str) -> bool:
        """Whether the latest check of each task passed. If not, it says which one is awaited."""
        for task in map(find_task, task_ids):
            if task.id not in self._latest or self._latest[task.id].status != "pass":
                print(f"This cell runs once {task.id} passes.")
                return False
        return True

    def summary(self, assignment: str) -> None:
        """Lists what is left to do in a notebook, by the latest check of each task."""
        own = [find_task(task) for task in self._latest if task not in TASKS]
        show(summary([*ASSIGNMENTS[find_assignment(assignment)], *own], self._latest))

    def accesses(self, task_id: str, *, device: str = "auto") -> None:
        """Draws how a CUDA answer reaches memory in one of its cases, with the simulator's counters."""
        if not isinstance(task := find_task(task_id), CudaTask):
            raise UsageError(f"{task.id} is not a CUDA kernel, so it has no accesses to draw.")
        _draw(task, task.picture, sys._getframe(1).f_globals, device)

    def timeline(self, task_id: str, *, device: str = "auto") -> None:
        """Draws when each pipe is busy, in the model, as an Ascend C answer runs one of its cases."""
        if not isinstance(task := find_task(task_id), AscendTask):
            raise UsageError(f"{task.id} is not an Ascend C kernel, so it has no timeline to draw.")
        _draw(task, task.picture, sys._getframe(1).f_globals, device)

    def loads(self, task_id: str, *, device: str = "auto") -> None:
        """Draws the matrix of one of a sparse task's cases, and each core's cycles on it, in the model."""
        if not isinstance(task := find_task(task_id), SparseTask) or not task.has_loads:
            raise UsageError(f"{task.id} does not share a sparse matrix among cores, so it has no loads to draw.")
        _draw(task, task.loads, sys._getframe(1).f_globals, device)

    def stack(self, workbook: str | Path = "..") -> bool:
        """Whether a tiny model runs right on this notebook's answers and the saved ones of the two before it."""
        from opgrader.student.stack.answers import INFERENCE, OPS, RUNTIME, own_answers
        from opgrader.student.stack.trial import try_stack

        if recorder.exchange:
            return False
        try:
            saved = {assignment: own_answers(Path(workbook), assignment) for assignment in (RUNTIME, OPS)}
        except UsageError as error:
            print(error)
            return False
        with progress.shown("Running your own stack") as line:
            report = try_stack(saved | {INFERENCE: sys._getframe(1).f_globals})
        line.replace(report.bundle())
        return report.result.status == "pass"

    def _case(self, task: Task) -> Case:
        result, seed = self._shown.get(task.id, (None, PUBLIC_SEED))
        drawn = cases(task, seed)
        if result and result.status != "unanswered" and result.case_to_try is not None:
            return drawn[result.case_to_try]
        first_group = [case for case in drawn if case.group == drawn[0].group]
        return first_group[len(first_group) // 4]  # the very smallest have a single element


def _draw(task: LauncherTask, picture: Callable[[Cells, Any, str], Picture], answers: Namespace, device: str) -> None:
    if not recorder.exchange:
        case = task.case_to_draw(cases(task, PUBLIC_SEED))
        print(case.label)
        try:
            with progress.shown(f"Tracing {task.id}") as line:
                drawn = picture(task.cells_in(answers), case.inputs, choose_device(task, device))
            line.replace(drawn.bundle())
        except Fault as fault:
            print(f"There is nothing to draw yet. {fault}")


def check_in_process(task: Task, answers: Namespace, seed: int = PUBLIC_SEED, device: str = "auto") -> Result:
    return report_on(task, answers, seed, device).result


def report_on(task: Task, answers: Namespace, seed: int = PUBLIC_SEED, device: str = "auto") -> Report:
    progress.step("working out the right answers")
    device, drawn = choose_device(task, device), cases(task, seed)
    progress.step("running your answer")
    record = attempt(task, answers, [case.inputs for case in drawn], device)
    progress.step("comparing")
    result = judge(task, device, drawn, record)
    shown = result.case_to_try
    observed = None if shown is None else record["cases"][shown]["observed"]
    picture = None if shown is None or observed is None else task.draw_errors(drawn[shown], observed)
    return Report(result, next_step(task, result, seed), picture=picture)


def next_step(task: Task, result: Result, seed: int) -> str:
    return "" if result.case_to_try is None else task.how_to_try(cases(task, seed)[result.case_to_try])


check = Check()
