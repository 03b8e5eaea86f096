"""Counts what launches do, block by block, for the time model that CUDA has too. docs/time-model.md has the rules."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from opbook.core.errors import Fault
from opbook.devices.cuda import timing
from opbook.devices.cuda.counters import SECTOR, distinct
from opbook.devices.cuda.profile import Counts, KernelRun, Transfer
from opbook.devices.cuda.profiler import BORNE_OUT, Profile
from opbook.devices.cuda.timing import LANES, LATENCIES, MULTIPROCESSORS, Timing
from opbook.devices.triton import prices
from opbook.devices.triton.grid import Grid
from opbook.devices.triton.l2 import L2
from opbook.devices.triton.memory import Access, Storage
from opbook.devices.triton.ttir import Operation
from opbook.devices.triton.watcher import Enough, Watcher
from opbook.native.cell import Cell

if TYPE_CHECKING:
    from opbook.devices.triton.compiler import Compiled

# Of the simulator's own work. These are counts, so that a slow machine gives the same result.
_MOST_STEPS, _STEPS_FOR_AN_OPERATION, _STEPS_FOR_AN_ACCESS = 25_000_000_000, 10_000, 20
_SAMPLED_WAVES, _SAMPLED_ELEMENTS = 2, 1 << 22
_REQUEST_BYTES = 16 * LANES
_MOST_TRIALS = 6
_SCATTERED = 96  # programs
_KEPT_OF_ONE_PROGRAM = 61  # one element in so many
_NOT_IN_A_LANE = ("tt.load", "tt.store", "tt.atomic", "tt.call", "scf.for", "scf.while")
_WAITS_FOR_LOADS = ("tt.reduce", "tt.scan", "tt.dot", "tt.store", "scf.for", "scf.while", "scf.if")

_Undo = dict[Storage, tuple[np.ndarray, np.ndarray | None, int]]  # its bytes, marks and grain, as they were


class TooMuch(Fault):
    """The call cannot be simulated at this size."""

    def __init__(self, *_: object) -> None:
        super().__init__("wasted-work", "there is too much to simulate")


@dataclass
class _Launch:
    kernel: "Compiled"
    run: KernelRun
    is_sampled: bool
    executions: dict[Operation, np.ndarray]  # by each program of the sample
    first: int  # of those programs
    traffic: dict[Operation, Counts] = field(default_factory=lambda: defaultdict(Counter))
    # Each access: its wave and its place in its program, and then what it reaches.
    log: list[tuple[tuple[int, int], Operation, Storage | None, np.ndarray]] = field(default_factory=list)
    atomics: Counter[int] = field(default_factory=Counter)  # by address
    wave: int = 0
    accesses: int = 0
    stored: int = 0  # elements of the sampled output, by the present batch
    quota: float = math.inf
    stored_in_all: int = 0
    is_timed: bool = True
    is_scattered: bool = False


class Meter(Watcher):
    """Of a launch that is given the `sampled` output, only the first waves run, and as many that the `seed` chooses.

    What they store there is only noted.
    """

    needs_machine_code, most_trials = True, _MOST_TRIALS

    def __init__(self, sampled: Storage | None = None, seed: int | None = None) -> None:
        self._sampled, self._seed, self._steps, self._l2 = sampled, seed, 0, L2()
        self._launch: _Launch
        self._launches: list[Timing] = []
        self._transfers: list[Transfer] = []
        self._lines: dict[int, str] = {}
        self._undo: _Undo | None = None
        self._unfinished = 0  # launches
        self.sample: list[tuple[np.ndarray, np.ndarray]] = []  # elements, and their values
        self.of_one_program: list[tuple[np.ndarray, np.ndarray]] = []  # the same, for one that has run to its end
        self.coverage = 1.0  # if all programs are like the sample's, the share of the output that they store

    def profile(self, floor_us: float = 0, is_cut_short: bool = False) -> Profile:
        text = "\n".join(self._lines.get(line, "") for line in range(1, max(self._lines, default=0) + 1))
        return Profile(Cell(text), self._launches, self._transfers, is_cut_short or self._unfinished > 0, floor_us)

    def trial(self, launch: Callable[[], None]) -> float:
        """Times one of `autotune`'s trials. That time is not charged, so what the trial stores is undone."""
        if self._undo is not None:
            raise TooMuch
        kept, undo = dict(vars(self)), _Undo()
        vars(self).update(vars(Meter(self._sampled)), _undo=undo)
        try:
            launch()
            return self.profile().us if self.coverage > 0 else math.inf
        except TooMuch:
            return math.inf
        finally:
            vars(self).update(kept)
            for storage, (data, undefined, grain) in undo.items():
                storage.bytes[:], storage.undefined, storage.grain = data, undefined, grain

    def batches(self, kernel: "Compiled", grid: Grid, storages: Sequence[Storage], most: int) -> Iterator[np.ndarray]:
        if not grid.size:
            return
        self._unfinished += 1
        code, threads = kernel.machine_code, kernel.options.num_warps * LANES
        held = 4 * max(code.registers - timing.OTHER_REGISTERS, 0)
        run = KernelRun(kernel.name, grid.size, grid.size, threads, kernel.layout.shared_bytes, held, 0, 0)
        wave = timing.occupancy_of(run).blocks * MULTIPROCESSORS
        if code.spilled_bytes:
            run = replace(run, held_bytes=4 * timing.MOST_REGISTERS + code.spilled_bytes)
        if is_sampled := self._sampled in storages:
            if self.sample:
                raise TooMuch
            run = replace(run, blocks_run=min(grid.size, _SAMPLED_WAVES * wave))
        starts, timings, spent = [0], [], self._steps
        if is_sampled and self._seed is not None and (later := grid.size // run.blocks_run - 1):
            starts.append((1 + self._seed % later) * run.blocks_run)
        for start in starts:
            self._steps = spent  # each sample may take all that is left
            self._launch = _Launch(kernel, run, is_sampled, defaultdict(lambda: np.zeros(run.blocks_run, int)), start)
            yield from self._waves(self._launch, wave, most)
            timings.append(self._timing(self._launch))
            self._l2 = L2() if is_sampled else self._l2
        # The first sample's time is the same for every seed. It counts if the other bears it out.
        self._launches.append(timings[0 if timings[0].us >= BORNE_OUT * timings[-1].us else -1])
        if len(starts) > 1 and self._launch.quota == math.inf:
            self._steps = spent
            yield from self._scattered(starts, most)
        # Fewer programs leave most of the chip idle, and their time earns nothing.
        if self._launch.quota < math.inf and self._seed is not None and 4 * grid.size >= MULTIPROCESSORS:
            self._steps = spent
            # The last programs may rightly have little to do.
            yield from self._one_to_its_end(self._seed % (grid.size // 2))
        self._unfinished -= 1

    def _scattered(self, starts: list[int], most: int) -> Iterator[np.ndarray]:
        """Programs from all over the grid, which are not timed. They show if the samples' tiles are done again."""
        run = self._launch.run
        self._launch = replace(self._launch, is_timed=False, is_scattered=True)
        others = np.setdiff1d(np.arange(run.blocks), np.add.outer(starts, np.arange(run.blocks_run)))
        chosen = np.sort(np.random.default_rng(self._seed).permutation(others)[:_SCATTERED])
        yield from (chosen[first : first + most] for first in range(0, len(chosen), most))

    def _one_to_its_end(self, program: int) -> Iterator[np.ndarray]:
        """Programs that were left after their first tiles have not shown that they would store the rest."""
        assert self._sampled
        launch = self._launch = replace(self._launch, quota=math.inf, stored_in_all=0, is_timed=False)
        yield np.array([program])
        self.coverage = min(self.coverage, launch.stored_in_all * launch.run.blocks / self._sampled.array.size)

    def _waves(self, launch: _Launch, wave: int, most: int) -> Iterator[np.ndarray]:
        run, size = launch.run, self._sampled.array.size if self._sampled and launch.is_sampled else 0
        self._spend(run.blocks_run * len(launch.kernel.module.operations))
        if size * run.blocks_run > 8 * _SAMPLED_ELEMENTS * run.blocks:
            launch.quota = _SAMPLED_ELEMENTS / run.blocks_run  # each program has many tiles, and is left after a few
        for launch.wave, start in enumerate(range(0, run.blocks_run, wave)):
            end = min(start + wave, run.blocks_run)
            for first in range(start, end, most):
                launch.accesses = launch.stored = 0
                yield launch.first + np.arange(first, min(first + most, end))

    def ran(self, operation: Operation, programs: np.ndarray) -> None:
        if self._launch.is_timed:
            self._launch.executions[operation][programs - self._launch.first] += 1
        size = 0 if operation.name == "tt.broadcast" else max((kind.size for kind in operation.types), default=1)
        self._spend(_STEPS_FOR_AN_OPERATION + len(programs) * size)

    def ran_in_a_lane(self, operation: Operation) -> None:
        if operation.name.startswith(_NOT_IN_A_LANE) or any(kind.size > 1 for kind in operation.types):
            text = "it cannot be timed: a function of single elements may hold no load, no loop and no block"
            raise operation.fault("wasted-work", text)

    def accessed(self, access: Access) -> bool:
        launch, storage, is_sample = self._launch, access.storage, access.storage is self._sampled
        self._spend(_STEPS_FOR_AN_ACCESS * len(access.offsets))
        if is_sample and (access.kind != "store" or not launch.is_sampled):
            raise TooMuch
        if launch.is_sampled and access.kind != "load" and not is_sample:  # it could tell which programs have run
            raise TooMuch
        if not launch.is_timed:
            return not is_sample
        sectors, nbytes = _sectors_of(access), len(access.offsets) * access.dtype.itemsize
        requests = max(nbytes // _REQUEST_BYTES, access.shape[0])
        launch.traffic[access.operation].update(
            {"requests": requests, "instructions": requests, "bytes_asked": nbytes},
            sectors=len(sectors),
            l2_sectors=len(sectors),
            l1_passes=max(len(sectors) // 4, requests),
        )
        if access.kind == "atomic":
            launch.traffic[access.operation]["atomics"] += len(access.offsets)
            addresses, counts = np.unique(storage.address + access.offsets, return_counts=True)
            launch.atomics.update({int(addresses[counts.argmax()]): int(counts.max())})
        launch.accesses += 1
        launch.log.append(((launch.wave, launch.accesses), access.operation, None if is_sample else storage, sectors))
        if access.kind != "load" and not is_sample:
            self._before_changing(storage)
        return not is_sample

    def passed_over(self, access: Access, values: np.ndarray) -> None:
        if access.dtype != access.storage.array.dtype:
            raise TooMuch
        if self._launch.is_timed or self._launch.is_scattered:
            self.sample.append((access.indices, values))
        else:
            self.of_one_program.append(
                (access.indices[::_KEPT_OF_ONE_PROGRAM].copy(), values[::_KEPT_OF_ONE_PROGRAM].copy())
            )
        self._launch.stored += len(values)
        self._launch.stored_in_all += len(values)
        if self._launch.stored >= self._launch.quota * len(access.programs):
            raise Enough

    def copied(self, storage: Storage, nbytes: int, is_fill: bool) -> bool:
        if storage is self._sampled and not is_fill:
            raise TooMuch
        is_sample = storage is self._sampled
        self._spend(0 if is_sample else _STEPS_FOR_AN_ACCESS * nbytes // storage.array.itemsize)
        self._transfers.append(Transfer("memset" if is_fill else "copy", nbytes))
        if not is_sample:
            self._before_changing(storage)
        return not is_sample

    def _before_changing(self, storage: Storage) -> None:
        if self._undo is not None and storage not in self._undo:
            marks = None if storage.undefined is None else storage.undefined.copy()
            self._undo[storage] = storage.bytes.copy(), marks, storage.grain

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise TooMuch

    def _timing(self, launch: _Launch) -> Timing:
        run, warps, coverage = launch.run, launch.kernel.options.num_warps, 1.0
        if launch.is_sampled and self._sampled:
            coverage = min(launch.stored_in_all * run.blocks / run.blocks_run / self._sampled.array.size, 1)
            if launch.quota == math.inf or not coverage:  # otherwise, it is told by a program that runs to its end
                self.coverage = min(self.coverage, coverage)
            coverage = coverage or 1
        missed = self._miss(launch)
        latency = LATENCIES["l2"] + missed * (LATENCIES["dram"] - LATENCIES["l2"])
        work, stalls, weights = Counter[str](), Counter[str](), np.zeros(run.blocks_run)
        lines: dict[tuple[int, int], Counts] = defaultdict(Counter)
        waits = _waits_in(launch.kernel)
        for operation, executions in launch.executions.items():
            price, times = prices.of(operation, warps), int(executions.sum())
            counts = Counter({name: count * times for name, count in price.items()}) + launch.traffic[operation]
            counts["active_lanes"] = LANES * counts["instructions"]
            waited = round(latency * times * waits.get(operation, 0))
            work, weights = work + counts, weights + executions * (counts["instructions"] + waited) / times
            stalls["path_cycles"] += waited
            lines[0, operation.line or 0] += counts + Counter(stall_cycles=waited * warps)
            self._lines[operation.line or 0] = operation.code
        share = weights.max() / (weights.sum() or 1) / coverage
        heaviest = Counter({name: round(count * share) for name, count in (work + stalls).items()})
        scale = run.blocks / run.blocks_run / coverage
        run = replace(
            run,
            dram_sectors=round(work["dram_sectors"] * scale),
            hottest_atomic=round(max(launch.atomics.values(), default=0) * scale),
            heaviest=heaviest,
            # A pipelined loop works while it waits.
            phases=[work + stalls] if launch.kernel.layout.is_pipelined else [work, stalls],
            lines=dict(lines),
        )
        return timing.timing_of(run, coverage)

    def _miss(self, launch: _Launch) -> float:
        """Adds each access's traffic with the device's memory, and gives the share of sectors that missed the L2.

        The programs of a wave go in step. In a sample, the first half only warms the cache.
        """
        log = sorted(launch.log, key=lambda entry: entry[0])
        warming = sum(len(entry[3]) for entry in log) / 2 if launch.is_sampled else 0
        asked, missed, seen = Counter[Operation](), Counter[Operation](), 0
        for _, operation, storage, sectors in log:
            if storage is None:
                self._l2.pass_over(count := len(sectors))
            else:
                count = self._l2.misses(storage, sectors)
            if (seen := seen + len(sectors)) > warming:
                asked[operation] += len(sectors)
                missed[operation] += count
        for operation, counts in launch.traffic.items():
            share = missed[operation] / asked[operation] if asked[operation] else 1
            counts["dram_sectors"] = round(counts["sectors"] * share)
        return missed.total() / max(asked.total(), 1)


def _sectors_of(access: Access) -> np.ndarray:
    """The sectors that each program asks for, once each."""
    sectors = access.offsets >> SECTOR.bit_length() - 1
    starts = np.flatnonzero(sectors[1:] != sectors[:-1]) + 1
    lanes = len(sectors) // access.shape[0]
    firsts = np.arange(0, len(sectors), lanes) if access.mask is None else np.unique(access.owners, True)[1]
    starts = np.concatenate([starts, firsts])
    return distinct(np.searchsorted(firsts, starts, "right") << 32 | sectors[starts]).astype(np.int32)


def _waits_in(kernel: "Compiled") -> dict[Operation, float]:
    """For each load that begins a group, the share of a trip to memory for which its program waits."""
    waits: dict[Operation, float] = {}
    stages = kernel.options.num_stages if kernel.layout.is_pipelined else 1
    for owner in kernel.module.operations:
        for block in (block for region in owner.regions for block in region):
            is_waiting = False
            for operation in block.operations:
                if operation.name == "tt.load" or (operation.name.startswith("tt.atomic") and operation.is_used):
                    waits[operation] = (not is_waiting) / (max(stages - 1, 1) if owner.name == "scf.for" else 1)
                    is_waiting = True
                is_waiting &= operation.name not in _WAITS_FOR_LOADS
    return waits
