"""The runners of a Numba kernel, and of a transformer block that is wired from such kernels."""

import copy
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from opbook.core.dtypes import bits
from opbook.core.errors import Fault
from opbook.core.messages import Message
from opbook.devices.cpu.kernel import Kernel, as_kernel, calling_through
from opbook.runners import harness
from opbook.runners.allowed import KERNELS
from opbook.runners.handles import Handles
from opbook.runners.outcomes import Outcome, as_fault, each_case
from opbook.runners.printing import capturing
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
    names = {kernel.function: name for name in request.names[1:] if (kernel := as_kernel(answers[name]))}
    return each_case(partial(_observe_block, answers["block"], names), request.inputs)


def _observe_block(block: Callable[..., Any], names: dict[Any, str], inputs: Any) -> Any:
    given, calls = copy.deepcopy(inputs), []

    def record(kernel: Kernel, run: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        result = run(*arguments)
        if kernel.function in names:
            # A call that works in place has lost its input, so it cannot be judged by itself.
            in_place = any(np.may_share_memory(arguments[0], other) for other in arguments[1:])
            calls.append([names[kernel.function], None if in_place else copy.deepcopy(arguments)])
        return result

    try:
        # This comes first, or the answer could remember the values.
        seen = {"on_handles": _on_handles(block, names, inputs)}
        with calling_through(record), harness.loop_time_limit():
            out = block(given["x"], given["pos"], SimpleNamespace(**given["w"]))
    except Fault as fault:
        raise _at_the_call(fault) from None
    before, after = ({"x": i["x"], "pos": i["pos"]} | i["w"] for i in (inputs, given))
    modified = [n for n, a in before.items() if isinstance(a, np.ndarray) and (bits(a) != bits(after[n])).any()]
    return seen | {"out": out if isinstance(out, np.ndarray) else None, "calls": calls, "modified": modified}


def _on_handles(block: Callable[..., Any], names: dict[Any, str], inputs: Any) -> Any:
    """The block's result and its calls, in a run in f32 in which only the named kernels see any value."""
    handles, calls, unfinished = Handles(), [], 0

    def on_values(kernel: Kernel, run: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        nonlocal unfinished
        if kernel.function not in names:
            return run(*arguments)
        unfinished += 1  # an error could carry a value out
        given = [handles.values_of(each) if isinstance(each, np.ndarray) else each for each in arguments]
        if all(isinstance(each, np.ndarray | np.number | int | float | None) for each in given):
            run(*given)
            arguments[0][...] = handles.of(given[0])
            calls.append([names[kernel.function], given])
            unfinished -= 1
        return None

    w = {name: handles.of(value) if isinstance(value, np.ndarray) else value for name, value in inputs["w"].items()}
    try:
        with calling_through(on_values), harness.loop_time_limit(), capturing():
            out = block(handles.of(inputs["x"]), inputs["pos"].copy(), SimpleNamespace(**w))
    except Exception as error:  # the run on values tells it better
        if as_fault(error).kind == "timeout":
            raise
        out = None
    return {"out": handles.values_of(out) if isinstance(out, np.ndarray) and not unfinished else None, "calls": calls}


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
