"""The tasks of `8-serving`."""

from opgrader.tasks.serve import (
    attention,
    blocks,
    engine,
    forward,
    linear,
    parallel,
    prefix,
    quantize,
    schedule,
    speculate,
)

TASKS = tuple(
    module.TASK
    for module in (quantize, linear, blocks, attention, forward, schedule, prefix, speculate, parallel, engine)
)
