"""Runs a student's kernel: compiled and sanitized on every case, and traced as plain Python on the small ones."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from opbook.core import watchdog
from opbook.core.dtypes import bits, poisoned
from opbook.core.errors import Fault
from opbook.core.messages import Message, in_english, verbatim
from opbook.devices.cpu.kernel import Kernel
from opbook.devices.cpu.trace import OutOfSteps, Tracer
from opbook.runners.outcomes import Outcome, as_fault, each_case
from opbook.runners.printing import capturing

# Array accesses traced for each dtype, at some microseconds each.
STEPS_PER_DTYPE = 8_000
_MARGIN = 64


def run_cases(kernel: Kernel, inputs: list[Any]) -> Iterator[Outcome]:
    """One outcome for each case, in order. It may stop early."""
    outcomes = list(each_case(partial(observe, kernel), inputs))
    # Python has no guard against a huge allocation, so it leaves out the cases that raised an error.
    safe = [n for n, outcome in enumerate(outcomes) if not {"exception", "timeout"} & {f.kind for f in outcome.faults}]
    with capturing():  # it has printed all this once
        traced, untraceable = trace(kernel, {number: inputs[number] for number in safe})
    if traced and all(faults and faults[-1].kind == "unanswered" for faults in traced.values()):
        outcomes = [Outcome()] * len(inputs)
    if any(fault.kind == "compile" for outcome in outcomes for fault in outcome.faults):
        untraceable = []  # it would say the same in Python's words
    found = [(*traced.get(number, ()), *outcome.faults, *untraceable) for number, outcome in enumerate(outcomes)]
    # What a racing kernel computes on threads depends on the timing, so it passes no case.
    races = any(fault.kind == "race" for faults in found for fault in faults)
    for outcome, faults in zip(outcomes, found, strict=True):
        yield Outcome(None if races else outcome.observed, faults, outcome.printed)


def observe(kernel: Kernel, inputs: Any) -> dict[str, Any]:
    from opbook.devices.cpu.runtime import scratch

    call = Call(inputs)
    with loop_time_limit():
        kernel(*call.arguments)
    return {"outputs": call.outputs, "scratch": scratch(), **call.damage()}


def trace(kernel: Kernel, inputs: dict[int, Any]) -> tuple[dict[int, list[Fault]], list[Fault]]:
    """The faults that plain Python finds, by case. Then the error, if any, that kept it from every prange."""
    tracer = Tracer()
    faults: dict[int, list[Fault]] = {}
    errors: list[Fault] = []
    spent: dict[str, float] = defaultdict(float)
    for number, one in inputs.items():
        # Each dtype has like shapes, so after a clean trace of one the others have little to show.
        clean = spent and one["dtype"] not in spent and not errors and not any(faults.values())
        if clean or spent[one["dtype"]] >= STEPS_PER_DTYPE:
            continue
        call = Call(one)
        tracer.steps_left = STEPS_PER_DTYPE - spent[one["dtype"]]
        try:
            tracer.run(kernel, kernel.bind(*call.arguments), call.input_arrays)
        except OutOfSteps:
            pass
        except NotImplementedError as error:
            tracer.faults.append(as_fault(error))
        except Exception as error:  # compiled code may not mind, as with a division by zero
            errors.append(as_fault(error))
        faults[number] = tracer.faults
        spent[one["dtype"]] = STEPS_PER_DTYPE - tracer.steps_left
    if not errors or len(errors) < len(faults) or tracer.saw_every_prange():
        return faults, []
    text = Message("as plain Python it stops with {error}. So it cannot be checked for races", error=errors[0].text)
    if verbatim("cannot be interpreted as an integer") in in_english(errors[0].text):  # Python's words
        text = Message("a count or a size is a float. Divide with //, since / always gives a float")
    return faults, [Fault("exception", text, errors[0].line, errors[0].code)]


@contextmanager
def loop_time_limit() -> Iterator[None]:
    """Inside this, a call of a kernel uses a check's build and has its limit of CPU time."""
    from opbook.devices.cpu.program import seconds_allowed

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
            "overrun": [name for name, sides in self._margins.items() if not all(map(_is_untouched, sides))],
            "modified": [n for n, a in self.input_arrays.items() if (bits(a) != bits(self._originals[n])).any()],
        }


def _is_untouched(margin: np.ndarray) -> bool:
    return bool((bits(margin) == bits(poisoned(margin.shape, margin.dtype))).all())
