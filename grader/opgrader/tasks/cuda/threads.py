"""The first kernel. The check chooses the grid, so only a grid-stride loop covers every case."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from opbook.core.draws import Rng, between, normal, odd, some_scale
from opbook.core.dtypes import f32
from opbook.core.messages import Message, Text
from opgrader.judging.formula import Formula, Mistake
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case
from opgrader.tasks.cuda.launcher_task import cuda_task, judge_cuda
from opgrader.tasks.cuda.technique import no_thread_stores_more

_MOST_SHARES, _FEW = 12, 32

FORMULA = Formula(
    reference=lambda x, factor, **_: x * factor,
    mistakes=(Mistake("x is copied, but not multiplied by factor.", lambda x, **_: x),),
)


def cases(rng: Rng) -> Iterator[Case]:
    grids = {
        "one block": [(4, 1, 4), (3, 1, 8), (1, 1, 32), (odd(rng, 33, 250), 1, 256)],
        "many blocks": [(8, 2, 4), (10, 3, 4), (5, 4, 4), (odd(rng, 769, 1000), 4, 256)],
        "more elements than threads": [
            (12, 2, 3),
            (9, 1, 2),
            (3, 1, 1),
            (odd(rng, 999, 3000), between(rng, 2, 5), 64),
        ],
    }
    for group, sizes in grids.items():
        for n, blocks, threads in sizes:
            arguments = {"x": normal(rng, n, f32), "factor": some_scale(rng, 1.5, 9), "blocks": blocks}
            yield replace(FORMULA.case(f32, arguments | {"threads": threads}), group=group)


def judge(case: Case, observed: Any) -> Iterator[Finding]:
    yield from judge_cuda(FORMULA, case, observed)
    grids, wanted = observed["grids"], (case.inputs["arguments"]["blocks"], case.inputs["arguments"]["threads"])
    if grids and [tuple(grid[:2]) for grid in grids] != [wanted]:
        got: Text = "more than one launch is made"
        if len(grids) == 1:
            got = Message("the launch is <<<{blocks}, {threads}>>>", blocks=grids[0][0], threads=grids[0][1])
        text = Message("{got}, expected <<<{blocks}, {threads}>>>", got=got, blocks=wanted[0], threads=wanted[1])
        cause = "make one launch, with the blocks and threads that you are given."
        yield Finding("wrong-value", text, causes=(cause,))
    elif grids and not grids[0][2]:
        cause = "the stream is the fourth setting: <<<blocks, threads, 0, stream>>>."
        yield Finding("wrong-value", "the kernel is not launched on the given stream", causes=(cause,))


def shared_out(case: Case, observed: Any) -> Iterator[Finding]:
    """A thread may take several times its share, as one does that loads vectors."""
    x, _, blocks, threads = case.inputs["arguments"].values()
    most = max(_MOST_SHARES * math.ceil(x.size / blocks / threads), _FEW)
    return no_thread_stores_more(most * x.itemsize, observed)


TASK = cuda_task("cuda.threads", 3, FORMULA, cases=cases, judge=judge, goals=(shared_out,))
