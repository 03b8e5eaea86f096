from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from opbook.core.draws import Rng, matrix_shapes, normal, rounded, some_scale
from opbook.core.dtypes import DType, f16
from opgrader.judging.bounds import U32, UNDERFLOW, sum_error
from opgrader.judging.formula import HALF, Draw, Formula, Mistake, Tensor, draw, kernel_task


def draws(rng: Rng, dtype: DType) -> Iterator[Draw]:
    def case(x: np.ndarray, eps: float, *traits: str) -> Draw:
        weight = normal(rng, x.shape[1], dtype, some_scale(rng, 0.5, 4))
        return draw(*traits, x=rounded(x, dtype), weight=weight, eps=eps)

    for rows, d in matrix_shapes(rng):
        # Each row has its own size and mean, so that a statistic of the wrong row, or the wrong statistic, shows.
        x = (rng.standard_normal((rows, d)) + rng.uniform(-2, 2, (rows, 1))) * some_scale(rng, 0.05, 20, (rows, 1))
        yield case(x, some_scale(rng, 1e-6, 1e-4))
    for eps in (some_scale(rng, 1e-7, 1e-6), some_scale(rng, 1e-5, 1e-4), some_scale(rng, 0.1, 1)):
        yield case(rng.standard_normal((3, 7)) * eps**0.5, eps, "eps")
    yield case(rng.standard_normal((3, 5)) * [[1], [0], [1]], some_scale(rng, 1e-6, 1e-4), "eps")
    # The squares overflow f16.
    yield case(rng.standard_normal((3, 9)) * (2e3 if dtype == f16 else 1e6), some_scale(rng, 1e-6, 1e-4))
    for d in (4096, 4099):
        # One element at either end carries a good part of the sum, so losing it shows in every dtype.
        x = rng.standard_normal((2, d))
        x[0, 0] = x[1, -1] = rng.uniform(25, 35)
        yield case(x, some_scale(rng, 1e-6, 1e-4))


def mean_square(x: Tensor) -> Tensor:
    return x.square().mean(-1, keepdim=True)


def reference(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return x * (mean_square(x) + eps).rsqrt() * weight


def error(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return (sum_error(x.shape[1]) + 8 * U32) * reference(x, weight, eps).abs() + UNDERFLOW * weight.abs()


def with_eps(constant: float, x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return reference(x, weight, constant)


def divided_by(hint: str, divisor: Callable[[Tensor, float], Tensor]) -> Mistake:
    return Mistake(hint, lambda x, weight, eps: x / divisor(x, eps) * weight)


FORMULA = Formula(
    draws=draws,
    pointers={
        "row factor": "A row shares only its scale, 1 / sqrt(mean of the squares + eps). Check each step of that.",
        "column factor": "A column shares only its weight, which multiplies it once.",
        "nan": "The root of a negative number is NaN. Is each value squared, and added to a sum that starts at 0?",
    },
    reference=reference,
    error=error,
    mistakes=(
        divided_by(
            "this divides by the standard deviation. RMSNorm subtracts no mean: [2, 2] gives about [1, 1].",
            lambda x, eps: (x.var(-1, correction=0, keepdim=True) + eps).sqrt(),
        ),
        Mistake(
            "this is LayerNorm, which subtracts the mean and divides by the standard deviation. RMSNorm does neither.",
            lambda x, weight, eps: reference(x - x.mean(-1, keepdim=True), weight, eps),
        ),
        divided_by("eps is ignored. Add it to the mean square.", lambda x, eps: mean_square(x).sqrt()),
        divided_by("eps is added after the square root. It goes inside.", lambda x, eps: mean_square(x).sqrt() + eps),
        divided_by(
            "the sum of squares is not divided by d.", lambda x, eps: (mean_square(x) * x.shape[1] + eps).sqrt()
        ),
        divided_by("eps is divided by d too.", lambda x, eps: (mean_square(x) + eps / x.shape[1]).sqrt()),
        *(Mistake("eps is a constant. Use the argument.", partial(with_eps, constant)) for constant in (1e-5, 1e-6)),
        divided_by("the square root is missing.", lambda x, eps: mean_square(x) + eps),
        divided_by(
            "the sum leaves out the last element of the row.",
            lambda x, eps: (mean_square(x) - x[:, -1:].square() / x.shape[1] + eps).sqrt(),
        ),
        divided_by(
            "the sum carries over from one row to the next. Start it again for each row.",
            lambda x, eps: (mean_square(x).cumsum(0) + eps).sqrt(),
        ),
        Mistake("the weight is never applied.", lambda x, weight, eps: reference(x, 1, eps)),
    ),
    symptoms={
        "eps": "the eps argument is not what is added to the mean square.",
        HALF: "the squares, their sum or their mean is held in the half type. Keep them in f32.",
    },
)
TASK = kernel_task("ops.rms_norm", 6, FORMULA)
