"""The first kernel. The check chooses the grid, so only a grid-stride loop covers every case."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from opbook.core.dtypes import f32
from opbook.devices.cuda.counters import Trace
from opbook.native.functions import launcher
from opgrader.judging.formula import Mistake
from opgrader.judging.numbers import Rng, between, normal, odd, some_scale
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case
from opgrader.tasks.cuda.launcher_task import CudaTask

SCALE = launcher(
    "scale",
    "float* out, const float* x",
    "float factor, n, int blocks, int threads",
    lambda out, x, factor, blocks, threads: (out, x, factor, x.size, blocks, threads),
)


@dataclass(frozen=True, kw_only=True, eq=False)
class ThreadsTask(CudaTask):
    def cases(self, rng: Rng) -> Iterator[Case]:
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
                yield replace(self.case(f32, arguments | {"threads": threads}), group=group)

    def measure(self, trace: Trace, inputs: Any) -> dict[str, Any]:
        return {"grids": [(launch.blocks, launch.threads, launch.on_given_stream) for launch in trace.launches[:2]]}

    def judge(self, case: Case, observed: Any) -> Iterator[Finding]:
        yield from super().judge(case, observed)
        grids, wanted = observed["grids"], (case.inputs["arguments"]["blocks"], case.inputs["arguments"]["threads"])
        if grids and [tuple(grid[:2]) for grid in grids] != [wanted]:
            got = "more than one launch is made" if len(grids) > 1 else "the launch is <<<{}, {}>>>".format(*grids[0])
            cause = "make one launch, with the blocks and threads that you are given."
            yield Finding("wrong-value", "{}, expected <<<{}, {}>>>".format(got, *wanted), causes=(cause,))
        elif grids and not grids[0][2]:
            cause = "the stream is the fourth setting: <<<blocks, threads, 0, stream>>>."
            yield Finding("wrong-value", "the kernel is not launched on the given stream", causes=(cause,))


TASK = ThreadsTask(
    id="cuda.threads",
    points=3,
    functions=(SCALE,),
    draws=lambda *_: (),
    reference=lambda x, factor, **_: x * factor,
    mistakes=(Mistake("x is copied, but not multiplied by factor.", lambda x, **_: x),),
)
