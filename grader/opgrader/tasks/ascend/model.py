"""The model, with the student's three operators on the NPU and the rest on the CPU."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from opbook import DType
from opbook.devices.ascend.language import ASCEND_C
from opbook.devices.ascend.port import ascend_port
from opbook.devices.cpu.port import cpu_port
from opbook.inference.ops import Ops, Port
from opbook.native.cell import Cell, Cells
from opbook.native.compile import Target
from opbook.native.session import Session
from opgrader.tasks.ascend import operators
from opgrader.tasks.native.model_task import PortedModelTask


@dataclass(frozen=True, kw_only=True, eq=False)
class AscendModelTask(PortedModelTask):
    language = ASCEND_C

    def port(self, cells: Cells, target: Target, seconds: float) -> tuple[Port, Session]:
        return ascend_port(cpu_port({}), target.device, self._answers(cells), seconds)

    def ops_for_a_real_model(self, runtime: Mapping[str, Any], cells: Cells, dtype: DType, device: str) -> Ops:
        from opgrader.student.stack.answers import OPS, solutions

        return Ops(runtime, ascend_port(cpu_port(solutions(OPS)), device, self._answers(cells))[0], dtype)

    def _answers(self, cells: Cells) -> dict[str, Cell]:
        return {task.functions[0].name: task.answer_in(cells) for task in self.parts}


TASK = AscendModelTask(
    id="ascend.model",
    points=3,
    functions=(),
    beyond=operators.NOR_PADDING,
    parts=operators.TASKS,
    earlier="this runs on your add, swiglu and rms_norm. If one of their checks fails, mend that first.",
)
