"""The eight operators of `2-ops`, as CUDA launchers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from opbook.core.draws import Rng, between, normal, odd, rounded
from opbook.core.dtypes import DType, f32
from opbook.core.messages import Text
from opgrader.judging.formula import Draw, Formula, draw, flattened
from opgrader.judging.spec import Task
from opgrader.tasks.cuda.launcher_task import ADVICE, cuda_task
from opgrader.tasks.native.advice import reworded
from opgrader.tasks.ops import add, argmax, embedding, linear, rms_norm, rope, self_attention, swiglu

Draws = Callable[[Rng, DType], Iterable[Draw]]

LONGEST_HEAD = 256
LONG, MANY_KEYS, TAIL = "long", "many keys", "tail"
CAPPED = "only a very long input goes wrong. A grid of a fixed size needs a grid-stride loop."

# For the arguments of the hints of `2-ops`, which are in Python's terms.
_IN_CPP = {
    "minus_infinity": "-INFINITY",
    "divide": "/",
    "true_division": "is an integer division, which gives 0. Write 2.0f * j / d",
    "none": "null",
    "a_float": "a float",
    "too_high": "starts above some of the values, or an empty slot wins a tie",
    "first_best": "-INFINITY, with an index past the end",
}


def in_cpp(hint: Text) -> Text:
    return reworded(hint, _IN_CPP)


def long_length(rng: Rng) -> int:
    """More than 1024 blocks of 256 threads."""
    return odd(rng, 263_000, 265_000)


def long_add(rng: Rng, dtype: DType) -> Iterator[Draw]:
    n = long_length(rng)
    yield draw(LONG, a=normal(rng, n, dtype), b=normal(rng, n, dtype))


def long_swiglu(rng: Rng, dtype: DType) -> Iterator[Draw]:
    n = long_length(rng)
    yield draw(LONG, gate=normal(rng, n, dtype, 2), up=normal(rng, n, dtype))


def long_embedding(rng: Rng, dtype: DType) -> Iterator[Draw]:
    yield draw(LONG, index=rng.integers(9, size=odd(rng, 257, 260)), weight=normal(rng, (9, 1031), dtype))


def long_rope(rng: Rng, dtype: DType) -> Iterator[Draw]:
    seq = odd(rng, 1025, 1030) if dtype == f32 else odd(rng, 129, 135)
    yield draw(LONG, "far", x=normal(rng, (seq, 4, 128), dtype), pos=300 + np.arange(seq), theta=1e4)
    yield draw("far", x=normal(rng, (2, 3, 256), dtype), pos=rng.integers(1000, 9000, 2), theta=1e6)


def more_argmax(rng: Rng, dtype: DType) -> Iterator[Draw]:
    def with_peaks(n: int, *places: int) -> np.ndarray:
        vals = rng.uniform(-3, 3, n)
        vals[list(places)] = 4
        return rounded(vals, dtype)

    yield draw(LONG, vals=with_peaks(n := long_length(rng), n - 1))
    # The first of the two belongs to a later thread, or a later warp, in a block of any usual size.
    for first in (between(rng, 1, 31), between(rng, 33, 63), 1023):
        yield draw("tie", vals=with_peaks(2100, first, 2048))


def long_attention(rng: Rng, dtype: DType) -> Iterator[Draw]:
    # A float for each key is more shared memory than NVIDIA's blocks have, and then more than any profile's.
    for kv_len in (odd(rng, 12_300, 12_400), odd(rng, 33_000, 33_100)):
        q, k, v = (normal(rng, (length, 1, 2), dtype) for length in (1, kv_len, kv_len))
        k[-1], v[-1] = rounded(8 * q[0].astype(float) / (q.astype(float) ** 2).sum(), dtype), 4  # the last key matters
        yield draw("cache", q=q, k=k, v=v, scale=1.0)
    q, k, v = (normal(rng, (length, 1, 256), dtype) for length in (2, 5, 5))
    yield draw("cache", q=q, k=k, v=v, scale=1 / 16)


def with_short_heads(drawn: Draw) -> Draw | None:
    return drawn if next(iter(drawn.arguments.values())).shape[-1] <= LONGEST_HEAD else None


def with_attention_traits(drawn: Draw) -> Draw | None:
    kv_len, _, d = drawn.arguments["k"].shape
    traits = {MANY_KEYS} if kv_len > 16 else set()
    return with_short_heads(replace(drawn, traits=drawn.traits | traits | ({TAIL} if d % 4 else set())))


def ported(
    name: str,
    cpu: Formula,
    points: int,
    more: Draws | None = None,
    adapt: Callable[[Draw], Draw | None] = lambda drawn: drawn,
    **advice: str,
) -> Task:
    """`adapt` changes a case, or leaves it out."""

    def draws(rng: Rng, dtype: DType) -> Iterator[Draw]:
        return filter(None, map(adapt, [*cpu.draws(rng, dtype), *(more(rng, dtype) if more else ())]))

    formula = replace(
        cpu,
        draws=draws,
        mistakes=tuple(replace(mistake, hint=in_cpp(mistake.hint)) for mistake in cpu.mistakes),
        symptoms={LONG: CAPPED} | {trait: in_cpp(hint) for trait, hint in cpu.symptoms.items()},
    )
    return cuda_task(f"cuda.{name}", points, formula, ADVICE | advice)


_TREE_TIES = (
    "a tie is not going to the first index. In a tree, the left value need not have the lower index, so compare "
    "the indices when the values are equal."
)
_ARGMAX = replace(
    argmax.FORMULA,
    symptoms={**argmax.FORMULA.symptoms, "tie": _TREE_TIES},
    mistakes=(replace(argmax.FORMULA.mistakes[0], hint=_TREE_TIES), *argmax.FORMULA.mistakes[1:]),
)
_ATTENTION = replace(
    self_attention.FORMULA,
    symptoms={
        MANY_KEYS: "it goes wrong only with many keys. Scale both sums when a later tile raises the maximum, and "
        "check that no shared array runs on into another.",
        **self_attention.FORMULA.symptoms,
        TAIL: "it goes wrong only when d is not a multiple of 4. An unrolled loop needs a tail.",
    },
)
_ONLINE = "a score for every key does not fit. Keep one tile of scores, with a running maximum and sum."

TASKS = (
    ported("add", replace(add.FORMULA, mistakes=add.FORMULA.mistakes[:2]), 3, long_add, flattened),
    ported("embedding", embedding.FORMULA, 3, long_embedding),
    ported("swiglu", swiglu.FORMULA, 3, long_swiglu, flattened),
    ported("rope", rope.FORMULA, 3, long_rope, with_short_heads),
    ported("argmax", _ARGMAX, 6, more_argmax),
    ported("rms_norm", rms_norm.FORMULA, 6),
    ported("linear", linear.FORMULA, 6),
    ported("self_attention", _ATTENTION, 9, long_attention, with_attention_traits, capacity=_ONLINE),
)
