"""The runner of casts between bit patterns."""

import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from opbook.core.dtypes import DTYPES
from opbook.core.errors import Fault
from opbook.core.messages import Message
from opbook.core.watchdog import time_limit
from opbook.runners.allowed import CASTS
from opbook.runners.outcomes import Outcome, as_fault, each_case
from opbook.runners.program import Namespace
from opbook.runners.request import Request
from opbook.runners.rules import Rules

RULES = Rules("it could do the conversion for you. Use integer operations on the bits", only=CASTS)
_BATCH = 4096  # values to a time limit, so that a slow answer is not taken for an endless one


def casts(request: Request) -> Iterator[Outcome]:
    return each_case(partial(_observe, request.load(RULES)), request.inputs)


def _observe(answers: Namespace, inputs: Any) -> np.ndarray:
    name, limit = f"{inputs['from']}_to_{inputs['to']}", 1 << 8 * DTYPES[inputs["to"]].itemsize
    function, patterns, results = answers[name], inputs["patterns"].tolist(), []
    try:
        for start in range(0, len(patterns), _BATCH):
            with time_limit():
                for pattern in patterns[start : start + _BATCH]:
                    result = function(pattern)
                    if not hasattr(result, "__index__") or not 0 <= result < limit:
                        raise _no_pattern(result, limit)
                    results.append(operator.index(result))
    except NotImplementedError:
        raise
    except Exception as error:
        fault = as_fault(error)
        message = Message("{name}({pattern:#x}): {fault}", id="cast", name=name, pattern=pattern, fault=fault.text)
        raise Fault(fault.kind, message, fault.line, fault.code) from None
    return np.array(results, np.uint32)


def _no_pattern(result: Any, limit: int) -> Fault:
    name, shown = ("too-wide", hex(result)) if isinstance(result, int) else ("no-int", repr(result))
    return Fault(
        "wrong-value", Message("{result} is not an int from 0 to {most:#x}", id=name, result=shown[:40], most=limit - 1)
    )
