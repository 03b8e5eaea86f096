"""`math.exp` for f32 as straight-line code, since a call into the C library stops a loop from vectorising."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

F64, I32, I64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)

# The series of 2**r. For |r| <= 1/2, what it leaves out is a tenth of f32's rounding error.
_SERIES = [math.log(2) ** n / math.factorial(n) for n in range(8)]
# Beyond 2**±200 the answer in f32 is infinity or zero.
_LIMIT = 200.0


@intrinsic
def exp(typing: Any, x: Any) -> Any:
    if not isinstance(x, types.Float | types.Integer):
        return None
    if x == types.float32:
        return x(x), _generate_f32
    return types.float64(types.float64), _generate_f64


def _generate_f64(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.get_function(math.exp, signature)(builder, args)


def _generate_f32(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    # Working in f64 keeps the result accurate however LLVM regroups the arithmetic.
    power = builder.fmul(builder.fpext(args[0], F64), F64(math.log2(math.e)))
    power = builder.select(builder.fcmp_ordered("<", power, F64(_LIMIT)), power, F64(_LIMIT))
    power = builder.select(builder.fcmp_ordered(">", power, F64(-_LIMIT)), power, F64(-_LIMIT))
    rint = cgutils.get_or_insert_function(builder.module, ir.FunctionType(F64, [F64]), "llvm.rint.f64")
    whole = builder.call(rint, [power])
    rest = builder.fsub(power, whole)
    series = F64(_SERIES[-1])
    for coefficient in reversed(_SERIES[:-1]):
        series = builder.fadd(builder.fmul(series, rest), F64(coefficient))
    exponent = builder.zext(builder.add(builder.fptosi(whole, I32), I32(1023)), I64)
    result = builder.fmul(series, builder.bitcast(builder.shl(exponent, I64(52)), F64))
    is_nan = builder.fcmp_unordered("uno", args[0], args[0])
    return builder.select(is_nan, args[0], builder.fptrunc(result, args[0].type))
