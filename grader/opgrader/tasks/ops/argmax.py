from collections.abc import Iterator

import numpy as np

from opbook.core.draws import Rng, between, normal, odd, rounded, some_scale
from opbook.core.dtypes import DType, f16
from opbook.core.messages import Message
from opgrader.judging.formula import Draw, Formula, Mistake, Tensor, draw, kernel_task
from opgrader.judging.patterns.output import Output, Pattern


def draws(rng: Rng, dtype: DType) -> Iterator[Draw]:
    def with_peak(n: int, *places: int, mean: float = 0.0, scale: float = 0.0) -> Draw:
        scale = scale or some_scale(rng, 1e-2, 1e2)
        vals = np.clip(rng.standard_normal(n), -3, 3)
        vals[rng.integers(n)] = -5  # the largest in size is not the largest
        vals[list(places)] = rng.uniform(3.2, 4)
        return draw(len(places) > 1 and "tie", mean < 0 and "negative", vals=rounded((vals + mean) * scale, dtype))

    yield with_peak(1, 0)
    yield with_peak(1, 0, mean=-9)
    yield with_peak(3, 1, 2)
    yield with_peak(4, 0, 1, 2, 3)
    for n in (2, 7, 64, odd(rng, 129, 255), odd(rng, 1025, 2047), 4096, odd(rng, 4097, 5000)):
        yield with_peak(n, 0)
        yield with_peak(n, n - 1)
        yield with_peak(n, between(rng, 0, n // 2 - 1), n - 1)
        yield with_peak(n, between(rng, 0, n - 1), mean=-9)
        yield with_peak(n, *rng.permutation(n)[:2])
        yield with_peak(n, *rng.permutation(n)[:5])
    yield with_peak(odd(rng, 70_001, 71_000), between(rng, 66_000, 70_000))
    yield with_peak(40_000, between(rng, 9_000, 10_000), between(rng, 33_000, 39_000))
    yield with_peak(9, between(rng, 1, 8), mean=-9, scale=4e3 if dtype == f16 else 2e37)
    yield draw("negative", "tie", "all masked", vals=rounded([-np.inf] * 3, dtype))
    for zeros in ([-1, -0.0, 0.0], [-1, 0.0, -0.0], [-1, -0.0, *[-1] * 300, 0.0]):
        yield draw("tie", "signed zeros", vals=rounded(zeros, dtype))
    masked = normal(rng, 11, dtype, mean=-9)
    masked[[0, 1, 4, 10]] = -np.inf
    yield draw("negative", vals=masked)
    # Neighbours one step apart, which a tolerance or a narrower type would call equal.
    near = rounded(np.full(6, rng.uniform(1, 1.9)), dtype)
    near.view(f"u{dtype.itemsize}")[between(rng, 1, 4)] += 1
    yield draw(vals=near)


def at(vals: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
    return index.reshape(1), vals[index].reshape(1)


def from_zero(vals: Tensor) -> tuple[Tensor, Tensor]:
    return vals.clamp(min=0).argmax().reshape(1), vals.max().clamp(min=0).reshape(1)


def wrong_choice(out: Output) -> Pattern | None:
    """max_idx is looked at first, so max_val comes here only if the index is right."""
    if out.name == "max_val":
        return Pattern("value", "max_idx is right, but max_val is not the value there", "Check what is stored in it.")
    if not 0 <= out.got[0] < len(out.arguments["vals"]):
        pointer = "Look for a starting index that is never replaced, or an offset that is added to it."
        return Pattern("outside", "max_idx is no index of vals", pointer)
    pointer = "So the largest is never compared, or loses, or its index is not kept with it. Check which are visited."
    return Pattern("smaller", "max_idx is the index of another element than the first largest", pointer)


FORMULA = Formula(
    own_pattern=wrong_choice,
    has_twins=False,
    outputs=("max_idx", "max_val"),
    draws=draws,
    reference=lambda vals: at(vals, vals.argmax()),
    mistakes=(
        Mistake(
            "the last of several equal values wins. Only a strictly larger value may replace the best so far.",
            lambda vals: at(vals, len(vals) - 1 - vals.flip(0).argmax()),
        ),
        Mistake(
            Message(
                "the best so far starts at 0, which beats every negative value. Start from {first_best}.",
                first_best="vals[0]",
            ),
            from_zero,
        ),
        Mistake("sizes are compared, so the sign is lost.", lambda vals: at(vals, vals.abs().argmax())),
        Mistake("this is the smallest value.", lambda vals: at(vals, vals.argmin())),
        Mistake("the loop stops before the last element.", lambda vals: at(vals, vals[:-1].argmax())),
        Mistake("element 0 is never a candidate.", lambda vals: at(vals, vals[1:].argmax() + 1)),
    ),
    symptoms={
        "signed zeros": "-0 and +0 are equal, so the first of them wins. Their bits differ: compare them as numbers.",
        "all masked": Message(
            "every value is minus infinity here, so none beats {start}, which is what is stored. The result must be "
            "index 0 and its value.",
            start="the best at the start",
        ),
        "negative": Message(
            "the best so far {too_high}. Start from {first_best}.",
            too_high="starts above some of the values",
            first_best="vals[0]",
        ),
        "tie": "a tie is not going to the first index.",
    },
)
TASK = kernel_task("ops.argmax", 3, FORMULA, forbidden=("argmax", "argmin", "nanargmax", "argsort", "argpartition"))
