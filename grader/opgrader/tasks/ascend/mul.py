"""The MulCustom challenge as it was set, and then for any length. Both call `kernel_mul`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from opbook.core.draws import Rng, between, normal, odd, some_scale
from opbook.core.dtypes import f32
from opbook.core.messages import Message
from opgrader.judging.formula import Formula, Mistake, Tensor
from opgrader.judging.spec import Case, Task
from opgrader.tasks.ascend.ascend_task import ascend_spec, ascend_task
from opgrader.tasks.native.vector_task import with_aimed_faults

CHALLENGE = 16_384


def mul_task(lengths: Callable[[Rng], dict[str, list[int]]], mistakes: tuple[Mistake, ...], **fields: Any) -> Task:
    """`lengths` are by group."""
    formula = Formula(reference=lambda x, y: x * y, mistakes=mistakes, outputs=("z",))

    def cases(rng: Rng) -> Iterator[Case]:
        for group, drawn in lengths(rng).items():
            for n in drawn:
                x, y = (normal(rng, n, f32, some_scale(rng, 0.01, 100)) for _ in "xy")
                yield replace(formula.case(f32, {"x": x, "y": y}), group=group, label=Message("length {n}", n=n))

    spec = with_aimed_faults(ascend_spec(formula, on_trial="pairs", cases=cases), _half_of_x)
    spec = spec.marking({"on trial": "pairs"}, largest=True)  # or the host could multiply all but the first tile
    return ascend_task("ascend:mul", points=6, spec=spec, **fields)


def _half_of_x(rng: Rng, arguments: Any) -> tuple[np.ndarray, np.ndarray]:
    chosen = rng.random(len(arguments["x"])) < 0.5
    return arguments["x"][chosen], chosen


def repeating(parts: int) -> Callable[..., Tensor]:
    """What comes of reading only the first of so many equal parts of x, of y, or of both."""
    return lambda values: values[: len(values) // parts].repeat(parts)


def _of_the_first_core(cores: int) -> Iterator[Mistake]:
    hint = "every core reads core 0's input. Offset each GlobalTensor by this core's start, from GetBlockIdx()."
    first = repeating(cores)
    yield Mistake(hint, lambda x, y: first(x) * first(y))
    yield Mistake(hint, lambda x, y: first(x) * y)
    yield Mistake(hint, lambda x, y: x * first(y))


def _of_the_first_tile(tiles: int) -> Mistake:
    def reference(x: Tensor, y: Tensor) -> Tensor:
        return (x * y).reshape(8, tiles, -1)[:, :1].expand(8, tiles, -1).reshape(-1)

    return Mistake("each core reads its first tile every time. Offset the copy in by the tile's start.", reference)


_ARITHMETIC = (
    Mistake("x and y are added. The call is Mul.", lambda x, y: x + y),
    Mistake("x is multiplied by itself. Check which queue and which GlobalTensor y comes from.", lambda x, y: x * x),
    Mistake("y is multiplied by itself. Check which queue and which GlobalTensor x comes from.", lambda x, y: y * y),
)


def any_length(rng: Rng) -> dict[str, list[int]]:
    """The longest is more than the buffers of all the cores of any profile hold, as x, y and z."""
    return {
        "every length": [
            *(1, 7, 8, 9, odd(rng, 17, 63), 8 * odd(rng, 9, 39), 1000, odd(rng, 2049, 4000)),
            *(CHALLENGE, CHALLENGE + 8, odd(rng, 100_000, 110_000), 8 * odd(rng, 150_000, 151_000)),
            CHALLENGE * between(rng, 2, 4) + 1,
        ]
    }


CUSTOM = mul_task(
    lambda _: {"the challenge": [CHALLENGE] * 3},
    (
        *_ARITHMETIC,
        *(mistake for cores in (2, 4, 8, 16, 32) for mistake in _of_the_first_core(cores)),
        *map(_of_the_first_tile, (2, 4, 8, 16)),
    ),
    id="ascend.mul_custom",
    not_in="mul_any_length.asc",
)
ANY_LENGTH = mul_task(any_length, _ARITHMETIC, id="ascend.mul_any_length", not_in="mul_custom.asc")
