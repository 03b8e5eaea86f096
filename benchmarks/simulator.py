"""Times a block reduction on opbook's CUDA simulator, beside the same kernel on Numba's."""

import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"

from numba import cuda

from opbook.devices import target_of
from opbook.native.cell import Cell
from opbook.native.compile import build
from opbook.native.functions import launcher
from opbook.native.session import Session

ROWS, COLUMNS, THREADS = 512, 4096, 256
NUMBA_ROWS = 8  # all of them would take minutes

ROW_SUMS = launcher("row_sums", "float* out, const float* x", "rows, d", lambda out, x: (out, x, *x.shape))
SOURCE = f"""
__global__ void kernel(float* out, const float* x, int64_t d) {{
    __shared__ float partial[{THREADS}];
    int t = threadIdx.x;
    float sum = 0;
    for (int64_t j = t; j < d; j += {THREADS}) sum += x[blockIdx.x * d + j];
    partial[t] = sum;
    __syncthreads();
    for (int step = {THREADS} / 2; step > 0; step /= 2) {{
        if (t < step) partial[t] += partial[t + step];
        __syncthreads();
    }}
    if (t == 0) out[blockIdx.x] = partial[0];
}}

void row_sums(float* out, const float* x, int64_t rows, int64_t d, cudaStream_t stream) {{
    kernel<<<rows, {THREADS}, 0, stream>>>(out, x, d);
}}
"""


@cuda.jit
def kernel(out: Any, x: Any) -> None:
    partial = cuda.shared.array(THREADS, np.float32)
    t = cuda.threadIdx.x
    total = np.float32(0)
    for j in range(t, x.shape[1], THREADS):
        total += x[cuda.blockIdx.x, j]
    partial[t] = total
    cuda.syncthreads()
    step = THREADS // 2
    while step:
        if t < step:
            partial[t] += partial[t + step]
        cuda.syncthreads()
        step //= 2
    if t == 0:
        out[cuda.blockIdx.x] = partial[0]


def on_numba(x: np.ndarray) -> np.ndarray:
    kernel[len(x), THREADS](out := np.zeros(len(x), np.float32), x)
    return out


def on_opbook(checked: bool) -> Callable[[np.ndarray], np.ndarray]:
    session = Session(target := target_of("nvidia-sim", checked))
    module = session.load(build(Cell(SOURCE), [ROW_SUMS], target))

    def run(x: np.ndarray) -> np.ndarray:
        sums = session.run_on_arrays(module, ROW_SUMS, "f32", {"out": np.zeros(len(x), np.float32)}, {"x": x})
        if faults := session.take_faults():
            raise faults[0]
        return sums["out"]

    return run


def seconds(run: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> float:
    """The median of five runs, with the copies to and from the device, scaled to all of the rows."""
    times = []
    for _ in range(5):
        start = time.perf_counter()
        sums = run(x)
        times.append(time.perf_counter() - start)
        np.testing.assert_allclose(sums, x.sum(1, dtype=np.float64), atol=1e-3)
    return float(np.median(times)) * ROWS / len(x)


def main() -> None:
    x = np.random.default_rng(0).standard_normal((ROWS, COLUMNS), np.float32)
    table = Table("Simulator", "Seconds", "Times as fast", box=None)
    peer = seconds(on_numba, x[:NUMBA_ROWS])
    table.add_row(f"Numba's, scaled from {NUMBA_ROWS} rows", f"{peer:.0f}", "")
    for name, checked in (("opbook's, unchecked", False), ("opbook's, with the sanitizer", True)):
        ours = seconds(on_opbook(checked), x)
        table.add_row(name, f"{ours:.3f}", f"{peer / ours:,.0f}")
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
