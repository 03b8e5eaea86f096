"""What one program's operation costs a multiprocessor, in the counts that CUDA's time model takes."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from opbook.devices.cuda import prices
from opbook.devices.cuda.prices import Work
from opbook.devices.cuda.profile import Counts
from opbook.devices.cuda.timing import LANES, LATENCIES
from opbook.devices.triton.ttir import Operation, Type
from opbook.devices.triton.values import stored_as

_FREE = ("tt.splat", "tt.broadcast", "tt.expand_dims", "tt.reshape", "tt.trans", "tt.make_range", "arith.constant")
_FUNCTIONS = {
    **dict.fromkeys(["arith.divf", "math.exp", "math.rsqrt", "math.sqrt"], Work(fp32=1, special=1)),
    **dict.fromkeys(["tt.precise_divf", "tt.precise_sqrt"], prices.of_a_call("sqrtf")),
    **{f"math.{name}": prices.of_a_call(name) for name in ("cos", "erf", "log", "log2", "sin")},
    **dict.fromkeys(["math.exp2", "tt.elementwise_inline_asm"], Work(special=1)),
    **dict.fromkeys(["arith.extf", "arith.truncf"], Work(fp16=1)),
}
_VECTOR = 8  # lanes of a block that share one address, and one mask
_PASS_BYTES = 128  # of shared memory
# A tensor core's cycles for a multiplication and an addition, in f16. Each multiprocessor has four.
_TENSOR_CYCLES = 1 / 256
_TIMES_F16 = {"i8": 0.5, "f64": 16, "tf32": 2, "tf32x3": 6, "bf16x3": 3, "bf16x6": 6}


def of(operation: Operation, warps: int) -> Counts:
    """The counts for one program's operation, but for its traffic with global memory."""
    if operation.name == "tt.dot":
        counts = _of_a_product(operation, warps)
    elif operation.name in ("tt.reduce", "tt.scan", "tt.map_elementwise"):
        counts = _of_a_reduction(operation, warps)
    elif operation.name in _FREE or operation.regions or not operation.types:
        return Counter()
    else:
        counts = _lane_by_lane(operation, operation.types[-1].size, warps)
    units = ("integer", "fp32", "special", "fp16", "fp64", "shared_passes")
    counts["instructions"] = sum(counts[unit] for unit in units) + counts["tensor_cycles"] // 8
    counts["path_cycles"] += LATENCIES["issue"] * counts["instructions"] // warps
    return counts


def _lane_by_lane(operation: Operation, size: int, warps: int) -> Counts:
    element = operation.types[0].element if operation.types else "i1"
    if operation.name == "tt.extern_elementwise":
        work = prices.of_a_call(operation.strings[-1].removeprefix("__nv_").replace("fast_", "__"))
        work = work if work != Work() else Work(fp32=1)
    elif any(stored_as(kind.element).kind not in "ib" for kind in operation.types):
        work = _FUNCTIONS.get(operation.name, Work(fp32=1))
        work = Work(fp64=work.fp32 + 8 * work.special) if element == "f64" else work
    else:
        work, size = Work(integer=1), size // _VECTOR
    # A block of fewer lanes than the program has threads is repeated in every warp.
    counts = Counter({unit: count * max(size // LANES, warps) for unit, count in asdict(work).items()})
    counts["flops"] = size * (work.fp32 + work.fp64)
    return counts


def _of_a_reduction(operation: Operation, warps: int) -> Counts:
    kind, counts = operation.types[0], Counter[str]()
    for inner in _within(operation):
        counts += _lane_by_lane(inner, kind.size * (2 if operation.name == "tt.scan" else 1), warps)
    length = kind.shape[int(operation.attribute("axis") or 0)]
    rows = kind.size // length
    # Rows are shared among the warps while there are enough of them. After that, warps meet in shared memory.
    lanes = min(max(warps * LANES // rows, 4), length)
    shuffles = min(lanes, LANES).bit_length() - 1
    counts["shared_passes"] += shuffles * max(warps, rows * lanes // LANES)
    counts["path_cycles"] += shuffles * LATENCIES["shuffle"]
    if lanes > LANES:
        counts["path_cycles"] += 2 * (LATENCIES["barrier"] + LATENCIES["shared"])
    return counts


def _within(operation: Operation) -> Iterator[Operation]:
    """The operations of its regions. Where lanes part at a branch, a warp goes both ways."""
    for block in (block for region in operation.regions for block in region):
        for inner in block.operations[:-1]:
            yield from _within(inner) if inner.regions else [inner]


def _of_a_product(operation: Operation, warps: int) -> Counts:
    left, right, result = operation.types
    (rows, columns), depth = result.shape[-2:], left.shape[-1]
    batches, precision = math.prod(result.shape[:-2]), operation.attribute("inputPrecision")
    counts = Counter(flops=2 * result.size * depth)
    if left.element == "f32" and precision not in _TIMES_F16:
        # Each thread reads a row and a column of operands for its square of sums.
        side = math.sqrt(max(result.size / (warps * LANES), 1))
        counts["fp32"] = result.size * depth // LANES
        counts["shared_passes"] = round(counts["fp32"] / (2 * side))
    else:
        # The matrix instruction is 16 by 8, and a warp with no tile of its own repeats another's.
        sums = max(batches * max(rows, 16) * max(columns, 8), warps * 16 * 8)
        times = _TIMES_F16.get(precision if left.element == "f32" else left.element, 1)
        counts["tensor_cycles"] = round(sums * depth * times * _TENSOR_CYCLES)
        ways = [1 << power for power in range(warps.bit_length())]
        counts["shared_passes"] = min(_bytes(left) * (warps // down) + _bytes(right) * down for down in ways)
        counts["shared_passes"] //= _PASS_BYTES
    counts["path_cycles"] = LATENCIES["barrier"] + LATENCIES["shared"]
    return counts


def _bytes(kind: Type) -> int:
    return kind.size * stored_as(kind.element).itemsize
