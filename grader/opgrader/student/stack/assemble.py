"""`make_ops` and `load_stage`, as a notebook calls them."""

from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from opbook.core.dtypes import DTYPES, DType
from opbook.devices.cpu.port import cpu_port
from opbook.inference.ops import Ops
from opbook.native.cell import Cells
from opbook.ops.plain import PLAIN
from opgrader.errors import UsageError, unknown


def make_ops(
    dtype: DType, workbook: str | Path | None = None, *, device: str = "cpu", cells: Cells | None = None, **kernels: Any
) -> Ops:
    """Operators from the solutions, or from the answers in a workbook. All are built with no checks.

    On the CPU, `kernels` take the place of those of the same name. On another device, a notebook's `cuda_cells` or
    `ascendc_cells` can take the place of its port. "auto" is a CUDA card if there is one, and otherwise its simulator.
    """
    from opgrader.student.stack.answers import INFERENCE, OPS, PARTS, RUNTIME, answers_to
    from opgrader.tasks import ASSIGNMENTS, choose_device, find_device, model_on

    if dtype not in DTYPES.values():
        raise unknown("dtype", str(dtype), DTYPES)
    for name in kernels.keys() - PLAIN.keys():
        raise unknown("operator", name, PLAIN)
    on_cpu = find_device(device) == "cpu"
    if cells if on_cpu else kernels:
        raise UsageError("Python kernels are for the device cpu, and cells for a C++ device, such as nvidia-sim.")
    runtime, ops = answers_to(RUNTIME, workbook), answers_to(OPS, workbook if on_cpu else None)
    for task in PARTS:
        if task not in ASSIGNMENTS[INFERENCE] and not set(task.names) <= {*runtime, *ops, *kernels}:
            raise UsageError(f"The workbook has no answer to {task.id} that can be run. Mend it, and save it.")
    if on_cpu:
        return ops_from(runtime, ops | kernels, dtype)
    assignment, ported = model_on(find_device(device))
    cells = cells or ported.cells_in(answers_to(assignment, workbook))
    return ported.ops_for_a_real_model(runtime, cells, dtype, choose_device(ported, device))


def load_stage(assignment: str, workbook: str | Path | None = None) -> SimpleNamespace:
    """What an earlier notebook defines: its solutions, or the answers in a workbook."""
    from opgrader.student.stack.answers import answers_to
    from opgrader.tasks import find_assignment

    names = answers_to(find_assignment(assignment), workbook)
    return SimpleNamespace(**{name: value for name, value in names.items() if name.isidentifier() and name[0] != "_"})


def ops_from(runtime: Mapping[str, Any], kernels: Mapping[str, Any], dtype: DType) -> Ops:
    return Ops(runtime, cpu_port({op: kernels[op] for op in PLAIN}), dtype)


def plain_ops(dtype: DType) -> Ops:
    """What checks run a model on: the solved runtime, with operators in NumPy."""
    from opgrader.student.stack.answers import RUNTIME, solutions

    return Ops(solutions(RUNTIME), cpu_port({}), dtype)
