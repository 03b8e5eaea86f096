"""Runs a student's kernel: traced on the small cases, then compiled, on threads, on all of them."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from opbook.core import watchdog
from opbook.core.dtypes import bits, is_poison, poisoned
from opbook.core.errors import Fault
from opbook.devices.cpu.kernel import Kernel
from opbook.devices.cpu.trace import OutOfSteps, Tracer
from opbook.runners.outcomes import Outcome, as_fault, each_case

# Array accesses traced for each dtype, at some microseconds each.
STEPS_PER_DTYPE = 8_000
# Spent only while some prange has yet to run twice, as when it is over tiles bigger than the small cases.
EXTRA_STEPS = 800_000
_MARGIN = 64


def run_cases(kernel: Kernel, inputs: list[Any]) -> Iterator[Outcome]:
    """One outcome for each case, in order. It may stop early."""
    traced, untraceable = trace(kernel, inputs)
    found = [tuple(traced.get(number, ())) for number in range(len(inputs))]
    kinds = {fault.kind for faults in found for fault in faults}
    # What a racing kernel computes depends on the timing, and a score must not.
    if "race" in kinds or all(faults and faults[-1].kind == "unanswered" for faults in traced.values()):
        yield from (Outcome(faults=faults) for faults in found)
        return
    for faults, outcome in zip(found, each_case(partial(observe, kernel), inputs), strict=False):
        yield replace(outcome, faults=faults + outcome.faults or ((untraceable,) if untraceable else ()))


def observe(kernel: Kernel, inputs: Any) -> dict[str, Any]:
    call = Call(inputs)
    with loop_time_limit():
        kernel(*call.arguments)
    return {"outputs": call.outputs, **call.damage()}


def trace(kernel: Kernel, inputs: list[Any]) -> tuple[dict[int, list[Fault]], Fault | None]:
    """The faults that plain Python finds, by case. Then the error, if any, that kept it from seeing a prange."""
    tracer, faults, errors, extra = Tracer(), {}, [], EXTRA_STEPS
    spent: Counter[str] = Counter()
    for number, one in enumerate(inputs):
        steps = STEPS_PER_DTYPE - spent[one["dtype"]]
        hunting = steps <= 0 and one["dtype"] == inputs[0]["dtype"] and not tracer.saw_every_prange()
        if hunting:
            steps = min(extra, EXTRA_STEPS // 4)
        if steps <= 0:
            continue
        call = Call(one)
        tracer.steps_left = steps
        try:
            tracer.run(kernel, kernel.bind(*call.arguments), call.input_arrays)
        except OutOfSteps:
            pass
        except NotImplementedError as error:
            tracer.faults.append(as_fault(error))
        except Exception as error:  # compiled code may not mind, as with a division by zero
            errors.append(as_fault(error))
        faults[number] = tracer.faults
        spent[one["dtype"]] += steps - int(tracer.steps_left)
        extra -= (steps - int(tracer.steps_left)) * hunting
    if not errors or tracer.saw_every_prange():
        return faults, None
    message = f"it cannot be checked for races, because as plain Python it stops with {errors[0].message}"
    return faults, Fault("exception", message, errors[0].line, errors[0].code)


@contextmanager
def loop_time_limit() -> Iterator[None]:
    from opbook.devices.cpu.guards import seconds_allowed

    token = seconds_allowed.set(watchdog.LOOP_SECONDS)
    try:
        yield
    finally:
        seconds_allowed.reset(token)


class Call:
    """Fresh arguments for one case: poisoned outputs and copied inputs, each between poisoned margins."""

    def __init__(self, inputs: Any) -> None:
        self._originals = inputs["arguments"]
        self._margins: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self.outputs = {name: self._allocate(name, *layout) for name, layout in inputs["outputs"].items()}
        self.input_arrays = {}
        for name, value in self._originals.items():
            if isinstance(value, np.ndarray):
                self.input_arrays[name] = self._allocate(name, value.shape, value.dtype)
                self.input_arrays[name][...] = value
        self.arguments = (*self.outputs.values(), *(self._originals | self.input_arrays).values())

    def _allocate(self, name: str, shape: Any, dtype: Any) -> np.ndarray:
        buffer = poisoned(math.prod(shape) + 2 * _MARGIN, dtype)
        self._margins[name] = buffer[:_MARGIN], buffer[-_MARGIN:]
        return buffer[_MARGIN:-_MARGIN].reshape(shape)

    def damage(self) -> dict[str, list[str]]:
        return {
            "overrun": [name for name, sides in self._margins.items() if not all(is_poison(s).all() for s in sides)],
            "modified": [n for n, a in self.input_arrays.items() if (bits(a) != bits(self._originals[n])).any()],
        }
