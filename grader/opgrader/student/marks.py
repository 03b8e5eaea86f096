"""A check's mark: its verdict, with a digest of the answer that earned it.

It is saved with the check's output, and in a file beside the notebook, since JupyterLab clears the outputs of all the
cells that Run All does not reach.
"""

import contextlib
import json
from pathlib import Path
from typing import Any

from opbook.core.errors import Fault
from opgrader.catalog import ASSIGNMENTS
from opgrader.execution.verdicts import digest_of
from opgrader.judging.results import Result
from opgrader.judging.spec import Task
from opgrader.notebooks.answers import Answers

FILE = ".opbook-checks.json"


def mark_for(task: Task, answers: Answers, result: Result) -> dict[str, Any]:
    return {"status": result.status, "points": result.points, "answer": digest_of_answer(task, answers)}


def digest_of_answer(task: Task, answers: Answers) -> str:
    """The order in which cells were run, and how often, makes no difference."""
    try:
        answer = answers.of(task)
    except Fault:
        return ""
    if task.language:
        return digest_of(
            sorted({text.strip() for cell, headers in answer.values() for _, text in [("", cell), *headers]})
        )
    return digest_of(sorted({text for statements in answer.values() for _, text in statements}))


def kept_in(folder: Path) -> dict[str, Any]:
    """By task."""
    try:
        return dict(json.loads((folder / FILE).read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def keep(folder: Path, task: Task, mark: dict[str, Any]) -> None:
    """Only beside an assignment's notebook. Failing to costs no more than a check."""
    names = [folder.resolve().name, *(name for name, tasks in ASSIGNMENTS.items() if task in tasks)]
    if any((folder / f"{name}.ipynb").is_file() for name in names):
        with contextlib.suppress(OSError):
            (folder / FILE).write_text(json.dumps(kept_in(folder) | {task.id: mark}, indent=1), encoding="utf-8")
