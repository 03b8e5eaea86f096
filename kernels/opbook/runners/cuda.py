"""The runners of CUDA answers."""

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import Any

from opbook.core import watchdog
from opbook.core.errors import Trouble
from opbook.devices import target_of
from opbook.devices.cuda.counters import SECTOR, Trace
from opbook.devices.cuda.platforms import platform_of
from opbook.devices.cuda.port import cuda_port
from opbook.devices.cuda.runtime import CudaRuntime
from opbook.native.cell import Cell
from opbook.native.compile import build
from opbook.native.functions import Function
from opbook.native.library import Library
from opbook.native.session import Session
from opbook.native.target import Target
from opbook.ops.port import Port
from opbook.runners import costed, cuda_probes
from opbook.runners.cpp import cells_in, ported_model, simulated_first
from opbook.runners.functions import FUNCTIONS, by_name
from opbook.runners.launcher import LauncherRunner
from opbook.runners.outcomes import Outcome
from opbook.runners.request import Request
from opbook.runners.script import perform

RUNTIME = "cuda.runtime"


def _examine(session: Session, cell: Cell, inputs: Any) -> dict[str, Any]:
    """What the trace shows of a case. One that is "counted" names the counter that it is scored on."""
    trace, counted = Trace.of(session, session.target.device), inputs.get("counted")
    uses_warps = cell.mentions("__shfl|__ballot|__syncwarp|warpSize")
    return {
        "lanes": platform_of(session.target.device).profile.lanes if uses_warps else 0,
        "grids": [(launch.blocks, launch.threads, launch.on_given_stream) for launch in trace.launches[:2]],
        "loaded": trace.bytes_moved(store=False),
        "atomics": int(trace.on_global["atomic"].sum()),
        "transactions": _transactions(trace, inputs) if counted == "transactions" else None,
        "reads": trace.most_read(*inputs["arguments"]) if counted == "reads" else None,
        "banks": trace.banks if counted == "banks" else None,
        "counters": {name.replace(" ", "_"): n for name, n in trace.summary().items()} if counted == "all" else None,
    }


def _transactions(trace: Trace, inputs: Any) -> tuple[int, int]:
    """Those of the weights. Then, if more is read from scratch than x and partial sums fill, those wasted there."""
    made = trace.transactions(but=[each for each in range(len(trace.regions)) if each not in trace.named("weight")])
    given, nbytes = trace.named("x", "bias", "weight"), inputs["arguments"]["weight"].nbytes
    if 5 * trace.different_bytes_read(but=given) >= nbytes:
        # A copy that the host makes is not traced, but it reads the weights too.
        return max(made, nbytes // SECTOR), trace.spare_transactions(but=given)
    return made, 0


def _time(target: Target, library: Library, function: Function, inputs: Any) -> dict[str, Any]:
    if "costed" not in inputs:
        return {}
    if target.simulated:
        return {"costed": costed.cost(library.cell, function, inputs["costed"]).observed()}
    return {"measured": costed.measure(library, function, inputs["costed"], target)}


def _runtime(request: Request) -> Iterator[Outcome]:
    library = build(cells_in(request)[RUNTIME], FUNCTIONS[RUNTIME], target := target_of(request.device))
    for lines in request.inputs:
        with contextlib.closing(Session(target)) as session:
            seen = perform(lines, cuda_probes, {"runtime": CudaRuntime(session, library, watchdog.LOOP_SECONDS)})
        printed = session.take_printed()
        if isinstance(session.death, Trouble):
            raise session.death
        if session.death and session.death.kind in ("timeout", "unanswered"):
            yield Outcome(faults=(session.death,), printed=printed)
            if session.death.kind == "timeout":
                return
        else:
            yield Outcome({request.device: seen}, printed=printed)


def _port(cells: dict[str, Cell], request: Request) -> tuple[Port, Session]:
    port = cuda_port(target_of(request.device), cells[RUNTIME], by_name(cells), watchdog.LOOP_SECONDS)
    return port, port.runtime.session


launcher = LauncherRunner(_examine, follow_up=_time)
runtime = partial(simulated_first, _runtime)
model = partial(simulated_first, partial(ported_model, _port))
