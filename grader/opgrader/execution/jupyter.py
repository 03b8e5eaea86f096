"""Runs a notebook under papermill, for what its cells print, or for nbgrader's test cells.

It is given no inputs of opbook's tasks, and no score of theirs rests on it.
"""

import asyncio
import inspect
import os
from collections import Counter
from dataclasses import replace
from typing import Any

import papermill
import zmq
from jupyter_client.channels import AsyncZMQSocketChannel
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode, v4

from opbook.core.errors import Trouble
from opbook.core.messages import Message, Text, verbatim
from opbook.devices.triton.extra import TRITON
from opbook.runners.rules import OUT_OF_REACH
from opgrader.execution import child, preamble
from opgrader.execution.job import Ending, Job, Tests
from opgrader.execution.sandbox.view import environment
from opgrader.execution.scratch import RunFolder, run_folder
from opgrader.execution.watch import TROUBLE, Stop, Watch
from opgrader.notebooks.files import without_surrogates

KERNEL_MODULE = "ipykernel.kernelapp"
_FLOOD_MB = 256  # a cell that prints more is stopped, before it fills the grader's memory
_MOST_NOTES = 20
_MOST_STOPS = 6


def run_notebook(job: Job, seconds: float) -> tuple[dict[str, str], list[Text]]:
    """What each cell printed, and notes on those that failed. `seconds` is for all of them."""
    kernel = _executed(job, seconds)
    return kernel.printed, kernel.notes[:_MOST_NOTES]


def errors_in(job: Job) -> dict[str, tuple[str, Text]]:
    """By cell, the name and the text of the error that ends it."""
    return _executed(job, job.setting.limits.submission_seconds).errors


def run_tests(job: Job, tests: Tests, seconds: float) -> dict[str, Ending]:
    """A cell that hangs or kills Python is left out, and the others run again, so that it costs only its own tests."""
    job, endings = replace(job, cells=dict(tests.cells), files=tests.files), {}
    for _ in range(_MOST_STOPS):
        kernel = _executed(job, seconds, with_packages=True)
        for cell in kernel.reached:
            error, text = kernel.errors.get(cell, ("", kernel.values.get(cell, "")))
            text = without_surrogates(text) if isinstance(text, str) else text
            endings[cell] = Ending(error, text, kernel.printed.get(cell, ""))
        seconds -= kernel.used
        if not kernel.was_stopped or seconds <= 0:
            break
        job = replace(job, cells={cell: source for cell, source in job.cells.items() if cell != kernel.cell})
    return endings


def _executed(job: Job, seconds: float, with_packages: bool = False) -> "_Kernel":
    with run_folder() as folder:
        for name, data in job.files.items():
            (folder.work / name).parent.mkdir(parents=True, exist_ok=True)
            (folder.work / name).write_bytes(data)
        kernel = _Kernel(job, folder, seconds, with_packages)
        stop = kernel.execute()
        if stop and (kernel.cell is None or stop.kind == TROUBLE):
            why = child.Child(folder, None).last_words() if stop.kind == "crash" else stop.reason
            raise Trouble(Message("the notebook could not be run: {why}", why=why))
    if stop:
        kernel.was_stopped = True
        kernel.note(
            "The cell that begins {start!r} was left out, with the output of those below it: {reason}.",
            reason=stop.reason,
        )
        kernel.errors[kernel.cell or ""] = stop.kind, stop.reason
    return kernel


class _Kernel:
    """One Jupyter kernel's life: in the sandbox, within the limits, and with its output kept as text."""

    def __init__(self, job: Job, folder: RunFolder, seconds: float, with_packages: bool) -> None:
        self.cell: str | None = None  # the last of the notebook's that was started
        self.printed: dict[str, str] = {}
        self.notes: list[Text] = []
        self.errors: dict[str, tuple[str, Text]] = {}
        self.values: dict[str, str] = {}  # each cell's last, as text
        self.reached: list[str] = []
        self.was_stopped = False
        self._hidden = ("opgrader",) if with_packages else OUT_OF_REACH
        self._job, self._folder, self._limits, self._seconds = job, folder, job.setting.limits, seconds
        self._watch = Watch(self._limits, folder.scratch, min(seconds, self._limits.cell_seconds))
        self._sent: Counter[str] = Counter()

    @property
    def used(self) -> float:
        return self._watch.used

    def execute(self) -> Stop | None:
        """Runs every cell, whatever each raises, unless something stops the kernel."""
        notebook = v4.new_notebook(
            metadata={"kernelspec": {"name": "python3", "display_name": "", "language": "python"}}
        )
        has_triton = TRITON in self._job.needs
        notebook.cells = [
            v4.new_code_cell(
                f"exec({inspect.getsource(preamble)!r}, {{'__name__': 'preamble', 'triton': {has_triton}}})"
            ),
            *(v4.new_code_cell(source, metadata={"name": name}) for name, source in self._job.cells.items()),
        ]
        with self._watch:
            try:
                papermill.execute_notebook(
                    notebook,
                    None,
                    progress_bar=False,
                    allow_errors=True,
                    iopub_timeout=600,  # the default of a few seconds can pass on a busy machine
                    start_timeout=600,
                    shutdown_kernel="immediate",
                    kernel_manager_class=self._manager(),
                    on_cell_execute=self._before_cell,
                    on_cell_executed=self._after_cell,
                )
            except DeadKernelError:
                self._watch.end(Stop("crash", "the Python process died"))
            except Exception as error:  # the kernel's messages are whatever its code chose to send
                self._watch.end(Stop("crash", Message("Jupyter failed ({why})", why=repr(error)[:200])))
        return self._watch.stop

    def note(self, template: str, **arguments: Any) -> None:
        """About the latest cell."""
        start = self._job.cells[self.cell or ""].strip().partition("\n")[0][:60]
        self.notes.append(Message(template, start=start, **arguments))

    def _before_cell(self, cell: NotebookNode, **_: Any) -> None:
        self.cell = cell.metadata.get("name")
        self.reached += filter(None, [self.cell])
        self._watch.restart()

    def _after_cell(self, execute_reply: dict[str, Any], **_: Any) -> None:
        reply = execute_reply["content"]
        if reply["status"] != "ok" and self.cell is None:
            raise RuntimeError(reply.get("evalue"))
        if reply["status"] != "ok":
            self.errors[self.cell or ""] = str(reply.get("ename")), str(reply.get("evalue"))[:200]
            template = (
                "The cell that begins {start!r} stops with {error}. That costs points only if an answer needs the line."
            )
            self.note(template, error=without_surrogates(f"{reply.get('ename')}: {reply.get('evalue')}"[:200]))
        if self._watch.used > self._seconds:
            self._watch.end(Stop("timeout", "the whole submission's time ran out"))
        if self._watch.stop:
            raise DeadKernelError

    def _keep(self, message: dict[str, Any]) -> None:
        """Only text: a student's HTML would run in the instructor's browser."""
        kind, content = message["msg_type"], message["content"]
        if self.cell is None or kind not in ("stream", "error", "display_data", "execute_result"):
            return
        if kind == "error":
            text = f"{content.get('ename')}: {content.get('evalue')}\n"
        else:
            text = str(content.get("text")) if kind == "stream" else f"{content['data'].get('text/plain', '')}\n"
        if kind == "execute_result":
            self.values[self.cell] = text.strip()[:200]
        room = self._limits.output_characters - self._sent[self.cell]
        self._sent[self.cell] += len(text)
        if room >= 0:
            kept = without_surrogates(text[:room])
            if len(text) > room:
                kept += verbatim("\n... the rest of this output is cut\n")
                self.note(
                    "The cell that begins {start!r} printed over {n:,} characters, and the rest is cut.",
                    n=self._limits.output_characters,
                )
            self.printed[self.cell] = self.printed.get(self.cell, "") + kept
        if self._sent[self.cell] > _FLOOD_MB << 20:
            self._watch.end(Stop("limit", Message("over {n} MB was printed", n=_FLOOD_MB)))

    def _start(self, connection_file: str) -> child.Child:
        folder, sandbox = self._folder, self._job.setting.sandbox
        variables = environment(folder.scratch) if sandbox else dict(os.environ)
        running = child.start(
            folder,
            KERNEL_MODULE,
            variables | {"IPYTHONDIR": str(folder.scratch / "ipython")},
            policy=sandbox.policy(folder.scratch, self._limits, (), self._hidden) if sandbox else None,
            working_folder=self._job.setting.folder,
            jupyter=connection_file,
            hidden_packages=["debugpy"],  # a tenth of the kernel's start
            shown_packages=[name for name in OUT_OF_REACH if name not in self._hidden],
        )
        self._watch.follow(running.process)
        return running

    def _manager(self) -> type[AsyncKernelManager]:
        kernel, scratch = self, self._folder.scratch

        class Output(AsyncZMQSocketChannel):
            is_connected = False

            async def get_msg(self, timeout: float | None = None) -> dict[str, Any]:  # type: ignore[override]
                if timeout and self.is_connected:  # Jupyter would wait out a silence before the first cell
                    timeout = 0
                # papermill would hold on to all the output, and needs only to hear that a cell has ended.
                while (message := await super().get_msg(timeout))["msg_type"] != "status":
                    kernel._keep(message)
                    await asyncio.sleep(0)
                self.is_connected = True
                return message

        class Provisioner(LocalProvisioner):
            """The kernel is a child of the warm parent, whatever kernels and IPython start-up files the user has."""

            process: Any = None

            async def launch_kernel(self, cmd: list[str], **_: Any) -> Any:
                self.process = kernel._start(str(scratch / "kernel.json"))
                return self.connection_info

            async def poll(self) -> int | None:
                return None if self.process and self.process.is_running(0) else 0

            async def send_signal(self, signum: int) -> None:
                kernel._watch.kill()

            async def wait(self) -> int:
                self.process = None
                return 0

        class Manager(AsyncKernelManager):
            def __init__(self, **options: Any) -> None:
                if kernel._job.setting.sandbox:  # it has no network, not even the loopback
                    options |= {"transport": "ipc", "ip": str(scratch / "k")}
                options |= {"connection_file": str(scratch / "kernel.json")}
                super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
                self.provisioner = Provisioner(kernel_spec=self.kernel_spec, parent=self)

            def client(self, **options: Any) -> Any:
                client = super().client(iopub_channel_class=Output, **options)
                client.context.setsockopt(zmq.MAXMSGSIZE, 4 * _FLOOD_MB << 20)
                client.context.setsockopt(zmq.RECONNECT_IVL, 10)  # ms. It connects before the kernel listens
                return client

        return Manager
