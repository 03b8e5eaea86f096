"""A kernel's arguments, as Numba's types."""

import itertools
from collections.abc import Hashable
from typing import Any

import numba
import numpy as np

from opbook.core.dtypes import bits
from opbook.core.errors import Fault
from opbook.core.messages import Message
from opbook.devices.cpu.halves import ANY_FORMAT, FORMATS, HALVES


def kind_of(argument: Any) -> Any:
    """A key for an argument's Numba type, which is quicker to find than the type itself."""
    if isinstance(argument, np.ndarray):
        flags = argument.flags
        return argument.dtype, argument.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable
    return tuple(map(kind_of, argument)) if isinstance(argument, tuple) else type(argument)


def numba_type(argument: Any) -> Any:
    if isinstance(argument, np.ndarray) and argument.dtype in HALVES:
        return numba.typeof(argument.view(np.uint16)).copy(dtype=HALVES[argument.dtype])
    if isinstance(argument, tuple):
        return numba.types.BaseTuple.from_types([numba_type(item) for item in argument])
    if isinstance(argument, np.generic) and argument.dtype in HALVES:
        template = "a kernel cannot be given a {type}: pass f32(value)"
    elif argument is None or isinstance(argument, np.ndarray | np.generic | int | float):
        return numba.typeof(argument)
    else:
        template = "a kernel cannot be given a {type}: it takes NumPy arrays, numbers and None"
    raise Fault("compile", Message(template, type=type(argument).__name__))


class AnyFormat:
    """A call's arguments for the build that serves every format: each element's bits in a 32-bit word."""

    def __init__(self, args: tuple[Any, ...]) -> None:
        arrays = [argument for argument in args if isinstance(argument, np.ndarray)]
        dtype = next((array.dtype for array in arrays if array.dtype in FORMATS), None)
        self.format = FORMATS.index(dtype) if dtype else 0
        self._args = args
        self._arrays = {at: a for at, a in enumerate(args) if isinstance(a, np.ndarray) and dtype and a.dtype == dtype}
        # A copy must behave as its original does, in its layout and in what it shares with the other arguments.
        self.is_possible = (
            bool(self._arrays)
            and not any(isinstance(argument, tuple) for argument in args)
            and all(array.flags.c_contiguous and array.ndim for array in self._arrays.values())
            and all(
                not np.may_share_memory(a, b) or _extent(a) == _extent(b) for a, b in itertools.combinations(arrays, 2)
            )
        )

    def kinds(self) -> Hashable:
        """A key for the signature, which is quicker to find."""
        return tuple(map(kind_of, self._args))

    def signature(self) -> tuple[Any, ...]:
        exact = map(numba_type, self._args)
        return tuple(kind.copy(dtype=ANY_FORMAT) if at in self._arrays else kind for at, kind in enumerate(exact))

    def call(self, entry: Any) -> Any:
        copies = {_extent(array): bits(array).astype(np.uint32).ravel() for array in self._arrays.values()}
        words = {at: copies[_extent(array)].reshape(array.shape) for at, array in self._arrays.items()}
        try:
            return entry(*(words.get(at, argument) for at, argument in enumerate(self._args)))
        finally:
            for at, array in self._arrays.items():
                if array.flags.writeable:
                    bits(array)[...] = words[at]


def _extent(array: np.ndarray) -> Hashable:
    return array.ctypes.data, array.size, array.dtype
