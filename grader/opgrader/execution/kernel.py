"""One Jupyter kernel's life under papermill: in the sandbox, within the limits, and with its output kept as text."""

import asyncio
import subprocess
from collections import Counter
from collections.abc import Mapping
from typing import Any

import papermill
import zmq
from jupyter_client.channels import AsyncZMQSocketChannel
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode, v4

from opgrader.execution import recorder
from opgrader.execution.sandbox.watch import Stop, Watch
from opgrader.execution.scratch import Scratch
from opgrader.notebooks.files import without_surrogates

RECORDER = f"__import__({recorder.__name__!r}, fromlist=['_'])"
_FLOOD_MB = 256  # a cell that prints more is stopped, before it fills the grader's memory


class Kernel:
    def __init__(self, scratch: Scratch, deadline: float) -> None:
        self.cell: str | None = None  # the last of the notebook's that was started
        self.printed: dict[str, str] = {}
        self.cut: list[str] = []
        self._scratch, self._limits = scratch, scratch.job.limits
        self._watch = Watch(self._limits, scratch.folder, deadline)
        self._sent: Counter[str] = Counter()

    def execute(self, cells: Mapping[str, str]) -> Stop | None:
        """Runs every cell, whatever each raises, unless something stops the kernel."""
        notebook = v4.new_notebook(
            metadata={"kernelspec": {"name": "python3", "display_name": "", "language": "python"}}
        )
        notebook.cells = [
            v4.new_code_cell("exchange = None", metadata={"tags": ["parameters"]}),
            v4.new_code_cell(f"{RECORDER}.start(get_ipython(), exchange)\ndel exchange"),
            *(v4.new_code_cell(source, metadata={"name": name}) for name, source in cells.items()),
        ]
        with self._watch:
            try:
                papermill.execute_notebook(
                    notebook,
                    None,
                    parameters={"exchange": str(self._scratch.folder)},
                    progress_bar=False,
                    allow_errors=True,
                    execution_timeout=self._limits.cell_seconds,
                    iopub_timeout=self._limits.cell_seconds,  # the default of a few seconds can pass on a busy machine
                    start_timeout=300,
                    shutdown_kernel="immediate",
                    kernel_manager_class=self._manager(),
                    resources={"metadata": {"path": str(self._scratch.working_folder)}},
                    on_cell_execute=self._before_cell,
                    on_cell_executed=self._after_cell,
                )
            except CellTimeoutError:
                self._watch.end(Stop("timeout", f"the limit of {self._limits.cell_seconds} s ran out"))
            except DeadKernelError:
                self._watch.end(Stop("crash", "the Python process died"))
            except Exception as error:  # the kernel's messages are whatever its code chose to send
                self._watch.end(Stop("crash", f"Jupyter failed ({type(error).__name__}: {str(error)[:200]})"))
        return self._watch.stop

    def _before_cell(self, cell: NotebookNode, **_: Any) -> None:
        self.cell = cell.metadata.get("name")

    def _after_cell(self, execute_reply: dict[str, Any], **_: Any) -> None:
        if self.cell is None and execute_reply["content"]["status"] != "ok":
            raise RuntimeError(execute_reply["content"].get("evalue"))
        self._watch.look()  # or the next cell would be blamed for what this one holds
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
        room = self._limits.output_characters - self._sent[self.cell]
        self._sent[self.cell] += len(text)
        if room >= 0:
            kept = without_surrogates(text[:room])
            if len(text) > room:
                kept += "\n... the rest of this output is cut\n"
                self.cut.append(self.cell)
            self.printed[self.cell] = self.printed.get(self.cell, "") + kept
        if self._sent[self.cell] > _FLOOD_MB << 20:
            self._watch.end(Stop("limit", f"over {_FLOOD_MB} MB was printed"))

    def _manager(self) -> type[AsyncKernelManager]:
        scratch, watch, keep = self._scratch, self._watch, self._keep

        class Output(AsyncZMQSocketChannel):
            async def get_msg(self, timeout: float | None = None) -> dict[str, Any]:  # type: ignore[override]
                # papermill would hold on to all the output, and needs only to hear that a cell has ended.
                while (message := await super().get_msg(timeout))["msg_type"] != "status":
                    keep(message)
                    await asyncio.sleep(0)
                return message

        class Manager(AsyncKernelManager):
            """This very Python, whatever kernels and IPython start-up files the user has."""

            def __init__(self, **options: Any) -> None:
                if scratch.job.sandbox:  # it has no network, not even the loopback
                    options |= {"transport": "ipc", "ip": str(scratch.folder / "k")}
                options |= {"connection_file": str(scratch.folder / "kernel.json")}
                super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

            def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
                return scratch.command(super().format_kernel_cmd(extra_arguments))

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
                await super().start_kernel(**options, **quiet, env=scratch.environment)
                watch.follow(self.provisioner.pid)  # type: ignore[union-attr]

            async def _async_interrupt_kernel(self) -> None:
                """It is about to be killed, and an interrupt would only end the sandbox ahead of it."""

            interrupt_kernel = _async_interrupt_kernel

            def client(self, **options: Any) -> Any:
                client = super().client(iopub_channel_class=Output, **options)
                client.context.setsockopt(zmq.MAXMSGSIZE, 4 * _FLOOD_MB << 20)
                return client

        return Manager
