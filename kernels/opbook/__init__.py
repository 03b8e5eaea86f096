"""What the lessons build on. The names in `__all__` are public; the modules behind them are not."""

from opbook.core.dtypes import DType, bf16, cast, f16, f32
from opbook.core.errors import CheckpointError, ContextFull, DeviceError, DispatchError, Fault, OutOfMemory
from opbook.core.machine import HOST, Machine, Pointer
from opbook.core.pictures import show_attention, show_layout
from opbook.core.tensor import Storage, Tensor
from opbook.devices.cpu.kernel import Kernel, kernel, prange
from opbook.inference.checkpoints import Checkpoint, Config, open_checkpoint
from opbook.inference.checkpoints.tokenizer import Tokenizer
from opbook.inference.placement import show_placement
from opbook.inference.replay import Replay
from opbook.inference.roofline import show_roofline
from opbook.inference.sampling import Sampling

__all__ = [
    "HOST",
    "Checkpoint",
    "CheckpointError",
    "Config",
    "ContextFull",
    "DType",
    "DeviceError",
    "DispatchError",
    "Fault",
    "Kernel",
    "Machine",
    "OutOfMemory",
    "Pointer",
    "Replay",
    "Sampling",
    "Storage",
    "Tensor",
    "Tokenizer",
    "bf16",
    "cast",
    "f16",
    "f32",
    "kernel",
    "open_checkpoint",
    "prange",
    "show_attention",
    "show_layout",
    "show_placement",
    "show_roofline",
]
