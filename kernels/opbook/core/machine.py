"""The simulated computer of the runtime lesson: a host, and accelerators with memory of their own."""

import operator
from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from opbook.core.errors import Fault, OutOfMemory
from opbook.core.messages import Message, Text

HOST = "host"
Place = int | str  # a device's index, or HOST

UNWRITTEN = 0xCD
_CACHE_LINE = 64
_SLAB = 32 << 20


@dataclass(frozen=True)
class Pointer:
    """An address, and the memory that it is an address in. `pointer + n` is n bytes further on."""

    device: Place
    address: int

    def __add__(self, nbytes: int) -> "Pointer":
        return Pointer(self.device, self.address + operator.index(nbytes))

    def __repr__(self) -> str:
        return f"Pointer({'HOST' if self.device == HOST else self.device}, {self.address})"


@dataclass(frozen=True)
class Transfer:
    """One copy by a device's copy engine."""

    device: int
    direction: str
    nbytes: int


class Memory:
    """Blocks of bytes. An address is never given out twice, so a stale one is always noticed."""

    def __init__(self, name: Text, capacity: int) -> None:
        self.name, self.capacity = name, capacity
        self.used = 0
        self.reservations = 0
        self._blocks: dict[int, memoryview] = {}
        self._starts: list[int] = []  # in order
        self._next = 4096 + 16

    def reserve(self, nbytes: int) -> int:
        """The address of a new block, which is a multiple of 16."""
        nbytes = operator.index(nbytes)
        if nbytes < 0:
            raise ValueError(Message("cannot reserve {nbytes} bytes", nbytes=nbytes))
        if self.used + nbytes > self.capacity:
            raise OutOfMemory(Message("{name} is full", name=self.name))
        address = self._next
        # A model's kernels run on these bytes, so an address that is aligned here is aligned for the real CPU too.
        room = self._real_bytes(nbytes + _CACHE_LINE)
        room.fill(UNWRITTEN)
        self._blocks[address] = room.data[(address - room.ctypes.data) % _CACHE_LINE :][:nbytes]
        self._starts.append(address)
        self._next += (nbytes // 16 + 3) * 16
        self.used += nbytes
        self.reservations += 1
        return address

    def release(self, address: int) -> None:
        self._check_is_address(address)
        if address not in self._blocks:
            text = "{address} is not the start of a live block of {memory}"
            raise Fault("invalid-free", Message(text, id="no-block-start", address=str(address), memory=self.name))
        self.used -= len(self._blocks.pop(address))
        del self._starts[bisect_right(self._starts, address) - 1]

    def _real_bytes(self, nbytes: int) -> np.ndarray:
        return np.empty(nbytes, np.uint8)

    def _span(self, address: int, nbytes: int) -> memoryview:
        self._check_is_address(address)
        if nbytes == 0:
            return memoryview(bytearray())
        if after := bisect_right(self._starts, address):
            block = self._blocks[start := self._starts[after - 1]]
            if address < start + len(block):
                if not 0 <= nbytes <= start + len(block) - address:
                    text = (
                        "{nbytes} bytes at {address} do not fit in the block at {start} of {memory}, which has {size}"
                    )
                    sizes = {"nbytes": nbytes, "address": address, "start": start, "size": len(block)}
                    raise Fault("out-of-bounds", Message(text, id="overrun", memory=self.name, **sizes))
                return block[address - start :][:nbytes]
        name = "dangling-on-host" if isinstance(self, HostMemory) else "dangling-on-device"
        text = "no live block of {memory} holds address {address}"
        raise Fault("out-of-bounds", Message(text, id=name, memory=self.name, address=address))

    @staticmethod
    def _check_is_address(address: object) -> None:
        if isinstance(address, Pointer):
            raise TypeError(Message("the machine takes plain addresses: pass pointer.address"))


class HostMemory(Memory):
    def read(self, address: int, nbytes: int) -> bytes:
        return bytes(self._span(address, nbytes))

    def write(self, address: int, data: bytes | memoryview) -> None:
        data = bytes(memoryview(data))
        self._span(address, len(data))[:] = data


class DeviceMemory(Memory):
    """A device's memory. Only its copy engine reaches it."""

    def __init__(self, index: int, capacity: int, host: HostMemory, log: list[Transfer] | None) -> None:
        super().__init__(Message("device {index}", index=index), capacity)
        self._index, self._host, self._log = index, host, log
        self._slab = np.empty(0, np.uint8)

    def upload(self, dst: int, host_src: int, nbytes: int) -> None:
        self._copy("upload", self._span(dst, nbytes), self._host._span(host_src, nbytes))

    def download(self, host_dst: int, src: int, nbytes: int) -> None:
        self._copy("download", self._host._span(host_dst, nbytes), self._span(src, nbytes))

    def move(self, dst: int, src: int, nbytes: int) -> None:
        self._copy("move", self._span(dst, nbytes), self._span(src, nbytes))

    def read(self, *_: object) -> bytes:
        text = "the host cannot read or write {memory}'s memory. Copy the bytes across"
        raise Fault("device-memory", Message(text, id="host-access", memory=self.name))

    write = read

    def _real_bytes(self, nbytes: int) -> np.ndarray:
        """NumPy asks for huge pages only for a large array. Weights that share one are read a little faster."""
        if not _SLAB // 256 <= nbytes <= _SLAB // 8:
            return super()._real_bytes(nbytes)
        if nbytes > len(self._slab):
            self._slab = super()._real_bytes(_SLAB)
        room, self._slab = np.split(self._slab, [nbytes])
        return room

    def _copy(self, direction: str, dst: memoryview, src: memoryview) -> None:
        dst[:] = src
        if self._log is not None:
            self._log.append(Transfer(self._index, direction, len(src)))


class Machine:
    """`host`, a list of simulated `devices`, and the `transfers` that their copy engines have made."""

    def __init__(self, devices: int = 2, device_bytes: int = 1 << 20, *, logs_transfers: bool = True) -> None:
        self.transfers: list[Transfer] = []
        self.host = HostMemory("the host", 1 << 28)
        log = self.transfers if logs_transfers else None
        self.devices = [DeviceMemory(index, device_bytes, self.host, log) for index in range(devices)]
