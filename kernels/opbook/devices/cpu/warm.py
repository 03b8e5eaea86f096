"""A kernel that uses what most answers use. Numba keeps the library routines that it compiles for it."""

import math
from typing import Any

import numpy as np

from opbook.core.dtypes import cast, f32
from opbook.devices.cpu import runtime, store
from opbook.devices.cpu.arguments import AnyFormat
from opbook.devices.cpu.definition import Definition, prange
from opbook.devices.cpu.guards import SANITIZED
from opbook.devices.cpu.program import Program


def _sample(out: Any, x: Any) -> None:
    n, d = x.shape
    for i in prange(n):
        wide, narrow = np.empty(d), np.zeros(d, np.float32)
        top = max(f32(x[i, 0]), narrow[0]) + wide[0]
        out[i, min(max(i, d), n)] = cast(out, math.exp(top) + math.sqrt(top) ** 2)


def compile_sample() -> None:
    runtime.load()
    store.toolchain()
    sample, x = Definition(_sample), np.zeros((1, 1), np.float32)
    Program(sample, store.Text(sample), SANITIZED, threaded=True).compile(AnyFormat((x, x)).signature())
