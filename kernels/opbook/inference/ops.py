"""`Ops`: all that a model knows of the hardware."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from opbook.core.dtypes import DTYPES, DType, f16, i64, u8
from opbook.core.machine import UNWRITTEN, Machine
from opbook.core.messages import Message, Text, verbatim
from opbook.core.tensor import Shape, Tensor
from opbook.inference.memory import Block, TensorMemory, as_argument, as_arguments, is_dense
from opbook.ops.port import Port
from opbook.ops.table import OPERATORS

_OWN_NAMES = {"index": "ids"}  # where a method's argument is not called as the kernel's is
_INDICES = ("ids", "pos", "slots", "tables", "starts", "lengths")
_PAGED = "blocks size kv_heads d"
_BLOCK = 32  # quantised weights that share a scale


@dataclass(frozen=True)
class Quantized:
    """A matrix of weights in Q8_0 or Q4_0, on the device."""

    scales: Tensor  # (n, blocks) of f16
    codes: Tensor  # (n, blocks, 32 or 16) of uint8

    @property
    def shape(self) -> Shape:
        return self.scales.shape[0], self.scales.shape[1] * _BLOCK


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
        self._guards: list[Callable[[Call], None]] = []
        self._best: tuple[Tensor, ...] = ()

    def __repr__(self) -> str:
        return verbatim(f"<Ops on {self.device} in {self.dtype}>")

    def empty(self, shape: Shape) -> Tensor:
        """A new contiguous tensor, which holds rubbish."""
        shape = tuple(map(operator.index, shape))
        if any(size < 0 for size in shape):
            raise ValueError(Message("a tensor cannot have shape {shape}", shape=shape))
        out = self.memory.empty(shape, self.dtype)
        if self._listeners and isinstance(elements := as_argument(out), np.ndarray):
            elements.reshape(-1).view(np.uint8).fill(UNWRITTEN)  # or what the block last held could come in unseen
        self.note(Call("empty", (out,)))
        return out

    def upload(self, values: Any) -> Tensor:
        """An array or a list as a new tensor: int64 if it holds integers, and otherwise rounded to `dtype`."""
        array = np.asarray(values)
        if array.dtype.kind not in "iuf" and all(array.dtype != dtype.dtype for dtype in DTYPES.values()):
            raise TypeError(
                Message("upload takes a NumPy array or a list of numbers, not this {type}", type=type(values).__name__)
            )
        out = self.memory.empty(array.shape, i64 if array.dtype.kind in "iu" else self.dtype)
        self.memory.write(out, array)
        self.note(Call("upload", (out, array)))
        return out

    def upload_blocks(self, blocks: np.ndarray) -> Quantized:
        """What `quantize` gives for a matrix, as a weight that `linear` takes."""
        if getattr(blocks, "dtype", None) != np.uint8 or blocks.ndim != 3 or blocks.shape[2] not in (34, 18):
            raise ValueError(
                Message("upload_blocks takes an array of uint8, of shape (n, blocks, 34) or (n, blocks, 18)")
            )
        weight = Quantized(self.memory.empty(blocks.shape[:2], f16), self.memory.empty(blocks[..., 2:].shape, u8))
        self.memory.write(weight.scales, np.ascontiguousarray(blocks[..., :2]).view("<f2"))
        self.memory.write(weight.codes, blocks[..., 2:])
        self.note(Call("upload", (weight.codes, blocks)))
        return weight

    def download(self, t: Tensor) -> np.ndarray:
        """A tensor's values as a new NumPy array, of f32 or of int64."""
        array = self.memory.read(_dense("download", "t", t))
        self.note(Call("download", (t, array)))
        self._require_own("download", [t])
        return array if t.dtype == i64 else array.astype(np.float32, copy=False)

    def view(self, t: Tensor, shape: Shape) -> Tensor:
        if -1 in shape:
            raise ValueError(Message("view does not take -1 for a size, as in {shape}. Give every size", shape=shape))
        return self._view(_tensor("view", "t", t), tuple(shape))

    def slice_dim(self, t: Tensor, dim: int, start: int, stop: int) -> Tensor:
        return self._slice_dim(_tensor("slice_dim", "t", t), dim, start, stop)

    def copy(self, dst: Tensor, src: Tensor) -> None:
        self.check("copy", dst=(dst, "..."), src=(src, "..."))
        self._launch("rearrange", dst, src)

    def embedding(self, ids: Tensor, weight: Tensor) -> Tensor:
        n = self._sizes("embedding", ids, weight)
        if stray := [token for token in self._indices("embedding", ids) if not 0 <= token < n["vocab"]]:
            raise ValueError(
                Message(
                    "embedding: {stray} is not a token id. The table has {rows} rows", stray=stray[0], rows=n["vocab"]
                )
            )
        return self._compute("embedding", n, ids, weight)

    def rms_norm(self, x: Tensor, weight: Tensor, eps: float) -> Tensor:
        return self._compute("rms_norm", self._sizes("rms_norm", x, weight), x, weight, float(eps))

    def linear(self, x: Tensor, weight: Tensor | Quantized, bias: Tensor | None = None) -> Tensor:
        if not isinstance(weight, Quantized):
            return self._compute("linear", self._sizes("linear", x, weight, bias), x, weight, bias)
        n = self.check("linear", x=(x, "seq k"), **({} if bias is None else {"bias": (bias, "n")}))
        if (n.get("n", weight.shape[0]), n["k"]) != weight.shape:
            raise ValueError(
                Message(
                    "linear: weight is {weight}, which does not fit x {x}, or the bias", weight=weight.shape, x=x.shape
                )
            )
        out = self.memory.empty((n["seq"], weight.shape[0]), self.dtype)
        self._launch("quantized_linear", out, x, weight.scales, weight.codes, bias)
        return out

    def rope(self, x: Tensor, pos: Tensor, theta: float, slowdowns: tuple[float, ...] = ()) -> Tensor:
        n = self._sizes("rope", x, pos)
        if n["d"] % 2:
            raise ValueError(Message("rope: x is {x}, but the length of a head must be even", x=x.shape))
        if not slowdowns:
            return self._compute("rope", n, x, pos, float(theta))
        self._launch("scaled_rope", out := self.memory.empty(x.shape, self.dtype), x, pos, float(theta), slowdowns)
        return out

    def self_attention(self, q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
        n = self._sizes("self_attention", q, k, v)
        if n["heads"] % n["kv_heads"] or n["q_len"] > n["kv_len"]:
            raise ValueError(
                Message(
                    "self_attention: q is {q} and k is {k}: too few keys, or heads that do not group",
                    q=q.shape,
                    k=k.shape,
                )
            )
        return self._compute("self_attention", n, q, k, v, float(scale))

    def scatter(self, cache: Tensor, slots: Tensor, rows: Tensor) -> None:
        """Copies each row to its slot of a paged cache."""
        n = self.check("scatter", cache=(cache, _PAGED), slots=(slots, "tokens"), rows=(rows, "tokens kv_heads d"))
        if stray := [slot for slot in self._indices("scatter", slots) if not 0 <= slot < n["blocks"] * n["size"]]:
            raise ValueError(
                Message(
                    "scatter: {stray} is not a slot. The cache has {slots}",
                    stray=stray[0],
                    slots=n["blocks"] * n["size"],
                )
            )
        self._launch("scatter", cache, slots, rows)

    def paged_attention(
        self, q: Tensor, keys: Tensor, values: Tensor, tables: Tensor, starts: Tensor, lengths: Tensor, scale: float
    ) -> Tensor:
        cache = {"keys": (keys, _PAGED), "values": (values, _PAGED)}
        batch = {"tables": (tables, "texts width"), "starts": (starts, "bounds"), "lengths": (lengths, "texts")}
        n = self.check("paged_attention", q=(q, "tokens heads d"), **cache, **batch)
        if problem := _unsafe_batch(n, *(self._indices("paged_attention", t) for t in (tables, starts, lengths))):
            raise ValueError(Message("paged_attention: {problem}", problem=problem))
        out = self.memory.empty(q.shape, self.dtype)
        self._launch("paged_attention", out, q, keys, values, tables, starts, lengths, float(scale))
        return out

    def swiglu(self, gate: Tensor, up: Tensor) -> Tensor:
        return self._compute("swiglu", self._sizes("swiglu", gate, up), gate, up)

    def add(self, a: Tensor, b: Tensor) -> Tensor:
        return self._compute("add", self._sizes("add", a, b), a, b)

    def argmax(self, vals: Tensor) -> int:
        """Only the index comes back to the host."""
        self._sizes("argmax", vals)
        # Allocated once: this runs for every token, even when the rest of the step is replayed.
        self._best = self._best or (self.memory.empty((1,), i64), self.memory.empty((1,), self.dtype))
        self._launch("argmax", *self._best, vals)
        return int(as_argument(self._best[0])[0])

    @contextmanager
    def listening(self, listener: Callable[[Call], None]) -> Iterator[None]:
        """Passes each `Call` to `listener`, once it has run."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def guard(self, refuse: Callable[[Call], None]) -> None:
        """From now on, passes each operator's `Call` to `refuse` before it runs."""
        self._guards.append(refuse)

    def retire(self, refuse: Callable[[Call], None]) -> None:
        """From now on, passes every `Call` to `refuse`, before it runs or else before its result is given."""
        self._guards.append(refuse)
        self._listeners.append(refuse)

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
        self._admit(op, arguments)
        raw = as_arguments(arguments)
        function = self._table.call(op, self.device, self.dtype, *raw)
        function(*raw)
        if self._listeners:
            self.note(Call(op, arguments, function))

    def _indices(self, op: str, t: Tensor) -> list[Any]:
        """An argument's values, to be checked before a kernel uses them."""
        self._admit(op, (t,))  # or an error would show what this device holds at that address
        return self.memory.read(t).tolist()

    def _admit(self, op: str, arguments: tuple[Any, ...]) -> None:
        for guard in self._guards:
            guard(Call(op, arguments))
        self._require_own(op, arguments)

    def _require_own(self, op: str, arguments: Iterable[Any]) -> None:
        if any(isinstance(t, Tensor) and getattr(t.storage, "pool", None) is not self.allocator for t in arguments):
            raise ValueError(Message("{op} was given a tensor that another Ops has made", op=op))

    def check(self, op: str, **arguments: tuple[Any, str]) -> dict[str, Any]:
        """Each argument comes with the names of its axes. Returns their sizes, which must agree."""
        sizes: dict[str, Any] = {}
        for name, (t, axes) in arguments.items():
            wanted = i64 if name in _INDICES else self.dtype
            if 0 in _dense(op, name, t).shape:
                raise ValueError(Message("{op}: {name} is empty", op=op, name=name))
            if t.storage.dtype is not wanted:
                raise ValueError(
                    Message(
                        "{op}: {name} must hold {wanted}, but holds {dtype}",
                        op=op,
                        name=name,
                        wanted=str(wanted),
                        dtype=str(t.dtype),
                    )
                )
            names, shape = axes.split(), (t.shape,) if axes == "..." else t.shape
            if len(names) != len(shape) or any(sizes.setdefault(a, n) != n for a, n in zip(names, shape, strict=True)):
                takes = ", ".join(f"{each} ({', '.join(axes.split())})" for each, (_, axes) in arguments.items())
                given = ", ".join(f"{each} {getattr(t, 'shape', '?')}" for each, (t, _) in arguments.items())
                takes = "two of one shape" if axes == "..." else takes
                raise ValueError(Message("{op} takes {takes}, but was given {given}", op=op, takes=takes, given=given))
        return sizes


def _unsafe_batch(n: Mapping[str, int], tables: list[list[int]], starts: list[int], lengths: list[int]) -> Text:
    """What would send the kernel out of bounds, if anything."""
    if n["heads"] % n["kv_heads"]:
        return Message("{heads} heads do not group on {kv_heads} KV heads", heads=n["heads"], kv_heads=n["kv_heads"])
    if len(starts) != len(lengths) + 1 or starts[0] or starts[-1] != n["tokens"] or starts != sorted(starts):
        return Message(
            "starts is {starts}. For {texts} texts it has one more, and rises from 0 to {tokens}",
            starts=starts,
            texts=len(lengths),
            tokens=n["tokens"],
        )
    for text, (table, length, (start, stop)) in enumerate(zip(tables, lengths, pairwise(starts), strict=True)):
        if length < stop - start:
            return Message(
                "text {text} has {queries} queries, but a length of {length}, which must count them too",
                text=text,
                queries=stop - start,
                length=length,
            )
        used = -(-length // n["size"])
        if used > len(table) or not all(0 <= block < n["blocks"] for block in table[:used]):
            return Message(
                "text {text} has a length of {length}, which its table {table} has no blocks for",
                text=text,
                length=length,
                table=table,
            )
    return ""


def _tensor(op: str, name: str, t: Any) -> Tensor:
    if not (type(t) is Tensor and type(t.storage) is Block):
        text = "{op}: {name} must be a tensor on the device, but is of type {type}"
        if isinstance(t, np.ndarray | list | range):
            text = "{op}: {name} must be a tensor on the device, but is of type {type}. ops.upload makes one"
        raise TypeError(Message(text, op=op, name=name, type=type(t).__name__))
    return t


def _dense(op: str, name: str, t: Any) -> Tensor:
    if not is_dense(_tensor(op, name, t)) and not any(type(size) is int and not size for size in t.shape):
        raise ValueError(
            Message(
                "{op}: {name} must be contiguous and within its storage, but is {tensor}",
                op=op,
                name=name,
                tensor=str(t),
            )
        )
    return t
