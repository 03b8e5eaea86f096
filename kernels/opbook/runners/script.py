"""The runners of answers in plain Python, whose cases are lines of code."""

import ast
from collections.abc import Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from opbook.core.watchdog import time_limit
from opbook.runners import model_probes, runtime_probes
from opbook.runners.allowed_python import PYTHON
from opbook.runners.guards import require_genuine
from opbook.runners.model import RULES as MODEL_RULES
from opbook.runners.outcomes import Outcome, as_fault, each_case
from opbook.runners.program import Namespace
from opbook.runners.request import Request
from opbook.runners.rules import Rules
from opbook.runners.watching import for_one_case

_MACHINE_RULES = Rules("the work is yours to do, and memory is reached only through the task's calls", only=PYTHON)


def runtime(request: Request) -> Iterator[Outcome]:
    return on_scripts(request, request.load(_MACHINE_RULES), runtime_probes, request.parts)


def model(request: Request) -> Iterator[Outcome]:
    ops = {"plain_ops": partial(for_one_case(model_probes.numpy_ops), request.parts)}
    return on_scripts(request, request.load(MODEL_RULES), model_probes, request.parts | ops)


def on_scripts(request: Request, answers: Namespace, probes: ModuleType, parts: Namespace) -> Iterator[Outcome]:
    def observe(lines: list[str]) -> Any:
        with time_limit():
            return perform(lines, probes, parts | {name: answers[name] for name in request.names})

    return each_case(observe, request.inputs)


def perform(lines: list[str], probes: ModuleType, given: Namespace) -> list[dict[str, Any]]:
    """What each line gives or raises. `given`, and what the probes' `__all__` names, are in scope."""
    scope = {"__name__": __name__} | given | {name: getattr(probes, name) for name in probes.__all__}
    return [_perform(line, scope) for line in lines]


def plain(value: Any) -> Any:
    """A value as data that compares equal on both sides of the wire."""
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is None or isinstance(value, bool | float | str) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    return repr(value)[:200]


def _perform(line: str, scope: Namespace) -> dict[str, Any]:
    statements = ast.parse(line).body
    mode = "eval" if [type(statement) for statement in statements] == [ast.Expr] else "exec"
    try:
        before = scope.copy()
        value = plain(eval(compile(line, "<string>", mode), scope))
        for name, each in scope.items():
            if each is not before.get(name) and not any(_makes_an_answer(one, name) for one in statements):
                require_genuine(each)
        return {"value": value}
    except NotImplementedError:
        raise
    except Exception as error:
        raised = [kind.__name__ for kind in type(error).__mro__]
        return {"raised": raised, "text": str(error)[:2000], "fault": as_fault(error).args}


def _makes_an_answer(statement: ast.stmt, name: str) -> bool:
    """Whether it gives this name an object of a class that a task asks for. That may have any attributes."""
    match statement:
        case ast.Assign([ast.Name(target)], ast.Call(ast.Name(called))):
            return target == name and called[0].isupper() and called not in ("Tensor", "Pointer")
    return False
