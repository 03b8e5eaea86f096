import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from opbook.core.draws import Rng, between, normal, odd, some_scale
from opbook.core.dtypes import DType
from opbook.core.layout import positions
from opgrader.judging.formula import Draw, Formula, Mistake, Tensor, draw, kernel_task

_SPARE = 3  # elements of dst past the end of the view


def layout(rng: Rng, shape: tuple[int, ...], plain: bool) -> tuple[int, np.ndarray]:
    """The offset and strides of a permuted slice of a larger tensor."""
    strides, stride = np.zeros(len(shape), np.int64), 1 if plain else between(rng, 1, 2)
    for axis in range(len(shape))[::-1] if plain else rng.permutation(len(shape)):
        strides[axis] = stride
        stride *= shape[axis] + (0 if plain else between(rng, 0, 1))
    return 0 if plain else between(rng, 1, 7), strides


def draws(rng: Rng, dtype: DType) -> Iterator[Draw]:
    def case(shape: tuple[int, ...], to: tuple[int, Any], source: tuple[int, Any]) -> Draw:
        src = normal(rng, extent(source[0], shape, source[1]), dtype, some_scale(rng, 1e-2, 1e2))
        return draw(
            len(shape) != 2 and "rank",
            dst_offset=to[0],
            dst_strides=np.array(to[1], np.int64),
            src=src,
            src_offset=source[0],
            src_strides=np.array(source[1], np.int64),
            shape=np.array(shape, np.int64),
        )

    yield case((2, 2), (1, (3, 1)), (0, (2, 1)))
    yield case((3, 4), (0, (4, 1)), (2, (0, 1)))  # one row, repeated
    small = [(1,), (5,), (2, 3), (3, 3), (4, 1), (2, 3, 4), (3, 1, 2), (2, 3, 2, 3), (2, 2, 1, 3, 2)]
    for shape in [*small, (odd(rng, 257, 300), 2), (33, odd(rng, 35, 70)), (2, 4096), (5, 7, odd(rng, 65, 80))]:
        yield case(shape, layout(rng, shape, False), layout(rng, shape, False))
    for shape in [(3, 2), (2, 3, 4)]:
        for to, source in [(True, True), (True, False), (False, True)]:
            yield case(shape, layout(rng, shape, to), layout(rng, shape, source))


def extent(offset: int, shape: Any, strides: Any) -> int:
    return offset + sum(int((size - 1) * stride) for size, stride in zip(shape, strides, strict=True)) + 1


def reference(
    dst_offset: int,
    dst_strides: Tensor,
    src: Tensor,
    src_offset: int,
    src_strides: Tensor,
    shape: Tensor,
    size: int = 0,
) -> Tensor:
    dst = src.new_full((size or extent(dst_offset, shape, dst_strides) + _SPARE,), math.nan)
    sizes = tuple(shape.tolist())
    dst[positions(dst_offset, sizes, dst_strides.tolist())] = src.as_strided(sizes, src_strides.tolist(), src_offset)
    return dst


def ignoring(hint: str, name: str) -> Mistake:
    def wrong(**arguments: Any) -> Tensor:
        shape = arguments["shape"]
        size = extent(arguments["dst_offset"], shape, arguments["dst_strides"]) + _SPARE
        plain = shape.new_tensor([int(shape[axis + 1 :].prod()) for axis in range(len(shape))])
        return reference(**arguments | {name: 0 if name.endswith("offset") else plain}, size=size)

    return Mistake(hint, wrong)


FORMULA = Formula(
    outputs=("dst",),
    draws=draws,
    reference=reference,
    mistakes=(
        ignoring("dst is filled in order, as if it were contiguous. It has strides of its own.", "dst_strides"),
        ignoring("src is read in order, as if it were contiguous. It has strides of its own.", "src_strides"),
        ignoring("dst_offset is ignored.", "dst_offset"),
        ignoring("src_offset is ignored.", "src_offset"),
    ),
    symptoms={"rank": "it works only with two axes. There can be from one to five."},
)
TASK = kernel_task("ops.rearrange", 6, FORMULA)
