"""The allow-lists of the answers that are text: bit-level casts, and kernels with the code that wires them."""

import builtins
import itertools
import math
import operator
from types import AsyncGeneratorType, CoroutineType, GeneratorType, ModuleType
from typing import Any

import numpy as np

from opbook.devices.cpu.kernel import Kernel, kernel, prange
from opbook.runners.rules import AllowList


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _public(*things: Any) -> frozenset[str]:
    return frozenset(name for thing in things for name in dir(thing) if not name.startswith("_"))


_BUILT_INS = _words("""
    __build_class__ abs all any bin bool bytearray bytes callable chr classmethod complex dict divmod enumerate filter
    float format frozenset hash hex input int isinstance iter len list map max min next object oct ord pow print
    property range repr reversed round set slice sorted staticmethod str sum tuple zip
    ArithmeticError AssertionError Exception ImportError IndexError KeyError ModuleNotFoundError NotImplementedError
    OverflowError RuntimeError StopIteration TypeError ValueError ZeroDivisionError
""")
_PLAIN_PYTHON = {
    "math": _public(math),
    "itertools": _public(itertools),
    "operator": _public(operator) - _words("attrgetter methodcaller matmul imatmul"),
    "bisect": _words("bisect bisect_left bisect_right"),
    "collections": _words("Counter defaultdict deque namedtuple"),
    "dataclasses": _words("dataclass"),
    "fractions": _words("Fraction"),
    "functools": _words("cache lru_cache partial reduce"),
    "types": _words("SimpleNamespace"),
    "typing": _words("NamedTuple"),
}
# These lead to frames, and so to any module.
_FRAMES = _public(GeneratorType, CoroutineType, AsyncGeneratorType) | _words("mro obj")

CASTS = AllowList(_PLAIN_PYTHON, {name: getattr(builtins, name) for name in _BUILT_INS}, _FRAMES)

_ELEMENTWISE = frozenset(name for name, value in vars(np).items() if type(value) is np.ufunc and not value.signature)
_ON_ARRAYS = _words("""
    all any argmax argmin argsort astype clip copy cumprod cumsum dtype fill flat flatten imag item itemsize max mean
    min nbytes ndim nonzero prod ravel real repeat reshape round shape size sort squeeze std strides sum swapaxes T
    take transpose var view tolist reduce accumulate
""")
_NUMPY = _words("""
    allclose amax amin append arange around array array_equal array_split asarray ascontiguousarray asfortranarray
    atleast_1d atleast_2d bool_ broadcast_to complex64 complex128 concatenate copyto count_nonzero diff double e empty
    empty_like expand_dims eye finfo flatnonzero flip float16 float32 float64 full full_like hstack iinfo inf int8 int16
    int32 int64 int_ intp isclose linspace logspace moveaxis nan nanargmax nanmax nanmin ndenumerate ndindex nditer
    newaxis ones ones_like outer pi roll searchsorted single split stack take_along_axis tile tri tril triu uint8
    uint16 uint32 uint64 uintp unravel_index vstack where zeros zeros_like
""")


def _njit(function: Any = None, *_: Any, **__: Any) -> Any:
    """A check builds every helper in its own way, whatever the options."""
    return kernel(function) if callable(function) and not isinstance(function, type) else kernel


_NUMBA = ModuleType("numba")
vars(_NUMBA).update(njit=_njit, jit=_njit, prange=prange)
vars(_NUMBA).update({name: getattr(np, name) for name in _NUMPY if name.startswith(("float", "int", "uint"))})

_INSIDES = _public(np.ndarray, np.generic, np.ufunc, np.flatiter, np.nditer, Kernel, kernel(_njit))
_HIDDEN = (_FRAMES | _INSIDES) - _ON_ARRAYS - _public(list, dict, str) - _words("name value")


def _getattr(owner: Any, name: str, *default: Any) -> Any:
    """It reaches no further than a dot does."""
    if type(name) is not str or KERNELS.hides(name):
        raise AttributeError(f"{name} is not allowed here")
    return getattr(owner, name, *default)


KERNELS = AllowList(
    _PLAIN_PYTHON
    | {
        "numba": _public(_NUMBA),
        "numpy": _NUMPY | _ELEMENTWISE | (_ON_ARRAYS & _public(np)),
        "ml_dtypes": _words("bfloat16"),
        "opbook": _words("Fault bf16 cast f16 f32 kernel prange"),
    },
    {**CASTS.built_ins, "getattr": _getattr},
    _HIDDEN,
    {"numba": _NUMBA},
)
