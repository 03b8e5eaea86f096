"""Two tasks that are scored on the simulator's counters. Every group has cases that must simply be right, too."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from opbook.core.draws import Rng, between, normal, odd
from opbook.core.dtypes import DTYPES, DType, f32
from opbook.core.messages import Message
from opbook.devices.cuda.counters import SECTOR
from opgrader.judging.formula import Formula, Mistake, Tensor
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case
from opgrader.tasks.cuda.costing import Costing, random_array
from opgrader.tasks.cuda.launcher_task import cuda_task
from opgrader.tasks.cuda.matmul import MATMUL, PRODUCT, operands
from opgrader.tasks.cuda.operators import IN_CPP
from opgrader.tasks.cuda.technique import no_thread_stores_more, shared_among_threads
from opgrader.tasks.native.real_sizes import CONTEXT, VOCABULARY, WIDTH, array, call
from opgrader.tasks.ops import linear

MOST_TRANSACTIONS = 1.5  # times the fewest
TILES, BANKS, REGISTERS = "tiles", "no bank conflicts", "register blocks"
LEAST_REUSE = {TILES: 12, BANKS: 12, REGISTERS: 48}
MOST_SUMS = 512  # of one thread: twice what its registers could hold
_DEEP = "deep_and_aligned"
MOST_CONFLICTS = 0.25  # for each request
# The solutions' modelled times.
COALESCING_US = 14.62
TILING_US = 2393.17


def uncounted(needed: int, seen: int) -> Iterator[Finding]:
    if seen < needed:
        yield Finding("forbidden", "the kernels were not seen to load their inputs, so there is nothing to count")


def matvec_cases(rng: Rng) -> Iterator[Case]:
    def case(dtype: DType, n: int, k: int, biased: bool, mean: float = 0.0) -> Case:
        x, weight = operands(rng, dtype, 1, n, k, mean).values()
        arguments = {"x": x[0], "weight": weight, "bias": normal(rng, n, dtype) if biased else None}
        return MATVEC.case(dtype, arguments, frozenset(["bias" if biased else "no bias"]))

    for dtype in DTYPES.values():
        for biased in (True, False):
            for n, k in [(1, 1), (3, 2), (odd(rng, 5, 13), odd(rng, 33, 63)), (odd(rng, 257, 300), 5), (2, 256)]:
                yield case(dtype, n, k, biased)
        yield case(dtype, 3, odd(rng, 4097, 4200), False, mean=1.0)
        yield case(dtype, odd(rng, 1025, 1100), 3, True)
        aligned = case(dtype, 32 * between(rng, 1, 3), 256 * between(rng, 2, 4), True)
        yield aligned.with_inputs({"counted": "transactions"})


def few_transactions(case: Case, observed: Any) -> Iterator[Finding]:
    if "counted" in case.inputs:
        fewest, (of_weight, on_scratch) = case.inputs["arguments"]["weight"].nbytes // SECTOR, observed["transactions"]
        yield from uncounted(fewest, made := of_weight + on_scratch)
        if made > MOST_TRANSACTIONS * fewest:
            template = "reading weight takes {made:,} transactions, {ratio:.1f} times the fewest"
            if on_scratch:
                template = "reading weight and scratch takes {made:,} transactions, {ratio:.1f} times the fewest"
            message = Message(template, made=made, ratio=made / fewest)
            cause = "neighbouring lanes read far apart. In each load, let them read neighbouring elements of one row."
            yield Finding("wasted-work", message, causes=(cause,))


def matmul_cases(rng: Rng) -> Iterator[Case]:
    for group, sizes in {TILES: (64, 64, 64), BANKS: (64, 64, 32), REGISTERS: (128, 128, 32)}.items():
        shapes = [(1, 1, 1), (2, 3, 5), (odd(rng, 5, 15), odd(rng, 17, 31), odd(rng, 65, 79))]
        shapes += [
            (odd(rng, 129, 135), odd(rng, 5, 9), 3),
            (odd(rng, 65, 69), odd(rng, 129, 135), odd(rng, 17, 21)),
        ]
        for shape in shapes:
            yield replace(MATMUL.case(f32, operands(rng, f32, *shape)), group=group)
        counted = {"counted": "banks" if group == BANKS else "loaded"}
        yield with_faulty_tiles(rng, MATMUL.case(f32, operands(rng, f32, *sizes)).with_inputs(counted, group=group))
        # Too deep to trace, and for a block to hold whole rows.
        deep = operands(rng, f32, *sizes[:2], 64 * between(rng, 6, 8))
        yield replace(MATMUL.case(f32, deep, frozenset([_DEEP])), group=group)


def enough_reuse(case: Case, observed: Any) -> Iterator[Finding]:
    x, weight = case.inputs["arguments"].values()
    # An atomic function loads too. Those that add up the parts of a split sum in out are not counted.
    adding_up = observed["bytes_added_up"] // 4
    if "counted" in case.inputs:
        loads = observed["loaded"] // 4 + max(observed["atomics"] - adding_up, 0)
    elif _DEEP in case.traits:
        loads = max(observed["bytes_loaded"] // 4 - adding_up, x.size + weight.size)
    else:
        return
    least = LEAST_REUSE[case.group]
    # Idle requests excuse no conflicts. A warp needs two operands for each product, and half as much again is spare.
    needed = 3 * x.size * len(weight) // 32
    yield from uncounted(x.size + weight.size, loads)
    if (reuse := 2 * x.size * len(weight) / max(loads, 1)) < least:
        cause = "let a block load a tile of each matrix into shared memory once, for all of its threads to use."
        if observed["atomics"] > adding_up:
            cause = "an atomic function loads too, unless it adds to out. Add the parts of a split sum up there."
        elif reuse >= LEAST_REUSE[TILES]:
            cause = "a block's tile of out must be 64 by 64, so each thread has several sums to keep."
        message = Message(
            "the reuse is {reuse:.3g}, from {loads:,} loads of global memory. It must be at least {least}",
            reuse=reuse,
            loads=loads,
            least=least,
        )
        yield Finding("wasted-work", message, causes=(cause,))
    elif (banks := observed["banks"]) and banks[1] > MOST_CONFLICTS * min(banks[0], needed):
        message = Message(
            "bank conflicts add {passes:,} passes to {requests:,} requests to shared memory",
            passes=banks[1],
            requests=banks[0],
        )
        cause = (
            "lanes read down a column, whose elements share a bank. Make each row of that tile one longer. "
            "If its length is odd already, neighbouring lanes are several rows apart: give thread t the rows "
            "t, t + 16 and so on, not 4t, 4t + 1. "
            'check.accesses("cuda.tiling") shows which tile it is.'
        )
        yield Finding("wasted-work", message, causes=(cause,))


def with_faulty_tiles(rng: Rng, case: Case) -> Case:
    """The case is run again, with a fault in shared memory. It changes one value each of some rows of the operands."""
    both = case.inputs["arguments"].values()
    rows = [rng.permutation(len(each)) < len(each) // 4 for each in both]
    values = [each[at, rng.integers(each.shape[1], size=at.sum())] for each, at in zip(both, rows, strict=True)]
    aim = {"aimed_at": np.concatenate(values), "rows_aimed_at": rows}
    return case.with_inputs({"faulty": True, "on trial": "shared_memory", **aim})


def from_tiles(case: Case, observed: Any) -> Iterator[Finding]:
    """The goal that the fault changes the rows of out that it is aimed at, or the columns, and nothing else."""
    if "if faulty" not in observed:
        return
    yield from no_thread_stores_more(4 * MOST_SUMS, observed)
    out = observed["outputs"]["out"]
    wrong = case.expected.references["out"].misses(observed["if faulty"].get("out", out))
    rows, columns = case.inputs["rows_aimed_at"]
    aimed = max(wrong[rows][:, ~columns].mean(), wrong[~rows][:, columns].mean())
    if aimed < 0.5 or wrong[~rows][:, ~columns].mean() > 0.25:  # another row may happen to have such a value
        cause = "let a block load a tile of each matrix into shared memory once, for all of its threads to use."
        yield Finding("wasted-work", "the operands do not come from tiles in shared memory", causes=(cause,))


def for_one_row(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, weight, bias: function(x[None], weight, bias)[0]


MATVEC = Formula(
    reference=for_one_row(linear.reference),
    error=for_one_row(linear.error),
    mistakes=tuple(Mistake(m.hint, for_one_row(m.reference)) for m in linear.FORMULA.mistakes),
    symptoms={trait: hint for trait, hint in linear.FORMULA.symptoms.items() if trait != "tail"},
).reworded(IN_CPP)
_DECODING = call(out=array(VOCABULARY), x=array(WIDTH), weight=array(VOCABULARY, WIDTH), bias=None)
_PREFILLS = [
    call(out=array(m, n), x=array(m, WIDTH), weight=array(n, WIDTH))
    for m, n in [(CONTEXT, WIDTH), (1, VOCABULARY // 2)]
]
COALESCING = Costing(
    formula=MATVEC,
    dtype=f32,
    arguments={"x": random_array(2048), "weight": random_array(2048, 2048), "bias": None},
    shape=(2048,),
    flops=2 * 2048**2,
).added_to(
    cuda_task("cuda.coalescing", 3, MATVEC, [_DECODING], cases=matvec_cases, goals=(few_transactions,)), COALESCING_US
)
TILING = PRODUCT.added_to(
    cuda_task(
        "cuda.tiling", 6, MATMUL, _PREFILLS, cases=matmul_cases, goals=(enough_reuse, shared_among_threads, from_tiles)
    ),
    TILING_US,
)
