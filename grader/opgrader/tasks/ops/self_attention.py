import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from opbook.core.draws import Rng, between, normal, odd, rounded, some_scale
from opbook.core.dtypes import DType, f16
from opbook.core.messages import Message, Text
from opgrader.judging.bounds import U32, sum_error
from opgrader.judging.formula import HALF, Draw, Formula, Mistake, Tensor, draw, kernel_task


def draws(rng: Rng, dtype: DType) -> Iterator[Draw]:
    def case(q_len: int, kv_len: int, heads: int, kv_heads: int, d: int, dv: int, v_mean: float = 0.0) -> Draw:
        scale, k_scale = some_scale(rng, 0.3, 3) / d**0.5, some_scale(rng, 0.25, 4)
        # Scores a unit or two apart: no key is ignored, and none takes all the weight.
        q = normal(rng, (q_len, heads, d), dtype, rng.uniform(0.8, 1.6) / (scale * k_scale * d**0.5))
        k = normal(rng, (kv_len, kv_heads, d), dtype, k_scale)
        v = normal(rng, (kv_len, kv_heads, dv), dtype, some_scale(rng, 0.05, 20), v_mean)
        traits = d != dv and "dv", q_len < kv_len and "cache", heads > kv_heads and "groups"
        return draw(*traits, q=q, k=k, v=v, scale=float(np.float32(scale)))

    yield case(1, 1, 1, 1, 1, 1)
    yield case(2, 2, 1, 1, 2, 2)
    yield case(1, 3, 2, 1, 4, 4)
    yield case(2, 3, 1, 1, 2, 4)
    yield case(3, 3, 2, 2, 3, 2)
    yield case(2, 4, 4, 2, 3, 3)
    yield case(3, 3, 6, 2, 2, 2)
    yield case(between(rng, 3, 6), between(rng, 7, 12), 6, 3, odd(rng, 5, 9), 2 * between(rng, 2, 6))
    yield case(2, 3, 4 * odd(rng, 17, 20), 4, 2, 2)
    yield case(n := odd(rng, 65, 75), n, 2, 2, 4, 4)
    yield case(odd(rng, 17, 35), odd(rng, 129, 160), 4, 2, 64, 64)
    yield case(2, odd(rng, 257, 300), 2, 1, odd(rng, 129, 140), 2 * between(rng, 65, 70))
    yield case(2, 3, 1, 1, 4096, 4096)
    yield case(1, odd(rng, 4097, 4200), 2, 1, 8, 8)
    yield case(2, between(rng, 2048, 3000), 1, 1, 4, 4, v_mean=2.0)

    def offset(size: float, sign: Any, *traits: str) -> Draw:
        """Scores near sign * size**2, and a few units apart. Every product and sum is exact in f32."""
        q, k = np.ones((3, 2, 2)), rng.integers(-2, 3, (4, 1, 2)).astype(float)
        q[..., 0], k[..., 0] = sign * size, size
        v = normal(rng, (4, 1, 2), dtype)
        return draw(*traits, "cache", "groups", q=rounded(q, dtype), k=rounded(k, dtype), v=v, scale=1.0)

    yield offset(32, 1, "extreme")
    yield offset(32, -1, "extreme", "negative")
    # Each query and head has a maximum of its own, far from its neighbours' in every order of the loops.
    yield offset(32, np.array([[2, 1], [1, 3], [3, 2]]), "extreme", "own maximum")
    yield offset(320, 1, "extreme")  # the scores overflow f16
    # Scores far below any number picked to stand for minus infinity. The last key wins, once it is visible.
    size = 2.0 ** (13 if dtype == f16 else 38)
    q, k = np.full((3, 1, 4), size), np.repeat(-size * np.append(3 + rng.permutation(2), 2), 4).reshape(3, 1, 4)
    v = normal(rng, (3, 1, 4), dtype)
    for scale in (16.0, 2.0**122 / size**2 * 1.25):  # then the scores are from -5e37 to -1.1e38
        yield draw("extreme", "negative", "vast", q=rounded(q, dtype), k=rounded(k, dtype), v=v, scale=scale)
    # Scores that f32 rounds by 1024, and alike in any order of adding, with or without a fused multiply-add.
    # The first key wins, so that no slip in the mask shows here.
    q, k = np.zeros((2, 3, 1, 8))
    q[..., :2], k[:, 0, 0], k[..., 1] = (2**13, 1), 2**13 * np.array([4, 3, 2]), 1
    v = normal(rng, (3, 1, 8), dtype)
    yield draw("extreme", "rounded", q=rounded(q, dtype), k=rounded(k, dtype), v=v, scale=1024.0)


def spread(kv: Tensor, heads: int) -> Tensor:
    return kv.repeat_interleave(heads // kv.shape[1], dim=1)


def scores(q: Tensor, k: Tensor, scale: float) -> Tensor:
    """(heads, q_len, kv_len)."""
    return q.transpose(0, 1) @ spread(k, q.shape[1]).permute(1, 2, 0) * scale


def hidden(s: Tensor, shift: int = 0) -> Tensor:
    _, q_len, kv_len = s.shape
    return s.new_ones(q_len, kv_len).triu(kv_len - q_len + 1 + shift).bool()


def weights(s: Tensor, shift: int = 0) -> Tensor:
    return s.masked_fill(hidden(s, shift), -math.inf).softmax(-1)


def reference(q: Tensor, k: Tensor, v: Tensor, scale: float, weigh: Callable[[Tensor], Tensor] = weights) -> Tensor:
    return (weigh(scores(q, k, scale)) @ spread(v, q.shape[1]).transpose(0, 1)).transpose(0, 1)


def error(q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
    """A score that is off by e moves its key's weight by a share e, and the result towards that key's value."""
    p = weights(scores(q, k, scale))[..., None]
    score_error = sum_error(q.shape[2]) * scores(q.abs(), k.abs(), abs(scale))[..., None] + 8 * U32
    values = spread(v, q.shape[1]).transpose(0, 1)[:, None]
    out = (p * values).sum(2, keepdim=True)
    moved = (p * score_error * (values - out).abs()).sum(2)
    return (moved + 2 * sum_error(len(k)) * (p * values.abs()).sum(2)).transpose(0, 1)


def weighed(hint: Text, weigh: Callable[[Tensor], Tensor]) -> Mistake:
    return Mistake(hint, partial(reference, weigh=weigh))


def interleaved_heads(q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
    group = q.shape[1] // k.shape[1]
    return reference(q, k.repeat(1, group, 1), v.repeat(1, group, 1), scale)


def unshifted(s: Tensor) -> Tensor:
    grown = s.masked_fill(hidden(s), -math.inf).exp()
    return grown / grown.sum(-1, keepdim=True)


def unnormalised(s: Tensor) -> Tensor:
    p = weights(s)
    return p / p.amax(-1, keepdim=True)


FINITE_MASK = Message(
    "a large finite number stands for minus infinity, in the mask or as the first maximum, and real scores "
    "are lower still. Skip the hidden keys, and use {minus_infinity}.",
    minus_infinity="-math.inf",
)

FORMULA = Formula(
    draws=draws,
    axes=("query", "head", "column"),
    pointers={
        "nan": "Minus infinity less minus infinity is NaN, and so is 0 / 0. Both come of a maximum or a sum over no "
        "visible key, as in a tile or a part that is all hidden.",
        "row factor": "The columns of one head share only the sum of the weights, which divides them.",
        "all but the first query": "The first query may see only one key, whose weight is 1 whatever its score. "
        "So look at the scores, the mask and the softmax.",
    },
    reference=reference,
    error=error,
    mistakes=(
        weighed(
            "the mask counts from position 0. With a cache, query i sits at kv_len - q_len + i.",
            lambda s: weights(s, s.shape[1] - s.shape[2]),
        ),
        weighed("there is no causal mask, so a query sees the keys that come after it.", lambda s: s.softmax(-1)),
        weighed("a query does not see its own key. The mask is off by one.", lambda s: weights(s, -1)),
        weighed("a query does not see its own key. The mask is off by one.", lambda s: weights(s, -1).nan_to_num()),
        weighed("a query sees the key after its own. The mask is off by one.", lambda s: weights(s, 1)),
        weighed(
            "the mask sets a hidden score to 0, which still has weight exp(0). Skip the hidden keys.",
            lambda s: s.masked_fill(hidden(s), 0).softmax(-1),
        ),
        weighed(FINITE_MASK, lambda s: s.masked_fill(hidden(s), -1e9).softmax(-1)),
        weighed("exp overflows, or gives 0 for every key. Subtract the row's largest score first.", unshifted),
        weighed("the weights are not divided by their sum.", unnormalised),
        Mistake(
            Message(
                "head h reads KV head h % kv_heads. Consecutive heads share one: h {divide} (heads {divide} kv_heads).",
                divide="//",
            ),
            interleaved_heads,
        ),
        Mistake("every head reads KV head 0.", lambda q, k, v, scale: reference(q, k[:, :1], v[:, :1], scale)),
        Mistake("the scores are not multiplied by scale.", lambda q, k, v, scale: reference(q, k, v, 1.0)),
        Mistake(
            "the scale is fixed at 1/sqrt(d). Use the argument.",
            lambda q, k, v, scale: reference(q, k, v, q.shape[2] ** -0.5),
        ),
        Mistake("the scores are divided by scale. Multiply.", lambda q, k, v, scale: reference(q, k, v, 1 / scale)),
    ),
    symptoms={
        "vast": FINITE_MASK,
        "rounded": "the scores and their maximum are not rounded alike: one is in f32, and the other in f64. For large "
        "scores, the gap overflows exp. Take the maximum of the scores as they are stored.",
        "negative": Message(
            "the maximum starts at a finite number, such as 0, and every score is lower. Start at {minus_infinity}.",
            minus_infinity="-math.inf",
        ),
        "own maximum": "the maximum carries over from another query or head. Start it again for each.",
        "extreme": "exp overflows, or gives 0 for every key. What you subtract must be the largest visible score.",
        "dv": "dv is taken to equal d. Rows of q and k have length d; rows of v and out have length dv.",
        "groups": Message(
            "there are fewer KV heads than heads. Head h reads KV head h {divide} (heads {divide} kv_heads).",
            divide="//",
        ),
        "cache": "kv_len can be greater than q_len. Query i sits at kv_len - q_len + i.",
        HALF: "the scores, the weights or a sum is held in the half type. Keep them in f32, and cast once at the end.",
    },
)
TASK = kernel_task("ops.self_attention", 9, FORMULA)
