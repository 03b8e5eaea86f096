"""`@kernel` and `prange`. Numba is not imported until a kernel is compiled."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import update_wrapper
from types import FunctionType
from typing import Any

from opbook.core.errors import Fault
from opbook.core.source import Source


def prange(*bounds: int) -> range:
    """`range`, with a promise that the iterations are independent, so that threads can share them out."""
    return range(*bounds)


def is_prange(value: Any) -> bool:
    return value is prange or (_from_numba(value) and getattr(value, "__name__", "") == "prange")


class Kernel:
    """A function compiled for each combination of dtypes that it is called with.

    `k(...)` runs on all threads with every index checked, `k.fast(...)` runs without the checks, and
    `k.python(...)` runs as plain Python, where a debugger works and races are found.
    """

    __name__: str

    def __init__(self, function: Callable[..., Any]) -> None:
        if not isinstance(function, FunctionType) or function.__name__ == "<lambda>":
            raise TypeError("@kernel goes directly above a def")
        update_wrapper(self, function)
        self.function = function
        self.signature = inspect.signature(function)
        try:
            self.source: Source | None = Source(function)
        except OSError:  # typed at a bare prompt, or given to exec
            self.source = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        from opbook.devices.cpu.program import program

        arguments = self.bind(*args, **kwargs)
        result = program(self, checked=True)(*arguments)
        if listener := _listener.get():
            listener(self, arguments)
        return result

    @property
    def fast(self) -> Callable[..., Any]:
        """The build with no index checks. A bad index here can crash the process."""
        from opbook.devices.cpu.program import program

        return program(self, checked=False)

    def python(self, *args: Any, **kwargs: Any) -> Any:
        from opbook.devices.cpu.trace import Tracer

        tracer = Tracer()
        result = tracer.run(self, self.bind(*args, **kwargs))
        if tracer.faults:
            raise tracer.faults[0]
        return result

    def bind(self, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError as error:
            raise Fault("compile", f"{self.__name__}{self.signature} cannot take this call: {error}") from None
        bound.apply_defaults()
        return bound.args

    def __repr__(self) -> str:
        return f"<kernel {self.__name__}{self.signature}>"


def kernel(function: Callable[..., Any]) -> Kernel:
    """Turn a function of arrays and numbers into a `Kernel`."""
    return Kernel(function)


def as_kernel(value: Any) -> Kernel | None:
    """A helper that a kernel may call. One under Numba's own `njit` gets the same checks as ours."""
    if isinstance(value, Kernel):
        return value
    if _from_numba(type(value)) and hasattr(value, "py_func"):
        return Kernel(value.py_func)
    return None


def _from_numba(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).startswith("numba.")


Listener = Callable[[Kernel, tuple[Any, ...]], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextlib.contextmanager
def after_each_call(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
