"""Times each operator's check in a running notebook, beside Numba's bare time to compile that kernel."""

import os
import tempfile

from notebook_kernel import running_kernel
from rich.console import Console
from rich.table import Table

from opbook.core import cache
from opgrader import catalog
from opgrader.catalog import ASSIGNMENTS

# The student's function, with no index checks or rewriting, under plain njit(parallel=True).
BARE = """
import numba, types
from opbook import Kernel
from opbook.devices.cpu import halves
from opbook.devices.cpu.arguments import numba_type
from opbook.runners.harness import Call
from opgrader.catalog import TASKS
from opgrader.judging.spec import cases

def signatures_of(task):
    return {tuple(map(numba_type, Call(case.inputs).arguments)) for case in cases(TASKS[task], 0)}

def compile_bare(answer, signatures):
    names = globals() | {"prange": numba.prange, "f32": halves.widen, "cast": halves.narrow}
    for name in answer.function.__code__.co_names:
        if isinstance(helper := names.get(name), Kernel):
            names[name] = numba.njit(types.FunctionType(helper.function.__code__, names))
    bare = numba.njit(parallel=True)(types.FunctionType(answer.function.__code__, names))
    for signature in signatures:
        bare.compile(signature)
"""


def main() -> None:
    cells = {cell.id: cell.source for cell in catalog.solved("2-ops").cells}
    table = Table("Check", "First, s", "Bare compile, s", "Ratio", "Unchanged, s", box=None)
    with running_kernel() as seconds:
        seconds(cells["setup"])
        start_up = seconds(cells["ops-add"] + '\ncheck("ops.add")')
        seconds(BARE + "\ncompile_bare(add, signatures_of('ops.add'))")
        for task in ASSIGNMENTS["2-ops"][1:-1]:
            check = f'assert check("{task.id}") == {task.points}'
            seconds(cells[task.cell_id])
            first = seconds(check)
            seconds(f"signatures = signatures_of({task.id!r})")
            bare = seconds(f"compile_bare({task.names[0]}, signatures)")
            seconds(cells[task.cell_id])  # running the cell again makes a new kernel from the same source
            table.add_row(task.id, f"{first:.2f}", f"{bare:.2f}", f"{first / bare:.2f}", f"{seconds(check):.2f}")
    Console(width=120).print(table)
    print(f"The notebook's first check, ops.add, also imports PyTorch and Numba: {start_up:.1f} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ[cache.VARIABLE]:
        main()
