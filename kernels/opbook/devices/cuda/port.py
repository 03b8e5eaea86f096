"""A CUDA device's rows of the dispatch table: from the cells of `4-port-cuda` to functions that a model can launch."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from opbook.core.dtypes import DTYPES
from opbook.devices.cuda.functions import MATVEC, NATIVE_TYPES, OPERATORS, RUNTIME
from opbook.devices.cuda.platforms import platform_of
from opbook.devices.cuda.runtime import CudaRuntime, DeviceArray
from opbook.native.cell import Cell
from opbook.native.compile import build_all
from opbook.native.functions import Function
from opbook.native.session import Session, is_floating
from opbook.native.target import Target
from opbook.ops.port import Port


def cuda_port(target: Target, runtime_cell: Cell, cells: Mapping[str, Cell], seconds: float = 0) -> Port:
    """`cells` has one for each operator, and may have one for `matvec`. `seconds` limits each call."""
    functions = {name: function for name, function in (OPERATORS | {MATVEC.name: MATVEC}).items() if name in cells}
    jobs = [(cells[name], (function,), target) for name, function in functions.items()]
    runtime_library, *libraries = build_all([(runtime_cell, tuple(RUNTIME.values()), target), *jobs])
    session = Session(target)
    runtime = CudaRuntime(session, runtime_library, seconds)
    modules = {name: session.load(library) for name, library in zip(functions, libraries, strict=True)}

    def run(function: Function, dtype: str, *arguments: Any) -> None:
        words = [a.address if isinstance(a, DeviceArray) else a for a in function.arguments(*arguments)]
        watched = target.simulated and target.checked
        if watched:
            session.start_trace(False)
            for array in filter(is_floating, arguments):
                session.call("opbook_watch_input", array.address, array.size * array.dtype.itemsize)
        session.launch(modules[function.name], function, dtype, words, seconds=seconds)
        if target.simulated:  # a real card is left to run ahead
            session.call("opbook_synchronize", seconds=seconds)
        if watched:
            session.faults += session.host_work(arguments)
        if printed := session.take_printed():
            print(printed, end="")
        session.raise_first_fault()

    def launcher(op: str, native: Any, out: DeviceArray, *_: Any) -> Callable[..., None]:
        one_row = op == "linear" and out.shape[0] == 1 and MATVEC.name in functions
        return partial(run, MATVEC if one_row else functions[op], dtype_of[native])

    def copy(dst: DeviceArray, src: DeviceArray) -> None:
        runtime.call("copy_async", dst.address, src.address, src.size * src.dtype.itemsize, True, True, 0)

    native_types = {DTYPES[name]: native for name, native in NATIVE_TYPES.items()}
    native_types[DTYPES["bf16"]] = platform_of(target.device).profile.bf16_type
    dtype_of = {native: dtype.name for dtype, native in native_types.items()}
    launchers = {op: partial(launcher, op) for op in OPERATORS}
    return Port(target.device, native_types, {**launchers, "rearrange": lambda *_: copy}, runtime)
