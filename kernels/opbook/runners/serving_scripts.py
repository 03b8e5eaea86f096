"""The runners of `8-serving`'s answers in plain Python."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from opbook.core.dtypes import DType
from opbook.core.errors import Fault
from opbook.devices.cpu.kernel import as_kernel
from opbook.devices.cpu.port import cpu_port
from opbook.inference.ops import Ops
from opbook.runners import serving_probes
from opbook.runners.harness import loop_time_limit
from opbook.runners.model import RULES
from opbook.runners.outcomes import Outcome
from opbook.runners.request import Request
from opbook.runners.script import on_scripts
from opbook.runners.watching import for_one_case


def serving(request: Request) -> Iterator[Outcome]:
    parts = request.parts | {"plain_ops": partial(for_one_case(serving_probes.numpy_ops), request.parts)}
    return on_scripts(request, request.load(RULES), serving_probes, parts)


def engine(request: Request) -> Iterator[Outcome]:
    """Runs the engine's scripts on the student's own attention kernel."""
    answers = request.load(RULES)

    @for_one_case
    def make_ops(dtype: DType, **kernels: object) -> Ops:
        return Ops(request.parts, cpu_port(kernels, checked=True), dtype)

    if not (attention := as_kernel(answers["paged_attention"])):
        raise Fault("forbidden", "paged_attention must be a kernel: put @kernel above its def")
    with loop_time_limit():
        # It is compiled here, where that does not count against a script's time.
        out, q, keys, values = (np.ones((1,) * axes, np.float32) for axes in (3, 3, 4, 4))
        attention(out, q, keys, values, np.array([[0]]), np.array([0, 1]), np.array([1]), 1.0)
        yield from on_scripts(request, answers, serving_probes, request.parts | {"make_ops": make_ops})
