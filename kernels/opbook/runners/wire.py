"""Inputs and records as bytes. Reading them runs no code."""

from typing import Any

import ml_dtypes  # noqa: F401 - teaches NumPy the name bfloat16
import msgpack
import numpy as np

from opbook.core.messages import Message

_ARRAY = 1
_DTYPES = {"float64", "float32", "float16", "bfloat16", "int64", "int32", "uint32"}


def pack(value: Any) -> bytes:
    return msgpack.packb(value, default=_pack_other, unicode_errors="replace")


def unpack(data: bytes) -> Any:
    """Raises ValueError or TypeError on anything that `pack` did not make."""
    return msgpack.unpackb(data, ext_hook=_unpack_array)


def _pack_other(value: Any) -> Any:
    if isinstance(value, Message):
        return str(value)
    if isinstance(value, np.ndarray) and value.dtype.name in _DTYPES:
        return msgpack.ExtType(_ARRAY, msgpack.packb([value.dtype.name, value.shape, value.tobytes()]))
    return repr(value)[:200]


def _unpack_array(code: int, data: bytes) -> np.ndarray:
    dtype, shape, raw = msgpack.unpackb(data)
    if code != _ARRAY or dtype not in _DTYPES:
        raise ValueError("not an array of numbers")
    return np.frombuffer(raw, dtype).reshape(shape)
