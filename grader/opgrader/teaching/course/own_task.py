"""`opbook add-task`: a working task in a course's 2-ops, for the instructor to turn into their own."""

import keyword
import re
from pathlib import Path

import jinja2
import nbformat
from nbformat import NotebookNode, v4
from nbgrader.api import Gradebook
from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory

from opgrader.errors import UsageError
from opgrader.notebooks import lessons
from opgrader.tasks import own
from opgrader.teaching.course.converters import convert
from opgrader.teaching.course.create import load_config
from opgrader.teaching.course.settings import Course

ASSIGNMENT = "2-ops"
_LAST_CELL = "closing"
_POINTS = 3
_TEXT = """\
## {name}

Write `{name}(out, x, slope)`. Both arrays are (rows, d). Keep a positive value as it is, and multiply any other
by `slope`."""
_ANSWER = """\
@kernel
def {name}(out, x, slope):
    ### BEGIN SOLUTION
    for i in prange(x.shape[0]):
        for j in range(x.shape[1]):
            value = f32(x[i, j])
            out[i, j] = cast(out, value if value > 0 else slope * value)
    ### END SOLUTION"""


def add_task(course: Course, name: str) -> tuple[Path, Path]:
    """Returns the task's file, and the notebook."""
    path = lessons.notebook_in(course.root / "source", ASSIGNMENT)
    notebook, file = nbformat.read(path, 4), own.file_of(path.parent, name)
    if not re.fullmatch(own.NAME, name) or keyword.iskeyword(name) or len(name) > 40:
        raise UsageError(f"{name!r} cannot name a kernel. Use up to 40 small letters, digits and _, as in leaky_relu.")
    defines = re.compile(rf"^(?:(?:def|class) {name}\b|{name} *=|(?:from \S+ )?import .*\b{name}\b)", re.MULTILINE)
    if file.exists() or any(cell.cell_type == "code" and defines.search(cell.source) for cell in notebook.cells):
        raise UsageError(f"{ASSIGNMENT} already has something named {name}, and nothing is written over.")
    config = load_config(course.root)
    directory = CourseDirectory(config=config, root=str(course.root))
    with Gradebook(directory.db_url, directory.course_id) as gradebook:
        if gradebook.assignment_submissions(ASSIGNMENT):
            raise UsageError(f"{ASSIGNMENT} has been graded, and nbgrader adds no cell to a notebook that has scores.")

    cell_id = f"course-{name}"
    place = next((n for n, cell in enumerate(notebook.cells) if cell.id == _LAST_CELL), len(notebook.cells))
    notebook.cells[place:place] = [
        v4.new_markdown_cell(_TEXT.format(name=name), id=f"{cell_id}-text"),
        _marked(cell_id, _ANSWER.format(name=name), None),
        _marked(f"{cell_id}-check", f'check("{own.PREFIX}{name}")', _POINTS),
    ]
    template = jinja2.Environment(loader=jinja2.PackageLoader("opgrader"), keep_trailing_newline=True)
    file.write_text(template.get_template("task.py.jinja").render(name=name, points=_POINTS), encoding="utf-8")
    nbformat.write(notebook, path)
    convert(GenerateAssignment, course.root, config, [(".", ASSIGNMENT)])
    return file, path


def _marked(cell_id: str, source: str, points: float | None) -> NotebookNode:
    marks = lessons.nbgrader_marks(cell_id, is_answer=points is None, points=points)
    return v4.new_code_cell(source, id=cell_id, metadata={"nbgrader": marks})
