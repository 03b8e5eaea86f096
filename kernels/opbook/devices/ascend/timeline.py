"""A model of when each pipe of each core is busy. It counts cycles, the same on every run, and never times.

The rates are those published for the 910B, and serve every profile. docs/ascend.md lists the assumptions.
"""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass, field

SCALAR, VECTOR, COPY_IN, COPY_OUT, LOAD, CUBE, FIXPIPE = range(7)  # a core's pipes

BYTES_A_CYCLE = {COPY_IN: 32, COPY_OUT: 64, LOAD: 32, FIXPIPE: 64}
CUBE_COPY_IN = 110  # L2's rate: a product reads most of its operands more than once
MEMORY_BYTES_A_CYCLE = 1000  # for all the cores together: 1.8 TB/s at 1.8 GHz
# Not published. With 64, a copy of 16 KB comes near the peak rate, as the vendor says that it does.
START_UP = {SCALAR: 16, VECTOR: 16, COPY_IN: 64, COPY_OUT: 64, LOAD: 8, CUBE: 8, FIXPIPE: 64}
MULTIPLY_ADDS_A_CYCLE = {1: 16 * 16 * 32, 2: 16 * 16 * 16, 4: 16 * 16 * 4}  # by the size of an element
_LOAD_RATES = {"L0A": 256, "L0B": 128, " L1": CUBE_COPY_IN}  # by the end of an instruction's name
_REPEAT_BYTES = 256  # the plainer instructions do one repeat in a cycle
_REDUCTION_CYCLES = 7
_ELEMENTS_A_CYCLE = dict.fromkeys(["Exp", "Ln", "Log2", "Log10", "ExpSub", "Sqrt", "Div", "Rsqrt", "Reciprocal"], 32.0)
_ELEMENTS_A_CYCLE |= {"Gather": 8, "Scatter": 8, "asc_vf_call": 1}
_IN_A_FUNCTION = "Reg::"
_WAITS = "CrossCoreWaitFlag", "SyncAll", "IBWait"

Place = tuple[int, int, int]  # of an instruction: its core's serial number, its pipe, and its number there, from 1


@dataclass(frozen=True)
class Bar:
    pipe: int
    name: str
    slot: int  # which of its queue's buffers it works on, or -1
    start: int
    end: int
    amount: int  # as `cycles_of` takes it


@dataclass(frozen=True)
class Core:
    kernel: str
    index: int  # among those of its kind
    is_cube: bool
    bars: list[Bar] = field(default_factory=list)

    @property
    def cycles(self) -> int:
        return max(bar.end for bar in self.bars)

    @property
    def multiply_adds(self) -> int:
        return sum(bar.amount for bar in self.bars if bar.pipe == CUBE)

    def busy(self, pipe: int) -> int:
        return sum(bar.end - bar.start for bar in self.bars if bar.pipe == pipe)


@dataclass(frozen=True)
class Timeline:
    launches: list[list[Core]]  # less the cores that did nothing

    @staticmethod
    def parse(text: str) -> "Timeline":
        """From the lines that simulator/pipes.cpp writes: one for a core, and then one for each of its instructions."""
        launches: dict[str, tuple[dict[int, Core], list[list[str]]]] = defaultdict(lambda: ({}, []))
        for row in (line.split(",") for line in text.splitlines()):
            if row[0] == "core":
                cores, instructions = launches[row[1]]
                cores[int(row[3])] = Core(row[2], int(row[5]), row[4] == "cube")
            else:
                instructions.append(row)
        scheduled = (_schedule(dict(sorted(cores.items())), rows) for cores, rows in launches.values())
        return Timeline([cores for cores in scheduled if cores])

    @property
    def cores(self) -> list[Core]:
        return [core for cores in self.launches for core in cores]


def cycles_of(pipe: int, name: str, amount: int, item_bytes: int, on_cube: bool = False) -> int:
    """The cycles that one instruction takes, when nothing else is using global memory.

    `amount` is bytes for a copy, multiply-adds for the Cube unit, the accesses of each warp's busiest thread for SIMT,
    and otherwise elements.
    """
    if name in _WAITS:
        return 0
    if pipe == SCALAR:
        return START_UP[pipe]
    if pipe == VECTOR:
        plain = _REPEAT_BYTES / item_bytes / (_REDUCTION_CYCLES if "Reduce" in name else 1)
        rate = _ELEMENTS_A_CYCLE.get(name.removeprefix(_IN_A_FUNCTION), plain)
    elif pipe == CUBE:
        rate = MULTIPLY_ADDS_A_CYCLE[item_bytes]
    elif pipe == COPY_IN and on_cube:
        rate = CUBE_COPY_IN
    else:
        rate = _LOAD_RATES.get(name[-3:], BYTES_A_CYCLE[pipe])
    # A vector function starts once, for all of its instructions.
    return math.ceil(amount / rate) + (0 if name.startswith(_IN_A_FUNCTION) else START_UP[pipe])


def _schedule(cores: dict[int, Core], rows: list[list[str]]) -> list[Core]:
    """Each instruction starts when all that it was made to wait for has finished. Memory serves copies in turn."""
    instructions: dict[Place, tuple[list[str], list[Place]]] = {}
    for row in rows:
        clocks, pipe = [list(map(int, clock.split())) for clock in row[6:]], int(row[0])
        place = clocks[0][0], pipe, clocks[0][1 + pipe]
        clocks[0][1 + pipe] -= 1
        instructions[place] = row, [(core, p, n) for core, *counts in clocks for p, n in enumerate(counts) if n]

    ends: dict[Place, int] = {}
    waiting: dict[Place, list[Place]] = defaultdict(list)
    ready: list[tuple[int, Place]] = []

    def offer(place: Place) -> None:
        awaited = instructions[place][1]
        if unfinished := next((each for each in awaited if each not in ends), None):
            waiting[unfinished].append(place)
        else:
            heapq.heappush(ready, (max(map(ends.__getitem__, awaited), default=0), place))

    for place in instructions:
        offer(place)
    memory_is_free = 0.0
    while ready:
        start, place = heapq.heappop(ready)
        (serial, pipe, _), (_, name, *fields) = place, instructions[place][0]
        amount, item_bytes, slot, is_global = map(int, fields[:4])
        end = start + cycles_of(pipe, name, amount, item_bytes, cores[serial].is_cube)
        if is_global:
            memory_is_free = max(memory_is_free, start) + amount / MEMORY_BYTES_A_CYCLE
            end = max(end, math.ceil(memory_is_free))
        ends[place] = end
        if name not in _WAITS:
            cores[serial].bars.append(Bar(pipe, name, slot, start, end, amount))
        for each in waiting.pop(place, ()):
            offer(each)
    return [core for core in cores.values() if core.bars]
