"""What the scripts of `8-serving` may use."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from opbook import Chunk, Config, DType, Group, Request, Sampling, Tensor, bf16, f16, f32
from opbook.core.draws import normal, rounded
from opbook.core.dtypes import i64
from opbook.core.errors import Fault
from opbook.core.messages import Message
from opbook.devices.cpu.port import cpu_port
from opbook.inference.checkpoints.config import Settings, parse_config
from opbook.inference.memory import as_argument
from opbook.inference.ops import Call, Ops
from opbook.ops.plain import PLAIN, store
from opbook.runners import small
from opbook.runners.model import upload_model
from opbook.runners.model_probes import shares
from opbook.runners.program import Namespace
from opbook.runners.watching import FEW_NUMBERS

__all__ = [
    "Chunk",
    "Group",
    "Sampling",
    "Watcher",
    "bf16",
    "block_of",
    "codes_of",
    "counts",
    "f16",
    "f32",
    "names",
    "np",
    "pretend",
    "random_blocks",
    "random_values",
    "request",
    "run_out",
    "scales_of",
    "shares",
    "small_model_on",
    "trials",
]

FAMILIES = {"llama": small.llama, "qwen2": small.qwen2, "qwen3": small.qwen3, "llama3": small.llama3}
_MOST_STEPS = 200


def numpy_ops(parts: Namespace, dtype: DType) -> Ops:
    """Operators in NumPy, with the known-good attention that `parts` may hold."""
    attention = {"paged_attention": partial(store, parts["plain_attention"])} if "plain_attention" in parts else {}
    return Ops(parts, cpu_port({}, plain=PLAIN | attention), dtype)


def random_values(seed: int, shape: Any, dtype: DType = f32, scale: float = 1.0) -> np.ndarray:
    return normal(np.random.default_rng(seed), shape, dtype, scale)


def block_of(*first: float) -> np.ndarray:
    """A matrix of one block, which has these weights and then zeros."""
    return rounded([[*first, *[0] * (32 - len(first))]], f32)


def random_blocks(seed: int, shape: tuple[int, int, int]) -> np.ndarray:
    blocks = np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)
    blocks[..., :2] = random_values(seed, (*shape[:2], 1), f16).view(np.uint8)
    return blocks


def scales_of(blocks: np.ndarray) -> np.ndarray:
    """The first two bytes of each block, read as an f16."""
    return np.ascontiguousarray(blocks[..., :2]).view("<f2").ravel().astype(float)


def codes_of(blocks: np.ndarray) -> np.ndarray:
    """The other bytes, block after block. Those of Q8_0 are signed."""
    return blocks[..., 2:].ravel().view(np.int8 if blocks.shape[2] == 34 else np.uint8)


def small_model(family: str, seed: int, dtype: DType) -> tuple[Settings, small.Weights]:
    settings = FAMILIES[family](rng := np.random.default_rng(seed), num_hidden_layers=2)
    return settings, small.draw_weights(rng, parse_config(settings), dtype)


def small_model_on(ops: Ops, family: str, seed: int, eos: tuple[int, ...] = ()) -> tuple[Config, dict[str, Tensor]]:
    settings, weights = small_model(family, seed, ops.dtype)
    _, config, uploaded = upload_model(ops, {"settings": settings, "weights": weights})
    return replace(config, eos=eos), uploaded


class Watcher:
    """Notes the calls of some `Ops`, since it was made or cleared."""

    def __init__(self, *devices: Ops) -> None:
        self._calls: dict[str, list[tuple[int, list[Any]]]] = defaultdict(list)
        self._devices, self._listening = len(devices), contextlib.ExitStack()
        for rank, ops in enumerate(devices):
            self._listening.enter_context(ops.listening(partial(self._note, rank)))

    def _note(self, rank: int, call: Call) -> None:
        def kept(argument: Any) -> Any:
            """Indices by their values, and other tensors by their shapes."""
            if not isinstance(argument, Tensor):  # the answer keeps its array, and could change it
                return argument.copy() if isinstance(argument, np.ndarray) else argument
            return as_argument(argument).tolist() if argument.dtype == i64 else argument.shape

        self._calls[call.op.removeprefix("scaled_")].append((rank, list(map(kept, call.arguments))))

    def clear(self) -> None:
        self._calls.clear()

    def given(self, op: str, at: int) -> Any:
        """One argument of the first call of an operator, whose output counts as the first."""
        return next((arguments[at] for _, arguments in self._calls[op]), [])

    def ever_given(self, op: str, at: int) -> list[int]:
        """The indices in one argument of any call of an operator, in order and once each."""
        return sorted({index for _, arguments in self._calls[op] for index in arguments[at]})

    def lengths(self, wanted: list[int]) -> list[int]:
        """Those that `paged_attention` has had. If the wanted ones are there, others are of a text's earlier rows."""
        given = self.ever_given("paged_attention", 6)
        return wanted if set(wanted) <= set(given) else given

    def downloaded(self) -> int:
        """How many floats have come to the host. An argmax can tell of all that it has compared."""
        arrays = [array for _, (_, array) in self._calls["download"] if array.dtype.kind != "i"]
        return sum(array.size for array in arrays) + sum(int(np.prod(given[2])) for _, given in self._calls["argmax"])

    def uploaded_numbers(self, *given: np.ndarray) -> bool:
        """Whether more than a few different floats have been uploaded, other than those of these arrays."""
        arrays = [np.float32(array).ravel() for _, (out, array) in self._calls["upload"] if isinstance(out, tuple)]
        known = np.concatenate([[], *map(np.ravel, given)])
        return len(np.setdiff1d(np.concatenate([[], *arrays]), known)) > FEW_NUMBERS

    def rows(self, op: str) -> list[int]:
        """The rows of each call's output."""
        return [arguments[0][0] for _, arguments in self._calls[op]]

    def rows_projected(self, vocab: int) -> list[int]:
        """The different numbers of rows that `linear` has had, other than in the last projection."""
        return sorted({out[0] for _, (out, *_) in self._calls["linear"] if out[1] != vocab})

    def floats(self, op: str) -> list[int]:
        """How many each device has uploaded or sent."""
        return self._by_device(op, lambda shape, *_: int(np.prod(shape)) if isinstance(shape, tuple) else 0)

    def products(self) -> list[int]:
        """How many multiplications each device has done in `linear`."""
        return self._by_device("linear", lambda out, x, *_: out[0] * out[1] * x[1])

    def _by_device(self, op: str, amount: Callable[..., int]) -> list[int]:
        return [sum(amount(*given) for at, given in self._calls[op] if at == rank) for rank in range(self._devices)]


def request(name: str, tokens: list[int], new: int, sampling: Sampling | None = None) -> Request:
    vars(made := Request(tokens, new, sampling or Sampling()))["name"] = name
    return made


def names(requests: Iterable[Any]) -> list[str]:
    return [each.name for each in requests]


def counts(batch: Iterable[tuple[Any, int]]) -> list[tuple[str, int]]:
    return [(each.name, count) for each, count in batch]


def pretend(scheduler: Any, batch: Iterable[tuple[Request, int]]) -> None:
    """Does what an engine would with a batch, with no model."""
    for each, count in list(batch):
        each.computed += count
        if each.computed == len(each.tokens):
            each.tokens.append(0)
        if len(each.reply) == each.max_new_tokens:
            scheduler.remove(each)


def run_out(engine: Any) -> None:
    """Steps until no request is left."""
    for _ in range(_MOST_STEPS):
        if not engine.scheduler.running and not engine.scheduler.waiting:
            return
        engine.step()
    template = "requests are left after {steps} steps. Does `computed` advance, and does a finished one leave?"
    raise Fault("wrong-value", Message(template, steps=_MOST_STEPS))


def trials(count: int, seed: int, verify: Callable[..., Sequence[int]], *arguments: Any) -> list[list[int]]:
    rng = np.random.default_rng(seed)
    return [[int(token) for token in verify(*arguments, rng)] for _ in range(count)]
