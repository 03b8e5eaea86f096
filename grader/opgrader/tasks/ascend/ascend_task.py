"""An Ascend C answer, and what to say about its findings."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from opbook.devices.ascend.language import ASCEND_C
from opgrader.judging.formula import Formula
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case, Drawing, Spec, Task
from opgrader.tasks.native.launcher_task import advising, draw_trace, judge_launcher
from opgrader.tasks.native.vector_task import by_vector_calls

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
_ADVICE_BY_PATTERN = {
    "Cores run at the same time": "two cores' parts overlap. Check where each starts, and the length of its last tile. "
    "An offset that is added to a GM_ADDR counts bytes.",
    "same cache line": "give each core whole lines of 64 bytes, or write through DataCopy.",
    "names no stream": "a launch is <<<cores, nullptr, stream>>>. Wait for that stream, with aclrtSynchronizeStream.",
    "does not wait for it": "call aclrtSynchronizeStream between the launch and the copy.",
    r"s (?!a buffer of)\S+, which .* Nothing makes": "nothing orders the pipes on a TBuf. Pass data in through a VECIN "
    "queue and out through a VECOUT queue, and leave the TBuf to vector calls. Or else use SetFlag and WaitFlag.",
    r"it (?:reads|writes) byte \d+ of \S+, which has": "a copy runs past what was allocated. The last core and the "
    "last tile may have less to do than the others. aclrtMalloc takes bytes, and must leave room for any padding.",
    "array on the host, which has only": "the host's vectors have no padding, so copy just their own length.",
    r"(\d{4,}) of \1 values were not": "nothing at all reaches the output. The destination comes first in a copy, and "
    "the host must wait for the kernel before it takes the result.",
}
IN_ANY_KERNEL = {
    "never set": "set it before its use. Writing a type before a member's name declares a new variable.",
    "on 0 cores": "integer division rounds down, so a short input gets no core. Round up.",
    "flag ": "each SetFlag needs one WaitFlag after it, with the same pipes and the same id.",
    "starts at byte": "every tensor in the Unified Buffer must start at a multiple of 32 bytes.",
    "is in bytes|are in bytes": "multiply the count by the size of an element.",
    "Reciprocal is good": "use Div in its place.",
    "Rsqrt is good": "take a square root, and divide by it.",
    "bytes of work|given as work": "give it a TBuf of its own as work, of count / 64 + 1 floats.",
    "can have at most 8|more than 64": "use fewer queues, or a TBuf for scratch.",
    "InitBuffer has not": "call pipe.InitBuffer for each queue and each TBuf before its first use.",
}


def judge_ascend(formula: Formula, case: Case, observed: Any) -> Iterator[Finding]:
    """What was harmless in itself is the cause, now that the result is wrong."""
    out, notes = observed["outputs"][formula.outputs[0]], observed["notes"]
    for finding in judge_launcher(formula, case, observed):
        if finding.kind == "wrong-value" and "undefined" in notes and np.isnan(out).any():
            finding = Finding("uninitialized", *notes["undefined"])
        elif finding.kind == "wrong-value" and "rough" in notes and not finding.causes:
            message, line, code = notes["rough"]
            finding = replace(finding, text=f"{finding.message}. In {message}", line=line, code=code)
        yield finding


def _case_to_draw(drawn: tuple[Case, ...]) -> Case:
    """The one that is scored on its timeline, or else the largest in f32."""
    return max(drawn, key=lambda case: ("counted" in case.inputs, case.inputs["dtype"] == "f32", case.size))


def ascend_spec(formula: Formula, advice: Mapping[str, str] = ADVICE, **changes: Any) -> Spec:
    advise = advising(advice, _ADVICE_BY_PATTERN | IN_ANY_KERNEL)
    usual = {"judge": partial(judge_ascend, formula), "goals": (by_vector_calls,), "advise": advise}
    return formula.spec(**usual | changes)


def ascend_task(runner: str = "ascend:launcher", **fields: Any) -> Task:
    return Task(runner=runner, language=ASCEND_C, drawings={"timeline": Drawing(_case_to_draw, draw_trace)}, **fields)
