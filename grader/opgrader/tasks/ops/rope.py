import math
from collections.abc import Iterator

import numpy as np

from opbook.core.draws import Rng, between, normal, odd, some_scale
from opbook.core.dtypes import DType
from opbook.core.messages import Message
from opgrader.judging.bounds import U32
from opgrader.judging.formula import HALF, Draw, Formula, Mistake, Tensor, draw, kernel_task


def draws(rng: Rng, dtype: DType) -> Iterator[Draw]:
    def case(heads: int, d: int, pos: np.ndarray, theta: float = 0.0) -> Draw:
        theta = theta or float(rng.choice([100, 1e4, 5e4, 5e5, 1e6]))
        x = normal(rng, (len(pos), heads, d), dtype, some_scale(rng, 1e-2, 1e2))
        return draw(pos.max() > 250 and "far", x=x, pos=pos.astype(np.int64), theta=theta)

    yield case(1, 2, rng.integers(1, 6, 1))
    yield case(1, 4, np.arange(2), 1e4)
    yield case(2, 4, rng.integers(4, 30, 3), 100.0)
    yield case(3, 6, between(rng, 5, 40) + np.arange(2), 1e4)
    yield case(4, 8, rng.permutation(200)[:4], 1e6)
    yield case(between(rng, 2, 5), 2 * odd(rng, 5, 17), rng.integers(0, 200, between(rng, 5, 9)))
    yield case(1, 4, rng.integers(0, 200, odd(rng, 257, 300)))
    yield case(odd(rng, 65, 80), 4, rng.integers(1, 200, 2))
    yield case(2, 64, between(rng, 512, 1000) + np.arange(17), 1e4)
    yield case(3, 128, rng.integers(2049, 9000, 5) | 1, 5e5)
    yield case(1, 2 * odd(rng, 129, 160), rng.integers(1, 9000, 3))
    yield case(2, 4096, rng.integers(1000, 9000, 2))


def exponents(d: int) -> Tensor:
    import torch

    return 2 * torch.arange(d // 2, dtype=torch.float64) / d


def angles(pos: Tensor, theta: float, exponent: Tensor) -> Tensor:
    return pos[:, None, None] / theta**exponent


def turn(x: Tensor, angle: Tensor, first: slice | None = None, second: slice | None = None) -> Tensor:
    half = x.shape[-1] // 2
    first, second = first or slice(half), second or slice(half, None)
    out = x.clone()
    out[..., first] = x[..., first] * angle.cos() - x[..., second] * angle.sin()
    out[..., second] = x[..., second] * angle.cos() + x[..., first] * angle.sin()
    return out


def reference(x: Tensor, pos: Tensor, theta: float) -> Tensor:
    return turn(x, angles(pos, theta, exponents(x.shape[-1])))


def error(x: Tensor, pos: Tensor, theta: float) -> Tensor:
    """An angle in f32 is off in proportion to its size, and the power magnifies its exponent's rounding."""
    exponent = exponents(x.shape[-1])
    radians = U32 * (8 + angles(pos, theta, exponent) * (6 + 4 * exponent * math.log(theta)))
    first, second = x.abs().chunk(2, -1)
    return ((first + second) * radians).repeat(1, 1, 2)


def adjacent_pairs(x: Tensor, pos: Tensor, theta: float) -> Tensor:
    return turn(x, angles(pos, theta, exponents(x.shape[-1])), slice(0, None, 2), slice(1, None, 2))


def row_numbers(pos: Tensor) -> Tensor:
    return pos.new_tensor(range(len(pos)))


FORMULA = Formula(
    draws=draws,
    axes=("row", "head", "element"),
    shuffled=("pos",),
    pointers={
        "first half element": "That half is a cos φ - b sin φ. Check its sign, and which of the two has the sine.",
        "second half element": "That half is b cos φ + a sin φ. Check its sign, and that a is still the old one.",
        "all but the first element": "Pair 0 turns by pos, whatever theta is. So check the power in the angle.",
        "at zero": "At position 0 the angle is 0, so look at the angle, and at the terms with its sine.",
    },
    reference=reference,
    error=error,
    mistakes=(
        Mistake("adjacent elements are paired. Here element j pairs with element j + d/2.", adjacent_pairs),
        Mistake(
            "the row's index is used as its position. Row i sits at pos[i].",
            lambda x, pos, theta: reference(x, row_numbers(pos), theta),
        ),
        Mistake(
            "the positions are taken to be consecutive. Read pos[i] for every row.",
            lambda x, pos, theta: reference(x, pos[0] + row_numbers(pos), theta),
        ),
        Mistake(
            "the pairs turn the wrong way. Check the signs of the two sine terms.",
            lambda x, pos, theta: reference(x, -pos, theta),
        ),
        Mistake("the exponent is j/d. It is 2j/d.", lambda x, pos, theta: reference(x, pos, theta**0.5)),
        Mistake(
            Message(
                "every pair turns by the same angle. The exponent 2j/d {true_division}.",
                true_division="needs /, not //",
            ),
            lambda x, pos, theta: reference(x, pos, 1.0),
        ),
        Mistake("theta is fixed at 10000. Use the argument.", lambda x, pos, theta: reference(x, pos, 1e4)),
    ),
    symptoms={
        "far": "it goes wrong only at large positions. Is the position, or the angle, rounded or capped?",
        HALF: "the angle, or its sine or cosine, is held in the half type. Keep it in f32 or f64.",
    },
)
TASK = kernel_task("ops.rope", 6, FORMULA)
