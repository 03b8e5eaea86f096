"""The runners of a Numba kernel, and of a transformer block that is wired from such kernels."""

import contextlib
import copy
import traceback
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from opbook.core.dtypes import bits, poisoned
from opbook.core.errors import Fault
from opbook.core.messages import Message
from opbook.devices.cpu.kernel import Kernel, after_each_call, as_kernel
from opbook.runners import harness
from opbook.runners.allowed import KERNELS
from opbook.runners.outcomes import Outcome, each_case
from opbook.runners.program import Namespace
from opbook.runners.request import Request
from opbook.runners.rules import Rules

RULES = Rules("it hands the work to a library, or is no part of the kernel language. Write the loops", ("@",), KERNELS)


def warm_up() -> None:
    """Does Numba's one-time work, for a process that will fork. It starts no thread and writes no file."""
    from opbook.devices.cpu import warm

    warm.compile_sample()


def kernel(request: Request) -> Iterator[Outcome]:
    name = request.names[0]
    # Compiled, getattr would be Numba's own, which knows nothing of the rules.
    if not (answer := as_kernel(request.load(replace(RULES, names=(*RULES.names, "getattr")))[name])):
        raise Fault("forbidden", Message("{name} must be a kernel: put @kernel above its def", name=name))
    return harness.run_cases(answer, list(request.inputs))


def block(request: Request) -> Iterator[Outcome]:
    answers = request.load(RULES)
    kernels = {name: kernel for name in request.names[1:] if (kernel := as_kernel(answers[name]))}
    return each_case(partial(_observe_block, answers, kernels), request.inputs)


def _observe_block(answers: Namespace, kernels: dict[str, Kernel], inputs: Any) -> Any:
    given, calls = copy.deepcopy(inputs), []
    names = {kernel.function: name for name, kernel in kernels.items()}

    def record(kernel: Kernel, arguments: tuple[Any, ...]) -> None:
        if kernel.function in names:
            # A call that works in place has lost its input, so it cannot be judged by itself.
            in_place = any(np.may_share_memory(arguments[0], other) for other in arguments[1:])
            calls.append([names[kernel.function], None if in_place else copy.deepcopy(arguments)])

    try:
        with after_each_call(record), harness.loop_time_limit():
            out = answers["block"](given["x"], given["pos"], SimpleNamespace(**given["w"]))
    except Fault as fault:
        raise _at_the_call(fault) from None
    before, after = ({"x": i["x"], "pos": i["pos"]} | i["w"] for i in (inputs, given))
    modified = [n for n, a in before.items() if isinstance(a, np.ndarray) and (bits(a) != bits(after[n])).any()]
    seen = {"out": out if isinstance(out, np.ndarray) else None, "calls": calls, "modified": modified}
    trials = {name: poisoned(trial[0], inputs["x"].dtype) for name, trial in inputs["trials"].items()}
    for name in trials.keys() & {name for name, _ in calls}:
        # A kernel that fails here leaves its output unwritten.
        with contextlib.suppress(Fault), harness.loop_time_limit():
            kernels[name](trials[name], *copy.deepcopy(inputs["trials"][name][1:]))
    return seen | {"trials": trials}


def _at_the_call(fault: Fault) -> Fault:
    """A kernel that passed its own check faults here because of what `block` gave it, so that is the line to show."""
    calls = [frame for frame in traceback.extract_tb(fault.__traceback__) if frame.name == "block"]
    if not calls or not fault.line:
        return fault
    message = Message(
        "{fault}, at `{code}` in the kernel. If that kernel passes its own check, are the shapes in this call right?",
        fault=fault.text,
        code=fault.code,
    )
    return Fault(fault.kind, message, calls[0].lineno, calls[0].line or "")
