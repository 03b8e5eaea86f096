"""A kernel that must be right with warps of every width."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from opbook.core.dtypes import f32
from opbook.devices.cuda.platforms import SIMULATORS, platform_of
from opbook.native.functions import launcher
from opgrader.judging.numbers import Rng, between, normal, odd, some_scale, sum_error
from opgrader.judging.spec import Case
from opgrader.tasks.cuda.launcher_task import HIDDEN_32, WIDE, CudaTask
from opgrader.tasks.native.launcher_task import EachProfileTask

ROW_SUMS = launcher("row_sums", "float* out, const float* x", "rows, d", lambda out, x: (out, x, *x.shape))


@dataclass(frozen=True, kw_only=True, eq=False)
class PortTask(CudaTask, EachProfileTask):
    """One group, since the kernel that the lesson gives is right on the first profile already."""

    def cases(self, rng: Rng) -> Iterator[Case]:
        shapes = [(1, 1), (2, 5), (3, 32), (5, odd(rng, 33, 63)), (9, odd(rng, 129, 255)), (odd(rng, 33, 40), 256)]
        for rows, d in [*shapes, (between(rng, 2, 4), odd(rng, 4097, 4200))]:
            x = normal(rng, (rows, d), f32, some_scale(rng, 0.1, 10), mean=1.0)
            for profile in SIMULATORS:
                case = self.case(f32, {"x": x}, frozenset([WIDE] * (platform_of(profile).profile.lanes > 32)))
                label, inputs = f"{profile}   {case.label}", case.inputs | {"profile": profile}
                yield replace(case, group="all four profiles", label=label, inputs=inputs)


TASK = PortTask(
    id="cuda.port",
    points=4,
    functions=(ROW_SUMS,),
    draws=lambda *_: (),
    reference=lambda x: x.sum(1),
    error=lambda x: sum_error(x.shape[1]) * x.abs().sum(1),
    symptoms={WIDE: f"it is right with 32 lanes only. {HIDDEN_32}"},
)
