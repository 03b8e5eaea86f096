"""Builds and runs a notebook's C++ in a process of its own. After a broken limit, another does the rest."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence

from opbook.core.errors import Trouble
from opbook.devices import simulator_of
from opbook.native.compile import Target, build_server
from opgrader import environment
from opgrader.execution import outside
from opgrader.execution.job import Job, Run
from opgrader.execution.sandbox.watch import Stop, Watch, out_of_time
from opgrader.execution.scratch import Scratch, read_back, scratch_for
from opgrader.judging.spec import Task

_proven: set[object] = set()  # the sandboxes in which a compiler has been seen to work, with their devices


def run(job: Job, tasks: Sequence[Task], deadline: float, result: Run) -> None:
    order = [cell.id for cell in job.notebook.cells]
    waiting = sorted(tasks, key=lambda task: order.index(task.check_cell_id))
    forgiven: set[str] = set()
    while waiting and time.monotonic() < deadline:
        with scratch_for(job, [task.id for task in waiting]) as scratch:
            stop = _execute(scratch, waiting, deadline)
            while waiting and (record := read_back(scratch.record(waiting[0].id))) is not None:
                task = waiting.pop(0)
                printed = read_back(scratch.printed(task.id), job.limits.output_characters) or b""
                result.records[task.id], result.printed[task.check_cell_id] = record, printed.decode(errors="replace")
        if waiting and stop.kind == "crash" and waiting[0].id not in forgiven:
            forgiven.add(waiting[0].id)  # answers run in another process, so this death may not be theirs
        elif waiting:
            result.fail(waiting.pop(0).id, stop.kind, f"{stop.what} while this answer was being checked")
    for task in waiting:
        stop = out_of_time(job.limits)
        result.fail(task.id, stop.kind, f"{stop.what} before this answer was checked")


def _execute(scratch: Scratch, tasks: Sequence[Task], deadline: float) -> Stop:
    job = scratch.job
    devices = {task.id: job.devices[task.id] for task in tasks}
    used = sorted({name for device in devices.values() for name in (device, simulator_of(device))})
    unproven = [name for name in used if job.sandbox and (job.sandbox, name) not in _proven]
    if job.sandbox:
        # The runtimes are built once, out here. Nothing that is built in there is shared.
        (cache := scratch.folder / "cache" / "opbook").mkdir(parents=True)
        for name in used:
            shutil.copy(build_server(Target(name)), cache)
    order = {"notebook": job.notebook, "devices": devices, "prove": unproven}
    (scratch.folder / outside.ORDER).write_text(json.dumps(order), encoding="utf-8")

    start = f"import {environment.__name__} as e; e.skip_slow_imports(); import {outside.__name__} as o; o.main()"
    command = scratch.command([sys.executable, "-P", "-c", start, str(scratch.folder)])
    with (scratch.folder / "errors").open("wb") as errors, Watch(job.limits, scratch.folder, deadline) as watch:
        process = subprocess.Popen(
            command,
            cwd=scratch.working_folder,
            env=scratch.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
        watch.follow(process.pid)
        assert process.stdout
        with process.stdout:
            ready = process.stdout.read(1)
        process.wait()
    if not ready and time.monotonic() < deadline:
        said = (read_back(scratch.folder / "errors") or b"").decode(errors="replace").strip().splitlines()
        why = watch.stop.what if watch.stop else said[-1] if said else "it did not start"
        advice = " If it needs files outside /usr, list their folders in sandbox_paths." * bool(job.sandbox)
        raise Trouble(f"the C++ could not be run: {why.rstrip('.')}.{advice}")
    _proven.update((job.sandbox, name) for name in unproven if ready)
    return watch.stop or Stop("crash", "the process that ran it died")
