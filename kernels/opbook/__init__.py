"""What the lessons build on. The names in `__all__` are public; the modules behind them are not."""

from opbook.devices.cpu.kernel import Kernel, kernel, prange
from opbook.dtypes import DType, bf16, cast, f16, f32
from opbook.errors import DispatchError, Fault, OutOfMemory
from opbook.machine import HOST, Machine, Pointer
from opbook.pictures import show_layout
from opbook.tensor import Storage, Tensor

__all__ = [
    "HOST",
    "DType",
    "DispatchError",
    "Fault",
    "Kernel",
    "Machine",
    "OutOfMemory",
    "Pointer",
    "Storage",
    "Tensor",
    "bf16",
    "cast",
    "f16",
    "f32",
    "kernel",
    "prange",
    "show_layout",
]
