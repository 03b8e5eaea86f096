"""Known-good parts for checks to build on, so that one bug costs points once.

They reach past the simulated hardware and refuse nothing, so none would pass the task it stands in for.
"""

from dataclasses import replace

import numpy as np

from opbook.core.machine import HOST, Machine, Memory, Place, Pointer
from opbook.core.tensor import Storage, Tensor


def memory(machine: Machine, place: Place) -> Memory:
    return machine.host if place == HOST else machine.devices[int(place)]


def span(machine: Machine, pointer: Pointer, nbytes: int) -> memoryview:
    """The bytes at a pointer, wherever they are."""
    return memory(machine, pointer.device)._span(pointer.address, nbytes)


def contents(storage: Storage) -> np.ndarray:
    """A storage's elements, in place."""
    raw = span(storage.runtime.machine, storage.pointer, storage.size * storage.dtype.itemsize)
    return np.frombuffer(raw, storage.dtype.dtype)


def positions(offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> np.ndarray:
    """For each element of a layout, its place in the storage."""
    places = np.full(shape, offset, np.int64)
    for along, stride in zip(np.indices(shape, sparse=True), strides, strict=True):
        places += along * stride
    return places


class PlainRuntime:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._selected = 0

    def device_count(self) -> int:
        return len(self.machine.devices)

    def get_device(self) -> int:
        return self._selected

    def set_device(self, index: int) -> None:
        self._selected = index

    def malloc_host(self, nbytes: int) -> Pointer:
        return Pointer(HOST, self.machine.host.reserve(nbytes))

    def malloc_device(self, nbytes: int) -> Pointer:
        return Pointer(self._selected, self.machine.devices[self._selected].reserve(nbytes))

    def free(self, pointer: Pointer) -> None:
        memory(self.machine, pointer.device).release(pointer.address)

    def memcpy(self, dst: Pointer, src: Pointer, nbytes: int) -> None:
        span(self.machine, dst, nbytes)[:] = bytes(span(self.machine, src, nbytes))


def is_contiguous(t: Tensor) -> bool:
    return bool((np.diff(positions(t.offset, t.shape, t.strides).ravel()) == 1).all())


def permute(t: Tensor, order: tuple[int, ...]) -> Tensor:
    return replace(t, shape=tuple(np.take(t.shape, order).tolist()), strides=tuple(np.take(t.strides, order).tolist()))


def slice_dim(t: Tensor, dim: int, start: int, stop: int) -> Tensor:
    shape = tuple(stop - start if axis == dim else size for axis, size in enumerate(t.shape))
    return replace(t, offset=t.offset + start * t.strides[dim], shape=shape)
