"""Runs a rebuilt notebook, and brings back what each check recorded."""

import time

from opgrader.execution import run_cpp, run_python
from opgrader.execution.job import Job, Run
from opgrader.tasks import task_to_run


def run(job: Job) -> Run:
    """Raises Trouble for a failure that is not the notebook's."""
    result, tasks = Run(), [task_to_run(task) for task in job.inputs]
    if problem := job.notebook.metadata.get("opbook", {}).get("problem"):
        for task in tasks:
            result.fail(task.id, "unreadable", problem.removesuffix("."))
        result.notes.append(problem)
        return result
    deadline = time.monotonic() + job.limits.submission_seconds
    run_cpp.run(job, [task for task in tasks if not task.in_python], deadline, result)
    run_python.run(job, [task for task in tasks if task.in_python], deadline, result)
    return result
