"""Judges a run outside the student's process, and writes the scores where nbgrader reads them."""

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from nbformat import NotebookNode, v4

from opbook.runners import wire
from opgrader.execution.attempt import Record, failure
from opgrader.execution.job import Run
from opgrader.judging.judge import judge
from opgrader.judging.report import Report
from opgrader.judging.results import Result
from opgrader.judging.spec import Task
from opgrader.tasks import cases

Seed = int | str


def packed_inputs(tasks: Iterable[Task], seed: Seed) -> dict[str, bytes]:
    return {task.id: _packed(task, seed) for task in tasks}


@lru_cache(maxsize=64)
def _packed(task: Task, seed: Seed) -> bytes:
    return wire.pack([case.inputs for case in cases(task, seed)])


def judge_run(run: Run, tasks: Iterable[Task], seed: Seed, devices: Mapping[str, str]) -> list[Result]:
    return [judge(task, devices[task.id], cases(task, seed), _record(run, task)) for task in tasks]


def _record(run: Run, task: Task) -> Record:
    if task.id not in run.records:
        return failure("crash", "the check left no record of having run")
    try:
        return wire.unpack(run.records[task.id])
    except (TypeError, ValueError):
        return failure("crash", "the check's record is damaged")


def reweigh(result: Result, max_points: float) -> Result:
    """The notebook's points count, since an instructor may have changed them."""
    share = sum(passed for _, passed in result.groups) / len(result.groups)
    return replace(result, points=min(round(share * max_points, 6), max_points), max_points=max_points)


def _keep_as_text(answer: NotebookNode) -> None:
    """A written answer's HTML and links would be live in Formgrader and in the feedback."""
    if answer.cell_type == "raw" or re.search(r"<[A-Za-z!/?]|\][(:]|\\href", answer.source):
        answer.cell_type = "markdown"
        answer.source = (
            "<pre>" + "".join(c if c.isalnum() or c == " " else f"&#{ord(c)};" for c in answer.source) + "</pre>"
        )


def write_scores(notebook: NotebookNode, run: Run, tasks: Sequence[Task], results: Sequence[Result]) -> NotebookNode:
    """Every check cell gets a report and then a plain float, and nothing that the student's code wrote.

    To nbgrader, a graded cell with no output has full marks, and one with a warning has none.
    """
    notebook, reweighed = copy.deepcopy(notebook), []
    checks = {task.check_cell_id: result for task, result in zip(tasks, results, strict=True)}
    for cell in notebook.cells:
        if cell.cell_type != "code":
            if cell.metadata.get("nbgrader", {}).get("solution"):
                _keep_as_text(cell)
            continue
        printed = run.printed.get(cell.id)
        cell.outputs = [v4.new_output("stream", name="stdout", text=printed)] if printed else []
        if cell.id in checks:
            reweighed.append(result := reweigh(checks[cell.id], float(cell.metadata.nbgrader.points)))
            cell.outputs.append(v4.new_output("display_data", Report(result).bundle()))
            cell.outputs.append(v4.new_output("execute_result", {"text/plain": repr(float(result.points))}))
    notebook.metadata.opbook["results"] = [result.to_stored() for result in reweighed]
    notes = notebook.metadata.opbook["notes"] = [*notebook.metadata.opbook.get("notes", []), *run.notes]
    if notes:
        shown = v4.new_output("stream", name="stdout", text="".join(f"{note}\n" for note in notes))
        notebook.cells.insert(0, v4.new_code_cell("# Notes from the grader", outputs=[shown]))
    return notebook
