"""The simulated GPU, for one call of a launcher."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import numpy as np

from opbook.core.errors import Fault
from opbook.core.layout import positions
from opbook.core.messages import Message
from opbook.devices.triton.grid import Grid
from opbook.devices.triton.interpreter import Interpreter
from opbook.devices.triton.memory import TOO_LATE, Storage, within_memory
from opbook.devices.triton.ttir import Operation
from opbook.devices.triton.undefined import Undefined
from opbook.devices.triton.values import Value, held
from opbook.devices.triton.watcher import Enough, Watcher

if TYPE_CHECKING:
    from opbook.devices.triton.compiler import Compiled

_MOST_PROGRAMS = (2**31 - 1, 65535, 65535)
_BATCH_LANES = 1 << 17  # enough to hide Python's overhead, and few enough for the processor's caches
_current: "ContextVar[Gpu | None]" = ContextVar("gpu", default=None)


class Gpu:
    def __init__(self, seconds: float = math.inf, watcher: Watcher | None = None, turn: int = 0) -> None:
        """`seconds` is of processor time, for all of its launches. `turn` chooses among `autotune`'s configurations."""
        self.watcher, self.turn, self.undefined = watcher or Watcher(), turn, Undefined()
        self.programs = 0  # that have been launched
        self.fault: Exception | None = None  # the first to end a launch, which stands even if the launcher catches it
        self.tf32_product: Operation | None = None  # the first that was launched
        self._seconds, self._is_running = seconds, False

    @staticmethod
    def current() -> "Gpu":
        """The GPU of the check that is running. Outside a check, each launch has a new one."""
        return _current.get() or Gpu()

    @staticmethod
    def is_in_use() -> bool:
        return _current.get() is not None

    @contextlib.contextmanager
    def in_use(self) -> Iterator["Gpu"]:
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)

    @within_memory()
    def launch(
        self,
        kernel: "Compiled",
        grid: Grid,
        arguments: Sequence[Any],
        storages: Sequence[Storage],
        translate: Callable[[np.ndarray], np.ndarray] = np.asarray,
    ) -> None:
        """Runs a kernel's grid. Each argument is a number or an address."""
        for axis, (size, most) in enumerate(zip(grid.shape, _MOST_PROGRAMS, strict=True)):
            if not 0 <= size <= most:
                text = "the grid has {size:,} programs on axis {axis}, which can have {most:,}"
                raise Fault("launch", Message(text, size=size, axis=axis, most=most))
        module, started = kernel.module, time.process_time()
        self.programs += grid.size
        self.tf32_product = self.tf32_product or module.tf32_product
        with np.errstate(over="ignore"):
            values = [Value(held(np.array([a]), kind)) for a, kind in zip(arguments, module.parameters, strict=True)]
        interpreter = Interpreter(module, grid, self.undefined, self.watcher, started + self._seconds, translate)
        most = 1 if module.synchronises else max(_BATCH_LANES // module.largest_block, 1)
        with self._alone():
            for programs in self.watcher.batches(kernel, grid, storages, most):
                with contextlib.suppress(Enough):
                    interpreter.run(programs, values)
        self._seconds -= time.process_time() - started

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        """Python may run an answer's finaliser at any moment, and the watcher follows one launch at a time."""
        if self._is_running:
            raise Fault("launch", "a kernel is launched from a finaliser, while another is being simulated")
        self._is_running = True
        try:
            yield
        finally:
            self._is_running = False

    @within_memory()
    def copy(self, storage: Storage, view: np.ndarray, source: tuple[Storage, np.ndarray] | float) -> None:
        """Copies another view, or a number, into a view of a storage."""
        if storage.is_closed:
            raise Fault("launch", TOO_LATE)
        if storage.role == "input":
            raise Fault("input-modified", Message("{name} is an input, but it was changed", name=storage.name))
        if not view.flags.writeable:
            raise RuntimeError(Message("an expanded tensor cannot be written to. Clone it first"))
        if not self.watcher.copied(storage, view.nbytes, not isinstance(source, tuple)):
            return
        marks = None
        if isinstance(source, tuple) and source[0].undefined is not None:
            cells = _cells(*source)
            marks = source[0].undefined[cells].max(1)
        with np.errstate(over="ignore"):
            view[...] = source[1] if isinstance(source, tuple) else source
        storage.mark(_cells(storage, view), marks)


def _cells(storage: Storage, view: np.ndarray) -> np.ndarray:
    offsets = positions(view.ctypes.data - storage.array.ctypes.data, view.shape, view.strides)
    return storage.cells(offsets.ravel(), view.itemsize)
