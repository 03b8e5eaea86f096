"""The runners of Ascend C answers."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from opbook.core import watchdog
from opbook.core.errors import Fault
from opbook.core.messages import Message
from opbook.devices import target_of
from opbook.devices.ascend.functions import bytes_not_downloaded, call_kernel_mul
from opbook.devices.ascend.language import ASCEND_C
from opbook.devices.ascend.port import ascend_port, whole_port
from opbook.devices.ascend.timeline import COPY_IN, CUBE, LOAD, VECTOR
from opbook.devices.cpu.port import cpu_port
from opbook.native.cell import Cell
from opbook.native.functions import Function
from opbook.native.library import Library
from opbook.native.session import Session
from opbook.ops.port import Port
from opbook.runners.cpp import cells_in, ported_model
from opbook.runners.functions import by_name
from opbook.runners.launcher import Arrays, LauncherRunner
from opbook.runners.request import Request

_TALLY = (
    *("computed", "multiplied", "in_registers", "by_threads", "threads", "by_busiest_thread", "copied_out"),
    *("scalar_loaded", "vector_work", "by_mmad", "by_matmul", "could_multiply", "stored"),
)


def examine(session: Session, cell: Cell, inputs: Any) -> dict[str, Any]:
    tally = dict(zip(_TALLY, map(int, session.fetch("opbook_ascend_tally").split()), strict=True))
    launches = ASCEND_C.trace(session, session.target.device).launches if inputs.get("counted") else []
    cores = [core for launch in launches for core in launch]
    return tally | {
        "cycles": sum(core.cycles for core in cores),
        "copying": sum(core.busy(COPY_IN) for core in cores),
        "computing": sum(core.busy(VECTOR) for core in cores),
        "loading": sum(core.busy(LOAD) for core in cores),
        "multiplying": [core.busy(CUBE) for core in cores],
        "multiplying_in_turn": sum(max(core.busy(CUBE) for core in launch) for launch in launches),
        "multiply_adds_in_turn": sum(max(core.multiply_adds for core in launch) for launch in launches),
    }


def set_device(session: Session) -> None:
    session.call("opbook_ascend_set_device")


def _on_vectors(session: Session, library: Library, function: Function, inputs: Any, tracing: bool) -> Arrays:
    if library.cell.mentions("aclrtSetDevice|aclrtCreateContext"):  # perhaps in its main, which is not run
        set_device(session)
    session.start_trace(tracing)
    x, y = inputs["arguments"].values()
    z = call_kernel_mul(session, session.load(library), x, y, watchdog.LOOP_SECONDS)
    if len(z) != len(x):
        raise Fault("wrong-value", Message("kernel_mul returns {got} elements, expected {n}", got=len(z), n=len(x)))
    return {"z": z, "not_downloaded": np.array(bytes_not_downloaded(session, z))}


def _port(cells: dict[str, Cell], request: Request) -> tuple[Port, Session]:
    return ascend_port(cpu_port({}), request.device, by_name(cells), watchdog.LOOP_SECONDS)


def _whole_port(cells: dict[str, Cell], request: Request) -> tuple[Port, Session]:
    given = cells_in(replace(request, answer=request.inputs[0]["given cells"]))
    return whole_port(target_of(request.device), by_name(given | cells), watchdog.LOOP_SECONDS)


launcher = LauncherRunner(examine, prepare=set_device)
mul = LauncherRunner(examine, _on_vectors, fresh=True)
model = partial(ported_model, _port)
whole_model = partial(ported_model, _whole_port)
