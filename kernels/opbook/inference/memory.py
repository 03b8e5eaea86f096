"""Tensors on device 0 of a machine, made with the runtime and the allocator of `1-runtime`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opbook.core.dtypes import DType, bits
from opbook.core.layout import span
from opbook.core.machine import Pointer
from opbook.core.tensor import Shape, Storage, Tensor

# Elements staged at a time, so that loading a large weight does not need room for it three times over.
_CHUNK = 1 << 20


@dataclass(frozen=True, eq=False)
class Block(Storage):
    """A storage that goes back to its pool with the last view of it."""

    pool: Any = field(repr=False)
    elements: Any = field(repr=False)  # as kernels see them: a NumPy array, or what a device has in its place

    def __del__(self) -> None:
        try:  # noqa: SIM105 - at exit, contextlib may be gone already
            self.pool.free(self.pointer)
        except Exception:  # nothing can be raised from here; the allocator's own check reports it
            pass
        vars(self).update(size=0, pool=None)  # another object's finaliser may keep it, while its memory is used again


class TensorMemory:
    def __init__(self, runtime: Any, pool: Any, elements: Callable[[Pointer, int, DType], Any] | None) -> None:
        self.runtime, self.pool, self._elements = runtime, pool, elements

    def empty(self, shape: Shape, dtype: DType) -> Tensor:
        size = math.prod(shape)
        pointer = self.pool.allocate(max(size * dtype.itemsize, 1))
        if self._elements:
            elements = self._elements(pointer, size, dtype)
        else:
            elements = np.frombuffer(span(self.runtime.machine, pointer, size * dtype.itemsize), dtype.dtype)
        return Tensor.over(Block(self.runtime, pointer, dtype, size, self.pool, elements), shape)

    def write(self, t: Tensor, array: np.ndarray) -> None:
        """Fills a contiguous tensor, converting to its dtype."""
        flat, runtime = array.reshape(-1), self.runtime
        for start in range(0, len(flat), _CHUNK):
            chunk = np.ascontiguousarray(flat[start : start + _CHUNK])
            if chunk.dtype != t.dtype.dtype:
                with np.errstate(over="ignore"):
                    # NumPy has no direct way between the two 16-bit formats.
                    chunk = (chunk if t.dtype.dtype.kind == "i" else chunk.astype(np.float32)).astype(t.dtype.dtype)
            staging = runtime.malloc_host(chunk.nbytes)
            runtime.machine.host.write(staging.address, bits(chunk).data)
            runtime.memcpy(_address(t, start), staging, chunk.nbytes)
            runtime.free(staging)

    def read(self, t: Tensor) -> np.ndarray:
        """A copy of a contiguous tensor."""
        array, runtime = np.empty(t.numel, t.dtype.dtype), self.runtime
        for start in range(0, len(array), _CHUNK):
            chunk = array[start : start + _CHUNK]
            staging = runtime.malloc_host(chunk.nbytes)
            runtime.memcpy(staging, _address(t, start), chunk.nbytes)
            chunk[:] = np.frombuffer(runtime.machine.host.read(staging.address, chunk.nbytes), chunk.dtype)
            runtime.free(staging)
        return array.reshape(t.shape)


def as_argument(t: Tensor) -> np.ndarray:
    """A contiguous tensor, in place, as a kernel takes it."""
    assert isinstance(t.storage, Block)
    return t.storage.elements[t.offset : t.offset + t.numel].reshape(t.shape)


def as_arguments(arguments: Iterable[Any]) -> list[Any]:
    """A call's tensors and numbers, as a kernel takes them."""
    return [as_argument(each) if isinstance(each, Tensor) else each for each in arguments]


def is_dense(t: Tensor) -> bool:
    """Contiguous, and within its storage."""
    step = 1
    for size, stride in zip(t.shape[::-1], t.strides[::-1], strict=True):
        if type(size) is not int or size < 0 or (size > 1 and stride != step):
            return False
        step *= size
    return type(t.offset) is int and 0 <= t.offset <= t.storage.size - step


def _address(t: Tensor, element: int) -> Pointer:
    return t.storage.pointer + (t.offset + element) * t.dtype.itemsize
