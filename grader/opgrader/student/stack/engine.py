"""A checkpoint, loaded into the lessons' model and ready to reply."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import psutil
from numba.core.event import install_timer

from opbook import Checkpoint, DType, Replay, Sampling, Tensor
from opbook.inference.checkpoints.weights import HEAD, weight_shapes
from opbook.inference.memory import as_argument
from opgrader.catalog import model_on
from opgrader.errors import UsageError
from opgrader.notebooks.answers import Answers
from opgrader.notebooks.lessons import INFERENCE, OPS, RUNTIME, solutions, solved_answers
from opgrader.student.stack.assemble import ops_from, ported_ops
from opgrader.student.stack.trial import Stack

# A longer prompt is fed in pieces, so that its temporaries do not grow with it.
_PIECE = 256


@dataclass
class Reply:
    """It fills as the tokens come. A rate is None until there is something to measure."""

    tokens: list[int] = field(default_factory=list)
    prefilled: int = 0  # the prompt's tokens that the cache did not hold
    prefill_seconds: float = 0.0
    decode_seconds: float = 0.0

    @property
    def prefill_rate(self) -> float | None:
        return self.prefilled / self.prefill_seconds if self.tokens else None

    @property
    def decode_rate(self) -> float | None:
        return (len(self.tokens) - 1) / self.decode_seconds if len(self.tokens) > 1 else None


class Engine:
    """With no `answers`, it runs the solutions and the lesson's tuned `linear`. `port` is the C++ for `device`."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        dtype: DType,
        capacity: int,
        answers: Stack | None = None,
        device: str = "cpu",
        port: Answers | None = None,
    ) -> None:
        _refuse_if_too_large(checkpoint, dtype, capacity)
        runtime, kernels, lesson = (answers[a] if answers else solutions(a) for a in (RUNTIME, OPS, INFERENCE))
        if device == "cpu":
            ops = ops_from(runtime, kernels if answers else kernels | {"linear": lesson["tuned_linear"]}, dtype)
        else:
            ops = ported_ops(runtime, port or solved_answers(model_on(device)[0]), dtype, device)
        self.model = _Feeder(lesson["Model"](ops, checkpoint.config, lesson["load_weights"](ops, checkpoint)))
        self._conversation = lesson["Conversation"](self.model, capacity)
        self.cache = self._conversation.cache
        # One step compiles the kernels of decode, and plans its replay.
        ops.argmax(self.model.forward([0], self.cache))
        self.cache.length = 0
        self.latest = Reply()

    def reply(self, prompt: Sequence[int], max_new_tokens: int, sampling: Sampling) -> Iterator[int]:
        """Keeps the tokens and their times in `latest`. The clock stops while the reader has a token."""
        self.latest = reply = Reply()
        compiling: list[float] = []
        fed, start = self.model.fed, time.perf_counter()
        tokens = iter(self._conversation.reply(list(prompt), max_new_tokens, sampling))
        with install_timer("numba:compiler_lock", compiling.append):  # a long prompt takes threaded builds
            token = next(tokens, None)
        reply.prefilled, reply.prefill_seconds = self.model.fed - fed, time.perf_counter() - start - sum(compiling)
        # The next prompt will have another length, and so no use for these blocks.
        self.model.ops.allocator.empty_cache()
        while token is not None:
            reply.tokens.append(int(token))
            yield int(token)
            start = time.perf_counter()
            if (token := next(tokens, None)) is not None:
                reply.decode_seconds += time.perf_counter() - start


class _Feeder:
    """Passes for the model."""

    def __init__(self, model: Any) -> None:
        self._model, self._replay, self.fed = model, Replay(model), 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def forward(self, tokens: Sequence[int], cache: Any) -> Tensor:
        for start in range(0, len(tokens), _PIECE):
            logits = self._replay.forward(tokens[start : start + _PIECE], cache)
        self.fed += len(tokens)
        # An overflow in any layer reaches every logit.
        if not np.isfinite(as_argument(logits)[0]):
            raise UsageError(f"The model's logits are not numbers in {logits.dtype}. If that is f16, try --dtype bf16.")
        return logits


def _refuse_if_too_large(checkpoint: Checkpoint, dtype: DType, capacity: int) -> None:
    config = checkpoint.config
    weights = sum(math.prod(shape) for name, shape in weight_shapes(config) if name != HEAD or not config.tied)
    needed = (weights + 2 * config.layers * capacity * config.kv_heads * config.head_dim) * dtype.itemsize
    if needed > (total := psutil.virtual_memory().total):
        sizes = f"take {needed / 1e9:.1f} GB in {dtype}, and this machine has {total / 1e9:.1f} GB"
        raise UsageError(f"The model and a cache of {capacity} tokens {sizes}.")
