"""Index checks that work on every thread of compiled code.

An exception cannot leave a parallel loop. So a bad index is noted in one shared slot and replaced by 0,
and the caller raises the fault once the kernel has returned.
"""

import contextlib
import signal
import socket
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from opbook.core.source import Site
from opbook.devices.cpu.indexing import bad_index

I64 = ir.IntType(64)
_SITE, _AXIS, _INDEX, _SIZE, _STOP = range(5)
_OUT_OF_TIME, _INTERRUPTED = 1, 2  # why to stop
_ENDLESS = -1  # in place of an axis

_slot = np.zeros(5, np.int64)
_slot_lock = threading.Lock()
_sites: list[Site] = []

seconds_allowed: ContextVar[float | None] = ContextVar("seconds_allowed", default=None)


def number(site: Site) -> int:
    """The number by which compiled code reports this site. 0 stands for no fault."""
    _sites.append(site)
    return len(_sites)


@contextlib.contextmanager
def raising_faults() -> Iterator[None]:
    """Around one call of a checked build."""
    seconds = seconds_allowed.get()
    alarm = threading.Timer(seconds or 0, _slot.put, (_STOP, _OUT_OF_TIME))
    with _slot_lock, _hearing_interrupts():
        _slot[:] = 0
        if seconds:
            alarm.start()
        try:
            yield
        finally:
            alarm.cancel()
            site, axis, index, size, stop = _slot.tolist()
            if stop == _INTERRUPTED:
                raise KeyboardInterrupt
            if site and axis == _ENDLESS:
                raise _sites[site - 1].fault("timeout", f"this loop was still running after {seconds:g} s")
            if site:
                raise bad_index(_sites[site - 1], axis, index, size)


@contextlib.contextmanager
def _hearing_interrupts() -> Iterator[None]:
    """Python runs no signal handler until compiled code returns, but it does write the signal to a socket at once."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.set_wakeup_fd(_doorbell().fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(before)


@cache
def _doorbell() -> socket.socket:
    bell, ear = socket.socketpair()
    bell.setblocking(False)

    def listen() -> None:
        with ear:
            while heard := ear.recv(64):
                if signal.SIGINT in heard:
                    _slot[_STOP] = _INTERRUPTED

    threading.Thread(target=listen, daemon=True).start()
    return bell


@intrinsic
def checked_index(typing: Any, container: Any, index: Any, site: Any) -> Any:
    """`index`, with each integer in it checked against `container`."""
    return _index_intrinsic(container, index, types.int64)


@intrinsic
def trusted_index(typing: Any, container: Any, index: Any) -> Any:
    """`index`, unsigned. Numba's code for negative indices would keep loops from vectorising."""
    return _index_intrinsic(container, index)


@intrinsic
def may_continue(typing: Any, site: Any) -> Any:
    """False, to end a `while` loop, once there is a fault, an interrupt, or no time left."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def is_set(field: int) -> Any:
            return builder.icmp_signed("!=", builder.load_atomic(_field(field), "monotonic", 8), I64(0))

        with cgutils.if_unlikely(builder, is_set(_STOP)):
            builder.call(_reporter(builder.module), [args[0], I64(_ENDLESS), I64(0), I64(0)])
        return builder.not_(is_set(_SITE))

    return types.boolean(types.int64), generate


@intrinsic
def spoil(typing: Any, array: Any) -> Any:
    """Fills a new array with NaN, so that no result can depend on what the memory happened to hold."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        fields = context.make_array(array)(context, builder, args[0])
        cgutils.memset(builder, fields.data, builder.mul(fields.nitems, fields.itemsize), 0xFF)
        context.nrt.incref(builder, array, args[0])
        return args[0]

    return array(array), generate


def _index_intrinsic(container: Any, index: Any, *site: Any) -> Any:
    is_array = isinstance(container, types.Array)
    is_tuple = isinstance(index, types.BaseTuple)
    parts = list(index) if is_tuple else [index]
    if (axes := _integer_axes(container, parts)) is None:
        return None
    safe = types.uintp if is_array else types.intp
    results = [safe if position in axes else part for position, part in enumerate(parts)]
    result = types.BaseTuple.from_types(results) if is_tuple else results[0]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = cgutils.unpack_tuple(builder, args[1], len(parts)) if is_tuple else [args[1]]
        for position, axis in axes.items():
            value = context.cast(builder, values[position], parts[position], types.intp)
            if site:
                if is_array:
                    size = builder.extract_value(context.make_array(container)(context, builder, args[0]).shape, axis)
                else:
                    size = context.get_function(len, types.intp(container))(builder, args[:1])
                bad = builder.icmp_unsigned(">=", value, size)
                with cgutils.if_unlikely(builder, bad):
                    builder.call(_reporter(builder.module), [args[2], I64(axis), value, size])
                value = builder.select(bad, I64(0), value)
            values[position] = value
        packed = context.make_tuple(builder, result, values) if is_tuple else values[0]
        context.nrt.incref(builder, result, packed)  # an index may itself be an array
        return packed

    return result(container, index, *site), generate


def _integer_axes(container: Any, parts: list[Any]) -> dict[int, int] | None:
    """For each integer in an index, the axis that it selects from. None if there are too few axes."""
    if not isinstance(container, types.Array | types.List | types.NumpyFlatType):
        return {}
    rank = container.ndim if isinstance(container, types.Array) else 1
    spent = [0 if part in (types.none, types.ellipsis) else 1 for part in parts]
    if sum(spent) > rank:
        return None
    if types.ellipsis in parts:
        spent[parts.index(types.ellipsis)] = rank - sum(spent)
    return {at: sum(spent[:at]) for at, part in enumerate(parts) if isinstance(part, types.Integer)}


def _field(field: int) -> Any:
    return I64(_slot.ctypes.data + 8 * field).inttoptr(I64.as_pointer())


def _reporter(module: Any) -> Any:
    """`report(site, axis, index, size)`, in which the first thread to arrive fills the slot."""
    function = cgutils.get_or_insert_function(module, ir.FunctionType(ir.VoidType(), [I64] * 4), "opbook_report")
    if function.is_declaration:
        function.linkage = "internal"
        function.attributes.add("noinline")
        builder = ir.IRBuilder(function.append_basic_block())
        exchange = builder.cmpxchg(_field(_SITE), I64(0), function.args[0], "monotonic")
        with builder.if_then(builder.extract_value(exchange, 1)):
            for field in (_AXIS, _INDEX, _SIZE):
                builder.store(function.args[field], _field(field))
        builder.ret_void()
    return function
