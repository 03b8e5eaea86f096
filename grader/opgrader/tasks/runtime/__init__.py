"""The tasks of `1-runtime`."""

from opgrader.tasks.runtime import allocator, casts, copies, device, dispatch, streams, strides, upload, view

TASKS = (
    device.TASK,
    streams.TASK,
    allocator.TASK,
    casts.BF16_TASK,
    casts.F16_TASK,
    strides.TASK,
    view.TASK,
    copies.TASK,
    dispatch.TASK,
    upload.TASK,
)
