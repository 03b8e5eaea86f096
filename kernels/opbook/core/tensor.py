"""The parts of a tensor. What can be done with one is the lesson's subject."""

import contextlib
import math
import operator
import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np

from opbook.core.dtypes import DType
from opbook.core.errors import Fault
from opbook.core.machine import HOST, Place, Pointer

Shape = tuple[int, ...]
Strides = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Storage:
    """Room for `size` elements in a row, starting at `pointer`."""

    runtime: Any
    pointer: Pointer
    dtype: DType
    size: int


@dataclass(frozen=True)
class Tensor:
    """Element `index` is element `offset + sum(index * strides)` of the storage."""

    storage: Storage
    offset: int
    shape: Shape
    strides: Strides

    def __post_init__(self) -> None:
        # A list would compare unequal to every shape.
        object.__setattr__(self, "shape", tuple(map(_plain, self.shape)))
        object.__setattr__(self, "strides", tuple(map(_plain, self.strides)))
        object.__setattr__(self, "offset", _plain(self.offset))

    @property
    def device(self) -> Place:
        return self.storage.pointer.device

    @property
    def dtype(self) -> DType:
        return self.storage.dtype

    @property
    def numel(self) -> int:
        return math.prod(self.shape)

    @staticmethod
    def over(storage: Storage, shape: Shape) -> "Tensor":
        """The tensor that fills `storage` from its start, row after row."""
        return Tensor(storage, 0, shape, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))

    @staticmethod
    def empty(runtime: Any, shape: Shape, dtype: DType, device: Place = HOST) -> "Tensor":
        """A new contiguous tensor. Its memory is freed when the last view of it is gone."""
        size = math.prod(shape)
        if device == HOST:
            pointer = runtime.malloc_host(size * dtype.itemsize)
        else:
            selected = runtime.get_device()
            runtime.set_device(device)
            try:
                pointer = runtime.malloc_device(size * dtype.itemsize)
            finally:
                runtime.set_device(selected)
        storage = Storage(runtime, pointer, dtype, size)
        weakref.finalize(storage, _free, runtime, pointer).atexit = False
        return Tensor.over(storage, shape)

    def __repr__(self) -> str:
        layout = f"shape={self.shape}, strides={self.strides}, offset={self.offset}"
        return f"Tensor({layout}, dtype={self.dtype}, device={self.device!r})"


def _plain(number: Any) -> Any:
    """An integer of any type as an int. Anything else is kept, for a check to report."""
    return number if type(number) is int or not isinstance(number, int | np.integer) else operator.index(number)


def _free(runtime: Any, pointer: Pointer) -> None:
    with contextlib.suppress(Fault):  # its owner may have freed it by hand
        runtime.free(pointer)
