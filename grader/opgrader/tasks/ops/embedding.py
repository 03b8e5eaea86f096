from collections.abc import Iterator

import numpy as np

from opbook.core.draws import Rng, between, matrix_shapes, normal, odd, some_scale
from opbook.core.dtypes import DType
from opgrader.judging.formula import Draw, Formula, Mistake, Tensor, draw, kernel_task


def draws(rng: Rng, dtype: DType) -> Iterator[Draw]:
    sizes = [(n, between(rng, 4, 9), d) for n, d in matrix_shapes(rng)]
    # The last vocabulary has ids that do not fit in 16 bits.
    for n, vocab, d in [*sizes, (3, 1, 2), (4, odd(rng, 300, 400), 3), (9, odd(rng, 70_000, 71_000), 1)]:
        index = rng.integers(vocab, size=n)
        if n > 3:
            index[rng.permutation(n)[:3]] = 0, vocab - 1, vocab - 1
        yield draw(index=index.astype(np.int64), weight=normal(rng, (vocab, d), dtype, some_scale(rng, 1e-3, 1e3)))


def by_position(index: Tensor, weight: Tensor) -> Tensor:
    return weight[list(range(len(index)))]


FORMULA = Formula(
    draws=draws,
    shuffled=("index",),
    reference=lambda index, weight: weight[index],
    mistakes=(
        Mistake("row i of the table is copied. The row to copy is index[i].", by_position),
        Mistake("every row uses index[0].", lambda index, weight: weight[index[:1].expand(len(index))]),
        Mistake(
            "the ids are read as if they began at 1. They count from 0.",
            lambda index, weight: weight[(index - 1).clamp(min=0)],
        ),
    ),
)
TASK = kernel_task("ops.embedding", 3, FORMULA, forbidden=("take", "take_along_axis"))
