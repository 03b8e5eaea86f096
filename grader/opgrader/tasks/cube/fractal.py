"""From ND to Nz, on vector cores."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from opbook.core.draws import Rng, between, normal
from opbook.core.dtypes import bits, f16
from opbook.core.messages import Message
from opgrader.judging.formula import Formula, Mistake, Tensor
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case
from opgrader.tasks.ascend.ascend_task import ADVICE, judge_ascend
from opgrader.tasks.cube.cube_task import cube_spec, cube_task
from opgrader.tasks.cube.technique import by_a_kernel, not_by_scalars

SIDE, _MOST_DRAWN = 16, 4


def in_order(*axes: int) -> Any:
    """A reference that puts these axes in order: a fractal's row, the row within it, its column, and that within it."""

    def reference(x: Tensor) -> Tensor:
        return x.reshape(len(x) // SIDE, SIDE, -1, SIDE).permute(*axes).reshape(-1, len(x), SIDE)

    return reference


FORMULA = Formula(
    reference=in_order(2, 0, 1, 3),
    mistakes=(
        Mistake("this is still ND. Each strip must be gathered, one block from every row.", in_order(0, 1, 2, 3)),
        Mistake("this is Zz. In Nz, the fractals of one strip come together.", in_order(0, 2, 1, 3)),
        Mistake("each fractal is transposed. Within one, the rows stay rows.", in_order(2, 0, 3, 1)),
    ),
    axes=("strip", "row", "column"),
    dtypes=(f16,),
    has_twins=False,
)


def cases(rng: Rng) -> Iterator[Case]:
    shapes = [(1, 1), (2, 3), (1, 4), (5, 1), (between(rng, 3, 7), between(rng, 9, 19)), (64, 2), (3, 64), (33, 16)]
    for down, across in shapes:
        case = FORMULA.case(f16, {"x": normal(rng, (SIDE * down, SIDE * across), f16)})
        yield replace(case, group="every shape")


def judge(case: Case, observed: Any) -> Iterator[Finding]:
    """A result whose blocks are all the input's, in other places, has a wrong layout."""
    x, out = case.inputs["arguments"]["x"], observed["outputs"]["out"]
    places = {block.tobytes(): divmod(n * SIDE, x.shape[1]) for n, block in enumerate(bits(x).reshape(-1, SIDE))}
    sources = [places.get(block.tobytes()) for block in bits(out).reshape(-1, SIDE)]
    for finding in judge_ascend(FORMULA, case, observed):
        if finding.kind == "wrong-value" and all(sources):
            text = Message(
                "out holds blocks of x, but not in Nz:\n{picture}", picture=_picture(np.array(sources), len(x))
            )
            finding = replace(finding, kind="layout", text=text)
        yield finding


def _picture(sources: np.ndarray, rows: int) -> Message:
    """Where the first two rows of out's first strips come from."""
    blocks = [strip * rows + row for strip in range(min(len(sources) // rows, _MOST_DRAWN)) for row in (0, 1, -1)]
    lines = [
        f"out[{n // rows},{n % rows}]".ljust(14) + "x[{},{}]".format(*sources[n]).ljust(14)
        + f"x[{n % rows},{n // rows * SIDE}]"
        for n in sorted(n % len(sources) for n in blocks)
    ]  # fmt: skip
    return Message("the block at  starts with   and should start with\n{lines}", lines="\n".join(lines))


_ADVICE = ADVICE | {
    "layout": "check each strip's start, in x and in out. srcStride is the gap between two pieces, in blocks, and "
    "leaves out the piece itself.",
    "out-of-bounds": "a copy runs too far. blockLen and the strides count blocks of 16 halves. srcStride is the gap "
    "between two pieces, in blocks, and leaves out the piece itself.",
    "unwritten": "a strip is left out, or only part of it is copied out. It has rows * 16 elements.",
    "race": "EnQue a strip once its copy in has been called, and DeQue it before its copy out.",
}
TASK = cube_task(
    "fractal", 3, cube_spec(FORMULA, _ADVICE, cases=cases, judge=judge, goals=(not_by_scalars, by_a_kernel))
)
