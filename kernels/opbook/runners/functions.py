"""The host functions that each C++ answer defines, by a key that a request can carry."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from opbook.devices.ascend import functions as ascend
from opbook.devices.ascend import sparse
from opbook.devices.bang import language as bang
from opbook.devices.cuda import functions as cuda
from opbook.native.functions import Function, launcher

_SCALE = launcher(
    "scale",
    "float* out, const float* x",
    "float factor, n, int blocks, int threads",
    lambda out, x, factor, blocks, threads: (out, x, factor, x.size, blocks, threads),
)
_MATMUL = launcher(
    "matmul",
    "float* out, const float* x, const float* weight",
    "m, n, k",
    lambda out, x, weight: (out, x, weight, *out.shape, x.shape[1]),
)
_ROW_SUMS = launcher("row_sums", "float* out, const float* x", "rows, d", lambda out, x: (out, x, *x.shape))
_COSH = ascend.on_a_stream("cosh_custom", "float* out, const float* x", "n", ascend.on_whole_arrays)
_DIV = ascend.on_a_stream(
    "div_bf16", "bfloat16_t* out, const bfloat16_t* a, const bfloat16_t* b", "n", ascend.on_whole_arrays
)

FUNCTIONS: dict[str, tuple[Function, ...]] = {
    **{f"cuda.{name}": (function,) for name, function in cuda.OPERATORS.items()},
    "cuda.threads": (_SCALE,),
    "cuda.runtime": tuple(cuda.RUNTIME.values()),
    "cuda.coalescing": (cuda.MATVEC,),
    "cuda.tiling": (_MATMUL,),
    "cuda.port": (_ROW_SUMS,),
    **{f"ascend.{name}": (function,) for name, function in ascend.OPERATORS.items()},
    "ascend.mul_custom": (ascend.KERNEL_MUL,),
    "ascend.mul_any_length": (ascend.KERNEL_MUL,),
    "ascend.double_buffer": (_COSH,),
    "ascend.bf16_div": (replace(_DIV, dtype="bf16"),),
    "sparse.host": (sparse.SPMV_ALONE,),
    "sparse.spmv_simd": (sparse.KERNEL_DO,),
    "sparse.spmv_regbase": (sparse.LAUNCH_REGBASE,),
    "sparse.spmv_simt": (sparse.LAUNCH_SIMT,),
    "sparse.spmm": (sparse.SPMM,),
    "sparse.balance": (sparse.BALANCE,),
    "sparse.library": (sparse.SPMV,),
    **{f"bang.{name}": (function,) for name, function in bang.OPERATORS.items()},
}


def declared(fields: Mapping[str, Any]) -> Function:
    """A launcher, from the plain data of `Request.declared`."""
    dtypes = tuple(fields["dtypes"])
    return Function(fields["name"], fields["parameters"], dtype=dtypes[0], launches=True, only=dtypes)


def by_name(cells: dict[str, Any]) -> dict[str, Any]:
    """The same cells, by the name of the first function that each defines."""
    return {FUNCTIONS[key][0].name: cell for key, cell in cells.items()}
