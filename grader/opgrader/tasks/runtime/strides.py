from collections.abc import Iterator

from opbook.core.draws import Rng
from opgrader.judging.script import Script
from opgrader.tasks.runtime import layouts
from opgrader.tasks.runtime.layouts import Tensor, expect_view, numbered, random_layout, start
from opgrader.tasks.runtime.scripted import scripted


def contiguity(t: Tensor) -> Script:
    script = start("is_contiguous", t)
    if not t.numel():
        cause = "a tensor with no elements is contiguous, whatever its strides."
    elif not t.is_contiguous():
        cause = "each axis must step over exactly the elements of the axes after it, and the last must step by 1."
    elif t.stride() != numbered(*t.shape).stride():
        cause = "the stride of an axis of size 1 is held against the tensor. Such an axis never takes a step."
    else:
        cause = "the offset plays no part in contiguity." if t.storage_offset() else ""
        cause = cause or "from the last axis back, the stride to expect starts at 1 and is multiplied by each size."
    script.expect("is_contiguous(t)", t.is_contiguous(), cause)
    return script


def permuted(t: Tensor, order: tuple[int, ...]) -> Script:
    script = start("permute", t)
    script.do(f"u = permute(t, {order})")
    expect_view(script, t.permute(order), "axis i of the result is axis order[i] of t, with its size and its stride.")
    return script


def sliced(t: Tensor, dim: int, low: int, high: int) -> Script:
    script = start("slice_dim", t)
    script.do(f"u = slice_dim(t, {dim}, {low}, {high})", "an empty slice is legal." if low == high else "")
    expect_view(
        script,
        layouts.sliced(t, dim, low, high),
        "a slice changes the size of one axis, and no stride.",
        "the new offset is t.offset plus `start` steps along that axis.",
    )
    return script


def refused(group: str, t: Tensor, arguments: str, cause: str) -> Script:
    script = start(group, t)
    script.refuse(f"{group}(t, {arguments})", cause)
    return script


def scripts(rng: Rng) -> Iterator[Script]:
    table = numbered(2, 3)
    special = [numbered(), numbered(1, 3).T, numbered(3, 1).T, table[1:], table[:1, :2], table[:, :1], table.T]
    special += [table[:, 1:1], table.T[:0], numbered(2, 3, 4)[:, :2], numbered(2, 1, 3).permute(1, 0, 2)]
    yield from map(contiguity, [table, *special, *(random_layout(rng) for _ in range(60))])

    yield permuted(numbered(2, 2, 2)[1], (1, 0))
    yield permuted(numbered(2, 3, 4), (1, 2, 0))
    yield from (sliced(numbered(3), 0, at, at) for at in (0, 1, 3))
    for _ in range(25):
        t = random_layout(rng)
        yield permuted(t, layouts.random_order(rng, t))
        yield sliced(t, *layouts.random_bounds(rng, t))

    for order in [(0, 0), (1, 1), (0, 1, 1)]:
        yield refused("permute", table, str(order), "an axis is repeated. The order names each axis exactly once.")
    for order in [(0,), (0, 2), (0, 1, 2), (0, -1)]:
        yield refused("permute", table, str(order), "the order names each axis from 0 upwards, exactly once.")
    for bounds in ["0, 0, 4", "0, 2, 1", "0, -1, 2", "0, 4, 4", "0, 0, -1"]:
        yield refused("slice_dim", numbered(3), bounds, "the bounds are unchecked: 0 <= start <= stop <= size.")
    yield refused("slice_dim", table, "0, 0, 3", "the bounds are unchecked: 0 <= start <= stop <= that axis's size.")
    for bounds in ["2, 0, 1", "-1, 0, 1"]:
        yield refused("slice_dim", table, bounds, "dim is unchecked. It counts from 0, and is less than the rank.")


NUMPYS_STRIDES = ("sliding_window_view",)  # with which NumPy would work a layout out

TASK = scripted(
    id="runtime.strides",
    points=3,
    names=("is_contiguous", "permute", "slice_dim"),
    scripts=scripts,
    shortest_first=True,
    forbidden=NUMPYS_STRIDES,
)
