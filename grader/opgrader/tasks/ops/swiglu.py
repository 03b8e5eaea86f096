from collections.abc import Iterator

from opbook.core.draws import Rng, matrix_shapes, normal, rounded, some_scale
from opbook.core.dtypes import DType
from opgrader.judging.bounds import U32, UNDERFLOW
from opgrader.judging.formula import HALF, Draw, Formula, Mistake, Tensor, draw, kernel_task


def draws(rng: Rng, dtype: DType) -> Iterator[Draw]:
    for shape in matrix_shapes(rng):
        gate = normal(rng, shape, dtype, some_scale(rng, 0.3, 6))
        yield draw(gate=gate, up=normal(rng, shape, dtype, some_scale(rng, 1e-2, 1e2)))
    yield draw(gate=normal(rng, (3, 5), dtype, 1e-2), up=normal(rng, (3, 5), dtype, 100))
    # exp overflows f32 past 88.7, and f64 past 709.8.
    for extreme in (100, 1000):
        gate = rng.uniform(1, 1.5, (2, 4)) * [extreme, -extreme, extreme, 0]
        yield draw("extreme", gate=rounded(gate, dtype), up=normal(rng, (2, 4), dtype))


def reference(gate: Tensor, up: Tensor) -> Tensor:
    return up * gate * gate.sigmoid()


FORMULA = Formula(
    draws=draws,
    reference=reference,
    error=lambda gate, up: (8 * U32 * gate.abs() + UNDERFLOW) * up.abs(),
    mistakes=(
        Mistake("gate and up are swapped. The sigmoid is of gate.", lambda gate, up: reference(up, gate)),
        Mistake("the factor gate is missing: up * gate * sigmoid(gate).", lambda gate, up: up * gate.sigmoid()),
        Mistake("the factor up is missing: up * gate * sigmoid(gate).", lambda gate, up: gate * gate.sigmoid()),
        Mistake(
            "the sign in the sigmoid is wrong. It is 1 / (1 + exp(-gate)).",
            lambda gate, up: up * gate * (-gate).sigmoid(),
        ),
    ),
    symptoms={
        "extreme": "exp overflows to infinity for a large gate, and inf / inf is NaN. Dividing by infinity is fine.",
        HALF: "a value on the way is rounded to the half type. Keep it in f32, and cast once, as you store.",
    },
)
TASK = kernel_task("ops.swiglu", 3, FORMULA)
