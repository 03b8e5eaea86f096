"""The operators in NumPy. Checks run a model on these, so they compile nothing and need no answer from `2-ops`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

Array = np.ndarray


def add(a: Array, b: Array) -> Array:
    return a + b


def embedding(index: Array, weight: Array) -> Array:
    return weight[index]


def swiglu(gate: Array, up: Array) -> Array:
    return up * gate / (1 + np.exp(-gate))


def rms_norm(x: Array, weight: Array, eps: float) -> Array:
    return x / np.sqrt(np.mean(x * x, -1, keepdims=True) + eps) * weight


def linear(x: Array, weight: Array, bias: Array | None) -> Array:
    return x @ weight.T + (0 if bias is None else bias)


def rope(x: Array, pos: Array, theta: float, slowdowns: tuple[float, ...] = ()) -> Array:
    half = x.shape[-1] // 2
    angles = pos[:, None, None] / theta ** (np.arange(half) / half) / np.array(slowdowns or 1)
    turned = (x[..., :half] + 1j * x[..., half:]) * np.exp(1j * angles)
    return np.concatenate([turned.real, turned.imag], -1)


def self_attention(q: Array, k: Array, v: Array, scale: float) -> Array:
    k, v = (np.repeat(each, q.shape[1] // each.shape[1], 1) for each in (k, v))
    visible = np.tri(len(q), len(k), len(k) - len(q), bool)
    scores = np.where(visible, np.einsum("ihc,thc->hit", q, k) * scale, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return np.einsum("hit,thc->ihc", weights / weights.sum(-1, keepdims=True), v)


def store(formula: Callable[..., Array], out: Array, *inputs: Any) -> None:
    """Runs a formula in float64, as a kernel."""
    with np.errstate(all="ignore"):  # a wrong model may pass rubbish, which its result will show
        wide = [a.astype(np.float64) if isinstance(a, Array) and a.dtype.kind not in "iu" else a for a in inputs]
        out[...] = formula(*wide).astype(np.float32)


def _argmax(max_idx: Array, max_val: Array, vals: Array) -> None:
    max_idx[0] = vals.astype(np.float32).argmax()
    max_val[0] = vals[max_idx[0]]


def _scatter(dst: Array, slots: Array, rows: Array) -> None:
    dst.reshape(-1, *rows.shape[1:])[slots] = rows


_FORMULAS: tuple[Callable[..., Array], ...] = (add, embedding, swiglu, rms_norm, linear, rope, self_attention)
# Each takes its outputs first, as a kernel does.
PLAIN: dict[str, Callable[..., None]] = {formula.__name__: partial(store, formula) for formula in _FORMULAS}
PLAIN |= {"argmax": _argmax, "rearrange": np.copyto}
# What `8-serving` adds: two kernels that are tasks, and so have no formula here, and two that are not.
SERVING_KERNELS = ("quantized_linear", "paged_attention")
PLAIN_FOR_SERVING: dict[str, Callable[..., None]] = {"scatter": _scatter, "scaled_rope": partial(store, rope)}
