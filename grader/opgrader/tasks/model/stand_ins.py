"""Known-good parts, so that one bug costs points once. A runner is sent the text of those that its task needs."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from opbook import Config, ContextFull, DType, Sampling, Tensor, bf16, f16, f32
from opbook.core.messages import Message
from opbook.inference.memory import as_argument
from opbook.inference.ops import Call, Ops
from opbook.ops import plain
from opbook.runners.model_probes import TOY_VOCAB, files_read, numpy_ops, small_config
from opgrader.notebooks import lessons

_ROWS: dict[tuple[object, int, str], np.ndarray] = {}  # of the caches. A subclass could read an attribute


def plain_ops(dtype: DType) -> Ops:
    """`Ops` on NumPy, for a script that is pasted into a notebook. A runner makes its own."""
    return numpy_ops(lessons.solutions(lessons.RUNTIME), dtype)


def read_safetensors(path: Path | str) -> Iterator[tuple[str, np.ndarray]]:
    files_read.append(Path(path).name)
    for name, entry in safetensors.deserialize(Path(path).read_bytes()):
        dtype = {"F32": f32, "F16": f16, "BF16": bf16}[entry["dtype"]]
        yield name, np.frombuffer(entry["data"], dtype.dtype).reshape(entry["shape"])


class HostCache:
    """A KV cache that keeps its rows on the host, and makes new tensors at every call."""

    def __init__(self, ops: Ops, config: Config, capacity: int) -> None:
        self.ops, self.capacity, self.length = ops, capacity, 0
        self._layers, self._row = range(config.layers), (config.kv_heads, config.head_dim)
        self._key = object()  # which a copy of the cache shares

    def append(self, layer: int, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        if layer not in self._layers or k.shape != v.shape or k.shape[1:] != self._row:
            template = (
                "append takes a layer's number, and k and v of shape (n, {heads}, {d}), "
                "but was given {layer}, {k} and {v}"
            )
            heads, d = self._row
            raise ValueError(Message(template, heads=heads, d=d, layer=str(layer), k=str(k.shape), v=str(v.shape)))
        if (stop := self.length + k.shape[0]) > self.capacity:
            raise ContextFull(Message("{count} tokens do not fit in a cache of {room}", count=stop, room=self.capacity))
        return self._extended((layer, "k"), k, stop), self._extended((layer, "v"), v, stop)

    def _extended(self, key: tuple[int, str], new: Tensor, stop: int) -> Tensor:
        rows = _ROWS.setdefault((self._key, *key), np.full((self.capacity, *self._row), np.nan))
        rows[self.length : stop] = as_argument(new)
        return _tensor(self.ops, rows[:stop])


def decoder_layer(ops: Ops, config: Config, weights: Any, layer: int, x: Tensor, pos: Tensor, cache: Any) -> Tensor:
    """A decoder layer that computes on the host."""
    ops.check("decoder_layer", x=(x, "seq hidden"), pos=(pos, "seq"))
    prefix, filled = f"model.layers.{layer}.", None if cache is None else cache.length
    w = {name.removeprefix(prefix): _array(t) for name, t in weights.items() if name.startswith(prefix)}
    if not w:
        raise ValueError(Message("this model has no layer {layer}", layer=str(layer)))

    def project(rows: np.ndarray, name: str) -> np.ndarray:
        return plain.linear(rows, w[f"{name}_proj.weight"], w.get(f"{name}_proj.bias"))

    n = plain.rms_norm(h := _array(x), w["input_layernorm.weight"], config.eps)
    q, k, v = (project(n, f"self_attn.{name}").reshape(len(n), -1, config.head_dim) for name in "qkv")
    q, k = (plain.rope(each, _array(pos), config.theta) for each in (q, k))
    if cache is not None:
        k, v = map(_array, cache.append(layer, _tensor(ops, k), _tensor(ops, v)))
    h = h + project(plain.self_attention(q, k, v, config.head_dim**-0.5).reshape(len(n), -1), "self_attn.o")
    n = plain.rms_norm(h, w["post_attention_layernorm.weight"], config.eps)
    out = _tensor(ops, h + project(plain.swiglu(project(n, "mlp.gate"), project(n, "mlp.up")), "mlp.down"))
    ops.note(Call("decoder_layer", (out, layer, x, pos, filled)))
    return out


def sample(ops: Ops, logits: Tensor, sampling: Sampling, rng: np.random.Generator) -> int:
    ops.check("sample", logits=(logits, "vocab"))
    return noisy_choice(_array(logits), sampling, rng)


def noisy_choice(logits: np.ndarray, sampling: Sampling, rng: np.random.Generator) -> int:
    noise = sampling.temperature * rng.standard_normal(len(logits)) if sampling.temperature else 0
    return int((logits + noise).argmax())


def toy_logits(seed: int, text: Sequence[int], vocab: int) -> np.ndarray:
    """Logits that depend on every token of the text, and never tie."""
    return (np.random.default_rng([seed, len(text), *text]).permutation(vocab) / vocab).astype(np.float32)


class ToyModel:
    """A model whose logits are a hash of the text so far. `fed` lists what `forward` was given."""

    def __init__(self, ops: Ops, seed: int, eos: tuple[int, ...] = (), context: int = 64) -> None:
        self.ops, self.config, self._seed = ops, small_config(eos=eos, context=context), seed
        self._fed: list[list[int]] = []
        self._cache_capacity = context

    @property
    def fed(self) -> list[list[int]]:
        return [list(tokens) for tokens in self._fed]

    @property
    def cache_capacity(self) -> int:
        """That of the latest cache."""
        return self._cache_capacity

    def forward(self, tokens: list[int], cache: Any = None) -> Tensor:
        if not isinstance(tokens, list | tuple | np.ndarray) or not len(tokens):
            template = "forward takes a list of tokens that is not empty, but was given {tokens}"
            raise TypeError(Message(template, tokens=repr(tokens)))
        tokens = [int(token) for token in tokens]
        self._fed.append(list(tokens))
        text = tokens if cache is None else getattr(cache, "tokens", [])[: cache.length] + tokens
        self._cache_capacity = self.config.context if cache is None else cache.capacity
        if len(text) > (room := min(self._cache_capacity, self.config.context)):
            raise ContextFull(Message("{count} tokens do not fit in {room}", count=len(text), room=room))
        if cache is not None:
            cache.tokens, cache.length = text, len(text)
        return self.ops.upload(toy_logits(self._seed, text, TOY_VOCAB))


def toy_text(seed: int, prompt: Sequence[int], sampling: Sampling) -> Iterator[int]:
    """What a ToyModel writes, without end."""
    text, rng = list(prompt), np.random.default_rng(sampling.seed)
    while True:
        text.append(noisy_choice(toy_logits(seed, text, TOY_VOCAB), sampling, rng))
        yield text[-1]


def _array(t: Tensor) -> np.ndarray:
    return as_argument(t).astype(np.float64)


def _tensor(ops: Ops, array: np.ndarray) -> Tensor:
    """Uploads an array without telling the check's listener."""
    assert type(ops) is Ops  # or an answer could be handed the values
    ops.memory.write(t := ops.memory.empty(array.shape, ops.dtype), array)
    return t
