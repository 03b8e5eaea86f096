"""The checker and grader. The names in `__all__`, for notebooks, are public; the rest is the command line.

In a notebook, importing it also turns on the C++ cells, such as `%%cuda`.
"""

from pathlib import Path

from opgrader.student import magic
from opgrader.student.live import check
from opgrader.student.stack.assemble import load_stage, make_ops

__all__ = ["check", "load_stage", "make_ops", "show_status"]


def show_status(workbook: str | Path = ".") -> None:
    """The stages, this machine's devices, and your progress by the checks that are saved in the notebooks."""
    from opgrader.student.workbook import start_page

    start_page.show(Path(workbook))


magic.register()
