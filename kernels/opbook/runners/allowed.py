"""The allow-lists of the answers that are text: bit-level casts, and kernels with the code that wires them."""

import builtins
import collections
import dataclasses
import fractions
import functools
import itertools
import math
import operator
import sys
from types import AsyncGeneratorType, CoroutineType, GeneratorType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from opbook.core.dtypes import f32
from opbook.core.messages import Message
from opbook.devices.cpu.kernel import Kernel, kernel, prange
from opbook.runners.rules import AllowList, is_reserved


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def public(*things: Any) -> frozenset[str]:
    return frozenset(name for thing in things for name in dir(thing) if not name.startswith("_"))


def private(*things: Any) -> frozenset[str]:
    return frozenset(name for thing in things for name in dir(thing) if name.startswith("_"))


def substitute(name: str, **members: Any) -> ModuleType:
    vars(module := ModuleType(f"<{name}>")).update(members)
    return module


def _is_special(name: Any) -> bool:
    return type(name) is not str or is_reserved(name)


def _namespace(*given: Any, **more: Any) -> SimpleNamespace:
    """Without reserved names: NumPy would take an `__array_interface__` for the address of an array."""
    return SimpleNamespace(**{name: value for name, value in dict(*given, **more).items() if not _is_special(name)})


def _dataclass(cls: Any = None, **options: Any) -> Any:
    """Only of a plain class, since the names of its fields are run as code."""
    if cls is None:
        return functools.partial(_dataclass, **options)
    if type(cls) is not type or any(type(name) is not str for name in vars(cls).get("__annotations__", ())):
        raise TypeError(Message("dataclass takes a plain class"))
    return dataclasses.dataclass(cls, **options)


def _shown(*values: Any, **_: Any) -> None:
    print(*values)


def _type(value: Any) -> type:
    """Only that of a number or a plain container: others can make classes, functions and arrays of any memory."""
    is_plain = type(value) in (bool, int, float, str, bytes, list, tuple, dict, set, type(None))
    return type(value) if is_plain or issubclass(type(value), np.number) else object


_BUILT_INS = words("""
    __build_class__ abs all any bin bool bytearray bytes callable chr classmethod complex dict divmod enumerate filter
    float format frozenset hasattr hash hex input int isinstance iter len list map max min next object oct ord pow print
    property range repr reversed round set slice sorted staticmethod str sum tuple zip
    ArithmeticError AssertionError Exception ImportError IndexError KeyError ModuleNotFoundError NotImplementedError
    OverflowError RuntimeError StopIteration TypeError ValueError ZeroDivisionError
""")
PLAIN_PYTHON = {
    "math": public(math),
    "itertools": public(itertools),
    "operator": public(operator) - words("attrgetter methodcaller matmul imatmul"),
    "bisect": words("bisect bisect_left bisect_right"),
    "collections": words("Counter defaultdict deque namedtuple"),
    "dataclasses": words("dataclass"),
    "fractions": words("Fraction"),
    "functools": words("cache lru_cache partial reduce wraps"),
    "time": words("perf_counter process_time time"),
    "types": words("SimpleNamespace"),
    "typing": words("NamedTuple"),
}
SUBSTITUTES = {
    "dataclasses": substitute("dataclasses", dataclass=_dataclass),
    "functools": substitute(
        "functools",
        **{name: getattr(functools, name) for name in PLAIN_PYTHON["functools"] - {"wraps"}},
        wraps=lambda _: lambda function: function,
    ),
    "types": substitute("types", SimpleNamespace=_namespace),
}
# For what is left over from debugging. To `print`, a file of None is the usual one.
_DEBUGGING: dict[str, dict[str, Any]] = {
    "sys": {"stdout": None, "stderr": None, "maxsize": sys.maxsize, "float_info": sys.float_info},
    "warnings": {"warn": _shown},
    "logging": dict.fromkeys(["debug", "info", "warning", "error"], _shown),
}
PLAIN_PYTHON |= {name: frozenset(members) for name, members in _DEBUGGING.items()}
SUBSTITUTES |= {name: substitute(name, **members) for name, members in _DEBUGGING.items()}
SAFE_BUILT_INS = {name: getattr(builtins, name) for name in _BUILT_INS}
SAFE_BUILT_INS |= {"type": _type, "display": _shown, "breakpoint": _shown}
# These lead to frames, and so to any module.
FRAMES = public(GeneratorType, CoroutineType, AsyncGeneratorType) | words("mro obj")
FRAMES |= private(collections.Counter, fractions.Fraction)


class _KindOfNumber(type):
    """For `isinstance` alone. A subclass of NumPy's own class would have NumPy's conversions."""

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, getattr(np, cls.__name__)) if cls in _KINDS_OF_NUMBER.values() else False


_KINDS_OF_NUMBER = {name: _KindOfNumber(name, (), {}) for name in ("integer", "floating", "number")}

CASTS = AllowList(
    PLAIN_PYTHON | {"numpy": frozenset(_KINDS_OF_NUMBER)},
    SAFE_BUILT_INS,
    FRAMES,
    SUBSTITUTES | {"numpy": substitute("numpy", **_KINDS_OF_NUMBER)},
)

_ELEMENTWISE = frozenset(name for name, value in vars(np).items() if type(value) is np.ufunc and not value.signature)
_ON_ARRAYS = words("""
    all any argmax argmin argsort astype clip copy cumprod cumsum dtype fill flat flatten imag item itemsize max mean
    min nbytes ndim nonzero prod ravel real repeat reshape round shape size sort squeeze std strides sum swapaxes T
    take transpose var view tolist reduce accumulate
""")
_NUMPY = words("""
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


def _threads() -> int:
    """Several, though a check runs on one, so that work which is split by it is still seen to race."""
    return 4


NUMBA = substitute("numba", njit=_njit, jit=_njit, prange=prange, get_num_threads=kernel(_threads))
vars(NUMBA).update({name: getattr(np, name) for name in _NUMPY if name.startswith(("float", "int", "uint"))})

_INSIDES = public(np.ndarray, np.generic, np.ufunc, np.flatiter, np.nditer, Kernel, kernel(_njit))
_INSIDES |= private(np.ndarray, np.finfo(np.float32), np.iinfo(np.int8), f32, kernel(_njit))
_HIDDEN = (FRAMES | _INSIDES) - _ON_ARRAYS - public(list, dict, str) - words("name value")


def _getattr(owner: Any, name: str, *default: Any) -> Any:
    """It reaches no further than a dot does."""
    if _is_special(name) or KERNELS.hides(name):
        raise AttributeError(Message("{name} is not allowed here", name=name))
    return getattr(owner, name, *default)


KERNELS = AllowList(
    PLAIN_PYTHON
    | {
        "numba": public(NUMBA) | words("types void"),  # these two only for a signature, which is dropped
        "numpy": _NUMPY | _ELEMENTWISE | _KINDS_OF_NUMBER.keys() | (_ON_ARRAYS & public(np)),
        "ml_dtypes": words("bfloat16"),
        "opbook": words("Fault bf16 cast f16 f32 kernel prange tile tile_dot tile_fma tile_store"),
    },
    SAFE_BUILT_INS | {"getattr": _getattr},
    _HIDDEN,
    SUBSTITUTES | {"numba": NUMBA},
)
