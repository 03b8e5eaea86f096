"""A task that is scored on the timeline's cycles. Each group has cases that must simply be right, too."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from opbook.core.dtypes import f32
from opbook.devices.ascend.functions import on_a_stream, on_whole_arrays
from opbook.devices.ascend.language import ASCEND_C
from opbook.devices.ascend.timeline import BYTES_A_CYCLE, COPY_IN, VECTOR
from opbook.native.cell import Cell
from opbook.native.session import Session
from opgrader.judging.formula import Mistake
from opgrader.judging.numbers import U32, Rng, normal, odd
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case
from opgrader.tasks.ascend.ascend_task import AscendTask

COSH = on_a_stream("cosh_custom", "float* out, const float* x", "n", on_whole_arrays)

COUNTED_LENGTH = 131_072
FLOOR = COUNTED_LENGTH * f32.itemsize // BYTES_A_CYCLE[COPY_IN]
MOST_CYCLES = {"overlap": 26_000, "tile size": 20_000}

_NO_OVERLAP = (
    "copy-in and the vector unit take turns. Each queue needs a free buffer while a tile is worked on. So give it two, "
    "with InitBuffer's second argument and not a TQue's depth, and take no temporary from it. Keep to one core, too, "
    "since each core starts with its pipes empty."
)
_TOO_SMALL = "the tiles are too small, so much of the time goes on starting copies."
_TOO_LARGE = "the tiles are too large: nothing overlaps the first copy in, or the last tile's work."


@dataclass(frozen=True, kw_only=True, eq=False)
class DoubleBufferTask(AscendTask):
    def cases(self, rng: Rng) -> Iterator[Case]:
        for group in MOST_CYCLES:
            for n in (8, 8 * odd(rng, 3, 99), 8 * odd(rng, 4100, 4200), COUNTED_LENGTH):
                case = replace(self.case(f32, {"x": normal(rng, n, f32, 3)}), group=group)
                yield replace(case, inputs=case.inputs | {"counted": group}) if n == COUNTED_LENGTH else case

    def examine(self, session: Session, cell: Cell, inputs: Any) -> dict[str, Any]:
        cores = ASCEND_C.trace(session).cores
        return super().examine(session, cell, inputs) | {
            "cycles": sum(core.cycles for core in cores),
            "copying": sum(core.busy(COPY_IN) for core in cores),
            "computing": sum(core.busy(VECTOR) for core in cores),
        }

    def judge(self, case: Case, observed: Any) -> Iterator[Finding]:
        yield from (findings := list(super().judge(case, observed)))
        if findings or observed["faulted"] or "counted" not in case.inputs:
            return
        cycles, most = observed["cycles"], MOST_CYCLES[case.group]
        if observed["copying"] < FLOOR or observed["copied_out"] < observed["stored"]:
            yield Finding("forbidden", "the data does not all pass through the copy pipes, which are what is counted")
        elif cycles > most:
            message = f"it takes {cycles:,} cycles in the model, and may take at most {most:,}"
            yield Finding("wasted-work", message, causes=(_cause(cycles, observed["copying"], observed["computing"]),))

    def advise(self, finding: Finding) -> str:
        return finding.causes[0] if finding.kind == "wasted-work" and finding.causes else super().advise(finding)


def _cause(cycles: int, copying: int, computing: int) -> str:
    if cycles > max(copying, computing) + 0.3 * min(copying, computing):
        return _NO_OVERLAP
    if copying > 1.15 * FLOOR:
        return _TOO_SMALL
    return "the vector unit is the slowest pipe. Can it do with fewer calls?" if computing > copying else _TOO_LARGE


TASK = DoubleBufferTask(
    id="ascend.double_buffer",
    points=4,
    functions=(COSH,),
    draws=lambda *_: (),
    reference=lambda x: x.cosh(),
    error=lambda x: 8 * U32 * x.cosh(),
    mistakes=(
        Mistake("the sum is not halved.", lambda x: 2 * x.cosh()),
        Mistake("this is sinh. The two exponentials are added.", lambda x: x.sinh()),
        Mistake("both exponentials are of x. One must be of -x.", lambda x: x.exp()),
        Mistake("both exponentials are of -x. Take Exp of x before you negate it.", lambda x: (-x).exp()),
    ),
)
