"""A model of what a kernel's accesses cost. It counts, the same on every run, and never times.

The lanes of a warp that run one load or store together make a request. Global memory serves a request with one
transaction for each 32-byte sector that it touches, and has no cache. Shared memory has 32 banks of 4-byte words, and
each pass serves one word from each bank, to 32 lanes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from opbook.devices.cuda.platforms import platform_of
from opbook.native.events import Launch
from opbook.native.worker import Worker

SECTOR, BANKS, WORD = 32, 32, 4

# As the engine's trace.cpp writes it.
_ACCESS = np.dtype(
    [(name, "u4") for name in ("launch", "block", "phase", "place", "offset")]
    + [(name, "u2") for name in ("thread", "region")]
    + [(name, "u1") for name in ("bytes", "store", "shared", "atomic")]
)


@dataclass(frozen=True)
class Trace:
    launches: list[Launch]
    regions: list[str]
    accesses: np.ndarray
    lanes: int
    given: list[bool]  # for each region

    @staticmethod
    def of(worker: Worker, device: str) -> "Trace":
        events, lanes = worker.events(), platform_of(device).profile.lanes
        accesses = np.frombuffer(worker.fetch("opbook_accesses"), _ACCESS)
        return Trace(events.launches, events.regions, accesses, lanes, events.given)

    @cached_property
    def on_global(self) -> np.ndarray:
        return self.accesses[self.accesses["shared"] == 0]

    @cached_property
    def on_shared(self) -> np.ndarray:
        return self.accesses[self.accesses["shared"] == 1]

    def _outside(self, regions: Sequence[int]) -> np.ndarray:
        return self.on_global[~np.isin(self.on_global["region"], regions)]

    def bytes_moved(self, store: bool) -> int:
        """What the threads asked of global memory, whatever the transactions carried."""
        return int(self.on_global["bytes"][self.on_global["store"] == store].sum())

    def named(self, *names: str) -> list[int]:
        """The regions' numbers of the check's own arrays with these names."""
        return [number for number, name in enumerate(self.regions) if name in names and self.given[number]]

    def most_read(self, name: str, *other_inputs: str) -> tuple[int, int, int, int]:
        """By any one thread: the most bytes of that input, and of scratch and outputs; then the most places in shared
        memory that others stored, and the most bytes there, which count anew when they are stored again.

        Launches run in turn, so the bytes of their busiest threads are added up."""
        keys = self.accesses["block"].astype(np.int64) << 11 | self.accesses["thread"]
        places, threads, shared = _ranks(_places(self.accesses)), _ranks(keys), self.accesses["shared"] == 1
        launches, latest = _ranks(self.accesses["launch"].astype(np.int64)), _latest_stores(self.accesses)
        values = threads << 32 | np.where(latest < 0, len(latest) + places, latest)

        def most_bytes(among: np.ndarray) -> int:
            _, first = np.unique(values[among], return_index=True)
            readers, most = threads[among][first], np.zeros(launches.max(initial=0) + 1)
            totals = np.bincount(readers, self.accesses["bytes"][among][first])
            np.maximum.at(most, launches[among][first], totals[readers])
            return int(most.sum())

        of_the_array = np.isin(self.accesses["region"], self.named(name))
        reads = _reads(self.accesses)
        of_scratch = reads & ~shared & ~np.isin(self.accesses["region"], self.named(name, *other_inputs))
        of_others = reads & shared
        of_others[shared] &= _meets_anothers_store(self.on_shared)
        gathered = int(np.bincount(distinct((threads << 32 | places)[of_others]) >> 32, minlength=1).max())
        return most_bytes(of_the_array), most_bytes(of_scratch), gathered, most_bytes(of_others)

    def different_bytes_read(self, but: Sequence[int]) -> int:
        """Of global memory, less the regions with these numbers. A byte counts anew in each launch and once stored."""
        accesses = self._outside(but)
        launches = _ranks(accesses["launch"].astype(np.int64))
        values = _ranks(_ranks(_places(accesses)) << 32 | _latest_stores(accesses) + 1) << 32 | launches
        reads = _reads(accesses)
        return int(accesses["bytes"][reads][np.unique(values[reads], return_index=True)[1]].sum())

    def transactions(self, but: Sequence[int] = ()) -> int:
        """The count of transactions with global memory, leaving out the regions with these numbers."""
        accesses = self._outside(but)
        if not len(accesses):
            return 0
        request, sector = _covered(accesses, requests(accesses, self.lanes), SECTOR)
        return len(distinct(request << 32 | sector))

    def spare_transactions(self, but: Sequence[int]) -> int:
        """Those of the reads outside these regions, of which there are some, beyond what their different bytes fill."""
        accesses = self._outside(but)
        accesses = accesses[_reads(accesses)]
        request, sector = _covered(accesses, numbers := requests(accesses, self.lanes), SECTOR)
        made = np.bincount(distinct(request << 32 | sector) >> 32)
        _, once = np.unique(numbers << 32 | accesses["offset"], return_index=True)
        return int((made - np.bincount(numbers[once], accesses["bytes"][once]) / SECTOR).clip(0).sum())

    @cached_property
    def banks(self) -> tuple[int, int]:
        """The requests to shared memory, and the passes that bank conflicts add to them."""
        if not len(self.on_shared):
            return 0, 0
        request, word = _covered(self.on_shared, requests(self.on_shared, BANKS), WORD)
        words = distinct(request << 32 | word)
        request, count = words >> 32, int(words[-1] >> 32) + 1
        in_bank = np.bincount(request * BANKS + words % BANKS, minlength=count * BANKS).reshape(count, BANKS)
        return count, int((in_bank.max(1) - -(-in_bank.sum(1) // BANKS)).sum())

    def summary(self) -> dict[str, int]:
        return {
            "launches": len(self.launches),
            "bytes loaded": self.bytes_moved(False),
            "bytes stored": self.bytes_moved(True),
            "global transactions": self.transactions(),
            "shared requests": self.banks[0],
            "bank conflicts": self.banks[1],
        }


def requests(accesses: np.ndarray, lanes: int) -> np.ndarray:
    """Numbers each access by its request: the n-th time that a warp's lanes come to one place after one barrier."""
    place = _ranks(
        accesses["place"].astype(np.int64) << 17 | accesses["region"].astype(np.int64) << 1 | accesses["store"]
    )
    group = _ranks(accesses["phase"].astype(np.int64) << 32 | place)
    order = np.argsort(key := group << 10 | accesses["thread"], kind="stable")
    position = np.arange(len(order))
    turn = np.empty_like(position)
    turn[order] = position - np.maximum.accumulate(position * (np.diff(key[order], prepend=-1) != 0))
    return _ranks((group << 5 | accesses["thread"] // lanes) << 24 | turn)


def _reads(accesses: np.ndarray) -> np.ndarray:
    """For each access, whether it is a load or an atomic."""
    return accesses["store"] == accesses["atomic"]


def _places(accesses: np.ndarray) -> np.ndarray:
    """A number for the byte at which each access begins."""
    return accesses["region"].astype(np.int64) << 32 | accesses["offset"]


def _latest_stores(accesses: np.ndarray) -> np.ndarray:
    """For each access, the number of the latest earlier store that began at the same byte, or else -1."""
    places = _places(accesses)
    order = np.argsort(places, kind="stable")
    stores = np.where(accesses["store"][order] == 1, np.arange(len(order)), -1)
    before = np.maximum.accumulate(np.append(-1, stores))[:-1]
    latest = np.empty_like(order)
    latest[order] = np.where((before >= 0) & (places[order][before] == places[order]), order[before], -1)
    return latest


def _meets_anothers_store(accesses: np.ndarray) -> np.ndarray:
    """For each access, whether any half-word of it was last stored by another thread, or by none."""
    whose = np.repeat(np.arange(len(accesses)), -(-accesses["bytes"].astype(np.int64) // 2))
    halves = accesses[whose]
    halves["offset"] = halves["offset"] // 2 + np.arange(len(whose)) - np.searchsorted(whose, whose)
    latest = _latest_stores(halves)
    return np.bincount(whose, (latest < 0) | (halves["thread"][latest] != halves["thread"]), len(accesses)) > 0


def distinct(values: np.ndarray) -> np.ndarray:
    """`np.unique`, for integers from 0 up."""
    values = np.sort(values)
    return values[np.diff(values, prepend=-1) != 0]


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.searchsorted(distinct(values), values)


def _covered(accesses: np.ndarray, request: np.ndarray, unit: int) -> tuple[np.ndarray, np.ndarray]:
    """A pair of request and unit for each unit of memory that an access covers."""
    first = accesses["offset"].astype(np.int64) // unit
    extra = (accesses["offset"].astype(np.int64) + accesses["bytes"] - 1) // unit - first
    steps = range(int(extra.max()) + 1)
    return (
        np.concatenate([request[extra >= step] for step in steps]),
        np.concatenate([first[extra >= step] + step for step in steps]),
    )
