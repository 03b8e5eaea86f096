"""The part of a check that runs the student's code. It knows the inputs, and never the right answers."""

import contextlib
import io
from typing import Any

from opbook.core.errors import Fault
from opbook.runners.outcomes import as_fault
from opgrader.judging.spec import Namespace, Task

# {"faults": [fault]} for the whole task, and {"cases": [{"observed", "faults"}]}. A fault is a Fault's arguments.
Record = dict[str, Any]

_MOST_PRINTED = 2000


def failure(kind: str, message: str, line: int | None = None, code: str = "") -> Record:
    """The record of a task that never got as far as its cases."""
    return {"faults": [(kind, message, line, code)], "cases": []}


def attempt(task: Task, answers: Namespace, inputs: list[Any], device: str = "cpu") -> Record:
    printed = _Beginning()
    try:
        with contextlib.redirect_stdout(printed):
            outcomes = task.outcomes(answers, inputs, device)
    except (Fault, RecursionError) as error:
        return failure(*as_fault(error).args)
    finally:
        print(printed.getvalue(), end="")
    cases = [{"observed": outcome.observed, "faults": [fault.args for fault in outcome.faults]} for outcome in outcomes]
    return {"faults": [], "cases": cases}


class _Beginning(io.StringIO):
    """A print left in an answer runs for every case, which can be a million lines."""

    def write(self, text: str) -> int:
        room = _MOST_PRINTED - self.tell()
        if room > 0:
            super().write(text if len(text) < room else text[:room] + "\n... the rest of what it printed is left out\n")
        return len(text)
