"""Compiles a kernel with the helpers that it calls, once for each version of their source."""

import contextlib
import gc
import warnings
from collections.abc import Hashable, Iterator
from types import FunctionType
from typing import Any

import numba
import numpy as np

from opbook.core import progress
from opbook.core.errors import Fault
from opbook.core.source import Source
from opbook.devices.cpu import guards
from opbook.devices.cpu.diagnose import compile_fault
from opbook.devices.cpu.halves import HALVES
from opbook.devices.cpu.kernel import Kernel, as_kernel, is_prange
from opbook.devices.cpu.lower import COMPILED_AS, Lowering
from opbook.devices.cpu.pipeline import jit


class Program:
    """One build of a kernel, checked or not, with a specialisation for each kind of arguments."""

    def __init__(self, kernel: Kernel, checked: bool, threaded: bool) -> None:
        self._kernel, self._checked = kernel, checked
        self._sources: list[Source] = []
        self._dispatchers: dict[tuple[FunctionType, bool, bool], Any] = {}
        self._entries: dict[Hashable, Any] = {}
        self._has_threads = False
        self.dispatcher = self._dispatcher(kernel, threaded, from_python=True)

    def __call__(self, *args: Any) -> Any:
        entry = self.specialise(*args)
        if not self._checked:
            return entry(*args)
        try:
            with guards.raising_faults():
                return entry(*args)
        except SystemError as error:  # how Numba wraps an error that was raised on another thread
            raise error.__cause__ or error from None

    def specialise(self, *args: Any) -> Any:
        """The machine code for arguments like these. It trusts its caller to pass only such."""
        key = tuple(map(_kind, args))
        if key not in self._entries:
            self._entries[key] = self._compile(args)
        entry = self._entries[key]
        if isinstance(entry, Fault):
            raise Fault(*entry.args)
        return entry

    def _compile(self, args: tuple[Any, ...]) -> Any:
        signature = tuple(map(numba_type, self._kernel.bind(*args)))
        dtypes = [a.dtype.name for a in args if isinstance(a, np.ndarray) and a.dtype.kind != "i"]
        progress.step(" for ".join([f"compiling {self._kernel.__name__}", *dtypes[:1]]))
        # Numba raises built-in errors as well as its own.
        with warnings.catch_warnings(action="ignore"), _collector_paused():
            try:
                return self.dispatcher.compile(signature)
            except Exception as error:
                threaded_error = error
            if not self._has_threads:
                return compile_fault(threaded_error, self._sources)
            try:
                entry = self._dispatcher(self._kernel, threaded=False, from_python=True).compile(signature)
            except Exception as error:
                return compile_fault(error, self._sources)
        # Some right loops are beyond Numba's analysis of threads, and that must not cost a student the points.
        reason = compile_fault(threaded_error, self._sources).message
        warnings.warn(f"{self._kernel.__name__} runs on one thread. {reason}", stacklevel=4)
        return entry

    def _dispatcher(self, kernel: Kernel, threaded: bool, from_python: bool = False) -> Any:
        key = kernel.function, threaded, from_python
        if key in self._dispatchers:
            return self._dispatchers[key]
        if kernel.source:
            self._sources.append(kernel.source)
            lowering = Lowering(kernel.source, self._checked, threaded)
            function, helpers = lowering.rewrite(), lowering.helpers
            self._has_threads |= lowering.has_threads
            self._dispatchers[key] = jit(function, lowering.has_threads, from_python, boundscheck=False)
        else:
            function, helpers = _without_source(kernel.function)
            self._dispatchers[key] = jit(function, False, from_python, boundscheck=self._checked)
        # Bound last, so that a kernel can call itself.
        function.__globals__.update({name: self._dispatcher(*helper) for name, helper in helpers.items()})
        return self._dispatchers[key]


def _without_source(function: FunctionType) -> tuple[FunctionType, dict[str, tuple[Kernel, bool]]]:
    """With no tree to rewrite, a kernel runs on one thread under Numba's own bounds check."""
    used = {name: value for name, value in function.__globals__.items() if name in function.__code__.co_names}
    names = {name: range if is_prange(value) else COMPILED_AS.get(id(value), value) for name, value in used.items()}
    helpers = {name: (helper, False) for name, value in used.items() if (helper := as_kernel(value))}
    return FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__), helpers


_programs: dict[Hashable, Program] = {}


def program(kernel: Kernel, checked: bool, threaded: bool = True) -> Program:
    """Running a cell again makes a new Kernel, so programs are kept by what they were made from."""
    key = _version(kernel, ()), checked, threaded
    if key not in _programs:
        _programs[key] = Program(kernel, checked, threaded)
    return _programs[key]


def _version(kernel: Kernel, callers: tuple[FunctionType, ...]) -> Hashable:
    if kernel.source is None:
        return kernel.function
    if kernel.function in callers:
        return callers.index(kernel.function)
    used: list[Hashable] = []
    for _, value in kernel.source.uses():
        if helper := as_kernel(value):
            used.append(_version(helper, (*callers, kernel.function)))
        elif isinstance(value, np.ndarray):  # Numba freezes a global's contents into the code
            used.append((value.dtype, value.shape, value.tobytes()))
        else:
            used.append(repr(value))
    return kernel.source.fingerprint, repr(kernel.function.__defaults__), tuple(used)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Numba makes so many objects that Python would spend a tenth of the time looking for cycles."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _kind(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        flags = argument.flags
        return argument.dtype, argument.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable
    return tuple(map(_kind, argument)) if isinstance(argument, tuple) else type(argument)


def numba_type(argument: Any) -> Any:
    if isinstance(argument, np.ndarray) and argument.dtype in HALVES:
        return numba.typeof(argument.view(np.uint16)).copy(dtype=HALVES[argument.dtype])
    if isinstance(argument, tuple):
        return numba.types.BaseTuple.from_types([numba_type(item) for item in argument])
    half = isinstance(argument, np.generic) and argument.dtype in HALVES
    if half or not (argument is None or isinstance(argument, np.ndarray | np.generic | int | float)):
        advice = "pass f32(value)" if half else "it takes NumPy arrays, numbers and None"
        raise Fault("compile", f"a kernel cannot be given a {type(argument).__name__}: {advice}")
    return numba.typeof(argument)
