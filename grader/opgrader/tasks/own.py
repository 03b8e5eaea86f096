"""A course's own tasks. `course.NAME` is a kernel, specified by a file task_NAME.py beside the notebook."""

import hashlib
import re
import runpy
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from opbook.core.draws import Rng, rounded
from opbook.core.dtypes import DType
from opgrader.errors import UsageError
from opgrader.judging.formula import Draw, Formula, Mistake, draw, kernel_task
from opgrader.judging.spec import Task

if TYPE_CHECKING:
    from nbformat import NotebookNode

PREFIX = "course."
NAME = r"[a-z][a-z0-9_]*"


def file_of(folder: Path, task_id: str) -> Path:
    return folder / f"task_{task_id.removeprefix(PREFIX)}.py"


def checked_in(notebook: "NotebookNode", folder: Path, missing_ok: bool = False) -> list[Task]:
    ids = [PREFIX + found[1] for cell in notebook.cells if (found := re.fullmatch(f"course-({NAME})-check", cell.id))]
    return [load(folder, task) for task in dict.fromkeys(ids) if not missing_ok or file_of(folder, task).exists()]


def load(folder: Path, task_id: str) -> Task:
    path = file_of(folder.resolve(), task_id)
    if not re.fullmatch(NAME, task_id.removeprefix(PREFIX)) or not path.is_file():
        raise UsageError(f"{task_id} needs the file {path.name} beside the notebook, in {path.parent}.")
    return _load(path, task_id, path.read_bytes())


@cache
def _load(path: Path, task_id: str, content: bytes) -> Task:
    try:
        task = _specified(task_id, runpy.run_path(str(path)), hashlib.sha256(content).hexdigest())
        if not list(task.spec.cases(np.random.default_rng(0))):
            raise ValueError("inputs yields no case")
    except Exception as error:  # it is the instructor's own Python
        raise UsageError(f"{path} cannot be used: {type(error).__name__}: {error}") from None
    return task


def _specified(task_id: str, names: dict[str, Any], revision: str) -> Task:
    if missing := {"POINTS", "inputs", "reference"} - names.keys():
        raise NameError(f"it does not define {min(missing)}")

    def draws(rng: Rng, dtype: DType) -> Iterator[Draw]:
        for arguments in names["inputs"](rng):
            yield draw(**{name: _in_dtype(value, dtype) for name, value in arguments.items()})

    mistakes = tuple(Mistake(hint, wrong) for hint, wrong in names.get("MISTAKES", {}).items())
    formula = Formula(
        draws=draws, reference=names["reference"], error=names.get("error"), mistakes=mistakes, has_twins=False
    )
    return kernel_task(task_id, float(names["POINTS"]), formula, revision=revision)


def _in_dtype(value: Any, dtype: DType) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return rounded(value, dtype) if value.dtype.kind == "f" else value.astype(np.int64)
    if not isinstance(value, int | float | None):
        raise TypeError(f"an input is a NumPy array, a number or None, not a {type(value).__name__}")
    return value
