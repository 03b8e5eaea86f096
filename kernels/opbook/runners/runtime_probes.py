"""What the scripts of `1-runtime` may use. These look inside the simulated machine, which an answer may not."""

import gc
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from opbook import HOST, DispatchError, DType, Machine, OutOfMemory, Pointer, Tensor, bf16, f16, f32
from opbook.core.layout import contents, memory, positions, span
from opbook.core.messages import Message
from opbook.runners.guards import sealed

__all__ = [
    "HOST",
    "DispatchError",
    "Machine",
    "OutOfMemory",
    "Spy",
    "Tensor",
    "bf16",
    "broken_kernel",
    "bytes_used",
    "f16",
    "f32",
    "filled",
    "kernel_called",
    "np",
    "numbered",
    "overlap",
    "peek",
    "poke",
    "ramp",
    "stored",
    "strides_that_matter",
    "values",
]


def peek(machine: Machine, pointer: Pointer, nbytes: int) -> list[int]:
    return list(span(machine, pointer, nbytes))


def poke(machine: Machine, pointer: Pointer, data: Any) -> None:
    span(machine, pointer, len(data))[:] = bytes(data)


def filled(machine: Machine, place: Any, data: Any) -> Pointer:
    """A new block that holds `data`."""
    pointer = Pointer(place, memory(machine, place).reserve(len(data)))
    poke(machine, pointer, data)
    return pointer


def bytes_used(machine: Machine) -> list[int]:
    """The bytes in use on the host, and then on each device."""
    gc.collect(1)  # a tensor caught in a reference cycle is no leak
    return [bank.used for bank in (machine.host, *machine.devices)]


def overlap(*blocks: tuple[Pointer, int]) -> bool:
    ends = sorted((pointer.address, pointer.address + nbytes) for pointer, nbytes in blocks)
    return any(first[1] > second[0] for first, second in pairwise(ends))


def ramp(start: float, step: float, shape: tuple[int, ...], dtype: DType) -> np.ndarray:
    return (start + step * np.arange(np.prod(shape, dtype=int))).astype(np.float32).astype(dtype.dtype).reshape(shape)


def numbered(runtime: Any, size: int, dtype: DType = f32, device: Any = HOST) -> Any:
    """A storage that holds 0, 1, 2 and so on."""
    storage = Tensor.empty(runtime, (size,), dtype, device).storage
    contents(storage)[:] = ramp(0, 1, (size,), dtype)
    return storage


def stored(storage: Any) -> list[float]:
    return contents(storage).astype(float).tolist()


def values(t: Tensor) -> list[float]:
    """A tensor's elements, row after row."""
    places = positions(t.offset, t.shape, t.strides).ravel()
    if places.size and not 0 <= places.min() <= places.max() < t.storage.size:
        raise IndexError(
            Message("{tensor} reaches outside its storage of {size} elements", tensor=str(t), size=t.storage.size)
        )
    return contents(t.storage)[places].astype(float).tolist()


def strides_that_matter(t: Any) -> tuple[int | None, ...]:
    """An axis of size 1 never takes a step, so any stride is right for it."""
    return tuple(stride if size > 1 else None for size, stride in zip(t.shape, t.strides, strict=True))


def kernel_called(name: str) -> Callable[..., Any]:
    return lambda *arguments: (name, *arguments)


def broken_kernel(*_: Any) -> None:
    raise KeyError("a bug inside the kernel")


@sealed("calls", "target")
class Spy:
    """Passes everything on to `target`, and lists the methods that were called."""

    def __init__(self, target: Any, machine: Machine | None = None) -> None:
        self.target, self._transfers = target, machine.transfers if machine else []
        self._queued = set[int]()  # the numbers of the transfers that its `synchronize` has made
        self._calls: list[str] = []

    @property
    def calls(self) -> list[str]:
        return self._calls.copy()

    def uploads_not_queued(self) -> int:
        """The bytes that have been uploaded to the machine's devices other than by the target's `synchronize`."""
        others = [each for number, each in enumerate(self._transfers) if number not in self._queued]
        return sum(each.nbytes for each in others if each.direction == "upload")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("calls", "target"):
            raise AttributeError(name)
        attribute = getattr(self.target, name)
        if not callable(attribute):
            return attribute

        def call(*args: Any, **kwargs: Any) -> Any:
            self._calls.append(name)
            before, result = len(self._transfers), attribute(*args, **kwargs)
            if name == "synchronize":
                self._queued.update(range(before, len(self._transfers)))
            return result

        return call
