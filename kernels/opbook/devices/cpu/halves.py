"""f16 and bf16 for Numba, which has neither on the CPU.

They are types with no arithmetic, so a forgotten `f32` cannot compile.
"""

import platform
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

from opbook.core.dtypes import bf16, f16

I16, I32, F32 = ir.IntType(16), ir.IntType(32), ir.FloatType()


class Half(types.Type):
    bitwidth = 16


@register_model(Half)
class _HalfModel(models.PrimitiveModel):
    def __init__(self, manager: Any, half: Half) -> None:
        super().__init__(manager, half, I16)


F16, BF16 = Half("f16"), Half("bf16")
HALVES = {f16.dtype: F16, bf16.dtype: BF16}

_NUMBERS = (types.Float, types.Integer, types.Boolean, Half)


@intrinsic
def widen(typing: Any, value: Any) -> Any:
    """`f32(value)`."""
    if not isinstance(value, _NUMBERS):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _to_f32(context, builder, args[0], value)

    return types.float32(value), generate


@intrinsic
def narrow(typing: Any, like: Any, value: Any) -> Any:
    """`cast(like, value)`."""
    if not isinstance(like, types.Array) or not isinstance(value, _NUMBERS):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not isinstance(like.dtype, Half) and not isinstance(value, Half):
            return context.cast(builder, args[1], value, like.dtype)
        wide = _to_f32(context, builder, args[1], value)
        if like.dtype == BF16:
            return _round_to_bf16(builder, wide)
        if like.dtype != F16:
            return context.cast(builder, wide, types.float32, like.dtype)
        if _converts_f16():
            return builder.bitcast(builder.fptrunc(wide, ir.HalfType()), I16)
        return context.compile_internal(builder, _search_f16, types.uint16(types.float32), [wide])

    return like.dtype(like, value), generate


def _to_f32(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == BF16:
        return builder.bitcast(builder.shl(builder.zext(value, I32), I32(16)), F32)
    if kind != F16:
        return context.cast(builder, value, kind, types.float32)
    if _converts_f16():
        return builder.fpext(builder.bitcast(value, ir.HalfType()), F32)
    return context.compile_internal(builder, _look_up_f16, types.float32(types.uint16), [value])


def _round_to_bf16(builder: Any, wide: Any) -> Any:
    pattern = builder.bitcast(wide, I32)
    odd = builder.and_(builder.lshr(pattern, I32(16)), I32(1))
    rounded = builder.lshr(builder.add(builder.add(pattern, I32(0x7FFF)), odd), I32(16))
    return builder.select(builder.fcmp_unordered("uno", wide, wide), I16(0x7FC0), builder.trunc(rounded, I16))


def _converts_f16() -> bool:
    """Without the instruction, LLVM would call a routine that Numba does not link, and abort."""
    features = cpu_target.target_context.codegen().magic_tuple()[2]
    return "+f16c" in features or platform.machine().lower() in ("arm64", "aarch64")


_F16_VALUES = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
_F16_MIDPOINTS = np.append((_F16_VALUES[:0x7BFF] + _F16_VALUES[1:0x7C00]) / 2, np.float32(65520))


def _look_up_f16(pattern: Any) -> Any:
    return _F16_VALUES[pattern]


def _search_f16(value: Any) -> Any:
    if np.isnan(value):
        return np.uint16(0x7E00)
    nearest = np.searchsorted(_F16_MIDPOINTS, abs(value))
    if nearest % 2 and _F16_MIDPOINTS[nearest] == abs(value):
        nearest += 1
    return np.uint16(nearest | np.signbit(value) << 15)
