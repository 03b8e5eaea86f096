"""How Numba is set up to compile kernels."""

from typing import Any

import numba
from numba.core.compiler import Compiler
from numba.core.cpu_options import ParallelOptions
from numba.core.typed_passes import NopythonRewrites

_AUTOMATIC = ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion")


class _WithoutFusedArrayExpressions(Compiler):
    """A parallel loop's body is typed a second time, which fails on a fused expression such as `exp(s - top)`."""

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0] is not NopythonRewrites]
        pipeline.finalize()
        return [pipeline]


def jit(function: Any, threads: bool, from_python: bool, boundscheck: bool) -> Any:
    # Numba derives a recursive call's symbol from the module in two ways, which agree only for an imported one.
    function.__module__ = __name__
    return numba.njit(
        # Sums may be regrouped, which is what lets them vectorise. Infinities and NaN keep their meaning.
        fastmath={"reassoc", "contract"},
        error_model="numpy",
        nogil=True,
        boundscheck=boundscheck,
        no_cfunc_wrapper=True,
        no_cpython_wrapper=not from_python,
        # Threads go where the student put them, and nowhere else.
        parallel=ParallelOptions(dict.fromkeys(_AUTOMATIC, False) if threads else False),
        pipeline_class=_WithoutFusedArrayExpressions if threads else Compiler,
    )(function)
