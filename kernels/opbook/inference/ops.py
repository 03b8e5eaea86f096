"""`Ops`: all that a model knows of the hardware."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from opbook.core.dtypes import DTYPES, DType, i64
from opbook.core.machine import Machine
from opbook.core.tensor import Shape, Tensor
from opbook.inference.memory import Block, TensorMemory, as_argument, is_dense
from opbook.ops.port import Port
from opbook.ops.table import OPERATORS

_OWN_NAMES = {"index": "ids"}  # where a method's argument is not called as the kernel's is


@dataclass(frozen=True)
class Call:
    """One piece of work that was done. Its outputs come first among the arguments."""

    op: str
    arguments: tuple[Any, ...]
    function: Callable[..., Any] | None = None  # None for a transfer


class Ops:
    """Each operator checks its arguments, takes an output from the pool, and has the dispatcher find a kernel.

    `parts` holds answers to `1-runtime`, by name.
    """

    def __init__(self, parts: Mapping[str, Any], port: Port, dtype: DType) -> None:
        self.dtype, self.device, self.port = dtype, port.device, port
        runtime = port.runtime or parts["Runtime"](Machine(devices=1, device_bytes=1 << 62, logs_transfers=False))
        self.allocator = parts["CachingAllocator"](runtime)
        self.memory = TensorMemory(runtime, self.allocator, port.runtime and port.runtime.elements)
        self._view, self._slice_dim = parts["view"], parts["slice_dim"]
        self._table = parts["Dispatcher"]({port.device: dict(port.native_types)})
        for op, launcher in port.launchers.items():
            self._table.register(op, port.device, list(port.native_types), launcher)
        self._listeners: list[Callable[[Call], None]] = []

    def __repr__(self) -> str:
        return f"<Ops on {self.device} in {self.dtype}>"

    def empty(self, shape: Shape) -> Tensor:
        """A new contiguous tensor, which holds rubbish."""
        shape = tuple(map(operator.index, shape))
        if any(size < 0 for size in shape):
            raise ValueError(f"a tensor cannot have shape {shape}")
        out = self.memory.empty(shape, self.dtype)
        self.note(Call("empty", (out,)))
        return out

    def upload(self, values: Any) -> Tensor:
        """An array or a list as a new tensor: int64 if it holds integers, and otherwise rounded to `dtype`."""
        array = np.asarray(values)
        if array.dtype.kind not in "iuf" and all(array.dtype != dtype.dtype for dtype in DTYPES.values()):
            raise TypeError(f"upload takes a NumPy array or a list of numbers, not this {type(values).__name__}")
        out = self.memory.empty(array.shape, i64 if array.dtype.kind in "iu" else self.dtype)
        self.memory.write(out, array)
        self.note(Call("upload", (out, array)))
        return out

    def download(self, t: Tensor) -> np.ndarray:
        """A tensor's values as a new NumPy array, of f32 or of int64."""
        array = self.memory.read(_dense("download", "t", t))
        self.note(Call("download", (t,)))
        return array if t.dtype == i64 else array.astype(np.float32, copy=False)

    def view(self, t: Tensor, shape: Shape) -> Tensor:
        if -1 in shape:
            raise ValueError(f"view does not take -1 for a size, as in {shape}. Give every size")
        return self._view(_tensor("view", "t", t), tuple(shape))

    def slice_dim(self, t: Tensor, dim: int, start: int, stop: int) -> Tensor:
        return self._slice_dim(_tensor("slice_dim", "t", t), dim, start, stop)

    def copy(self, dst: Tensor, src: Tensor) -> None:
        self.check("copy", dst=(dst, "..."), src=(src, "..."))
        self._launch("rearrange", dst, src)

    def embedding(self, ids: Tensor, weight: Tensor) -> Tensor:
        n = self._sizes("embedding", ids, weight)
        if stray := [token for token in self.memory.read(ids).tolist() if not 0 <= token < n["vocab"]]:
            raise ValueError(f"embedding: {stray[0]} is not a token id. The table has {n['vocab']} rows")
        return self._compute("embedding", n, ids, weight)

    def rms_norm(self, x: Tensor, weight: Tensor, eps: float) -> Tensor:
        return self._compute("rms_norm", self._sizes("rms_norm", x, weight), x, weight, float(eps))

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        return self._compute("linear", self._sizes("linear", x, weight, bias), x, weight, bias)

    def rope(self, x: Tensor, pos: Tensor, theta: float) -> Tensor:
        n = self._sizes("rope", x, pos)
        if n["d"] % 2:
            raise ValueError(f"rope: x is {x.shape}, but the length of a head must be even")
        return self._compute("rope", n, x, pos, float(theta))

    def self_attention(self, q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
        n = self._sizes("self_attention", q, k, v)
        if n["heads"] % n["kv_heads"] or n["q_len"] > n["kv_len"]:
            raise ValueError(
                f"self_attention: q is {q.shape} and k is {k.shape}: too few keys, or heads that do not group"
            )
        return self._compute("self_attention", n, q, k, v, float(scale))

    def swiglu(self, gate: Tensor, up: Tensor) -> Tensor:
        return self._compute("swiglu", self._sizes("swiglu", gate, up), gate, up)

    def add(self, a: Tensor, b: Tensor) -> Tensor:
        return self._compute("add", self._sizes("add", a, b), a, b)

    def argmax(self, vals: Tensor) -> int:
        """Only the index comes back to the host."""
        self._sizes("argmax", vals)
        index, value = self._best
        self._launch("argmax", index, value, vals)
        return int(as_argument(index)[0])

    @cached_property
    def _best(self) -> tuple[Tensor, Tensor]:
        """Allocated once: `argmax` runs for every token, even when the rest of the step is replayed."""
        return self.memory.empty((1,), i64), self.memory.empty((1,), self.dtype)

    @contextmanager
    def listening(self, listener: Callable[[Call], None]) -> Iterator[None]:
        """Passes each `Call` to `listener`, once it has run."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.pop()

    def note(self, call: Call) -> None:
        for listener in self._listeners:
            listener(call)

    def _sizes(self, op: str, *tensors: Tensor | None) -> dict[str, Any]:
        """The length of each axis, once the inputs have been checked against the operator table."""
        given = zip(OPERATORS[op].inputs, tensors, strict=True)
        named = {_OWN_NAMES.get(a.name, a.name): (t, a.axes) for a, t in given if t is not None or not a.optional}
        return self.check(op, **named)

    def _compute(self, op: str, sizes: Mapping[str, int], *inputs: Any) -> Tensor:
        out = self.memory.empty(tuple(sizes[axis] for axis in OPERATORS[op].outputs[0].axes.split()), self.dtype)
        self._launch(op, out, *inputs)
        return out

    def _launch(self, op: str, *arguments: Any) -> None:
        raw = [as_argument(a) if isinstance(a, Tensor) else a for a in arguments]
        function = self._table.call(op, self.device, self.dtype, *raw)
        function(*raw)
        if self._listeners:
            self.note(Call(op, arguments, function))

    def check(self, op: str, **arguments: tuple[Any, str]) -> dict[str, Any]:
        """Each argument comes with the names of its axes. Returns their sizes, which must agree."""
        sizes: dict[str, Any] = {}
        for name, (t, axes) in arguments.items():
            wanted = i64 if name in ("ids", "pos") else self.dtype
            if 0 in _dense(op, name, t).shape:
                raise ValueError(f"{op}: {name} is empty")
            if t.storage.dtype is not wanted:
                raise ValueError(f"{op}: {name} must hold {wanted}, but holds {t.dtype}")
            names, shape = axes.split(), (t.shape,) if axes == "..." else t.shape
            if len(names) != len(shape) or any(sizes.setdefault(a, n) != n for a, n in zip(names, shape, strict=True)):
                takes = ", ".join(f"{each} ({', '.join(axes.split())})" for each, (_, axes) in arguments.items())
                given = ", ".join(f"{each} {getattr(t, 'shape', '?')}" for each, (t, _) in arguments.items())
                raise ValueError(f"{op} takes {'two of one shape' if axes == '...' else takes}, but was given {given}")
        return sizes


def _tensor(op: str, name: str, t: Any) -> Tensor:
    if not (isinstance(t, Tensor) and isinstance(t.storage, Block)):
        advice = ". ops.upload makes one" if isinstance(t, np.ndarray | list | range) else ""
        raise TypeError(f"{op}: {name} must be a tensor on the device, but is of type {type(t).__name__}{advice}")
    return t


def _dense(op: str, name: str, t: Any) -> Tensor:
    if not is_dense(_tensor(op, name, t)) and math.prod(t.shape):
        raise ValueError(f"{op}: {name} must be contiguous and within its storage, but is {t}")
    return t
