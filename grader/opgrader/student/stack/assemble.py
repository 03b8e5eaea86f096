"""`make_ops` and `load_stage`, as a notebook calls them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

from opbook.core.dtypes import DTYPES, DType
from opbook.devices import target_of
from opbook.devices.ascend.language import ASCEND_C
from opbook.devices.ascend.port import ascend_port
from opbook.devices.cpu.port import cpu_port
from opbook.devices.cuda.port import cuda_port
from opbook.inference.ops import Ops
from opbook.native.cell import Cells
from opbook.ops.plain import PLAIN
from opgrader.catalog import ASSIGNMENTS, choose_device, find_assignment, find_device, model_on
from opgrader.errors import UsageError, unknown
from opgrader.notebooks import lessons
from opgrader.notebooks.answers import Answers, read
from opgrader.notebooks.cpp_cells import answer_in
from opgrader.notebooks.lessons import INFERENCE, OPS, RUNTIME, solutions, without_demos
from opgrader.student.marks import digest_of_answer
from opgrader.student.reports import result_of
from opgrader.student.stack.answers import PARTS, answers_to, written_in
from opgrader.tasks.cuda.efficiency import COALESCING


def make_ops(
    dtype: DType, workbook: str | Path | None = None, *, device: str = "cpu", cells: Cells | None = None, **kernels: Any
) -> Ops:
    """Operators from the solutions, or from the answers in a workbook. All are built with no checks.

    On the CPU, `kernels` take the place of those of the same name. On another device, a notebook's `cuda_cells` or
    `ascendc_cells` can take the place of its port. "auto" is a CUDA card if there is one, and otherwise its simulator.
    """
    if dtype not in DTYPES.values():
        raise unknown("dtype", str(dtype), DTYPES)
    if strangers := kernels.keys() - PLAIN.keys():
        raise unknown("operator", min(strangers), PLAIN)
    on_cpu = find_device(device) == "cpu"
    if cells if on_cpu else kernels:
        raise UsageError("Python kernels are for the device cpu, and cells for a C++ device, such as nvidia-sim.")
    runtime, ops = answers_to(RUNTIME, workbook), answers_to(OPS, workbook if on_cpu else None)
    for task in PARTS:
        if task not in ASSIGNMENTS[INFERENCE] and not set(task.names) <= {*runtime, *ops, *kernels}:
            raise UsageError(f"The workbook has no answer to {task.id} that can be run. Mend it, and save it.")
    runtime = runtime | _unwritten(RUNTIME, workbook)
    if on_cpu:
        port = cpu_port({op: (ops | kernels)[op] for op in PLAIN})
        missing = {op: refuse for op, refuse in _unwritten(OPS, workbook).items() if op in PLAIN.keys() - kernels}
        return Ops(runtime, replace(port, launchers={**port.launchers, **missing}), dtype)
    assignment, ported = model_on(find_device(device))
    answers = written_in(assignment, workbook) if cells is None else Answers()
    if cells is not None and ported.language:
        answers.cpp[ported.language.magic] = cells
    return ported_ops(runtime, answers, dtype, choose_device(ported, device))


def _unwritten(assignment: str, workbook: str | Path | None) -> dict[str, Callable[..., NoReturn]]:
    """For each name of an answer that is still its stub, a function that says so when it is needed."""

    def refuse(task: str, *_: Any) -> NoReturn:
        raise UsageError(f"The workbook's answer to {task} is not written yet. Write it in {assignment}, and save.")

    if workbook is None:
        return {}
    written, blank = written_in(assignment, workbook), read(without_demos(lessons.blank(assignment)))
    stubs = [
        t for t in ASSIGNMENTS[assignment] if t.points and digest_of_answer(t, written) == digest_of_answer(t, blank)
    ]
    return {name: partial(refuse, task.id) for task in stubs for name in task.names}


def load_stage(assignment: str, workbook: str | Path | None = None) -> SimpleNamespace:
    """What an earlier notebook defines: its solutions, or the answers in a workbook."""
    names = answers_to(find_assignment(assignment), workbook)
    return SimpleNamespace(**{name: value for name, value in names.items() if name.isidentifier() and name[0] != "_"})


def ops_from(runtime: Mapping[str, Any], kernels: Mapping[str, Any], dtype: DType) -> Ops:
    return Ops(runtime, cpu_port({op: kernels[op] for op in PLAIN}), dtype)


def ported_ops(runtime: Mapping[str, Any], answers: Answers, dtype: DType, device: str) -> Ops:
    """Operators on a C++ device, for a real model."""
    ported = model_on(device)[1]
    assert ported.language
    written = answers.cpp[ported.language.magic]
    cells = {part.functions[0].name: answer_in(written, part) for part in ported.parts}
    if ported.language is ASCEND_C:
        return Ops(runtime, ascend_port(cpu_port(solutions(OPS)), device, cells)[0], dtype)
    if result_of(COALESCING, answers, device=device).status == "pass":  # then one row goes through matvec
        cells["matvec"] = answer_in(written, COALESCING)
    return Ops(runtime, cuda_port(target_of(device, checked=False), answer_in(written, ported.parts[0]), cells), dtype)
