"""Times each solution kernel, built without index checks, beside PyTorch on the same arrays and threads."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numba
import numpy as np
import torch
import torch.nn.functional as F
from rich.console import Console
from rich.table import Table

from opbook import DType, bf16, f16, f32
from opbook.core.draws import normal
from opbook.core.dtypes import bits
from opgrader.notebooks import lessons

TORCH_DTYPES = {f32: torch.float32, f16: torch.float16, bf16: torch.bfloat16}


def best_seconds(call: Callable[[], Any]) -> float:
    """The best of at least three runs and half a second, after one run to warm up."""
    call()
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.5:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def torch_rope(x: torch.Tensor, pos: torch.Tensor, theta: float) -> torch.Tensor:
    """As transformers computes it."""
    d = x.shape[-1]
    angles = (pos[:, None, None] * theta ** -(torch.arange(0, d, 2) / d)).repeat(1, 1, 2)
    first, second = x.chunk(2, -1)
    return x * angles.cos().to(x.dtype) + torch.cat([-second, first], -1) * angles.sin().to(x.dtype)


def workloads(dtype: DType) -> Iterator[tuple[str, str, tuple[Any, ...], Callable[[], Any]]]:
    """A kernel's name, its sizes, its arguments, and the same work in PyTorch."""
    rng = np.random.default_rng(0)

    def both(*shape: int) -> tuple[np.ndarray, torch.Tensor]:
        array = normal(rng, shape, dtype)
        return array, torch.from_numpy(bits(array)).view(TORCH_DTYPES[dtype])

    (a, ta), (b, tb), (out, tout), (w, tw), (row, trow) = (
        both(*shape) for shape in [(512, 4096)] * 3 + [(4096, 4096), (4096,)]
    )
    index, pos = rng.integers(4096, size=512), np.arange(512, 1024)
    yield "add", "512x4096", (out, a, b), lambda: torch.add(ta, tb, out=tout)
    yield "embedding", "512 of 4096x4096", (out, index, w), lambda: F.embedding(torch.from_numpy(index), tw)
    vals, tvals = both(151936)
    yield "argmax", "151936", (np.zeros(1, np.int64), row[:1].copy(), vals), lambda: tvals.max(0)
    yield "swiglu", "512x4096", (out, a, b), lambda: F.silu(ta) * tb
    yield "rms_norm", "512x4096", (out, a, row, 1e-5), lambda: F.rms_norm(ta, (4096,), trow, 1e-5)
    yield "linear", "1x4096 by 4096x4096", (out[:1], a[:1], w, row), lambda: F.linear(ta[:1], tw, trow)
    yield "linear", "512x4096 by 4096x4096", (out, a, w, row), lambda: F.linear(ta, tw, trow)
    x, tx = both(512, 4, 4096)
    yield "rope", "512x4x4096", (x.copy(), x, pos, 1e4), lambda: torch_rope(tx, torch.from_numpy(pos), 1e4)
    (q, tq), (k, tk), (v, tv) = both(256, 12, 128), both(256, 2, 128), both(256, 2, 128)
    heads_first = [t.transpose(0, 1)[None] for t in (tq, tk, tv)]
    attend = partial(F.scaled_dot_product_attention, *heads_first, is_causal=True, scale=0.09, enable_gqa=True)
    yield "self_attention", "256 tokens, 12/2 heads of 128", (q.copy(), q, k, v, 0.09), attend
    layouts = 0, np.array([512, 1]), a.ravel(), 0, np.array([1, 4096]), np.array([4096, 512])
    yield "rearrange", "transpose 512x4096", (out.ravel(), *layouts), lambda: tout.view(4096, 512).copy_(ta.T)


def main() -> None:
    solutions = lessons.solutions("2-ops")
    torch.set_num_threads(numba.get_num_threads())
    cells: dict[tuple[str, str], list[str]] = {}
    for dtype in TORCH_DTYPES:
        for name, sizes, arguments, peer in workloads(dtype):
            ours, theirs = best_seconds(partial(solutions[name].fast, *arguments)), best_seconds(peer)
            cells.setdefault((name, sizes), []).append(f"{ours * 1e3:.2f} / {theirs * 1e3:.2f} = {ours / theirs:.2f}")
    table = Table("Kernel", "Sizes", *map(str, TORCH_DTYPES), box=None)
    for heading, row in cells.items():
        table.add_row(*heading, *row)
    print(f"Milliseconds, ours / PyTorch's, on {numba.get_num_threads()} threads. Under 1 is faster than PyTorch.")
    Console(width=150).print(table)


if __name__ == "__main__":
    main()
