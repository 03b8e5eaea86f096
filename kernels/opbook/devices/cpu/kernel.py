"""`@kernel`. Numba is not imported until a kernel is compiled."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import update_wrapper
from typing import Any

from opbook.core import progress
from opbook.devices.cpu.definition import Definition, as_helper
from opbook.devices.cpu.definition import prange as prange
from opbook.devices.cpu.trace import Tracer


class Kernel(Definition):
    """A function compiled for each combination of dtypes that it is called with.

    `k(...)` runs on all threads with every index checked, `k.fast(...)` runs without the checks, and
    `k.python(...)` runs as plain Python, where a debugger works and races are found.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        update_wrapper(self, function)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        arguments = self.bind(*args, **kwargs)
        with progress.interruptible():
            from opbook.devices.cpu.program import program

            run, caller = program(self, checked=True), _caller.get()
            return caller(self, run, arguments) if caller else run(*arguments)

    @property
    def fast(self) -> Callable[..., Any]:
        """The build with no index checks. A bad index here can crash the process."""
        from opbook.devices.cpu.program import program

        return program(self, checked=False)

    def python(self, *args: Any, **kwargs: Any) -> Any:
        tracer = Tracer()
        with progress.interruptible():
            result = tracer.run(self, self.bind(*args, **kwargs))
        if tracer.faults:
            raise tracer.faults[0]
        return result

    def __repr__(self) -> str:
        return f"<kernel {self.__name__}{self.signature}>"


def kernel(function: Callable[..., Any]) -> Kernel:
    """Turn a function of arrays and numbers into a `Kernel`."""
    return Kernel(function)


def as_kernel(value: Any) -> Kernel | None:
    """`value` as a Kernel, if it is one or is under Numba's own `njit`."""
    if isinstance(value, Kernel):
        return value
    helper = as_helper(value)
    return Kernel(helper.function) if helper else None


Caller = Callable[[Kernel, Callable[..., Any], tuple[Any, ...]], Any]
_caller: ContextVar[Caller | None] = ContextVar("caller", default=None)


@contextlib.contextmanager
def calling_through(caller: Caller) -> Iterator[None]:
    """Inside this, `caller` makes each call. It is given the kernel, its compiled program and the arguments."""
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)
