"""What the tasks that run a small model have in common."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from opbook import Config, DType, Tensor
from opbook.core.dtypes import DTYPES
from opbook.inference.checkpoints.config import Settings, parse_config
from opbook.inference.checkpoints.weights import EMBEDDING, HEAD
from opbook.inference.ops import Ops
from opbook.runners.rules import Rules
from opgrader.judging.numbers import Rng
from opgrader.judging.results import Finding
from opgrader.judging.spec import Task
from opgrader.student.stack.assemble import plain_ops
from opgrader.tasks.model import small
from opgrader.tasks.model.reference import Exact
from opgrader.tasks.model.rules import MODEL_RULES


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelTask(Task):
    rules: Rules = field(default=MODEL_RULES)


def draw_model(rng: Rng, settings: Settings, dtype: DType, stored: DType | None = None) -> tuple[dict[str, Any], Exact]:
    """The part of a case's inputs that holds the model, and the model's reference."""
    weights = small.draw_weights(rng, parse_config(settings), stored or dtype)
    return {"dtype": dtype.name, "settings": settings, "weights": weights}, Exact(settings, weights, dtype)


def size_of(dtype: DType, number: int) -> int:
    """A report shows a case in f32 if it can, where the first operator to stray is plainest to see."""
    return list(DTYPES).index(dtype.name) * 100 + number


def upload_model(inputs: Any) -> tuple[Ops, Config, dict[str, Tensor]]:
    ops = plain_ops(DTYPES[inputs["dtype"]])
    weights = {name: ops.upload(array) for name, array in inputs["weights"].items()}
    weights.setdefault(HEAD, weights[EMBEDDING])
    return ops, parse_config(inputs["settings"]), weights


def recomputing(seen: Any, config: Config, new: int) -> Iterator[Finding]:
    """Counts the rows that went through each operator in a forward pass on `new` tokens."""
    for op, rows, width in seen["rows"]:
        if rows > new:
            message = f"forward was given {new} new token{'s' * (new > 1)}, but put {rows} rows through {op}"
            yield Finding(
                "wasted-work", message, causes=("the cache holds the earlier tokens. Compute only the new rows.",)
            )
            return
        if op == "linear" and width == config.vocab and rows > 1:
            cause = "only the last row's logits are wanted. Slice before lm_head, not after."
            yield Finding("wasted-work", f"lm_head was given {rows} rows", causes=(cause,))
            return
    if (count := sum(op in ("swiglu", "decoder_layer") for op, _, _ in seen["rows"])) > config.layers:
        cause = "all the new tokens go through each layer together, once."
        yield Finding("wasted-work", f"one forward pass ran {count} layers, of {config.layers}", causes=(cause,))
