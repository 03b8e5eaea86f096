"""The tasks of `2-ops`. PyTorch is imported only by the functions that compute references."""

from opgrader.tasks.ops import add, argmax, block, embedding, linear, rearrange, rms_norm, rope, self_attention, swiglu

TASKS = tuple(
    module.TASK for module in (add, embedding, argmax, swiglu, rms_norm, linear, rope, self_attention, rearrange, block)
)
