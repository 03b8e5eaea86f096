"""The model, on the student's CUDA runtime and operators."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from opbook import DType
from opbook.devices.cuda.language import CUDA
from opbook.devices.cuda.port import cuda_port
from opbook.inference.ops import Ops, Port
from opbook.native.cell import Cells
from opbook.native.compile import Target
from opbook.native.session import Session
from opgrader.notebooks import cpp_cells
from opgrader.tasks.cuda import efficiency, operators, runtime
from opgrader.tasks.native.model_task import PortedModelTask


def port_of(cells: Cells, target: Target, with_matvec: bool = False, seconds: float = 0) -> Port:
    tasks = [*operators.TASKS, *[efficiency.COALESCING] * with_matvec]
    answers = {task.functions[0].name: task.answer_in(cells) for task in tasks}
    return cuda_port(target, runtime.TASK.answer_in(cells), answers, seconds)


@dataclass(frozen=True, kw_only=True, eq=False)
class CudaModelTask(PortedModelTask):
    language = CUDA

    def port(self, cells: Cells, target: Target, seconds: float) -> tuple[Port, Session]:
        return (port := port_of(cells, target, seconds=seconds)), port.runtime.session

    def ops_for_a_real_model(self, runtime: Mapping[str, Any], cells: Cells, dtype: DType, device: str) -> Ops:
        """One row goes through `matvec`, if that is written and passes its check."""
        from opgrader.student.live import check_in_process

        matvec = check_in_process(efficiency.COALESCING, {cpp_cells.variable(CUDA): cells}, device=device)
        return Ops(runtime, port_of(cells, Target(device, checked=False), matvec.status == "pass"), dtype)


TASK = CudaModelTask(
    id="cuda.model",
    points=6,
    functions=(),
    parts=(runtime.TASK, *operators.TASKS),
    earlier="this runs on your runtime and your eight operators. If one of their checks fails, mend that first.",
)
