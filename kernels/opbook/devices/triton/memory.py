"""The device's memory. Each allocation lies in the middle of a vast range of its own, so an address names its array."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal
from weakref import WeakValueDictionary

import numpy as np

from opbook.core.errors import Fault
from opbook.core.messages import Message
from opbook.devices.triton.grid import Grid
from opbook.devices.triton.ttir import Operation
from opbook.devices.triton.values import stored_as

Role = Literal["input", "output", "scratch"]
Kind = Literal["load", "store", "atomic"]

VERBS = {"load": Message("loads"), "store": Message("stores"), "atomic": Message("updates")}
NEVER_STORED = 1  # the least of the numbers that mark a value as undefined
_RANGE_BITS = 44
_RANGES = range(16, 1 << 19)  # above the host's addresses
_numbers = itertools.cycle(_RANGES)
_living: "WeakValueDictionary[int, Storage]" = WeakValueDictionary()

TOO_LATE = "it stores into the output of a call that has returned"


class Storage:
    """One allocation, over a contiguous array of the host's."""

    def __init__(self, array: np.ndarray, role: Role, name: str = "", is_empty: bool = False) -> None:
        self.array, self.role, self.name = array, role, name
        self.is_closed = False  # whether it is the output of a call that has returned
        self.bytes = array.reshape(-1).view(np.uint8)
        self.grain = array.itemsize  # the bytes for each entry of `undefined`: those of the narrowest access
        self.undefined = np.full(array.size, NEVER_STORED, np.int32) if is_empty else None  # as in a Value
        number = next(number for number in _numbers if number not in _living)
        self.address, _living[number] = (2 * number + 1) << _RANGE_BITS - 1, self

    def element(self, offset: int) -> str:
        index = np.unravel_index(offset // self.array.itemsize, self.array.shape)
        return f"{self.name}[{','.join(map(str, index))}]"

    def cells(self, offsets: np.ndarray, width: int) -> np.ndarray:
        """For each access, a row of the entries that it covers."""
        if width < self.grain:
            self.undefined = None if self.undefined is None else self.undefined.repeat(self.grain // width)
            self.grain = width
        first = (offsets >> self.grain.bit_length() - 1)[:, None]
        return first if width == self.grain else first + np.arange(width // self.grain)

    def mark(self, cells: np.ndarray, undefined: np.ndarray | None) -> None:
        """Notes what was stored there."""
        if undefined is not None and self.undefined is None:
            self.undefined = np.zeros(len(self.bytes) // self.grain, np.int32)
        if self.undefined is not None:
            self.undefined[cells] = 0 if undefined is None else undefined[:, None]


@contextlib.contextmanager
def within_memory() -> Iterator[None]:
    """Turns a MemoryError into a Fault. NumPy's own has a dtype, from which a launcher could make arrays."""
    try:
        yield
    except MemoryError:
        raise Fault("capacity", "the simulator has run out of memory") from None


def storage_at(address: int) -> Storage | None:
    return _living.get(address >> _RANGE_BITS)


def is_the_hosts(addresses: np.ndarray) -> np.ndarray:
    return (addresses > 0) & (addresses < _RANGES.start << _RANGE_BITS)


@dataclass(frozen=True, eq=False)
class Access:
    """What one operation does to one array, in some programs. Its lanes are counted flat, less those masked off."""

    operation: Operation
    kind: Kind
    storage: Storage
    offsets: np.ndarray  # in bytes
    shape: tuple[int, ...]  # the programs, and then the block
    mask: np.ndarray | None  # of that shape
    programs: np.ndarray  # their numbers

    @property
    def dtype(self) -> np.dtype:
        return stored_as(self.operation.types[0].pointee)

    @cached_property
    def lanes(self) -> np.ndarray:
        """The flat place of each in `shape`."""
        return np.arange(len(self.offsets)) if self.mask is None else np.flatnonzero(self.mask)

    @cached_property
    def owners(self) -> np.ndarray:
        """The program of each lane."""
        counts = (
            len(self.offsets) // self.shape[0] if self.mask is None else self.mask.reshape(self.shape[0], -1).sum(1)
        )
        return self.programs[: self.shape[0]].repeat(counts)

    @cached_property
    def cells(self) -> np.ndarray:
        return self.storage.cells(self.offsets, self.dtype.itemsize)

    @cached_property
    def indices(self) -> np.ndarray:
        return self.offsets >> self.dtype.itemsize.bit_length() - 1

    @property
    def elements(self) -> np.ndarray:
        """The whole array, in the pointer's type."""
        data = self.storage.bytes
        return data[: len(data) - len(data) % self.dtype.itemsize].view(self.dtype)

    def chosen(self, array: np.ndarray) -> np.ndarray:
        """Of a value's array, the entry for each lane."""
        array = np.broadcast_to(array, self.shape)
        return array.reshape(-1) if self.mask is None else array[self.mask]

    def lane(self, at: int) -> str:
        return f"[{','.join(map(str, np.unravel_index(self.lanes[at], self.shape)[1:]))}]"


def accesses(
    operation: Operation, kind: Kind, addresses: np.ndarray, mask: np.ndarray | None, programs: np.ndarray, grid: Grid
) -> Iterator[Access]:
    """An Access for each array that the pointers reach. Raises a Fault if any lane leaves its array."""
    shape = addresses.shape
    mask = None if mask is None or mask.all() else np.broadcast_to(mask, shape)
    active = addresses.reshape(-1) if mask is None else addresses[mask]
    if not active.size:
        return
    low, high = int(active.min()), int(active.max())
    if low >> _RANGE_BITS != high >> _RANGE_BITS:
        for number in np.unique(active >> _RANGE_BITS):
            within = addresses >> _RANGE_BITS == number
            yield from accesses(operation, kind, addresses, within if mask is None else within & mask, programs, grid)
        return
    if (storage := storage_at(low)) is None:
        text = "program {program} {verb} through a pointer that is in no tensor"
        program = programs[np.nonzero(np.ones(shape, bool) if mask is None else mask)[0][0]]
        raise operation.fault("out-of-bounds", Message(text, program=grid.name(program), verb=VERBS[kind]))
    access = Access(operation, kind, storage, active - storage.address, shape, mask, programs)
    width = access.dtype.itemsize
    if low < storage.address or high + width > storage.address + len(storage.bytes):
        raise _outside(access, grid)
    if np.bitwise_or.reduce(active) % width:
        text = "{name} is reached as {width} bytes at a time, at an address that is no multiple of that"
        raise operation.fault("misaligned", Message(text, name=storage.name, width=width))
    if kind != "load" and storage.is_closed:
        raise operation.fault("launch", TOO_LATE)
    if kind != "load" and storage.role == "input":
        text = "program {program} stores {element}, but {name} is an input"
        where = {"program": grid.name(access.owners[0]), "element": storage.element(access.offsets[0])}
        raise operation.fault("input-modified", Message(text, name=storage.name, **where))
    yield access


def _outside(access: Access, grid: Grid) -> Fault:
    storage, operation = access.storage, access.operation
    at = int(((access.offsets < 0) | (access.offsets + access.dtype.itemsize > len(storage.bytes))).argmax())
    has_mask = len(operation.operands) > (1 if access.kind == "load" else 2)
    text = "program {program} {verb} element {index} of {name}, which has {size}"
    if len(access.shape) > 1:
        text = "program {program} {verb} element {index} of {name}, which has {size}, in lane {lane} of its block"
    message = Message(
        text,
        id="outside" if len(access.shape) == 1 else "past-its-mask" if has_mask else "unmasked",
        program=grid.name(access.owners[at]),
        verb=VERBS[access.kind],
        index=int(access.offsets[at]) // storage.array.itemsize,
        name=storage.name,
        size=storage.array.size,
        lane=access.lane(at),
    )
    return operation.fault("out-of-bounds", message)
