"""In the student's process: what a model asked of its operators, as plain data."""

import sys
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from opbook import ContextFull, Tensor
from opbook.core.source import is_students
from opbook.inference.memory import Block, as_argument, is_dense
from opbook.inference.ops import Call, Ops

COMPUTING = ("embedding", "rms_norm", "linear", "rope", "self_attention", "swiglu", "add", "decoder_layer")
_MOST_CALLS = 400


def watch(ops: Ops, weights: Mapping[str, Tensor], action: Callable[[], Any], in_detail: bool = True) -> dict[str, Any]:
    """Runs a layer or a forward pass. `out` is None unless it returned a tensor, and `full` says if it refused."""
    names = {t.storage: name for name, t in reversed(list(weights.items())) if isinstance(t, Tensor)}
    seen: dict[str, Any] = {"calls": [], "rows": [], "download": None, "out": None, "full": False}

    def listen(call: Call) -> None:
        first = call.arguments[0]
        if call.op == "download" and first.dtype == ops.dtype:
            seen["download"] = _lines()[0]
        if call.op in COMPUTING and len(seen["rows"]) < _MOST_CALLS:
            seen["rows"].append([call.op, first.shape[0], first.shape[-1]])
            if in_detail:
                arguments = [_plain(argument, names) for argument in call.arguments]
                seen["calls"].append({"op": call.op, "arguments": arguments, "lines": _lines()})

    t = None
    try:
        with ops.listening(listen):
            t = action()
    except ContextFull:
        seen["full"] = True
    if isinstance(t, Tensor) and isinstance(t.storage, Block) and is_dense(t):
        seen["out"] = as_argument(t).copy()
    return seen


def _plain(argument: Any, names: Mapping[Any, str]) -> Any:
    """A weight goes by its name."""
    if not isinstance(argument, Tensor):
        return argument if argument is None else float(argument)
    return names.get(argument.storage) or as_argument(argument).copy()


def _lines() -> list[tuple[int | None, str]]:
    """The innermost of the student's lines, and the line of the task's own function that led there."""
    frames = [(frame, line) for frame, line in traceback.walk_stack(sys._getframe()) if is_students(frame)]
    own = [(frame, line) for frame, line in frames if frame.f_code.co_name in ("decoder_layer", "forward")]
    chosen = [frames[0], (own or frames)[0]] if frames else []
    lines = [(line, traceback.FrameSummary(frame.f_code.co_filename, line, "").line or "") for frame, line in chosen]
    return [*lines] or [(None, "")] * 2
