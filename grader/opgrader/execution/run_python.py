"""Runs a notebook's Python. After a crash, a hang or a broken limit, it starts again without the cell at fault."""

import re
import time
from collections.abc import Mapping, Sequence

from opbook.core.errors import Trouble
from opgrader.execution.job import Job, Run
from opgrader.execution.kernel import RECORDER, Kernel
from opgrader.execution.sandbox.watch import out_of_time
from opgrader.execution.scratch import read_back, scratch_for
from opgrader.judging.spec import Task
from opgrader.tasks import TASKS


def run(job: Job, tasks: Sequence[Task], deadline: float, result: Run) -> None:
    checks = {task.check_cell_id: task.id for task in tasks}
    unwanted = {task.check_cell_id for task in TASKS.values()} - checks.keys()
    sources = {c.id: c.source for c in job.notebook.cells if c.cell_type == "code" and c.id not in unwanted}
    cells = {name: _keeping_lines(source) for name, source in sources.items()}
    for cell, task in checks.items():
        cells[cell] = f"{RECORDER}.record({task!r}, __import__('sys')._getframe().f_globals)"

    left_out: set[str] = set()
    cut: dict[str, None] = {}
    while checks and time.monotonic() < deadline:
        with scratch_for(job, checks.values()) as scratch:
            kernel = Kernel(scratch, deadline)
            stop, at = kernel.execute(_up_to_last(cells, checks)), kernel.cell
            records = {cell: read_back(scratch.record(task)) for cell, task in checks.items()}
        result.printed |= kernel.printed
        cut |= dict.fromkeys(kernel.cut)
        for cell, record in records.items():
            if stop and at == cell:
                result.fail(checks[cell], stop.kind, f"{stop.what} while this answer was being checked")
            elif record is not None:
                result.records[checks[cell]] = record
            else:
                continue
            del checks[cell], cells[cell]
        if stop is None or time.monotonic() >= deadline:
            break
        if at is None:  # no student's code had run
            raise Trouble(f"the notebook could not be run: {stop.what}")
        if at in left_out:  # what an earlier cell started is at fault, and it would happen again
            for task in checks.values():
                result.fail(task, stop.kind, f"{stop.what} before this answer was checked")
            break
        if at in cells:
            result.notes.append(f"{_name_of(sources[at])} was left out: {stop.what}.")
            arguments = cells[at], stop.kind, f"{stop.what} while this answer's cell was running"
            cells[at] = f"{RECORDER}.cell_failed{arguments!r}"
            left_out.add(at)

    if tasks and time.monotonic() >= deadline:
        stop = out_of_time(job.limits)
        for task in checks.values():
            result.fail(task, stop.kind, f"{stop.what} before this answer was checked")
    most = f"{job.limits.output_characters:,} characters"
    result.notes += [f"{_name_of(sources[cell])} printed over {most}, and the rest is cut." for cell in cut]


def _name_of(source: str) -> str:
    return f"The cell that begins {source.strip().partition(chr(10))[0][:60]!r}"


def _up_to_last(cells: dict[str, str], checks: Mapping[str, str]) -> dict[str, str]:
    count = max(number for number, name in enumerate(cells, 1) if name in checks)
    return dict(list(cells.items())[:count])


def _keeping_lines(source: str) -> str:
    """IPython drops a cell's leading blank lines, which would shift every line that a finding names."""
    blank = re.match(r"\s*\n(?=[^\s%])", source)
    return "#\n" * blank[0].count("\n") + source[blank.end() :] if blank else source
