"""An Ascend C answer, and what to say about its findings."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from opbook.core.messages import Message, Text
from opbook.devices.ascend.language import ASCEND_C
from opbook.native.messages import part
from opgrader.judging.formula import Formula
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case, Drawing, Spec, Task
from opgrader.tasks.native.advice import Advice, advising, both, says
from opgrader.tasks.native.launcher_task import draw_trace, judge_launcher, with_note
from opgrader.tasks.native.vector_task import by_vector_calls, with_faulty_runs

ADVICE = {
    "misaligned": "cut the data only at multiples of 32 bytes. For the last piece, round the length up if the buffer "
    "has room for that, or use DataCopyPad.",
    "unwritten": "the tail is dropped: a division among cores or tiles left a remainder, or an offset is wrong.",
    "out-of-bounds": "the last core and the last tile may have less to do than the others. Or else check the units: "
    "InitBuffer and aclrtMalloc take bytes, and the other calls elements.",
    "capacity": "all of a core's buffers must fit in its Unified Buffer together. Keep the tile to a fixed size, and "
    "loop over more tiles.",
    "uninitialized": "a tensor holds rubbish until a copy or a vector call fills it. Check each count and source.",
    "queue": "each tile takes a buffer through AllocTensor, EnQue, DeQue and FreeTensor, once each and in that order.",
    "race": "the pipes run at the same time. A tensor goes from copy-in to the vector unit through a VECIN queue, and "
    "from there to copy-out through a VECOUT queue: fill it, EnQue it, and DeQue it.",
    "device-memory": "a kernel takes only what aclrtMalloc gave, and the host reaches that only through aclrtMemcpy.",
}


def _race_on_scratch(text: Text) -> bool:
    return bool(part(text, "pipe-race")) and not part(text, "queue-buffer")


def _nothing_stored(text: Text) -> bool:
    """Whether nothing was stored in an output that is too long to be only a dropped tail."""
    unwritten = part(text, "unwritten")
    return bool(unwritten and unwritten.arguments["count"] == unwritten.arguments["total"] >= 1000)


_ADVICE_BY_MESSAGE: Advice = {
    "other-core": "two cores' parts overlap. Check where each starts, and the length of its last tile. "
    "An offset that is added to a GM_ADDR counts bytes.",
    "cache-line": "give each core whole lines of 64 bytes, or write through DataCopy.",
    "no-stream": "a launch is <<<cores, nullptr, stream>>>. Wait for that stream, with aclrtSynchronizeStream.",
    "copy-does-not-wait": "call aclrtSynchronizeStream between the launch and the copy.",
    _race_on_scratch: "nothing orders the pipes on a TBuf. Pass data in through a VECIN "
    "queue and out through a VECOUT queue, and leave the TBuf to vector calls. Or else use SetFlag and WaitFlag.",
    both(says("stray-access"), says("past-buffer")): "a copy runs past what was allocated. The last core and the "
    "last tile may have less to do than the others. aclrtMalloc takes bytes, and must leave room for any padding.",
    "past-local": "check the units: InitBuffer takes bytes, and the other calls elements. If they are right, a "
    "count or an offset is more than a tile.",
    "past-host-array": "the host's vectors have no padding, so copy just their own length.",
    _nothing_stored: "nothing at all reaches the output. The destination comes first in a copy, and "
    "the host must wait for the kernel before it takes the result.",
}
IN_ANY_KERNEL: Advice = {
    "never-set": "set it before its use. Writing a type before a member's name declares a new variable.",
    says("core-count", ..., 0): "integer division rounds down, so a short input gets no core. Round up.",
    "flag": "each SetFlag needs one WaitFlag after it, with the same pipes and the same id.",
    "unaligned-tensor": "every tensor in the Unified Buffer must start at a multiple of 32 bytes.",
    **dict.fromkeys(["in-bytes", "gather-offset"], "multiply the count by the size of an element."),
    says("rough", "Reciprocal"): "use Div in its place.",
    says("rough", "Rsqrt"): "take a square root, and divide by it.",
    "work": "give it a TBuf of its own as work, of count / 64 + 1 floats.",
    "too-many-buffers": "use fewer queues, or a TBuf for scratch.",
    "no-init-buffer": "call pipe.InitBuffer for each queue and each TBuf before its first use.",
}


def judge_ascend(formula: Formula, case: Case, observed: Any) -> Iterator[Finding]:
    """The judge of a lesson's task, which forbids the high-level library's ready-made operators."""
    if ready_made := observed["notes"].get("ready-made"):
        yield Finding("forbidden", *ready_made)
    else:
        yield from judge_values(formula, case, observed)


def judge_values(formula: Formula, case: Case, observed: Any) -> Iterator[Finding]:
    """Judges the values. If they are wrong, an undefined or rough value that the simulator noted is the cause."""
    out, notes = observed["outputs"][formula.outputs[0]], observed["notes"]
    if "not_downloaded" in observed["outputs"]:  # the answer has made its own copies
        observed = observed | {"not_stored": {formula.outputs[0]: int(observed["outputs"]["not_downloaded"])}}
    for finding in judge_launcher(formula, case, observed):
        if finding.kind == "wrong-value" and "undefined" in notes and np.isnan(out).any():
            finding = Finding("uninitialized", *notes["undefined"])
        elif finding.kind == "wrong-value" and "rough" in notes and not finding.causes:
            finding = with_note(finding, notes["rough"])
        yield finding


def _case_to_draw(drawn: tuple[Case, ...]) -> Case:
    """The case that is scored on its timeline, or else the largest in f32."""
    return max(drawn, key=lambda case: ("counted" in case.inputs, case.inputs["dtype"] == "f32", case.size))


def ascend_spec(
    formula: Formula, advice: Mapping[str, Text] = ADVICE, on_trial: str = "vector", **changes: Any
) -> Spec:
    advise = advising(advice, {**_ADVICE_BY_MESSAGE, **IN_ANY_KERNEL})
    usual = {"judge": partial(judge_ascend, formula), "goals": (by_vector_calls,), "advise": advise}
    return with_faulty_runs(formula.spec(**usual | changes), unit=on_trial)


def ascend_task(runner: str = "ascend:launcher", **fields: Any) -> Task:
    return Task(runner=runner, language=ASCEND_C, drawings={"timeline": Drawing(_case_to_draw, draw_trace)}, **fields)


def too_many_cycles(cycles: int, most: int, cause: Text) -> Finding:
    text = Message("it takes {cycles:,} cycles in the model, and may take at most {most:,}", cycles=cycles, most=most)
    return Finding("wasted-work", text, causes=(cause,))
