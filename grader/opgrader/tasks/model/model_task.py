"""What the tasks that run a small model have in common."""

from collections.abc import Iterator
from typing import Any

from opbook import Config, DType, Tensor
from opbook.core.draws import Rng
from opbook.core.dtypes import DTYPES
from opbook.core.messages import Message
from opbook.inference.checkpoints.config import Settings, parse_config
from opbook.inference.ops import Ops
from opbook.runners import small
from opbook.runners.model import upload_model
from opgrader.judging.results import Finding
from opgrader.tasks.model.reference import Exact
from opgrader.tasks.model.stand_ins import plain_ops

_ONLY_THE_NEW = "the cache holds the earlier tokens. Compute only the new rows."


def draw_model(rng: Rng, settings: Settings, dtype: DType, stored: DType | None = None) -> tuple[dict[str, Any], Exact]:
    """The part of a case's inputs that holds the model, and the model's reference."""
    weights = small.draw_weights(rng, parse_config(settings), stored or dtype)
    return {"dtype": dtype.name, "settings": settings, "weights": weights}, Exact(settings, weights, dtype)


def size_of(dtype: DType, number: int) -> int:
    """A case's rank for reporting. f32 comes first, since the first operator to stray is plainest to see there."""
    return list(DTYPES).index(dtype.name) * 100 + number


def uploaded(inputs: Any) -> tuple[Ops, Config, dict[str, Tensor]]:
    return upload_model(plain_ops(DTYPES[inputs["dtype"]]), inputs)


def recomputing(seen: Any, config: Config, new: int) -> Iterator[Finding]:
    """Counts the rows that went through each operator in a forward pass on `new` tokens."""
    for op, rows, width in seen["rows"]:
        if rows > new:
            template = "forward was given {new} new token, but put {rows} rows through {op}"
            if new > 1:
                template = "forward was given {new} new tokens, but put {rows} rows through {op}"
            yield Finding("wasted-work", Message(template, new=new, rows=rows, op=op), causes=(_ONLY_THE_NEW,))
            return
        if op == "linear" and width == config.vocab and rows > 1:
            cause = "only the last row's logits are wanted. Slice before lm_head, not after."
            yield Finding("wasted-work", Message("lm_head was given {rows} rows", rows=rows), causes=(cause,))
            return
    done = sum(rows * width for op, rows, width in seen["rows"] if op == "swiglu")
    if (count := sum(op in ("swiglu", "decoder_layer") for op, _, _ in seen["rows"])) > config.layers:
        cause = "all the new tokens go through each layer together, once."
        message = Message("one forward pass ran {count} layers, of {layers}", count=count, layers=config.layers)
        yield Finding("wasted-work", message, causes=(cause,))
    elif done > (needed := new * config.layers * config.inner):  # several rows may have been viewed as one
        template = "swiglu is given {done:,} elements, where the new tokens have {needed:,}"
        yield Finding("wasted-work", Message(template, done=done, needed=needed), causes=(_ONLY_THE_NEW,))
