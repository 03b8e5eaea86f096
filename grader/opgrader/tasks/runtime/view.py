from collections.abc import Iterator

from opbook.core.draws import Rng
from opbook.core.messages import Message
from opgrader.judging.script import Script
from opgrader.tasks.runtime import layouts
from opgrader.tasks.runtime.layouts import Tensor, expect_view, numbered, start
from opgrader.tasks.runtime.scripted import ON_STRIDES, scripted
from opgrader.tasks.runtime.strides import NUMPYS_STRIDES

LEGAL = "a legal view of a strided tensor is refused. Any axis can be split, and axes with no gap between them joined."
LEGAL_WITH_ONES = Message("{rule} Axes of size 1 do not count.", rule=LEGAL)
STRIDED = "the strides of a view come from t's strides, not from the new shape alone."
IMPOSSIBLE = "an impossible view is accepted: it joins axes that have a gap between them, or are out of order."


def view(t: Tensor, shape: tuple[int, ...]) -> Script:
    script = start("contiguous" if t.is_contiguous() else "strided", t)
    if (want := layouts.viewed(t, shape)) is None:
        script.refuse(f"view(t, {shape})", IMPOSSIBLE)
    elif t.is_contiguous():
        script.do(f"u = view(t, {shape})", "a contiguous tensor can take any shape with as many elements.")
        expect_view(script, want, "a view of a contiguous tensor is contiguous.")
    else:
        script.do(f"u = view(t, {shape})", LEGAL_WITH_ONES if 1 in (*t.shape, *shape) else LEGAL)
        expect_view(script, want, STRIDED)
    return script


def scripts(rng: Rng) -> Iterator[Script]:
    table, columns = numbered(2, 3), numbered(2, 6)[:, :4]
    chosen: list[tuple[Tensor, list[tuple[int, ...]]]] = [
        (numbered(2, 2)[1:], [(2,)]),
        (table, [(3, 2), (6,), (1, 6, 1)]),
        (numbered(1, 3).T, [(3,)]),
        (numbered(3)[2:], [(), (1, 1)]),
        (numbered(), [(1,)]),
        (table[:, 1:1], [(0,), (5, 0)]),
        (columns, [(2, 2, 2), (8,), (4, 2), (2, 1, 4), (2, 4)]),
        (table.T, [(6,), (2, 3), (3, 2, 1)]),
        (numbered(4, 3)[:, 1:2], [(2, 2), (4,)]),
        (numbered(2, 3, 4)[:, :, 1:3], [(6, 2), (3, 2, 2), (2, 6)]),
        (numbered(3, 2, 4)[:, :1].permute(1, 0, 2)[:, :, :2], [(3, 2), (6,)]),
        # An axis of size 1, with a stride of no meaning, in the middle of a run that can be joined.
        (numbered(2, 2, 3, 2)[:1, :, :, 0].permute(1, 0, 2), [(6,), (3, 2)]),
    ]
    yield from (view(t, shape) for t, shapes in chosen for shape in shapes)
    for t, shape in [
        (table, (4,)),
        (table, (2, 4)),
        (table, (-2, -3)),
        (table, (0,)),
        (columns, (2, 2)),
        (columns, (3, 2, 4)),
    ]:
        script = start("contiguous" if t.is_contiguous() else "strided", t)
        script.refuse(f"view(t, {shape})", "the new shape must have as many elements, and no negative size.")
        yield script
    for _ in range(150):
        t = layouts.random_layout(rng)
        yield view(t, layouts.random_regrouping(rng, t))


TASK = scripted(
    id="runtime.view",
    points=6,
    names=("view",),
    forbidden=(*NUMPYS_STRIDES, "reshape"),
    scripts=scripts,
    stand_ins=ON_STRIDES,
    shortest_first=True,
)
