"""The MulCustom challenge as it was set, and then for any length. Both call `kernel_mul`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opbook.core import watchdog
from opbook.core.dtypes import f32
from opbook.core.errors import Fault
from opbook.devices.ascend.functions import KERNEL_MUL, call_kernel_mul
from opbook.native.diagnostics import Library
from opbook.native.session import Session
from opgrader.judging.formula import Mistake, Tensor
from opgrader.judging.numbers import Rng, between, normal, odd, some_scale
from opgrader.judging.spec import Case
from opgrader.tasks.ascend.ascend_task import AscendTask

CHALLENGE = 16_384


@dataclass(frozen=True, kw_only=True, eq=False)
class MulTask(AscendTask):
    lengths: Callable[[Rng], dict[str, list[int]]]  # by group

    fresh = True

    def cases(self, rng: Rng) -> Iterator[Case]:
        for group, lengths in self.lengths(rng).items():
            for n in lengths:
                x, y = (normal(rng, n, f32, some_scale(rng, 0.01, 100)) for _ in "xy")
                yield replace(self.case(f32, {"x": x, "y": y}), group=group, label=f"length {n}")

    def call(self, session: Session, library: Library, inputs: Any, tracing: bool) -> dict[str, np.ndarray]:
        if library.cell.mentions("aclrtSetDevice|aclrtCreateContext"):  # perhaps in its main, which is not run
            session.call("opbook_ascend_set_device")
        session.start_trace(tracing)
        x, y = inputs["arguments"].values()
        z = call_kernel_mul(session, session.load(library), x, y, watchdog.LOOP_SECONDS)
        if len(z) != len(x):
            raise Fault("wrong-value", f"kernel_mul returns {len(z)} elements, expected {len(x)}")
        return {"z": z}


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


CUSTOM = MulTask(
    id="ascend.mul_custom",
    points=6,
    functions=(KERNEL_MUL,),
    not_in="mul_any_length.asc",
    outputs=("z",),
    lengths=lambda _: {"the challenge": [CHALLENGE] * 3},
    draws=lambda *_: (),
    reference=lambda x, y: x * y,
    mistakes=(
        *_ARITHMETIC,
        *(mistake for cores in (2, 4, 8, 16, 32) for mistake in _of_the_first_core(cores)),
        *map(_of_the_first_tile, (2, 4, 8, 16)),
    ),
)
ANY_LENGTH = replace(
    CUSTOM, id="ascend.mul_any_length", not_in="mul_custom.asc", lengths=any_length, mistakes=_ARITHMETIC
)
