"""Known-good parts, so that one bug costs points once. A runner is sent the text of those that its task needs."""

from dataclasses import replace

import numpy as np

from opbook import HOST, Machine, Pointer, Tensor
from opbook.core.layout import memory, positions, span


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
