"""A worker's part: each answer's runs, and then the notebook under papermill."""

import contextlib

from opbook.core.errors import Trouble
from opbook.core.messages import Message
from opbook.runners import wire
from opgrader.execution.attempt import attempt, retried
from opgrader.execution.job import Job, Records, Run


def run(job: Job) -> Run:
    """Raises Trouble for a failure that is not the submission's."""
    result, builds, limit = Run(), dict(job.builds), job.setting.limits.submission_seconds
    left = float(limit)
    for task, order in job.orders.items():
        if left <= 0:
            message = Message("the whole submission's limit of {n} s ran out before this answer was checked", n=limit)
            result.fail(task, "timeout", message)
            continue
        given = {name: data for digest in order.uses for name, data in builds.get(digest, {}).items()}
        # First, and in another sandbox: what it prints and builds is kept, so it must never have seen a hidden input.
        public, hidden = attempt(order, order.public, job.setting, given), None
        if order.hidden and _ran(public.record):
            try:
                hidden = attempt(order, order.hidden, job.setting, public.builds)
            except Trouble:  # its words could be the answer's own
                raise Trouble(f"the run of {task} on the hidden cases was killed, or ran short of room") from None
        builds[order.digest] = public.builds
        result.records[task] = Records(public.record, hidden.record if hidden else None, public.builds)
        left -= public.seconds + (hidden.seconds if hidden else 0)
    if job.cells and left > 0:
        from opgrader.execution.jupyter import run_notebook  # papermill takes a second to import

        result.printed, result.notes = retried(lambda: run_notebook(job, left))
    return result


def _ran(record: bytes) -> bool:
    """Whether it got as far as its cases."""
    with contextlib.suppress(ValueError, TypeError, LookupError):
        return not wire.unpack(record)["faults"]
    return False
