"""The eight operators of `2-ops`, as CUDA launchers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from opbook.core.draws import Rng, between, normal, odd, rounded
from opbook.core.dtypes import DType, f32
from opgrader.judging.formula import Draw, Formula, draw, flattened
from opgrader.judging.spec import Task
from opgrader.tasks.cuda.launcher_task import cuda_task
from opgrader.tasks.cuda.technique import as_a_reduction, moved_by_kernels, shared_by_query
from opgrader.tasks.native import real_sizes
from opgrader.tasks.native.real_sizes import CONTEXT, HEADS, INNER, VOCABULARY, WIDEST, WIDTH, array, call
from opgrader.tasks.ops import add, argmax, embedding, linear, rms_norm, rope, self_attention, swiglu

Draws = Callable[[Rng, DType], Iterable[Draw]]

LONGEST_HEAD = 256
LONG, MANY_KEYS, TAIL, LONG_HEAD, LONG_TEXT = "long", "many keys", "tail", "a long head", "a long text"
CAPPED = "only a very long input goes wrong. A grid of a fixed size needs a grid-stride loop."

# For the arguments of the hints of `2-ops`, which are in Python's terms.
IN_CPP = {
    "minus_infinity": "-INFINITY",
    "divide": "/",
    "true_division": "is an integer division, which gives 0. Write 2.0f * j / d",
    "none": "null",
    "a_float": "a float",
    "too_high": "starts above some of the values, or an empty slot wins a tie",
    "start": "the best at the start, or an empty slot",
    "first_best": "-INFINITY, with an index past the end",
}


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
    has = {MANY_KEYS: kv_len > 16, TAIL: d % 4, LONG_TEXT: kv_len > 2000, LONG_HEAD: d >= 64}
    return with_short_heads(replace(drawn, traits=drawn.traits | set(filter(has.get, has))))


def product(m: int, n: int, k: int, sample: int = 50_000) -> dict[str, Any]:
    return call(sample, out=array(m, n), x=array(m, k), weight=array(n, k), bias=None)


def _attending(q_len: int) -> dict[str, Any]:
    queries, keys = array(q_len, HEADS, 128), array(CONTEXT, 8, 128)
    return call(out=queries, q=queries, k=keys, v=keys, scale=0.1)


_TURNED = array(CONTEXT, HEADS, 128)
_REAL_SIZES = {
    "add": [real_sizes.elementwise(CONTEXT * WIDTH, "a", "b")],
    "swiglu": [real_sizes.elementwise(CONTEXT * INNER, "gate", "up")],
    "embedding": [
        call(out=array(CONTEXT, WIDTH), index=array(CONTEXT, fill=VOCABULARY - 1), weight=array(VOCABULARY, WIDTH))
    ],
    "rope": [call(out=_TURNED, x=_TURNED, pos=array(CONTEXT, fill=1), theta=1e4)],
    "rms_norm": [real_sizes.rms_norm(CONTEXT, WIDTH), real_sizes.rms_norm(1, WIDEST)],
    # The last, a small model's logits for a long prompt, is sampled as far as its stores.
    "linear": [product(1, VOCABULARY, WIDTH), product(CONTEXT, WIDTH, INNER), product(16_384, 151_936, 896, 3_000_000)],
    "self_attention": [_attending(1), _attending(CONTEXT)],
}


def ported(
    name: str,
    cpu: Formula,
    points: int,
    more: Draws | None = None,
    adapt: Callable[[Draw], Draw | None] = lambda drawn: drawn,
    **changes: Any,
) -> Task:
    """An operator of `2-ops` as a CUDA task. `more` adds cases, and `adapt` changes a case or leaves it out."""

    def draws(rng: Rng, dtype: DType) -> Iterator[Draw]:
        return filter(None, map(adapt, [*cpu.draws(rng, dtype), *(more(rng, dtype) if more else ())]))

    formula = replace(cpu, draws=draws, symptoms={LONG: CAPPED, **cpu.symptoms}).reworded(IN_CPP)
    return cuda_task(f"cuda.{name}", points, formula, _REAL_SIZES.get(name, ()), **changes)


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
_OF_SHAPES = {trait: _ATTENTION.reworded(IN_CPP).symptoms[trait] for trait in ("dv", TAIL, "groups")}
_BY_KIND = {
    "capacity": {
        LONG_TEXT: "a score for every key does not fit. Keep one tile of scores, with a running maximum and sum.",
        LONG_HEAD: "only long heads do not fit. A tile of rows of d floats grows with d, so give the tile fewer rows.",
    },
    "out-of-bounds": _OF_SHAPES,
    "unwritten": _OF_SHAPES,
}

TASKS = (
    ported("add", add.ON_VECTORS, 3, long_add),
    ported("embedding", embedding.FORMULA, 3, long_embedding, finish=moved_by_kernels),
    ported("swiglu", swiglu.FORMULA, 3, long_swiglu, flattened),
    ported("rope", rope.FORMULA, 3, long_rope, with_short_heads),
    ported("argmax", _ARGMAX, 6, more_argmax, finish=as_a_reduction),
    ported("rms_norm", rms_norm.FORMULA, 6, finish=as_a_reduction),
    ported("linear", linear.FORMULA, 6),
    ported(
        "self_attention",
        _ATTENTION,
        9,
        long_attention,
        with_attention_traits,
        goals=(shared_by_query,),
        symptoms_by_kind=_BY_KIND,
    ),
)
