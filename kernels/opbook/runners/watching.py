"""Records what a layer or a forward pass asks of its operators."""

import sys
import traceback
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec

import numpy as np

from opbook import ContextFull, Fault, Tensor
from opbook.core.dtypes import i64
from opbook.core.tracebacks import is_students
from opbook.inference.memory import Block, as_argument, is_dense
from opbook.inference.ops import Call, Ops
from opbook.runners.outcomes import when_the_case_ends

P = ParamSpec("P")

COMPUTING = ("embedding", "rms_norm", "linear", "rope", "self_attention", "swiglu", "add", "decoder_layer")
FEW_NUMBERS = 8  # different ones, as constants are. More could be a result that the host has worked out
_MOST_CALLS = 400


def for_one_case(make: Callable[P, Ops]) -> Callable[P, Ops]:
    """Like `make`, but its `Ops` stops working when the case ends. In a later case, nothing would watch it."""

    def refuse(_: Call) -> None:
        raise Fault("forbidden", "this ops belongs to an earlier case. Use the one that is given now")

    def made(*given: P.args, **named: P.kwargs) -> Ops:
        when_the_case_ends.callback((ops := make(*given, **named)).retire, refuse)
        return ops

    return made


def watch(ops: Ops, weights: Mapping[str, Tensor], action: Callable[[], Any], in_detail: bool = True) -> dict[str, Any]:
    """Runs a layer or a forward pass. `out` is None unless it returned a tensor, and `full` says if it refused."""
    (seen, listen), t = listener(ops, weights, in_detail), None
    try:
        with ops.listening(listen):
            t = action()
    except ContextFull:
        seen["full"] = True
    if type(t) is Tensor and type(t.storage) is Block and t.storage.pool is ops.allocator and is_dense(t):
        seen["out"] = as_argument(t).copy()
    return seen


def listener(ops: Ops, weights: Mapping[str, Tensor], in_detail: bool) -> tuple[Any, Callable[[Call], None]]:
    """What has been seen so far, and the listener that adds to it."""
    names = {t.storage: name for name, t in reversed(list(weights.items())) if isinstance(t, Tensor)}
    seen: dict[str, Any] = {"calls": [], "rows": [], "download": None, "upload": None, "out": None, "full": False}
    uploaded = set[float]()

    def listen(call: Call) -> None:
        first = call.arguments[0]
        if call.op == "argmax" or (call.op == "download" and first.dtype == ops.dtype):
            seen["download"] = _lines()[0]
        if call.op == "upload" and first.dtype != i64:
            uploaded.update(np.unique(as_argument(first)).tolist())
            if len(uploaded) > FEW_NUMBERS:
                seen["upload"] = _lines()[0]
        if call.op in COMPUTING:
            seen["rows"].append([call.op, first.shape[0], first.shape[-1]])
            if in_detail and len(seen["calls"]) < _MOST_CALLS:
                arguments = [_plain(argument, names) for argument in call.arguments]
                seen["calls"].append({"op": call.op, "arguments": arguments, "lines": _lines()})

    return seen, listen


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
