"""An answer that is part of the sparse library: how it is called, and what to say about its findings."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from opbook.core import watchdog
from opbook.core.dtypes import poisoned
from opbook.core.pictures import Picture
from opbook.devices.ascend import sparse
from opbook.devices.ascend.loads import Load, show_loads
from opbook.native.cell import Cell, Cells, only_code
from opbook.native.diagnostics import Library
from opbook.native.functions import Function
from opbook.native.session import Session
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case
from opgrader.tasks.ascend.ascend_task import ADVICE, IN_ANY_KERNEL, AscendTask
from opgrader.tasks.sparse.matrices import POWER_LAW

POINTERS = "rowPtr", "colInd", "values", "x", "y", "stream"
VALID = "this call is valid. Which of your tests refuses it?"

_ADVICE = {kind: ADVICE[kind] for kind in ("queue", "race")} | {
    "out-of-bounds": "InitBuffer takes bytes, and a buffer must hold all that is put in it. A row can be longer than "
    "a tile, and its last tile shorter than the others.",
    "capacity": "all the buffers must fit in the Unified Buffer together. If the host sizes them, it must refuse an x "
    "that leaves no room, and round a tile's length down, not up. Beware of an unsigned difference below zero.",
    "uninitialized": "past a row's last element, a tile holds rubbish. Give each call the right count, or the right "
    "mask, and start each sum at 0.",
    "misaligned": "a row starts and ends anywhere, and the arrays have no padding, so copy exactly its elements.",
    "device-memory": "the descriptors, alpha and beta are on the host, and the arrays on the device. A kernel takes "
    "the arrays' addresses, and copies of the numbers.",
}
_ADVICE_BY_PATTERN = {
    "Gather's offsets": "a column index counts floats. Multiply it by 4, with Muls on the int32_t tensor.",
    "bad address": "is a pointer followed before it has been tested for null?",
    "divided by zero": "a count of cores or of groups is 0. Round up, and return early when there are no rows.",
    "Reg::Store writes byte": "it stores all of its mask's lanes. For a sum, use a mask of one.",
    "Reg::Gather reads byte": "on registers, Gather's indices count elements. Its mask must leave out the rubbish.",
    "Reg::Load reads (?:element|past)": "a load fills every lane, the last ones with rubbish. Keep those out of the "
    "Gather and the product, with the mask from UpdateMask.",
    r"it reads [xB]\[": "find the column first: it is colInd[j], and not j.",
    "same cache line": "give each core whole groups of 16 rows, so that no two write one line of 64 bytes.",
    "Cores run at the same time": "two cores have the same row. Check where each starts, and how far it steps. In "
    "SIMT, the step is all the threads of all the cores.",
    "no barrier in between": "two threads reach one element. Start each at blockIdx.x * blockDim.x + threadIdx.x, and "
    "step by gridDim.x * blockDim.x.",
    r"it (?:reads|writes) \S+\], but": "row r is the elements from rowPtr[r] up to rowPtr[r + 1], but not that one. "
    "Check the bounds of each loop: the last core, thread or tile may have less to do than the others, and a "
    "copy must not be rounded up.",
    r"^[^:]*: DataCopy\w* writes .* Nothing makes": "a copy fills a TBuf that is still being read. Before you reuse "
    "it, use SetFlag and WaitFlag with HardEvent::V_MTE2.",
    r"which DataCopy\w* writes .* Nothing makes": "nothing waits for the copy. Take the tensor through a queue, or use "
    "SetFlag and WaitFlag with HardEvent::MTE2_V.",
    "LocalMemBar": "keep the value in a register, or put LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>() between.",
    "launch bound": "write __launch_bounds__(2048) before the function's type, or ask for fewer threads.",
    "for 0 threads": "set the threads in the tiling data, and round them up.",
    "a core runs 1 to": "cap the threads at 2048. The loop's stride takes care of the rows that are left.",
    "another thread's own": "pass numbers and __gm__ pointers by value, and never the address of a variable.",
    "a register that": "a register holds nothing at first, and keeps nothing from one vector function to the next.",
    "Reg::(?:Load|Store) is given": "a whole register moves at a multiple of 32 bytes only.",
}


@dataclass(frozen=True)
class Refusal:
    """What a call must return, without launching anything."""

    status: str
    cause: str


@dataclass(frozen=True, kw_only=True, eq=False)
class SparseTask(AscendTask):
    """A case's "fields" replace those that follow from its arguments."""

    draws: Callable[..., Iterable[Any]] = field(default=lambda *_: ())
    reference: Callable[..., Any] = field(default=lambda **_: ())
    advice: Mapping[str, str] = field(default_factory=lambda: _ADVICE)
    outputs: tuple[str, ...] = ("y",)
    links: bool = False  # whether its kernel may be in another cell

    advice_by_pattern = _ADVICE_BY_PATTERN | IN_ANY_KERNEL
    has_loads: ClassVar[bool] = True

    def assemble(self, cells: Cells, text: str) -> Cell:
        """As a linker would, it adds the last cell that defines each kernel_do which this one lacks."""
        alone, linked = cells.with_headers(text), {}
        for name in re.findall(r"\b\w+_kernel_do\b", only_code(text)) if self.links else ():
            defines = Function(name).defined_in
            found = next(((other, file) for other, file in cells.texts[::-1] if defines(other)), None)
            if found and not any(map(defines, alone.files.values())):
                linked[found[1] or f"{name.removesuffix('_do')}.cpp"] = found[0]
        return cells.with_headers(text, linked)

    def call(self, session: Session, library: Library, inputs: Any, tracing: bool) -> dict[str, np.ndarray]:
        arguments = {name: _nan_as_poison(value) for name, value in inputs["arguments"].items()}
        *_, x_name, y_name = arrays = [name for name, value in arguments.items() if isinstance(value, np.ndarray)]
        session.call("opbook_ascend_set_device")
        module, outputs = session.load(library), {y_name: arguments[y_name]}
        addresses = session.upload(outputs, arguments)
        valid = dict(zip(POINTERS, [*map(addresses.get, arrays), session.stream], strict=True))
        valid |= _sizes(arguments, arguments[x_name], arguments[y_name])
        split = np.array(inputs.get("firstRow", [0]), np.uint32)
        fields = valid | {"numBlocks": len(split) - 1} | inputs.get("fields", {})

        session.start_trace(tracing)
        status = sparse.call(session, module, self.functions[0], fields, split.tobytes(), watchdog.LOOP_SECONDS)
        seen = {"status": np.array([status]), "handed": np.frombuffer(session.reply, np.float64)}
        seen["given"] = np.array([fields[name] for name in POINTERS])
        seen["waited"] = np.array([session.call("opbook_is_idle", session.stream)])
        return seen | session.collect(addresses, outputs, watchdog.LOOP_SECONDS)

    def examine(self, session: Session, cell: Cell, inputs: Any) -> dict[str, Any]:
        launches = session.events().launches
        elsewhere = not all(launch.on_given_stream for launch in launches)
        return super().examine(session, cell, inputs) | {"elsewhere": elsewhere}

    def judge_call(self, case: Case, observed: Any) -> Iterator[Finding]:
        """The status, and the manners that a library's caller relies on."""
        refusal = case.expected if isinstance(case.expected, Refusal) else None
        status, right = status_of(observed), refusal.status if refusal else "SUCCESS"
        if status != right:
            cause = refusal.cause if refusal else case.inputs.get("valid because", VALID)
            yield Finding("status", f"it returns {status}, expected {right}", causes=(cause,))
        elif refusal and observed["launches"]:
            cause = "return before anything is launched."
            yield Finding("launch", f"it returns {status}, but has launched a kernel", causes=(cause,))
        elif observed["elsewhere"]:
            cause = "the caller waits for its own stream only. Pass that on, as far as <<<cores, nullptr, stream>>>."
            yield Finding("launch", "a kernel is launched on another stream than the handle's", causes=(cause,))
        elif observed["launches"] and observed["outputs"]["waited"][0]:
            cause = "a library queues its kernel and returns, so that the caller can queue more. Do not synchronise."
            yield Finding("launch", "the host waits for the kernel", causes=(cause,))

    def advise(self, finding: Finding) -> str:
        is_judged = finding.causes and finding.kind not in ("wrong-value", "unwritten")
        return finding.causes[0] if is_judged else super().advise(finding)

    def rules_out(self, cause: str, passed: Case) -> bool:
        return isinstance(passed.expected, tuple) and super().rules_out(cause, passed)

    def draw_errors(self, case: Case, observed: Any) -> Picture | None:
        return super().draw_errors(case, observed) if isinstance(case.expected, tuple) else None

    def unpack(self, case: Case) -> tuple[Any, Any]:
        if isinstance(case.expected, tuple):
            return super().unpack(case)
        return tuple(map(np.copy, case.inputs["arguments"].values())), getattr(case.expected, "status", case.expected)

    def how_to_try(self, case: Case) -> str:
        return super().how_to_try(case) if isinstance(case.expected, tuple) else ""

    def case_to_draw(self, drawn: tuple[Case, ...]) -> Case:
        return max(drawn, key=lambda case: (POWER_LAW in case.traits, case.size))

    def loads(self, cells: Cells, inputs: Any, device: str) -> Picture:
        arguments, split = inputs["arguments"], inputs.get("firstRow", ())
        launches = self.traced(cells, inputs, device).launches
        cycles = [0] * max(len(split) - 1, 1, *(core.index + 1 for cores in launches for core in cores))
        for core in (core for cores in launches for core in cores):
            cycles[core.index] += core.cycles
        cols = len(arguments["x" if "x" in arguments else "B"])
        return show_loads(arguments["rowPtr"], arguments["colInd"], cols, [Load("Your kernel", cycles, split)], device)


def status_of(observed: Any) -> str:
    status = int(observed["outputs"]["status"][0])
    return sparse.STATUSES[status] if 0 <= status < len(sparse.STATUSES) else f"{status}, which is no status"


def _sizes(arguments: Mapping[str, Any], x: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    sizes = {"rows": len(arguments["rowPtr"]) - 1, "cols": len(x), "nnz": len(arguments["values"])}
    for side, array in {"x": x, "y": y}.items():
        sizes |= {f"{side}Rows": len(array), f"{side}Cols": arguments.get("n", 1), f"{side}Ld": array.shape[-1]}
    return sizes | {name: arguments[name] for name in ("alpha", "beta")}


def _nan_as_poison(value: Any) -> Any:
    """Arithmetic changes this NaN, so one that comes back the same was never stored."""
    if not isinstance(value, np.ndarray) or value.dtype.kind != "f":
        return value
    return np.where(np.isnan(value), poisoned(value.shape, value.dtype), value)
