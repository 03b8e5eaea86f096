"""What goes wrong with an instructor's own edits costs the students nothing."""

import nbformat
import pytest
from nbformat import v4

from commands import opbook, run
from courses import SHORT, A, grade, nbgrader, stored, submit
from opgrader import catalog
from opgrader.notebooks import lessons

pytestmark = pytest.mark.slow


def edit_source(course, cell_id, change, assignment=A):
    notebook = nbformat.read(path := lessons.notebook_in(course / "source", assignment), 4)
    (cell,) = (cell for cell in notebook.cells if cell.id == cell_id)
    cell.source = change(cell.source)
    nbformat.write(notebook, path)
    nbgrader(course, "generate_assignment", assignment, "--force")


@pytest.mark.parametrize(("line", "said"), [("import not_installed", "ModuleNotFoundError"), ("x = (", "SyntaxError")])
def test_a_released_cell_that_fails_gives_no_result(short_course, line, said):
    edit_source(short_course, "setup", lambda source: f"{line}\n{source}")
    submit(short_course, "s", SHORT)
    done = opbook("grade", short_course, "--jobs", 1)
    assert done.returncode == 1 and f"the released cell setup fails, with {said}" in " ".join(done.stderr.split())
    assert stored(short_course) == {}


def test_one_that_imports_pytorch_or_waits_for_an_answer_has_not_failed(short_course):
    notebook = nbformat.read(path := lessons.notebook_in(short_course / "source", A), 4)
    notebook.cells += [v4.new_code_cell(code) for code in ("table = Dispatcher({})", "table", "import torch.nn")]
    nbformat.write(notebook, path)
    nbgrader(short_course, "generate_assignment", A, "--force")
    submit(short_course, "s", SHORT)
    assert grade(short_course)["s"]["points"] == 12


def test_so_does_a_released_header_that_does_not_compile(course):
    solved = catalog.solved(name := "7-port-bang")
    header = next(cell for cell in solved.cells if cell.source.startswith("%%bang tiles.h"))
    edit_source(course, header.id, lambda source: f"{source}\nint broken = missing;", name)
    submit(course, "s", nbformat.read(lessons.notebook_in(course / "source", name), 4), assignment=name)
    done = opbook("grade", course, "--jobs", 1)
    assert done.returncode == 1 and f"of the released cell {header.id} fails" in " ".join(done.stderr.split())


def test_a_refused_generate_leaves_the_release_as_it_was(short_course):
    def released():
        return {path: path.read_bytes() for path in (short_course / "release").rglob("*") if path.is_file()}

    submit(short_course, "s", SHORT)
    nbgrader(short_course, "autograde", A, "--no-execute")
    before, notebook = released(), nbformat.read(path := lessons.notebook_in(short_course / "source", A), 4)
    notebook.cells.append(v4.new_code_cell("1", metadata={"nbgrader": lessons.nbgrader_marks("more", False, 1)}))
    nbformat.write(notebook, path)
    done = run("nbgrader", "generate_assignment", A, "--force", cwd=short_course)
    assert done.returncode == 1 and "Cannot add or remove cells" in done.stderr
    assert released() == before and not list(short_course.glob(".generating*"))
