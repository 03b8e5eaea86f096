"""The model, on the student's CUDA runtime and operators."""

from opgrader.tasks.cuda import operators, runtime
from opgrader.tasks.native.model_task import ported_model

TASK = ported_model(
    (runtime.TASK, *operators.TASKS),
    "this runs on your runtime and your eight operators. If one of their checks fails, mend that first.",
    id="cuda.model",
    points=6,
    runner="cuda:model",
    rests_on_parts=True,
)
