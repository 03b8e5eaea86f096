"""Loads runtime.ll, and turns what a checked build leaves there into a Fault.

An exception cannot leave a parallel loop. So a failed check notes its fault and returns, every loop ends on seeing
the note, and the caller raises the fault.
"""

import contextlib
import ctypes
import sys
import threading
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from numba.core.registry import cpu_target

from opbook.core.errors import Fault, raised
from opbook.core.messages import Message
from opbook.core.source import Site
from opbook.devices.cpu import faults
from opbook.devices.cpu.monitor import Monitor

_SHADOW_WORDS = 4 << 22
# A thread's stack has at least twice this.
_STACK_BYTES = 1 << 20 if sys.platform == "linux" else 1 << 18
_SCRATCH_BYTES = 1 << 30

_one_call = threading.Lock()
_shadow = np.zeros(_SHADOW_WORDS, np.int64)  # its pages cost nothing until they are touched


class Kind(IntEnum):
    """What compiled code reports. runtime.ll knows the first three by number."""

    BOTH_WRITE = 1
    WRITE_THEN_READ = auto()
    READ_THEN_WRITE = auto()
    UNSET_VARIABLE = auto()
    BAD_INDEX = auto()
    BAD_MASK = auto()
    BAD_SHAPE = auto()
    BAD_STEP = auto()
    TOO_DEEP = auto()
    STOPPED = auto()


_CLASHES = {
    Kind.BOTH_WRITE: faults.BOTH_WRITE,
    Kind.WRITE_THEN_READ: faults.WRITE_THEN_READ,
    Kind.READ_THEN_WRITE: faults.READ_THEN_WRITE,
}


@cache
def load() -> Any:
    """The engine that holds runtime.ll. Builds find its functions and variables by name, so they can be kept."""
    codegen = cpu_target.target_context.codegen()
    module = llvm.parse_assembly(Path(__file__).with_suffix(".ll").read_text(encoding="utf-8"))
    module.triple, module.data_layout = llvm.get_process_triple(), codegen._data_layout
    passes, builder = codegen._module_pass_manager(opt=2)
    passes.run(module, builder)
    engine = codegen._engine
    engine.add_module(module)
    engine.finalize_object()
    allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", ctypes.pythonapi))
    ctypes.pythonapi.PyThread_tss_create(ctypes.c_void_p(key := allocate()))
    for name, value in {"stack_key": key, "stack_room": _STACK_BYTES, "shadow": _shadow.ctypes.data}.items():
        ctypes.c_int64.from_address(engine.get_global_value_address(f"opbook_{name}")).value = value
    return engine


@cache
def variable(name: str, length: int = 1) -> np.ndarray:
    return np.ctypeslib.as_array((ctypes.c_int64 * length).from_address(load().get_global_value_address(name)))


def scratch() -> dict[str, int]:
    """The bytes of the largest allocation in the latest call of a sanitized build, and the most alive at once."""
    return {"largest": int(variable("opbook_largest")[0]), "held": int(variable("opbook_most_held")[0])}


@cache
def _monitor() -> Monitor:
    return Monitor(variable("opbook_stop"))


@contextlib.contextmanager
def raising_faults(sites: Sequence[Site], args: Sequence[Any], seconds: float | None, catches: bool) -> Iterator[None]:
    """Around one call of a checked build. `catches` says whether the kernel has a `try`."""
    room = _SCRATCH_BYTES + 2 * sum(getattr(argument, "nbytes", 0) for argument in args)
    noted, raised_at, error = variable("opbook_fault", 5), variable("opbook_raised"), None
    with _one_call:
        noted[0] = raised_at[0] = variable("opbook_loop")[0] = 0
        variable("opbook_room")[0], variable("opbook_largest")[0] = room, 0
        variable("opbook_held")[0] = variable("opbook_most_held")[0] = 0
        with _monitor().watching(seconds, room) as call:
            try:
                yield
            except Exception as caught:
                # Numba wraps an error that was raised in a parallel loop.
                error = (caught.__cause__ or caught) if isinstance(caught, SystemError) else caught
        (kind, site, *details), origin = noted.tolist(), int(raised_at[0])
    if call.interrupted:
        raise KeyboardInterrupt
    if kind:
        raise _fault(Kind(kind), sites[site - 1], details, sites, call.excess)
    if error and (not origin or isinstance(error, NotImplementedError | Fault)):
        raise error
    if error:
        raise sites[origin - 1].fault("exception", raised(error))
    if origin and not catches:
        raise sites[origin - 1].fault("exception", "this line raised an error, on a thread that cannot say which")


def _fault(kind: Kind, site: Site, details: list[int], sites: Sequence[Site], excess: Message | None) -> Fault:
    a, b, c = details
    match kind:
        case Kind.BAD_INDEX:
            return faults.bad_index(site, a, b, c)
        case Kind.BAD_MASK:
            template = "a mask of length {mask} is used on axis {axis} of {array}, which has length {size}"
            return site.fault("out-of-bounds", Message(template, axis=a, mask=b, size=c, array=site.expression))
        case Kind.BAD_SHAPE:
            return site.fault("out-of-bounds", "this shape has more elements than the array")
        case Kind.BAD_STEP:
            template = "axis {axis} of {array} has length {size}, but for tile_dot it must have {wanted}"
            return site.fault("out-of-bounds", Message(template, axis=a, wanted=b, size=c, array=site.expression))
        case Kind.TOO_DEEP:
            return site.fault("exception", "this recursion goes too deep. Does every call get nearer to the end?")
        case Kind.STOPPED:
            return site.fault("timeout", excess or "this loop was stopped")
        case Kind.UNSET_VARIABLE:
            return faults.unset_variable(site.expression, sites[a - 1] if a > 0 else None, site.line, site.code)
    clash = Message(_CLASHES[kind], element=site.expression or Message("the same memory"))
    return faults.race(site, sites[a - 1], b, c, clash)
