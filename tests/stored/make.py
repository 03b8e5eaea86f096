"""Makes course/ and workbook/ in the current folder. Run it with commit acc48b4 of opbook installed."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
from nbgrader.api import Gradebook

COURSE, WORKBOOK = Path("course"), Path("workbook")
KEPT = {"1-runtime": "setup|runtime-(view|dispatch)", "2-ops": "setup|ops-swiglu|course-"}
PENALTY = """
from nbgrader.plugins import BasePlugin


class TenPercent(BasePlugin):
    def late_submission_penalty(self, student_id, score, total_seconds_late):
        return score / 10


c.AssignLatePenalties.plugin_class = TenPercent
"""


def run(module, *arguments, cwd=None):
    subprocess.run([sys.executable, "-m", module, *map(str, arguments)], cwd=cwd, check=True)


def notebook_in(folder, assignment):
    return folder / assignment / f"{assignment}.ipynb"


def gradebook():
    return Gradebook(f"sqlite:///{COURSE / 'gradebook.db'}")


def keep_two_assignments(folder):
    for path in folder.glob("[3-7]-*"):
        shutil.rmtree(path)


def submit(student, assignment, right="", wrong=""):
    notebook = nbformat.read(notebook_in(COURSE / "source", assignment), 4)
    for cell in notebook.cells:
        cell.source = cell.source.replace(right, wrong)
    (path := notebook_in(COURSE / "submitted" / student, assignment)).parent.mkdir(parents=True)
    nbformat.write(notebook, path)
    return path.parent


def make_course():
    run("opgrader", "init", COURSE)
    run("opgrader", "add-task", COURSE, "leaky")
    settings = COURSE / "opbook.toml"
    settings.write_text(re.sub(r'seed = ".*"', 'seed = "a sample seed"', settings.read_text()))
    with (COURSE / "nbgrader_config.py").open("a") as config:
        config.write(PENALTY)
    for folder in ("source", "release"):
        keep_two_assignments(COURSE / folder)
    with gradebook() as book:
        for name in {assignment.name for assignment in book.assignments} - KEPT.keys():
            book.remove_assignment(name)
        book.update_or_create_assignment("1-runtime", duedate="2030-01-31 00:00:00 UTC")
    for assignment, kept in KEPT.items():
        notebook = nbformat.read(path := notebook_in(COURSE / "source", assignment), 4)
        notebook.cells = [cell for cell in notebook.cells if re.match(kept, cell.id)]
        if assignment == "1-runtime":
            marks = {"grade": True, "solution": True, "locked": False, "points": 2, "schema_version": 3}
            metadata = {"nbgrader": marks | {"grade_id": "essay"}}
            notebook.cells.append(nbformat.v4.new_markdown_cell("A <view> shares.", id="essay", metadata=metadata))
        nbformat.write(notebook, path)
        run("nbgrader", "generate_assignment", assignment, "--force", cwd=COURSE)

    (submit("sample-one", "1-runtime") / "timestamp.txt").write_text("2030-02-01 00:00:00 UTC")
    submit("sample-one", "2-ops")
    run("opgrader", "grade", COURSE, "--jobs", 1, "--no-sandbox")
    submit("sample-two", "2-ops", "slope * value", "slope")
    run("nbgrader", "autograde", "2-ops", "--student", "sample-two", cwd=COURSE)
    with gradebook() as book:
        book.update_or_create_student("sample-one", first_name="Sample", last_name="One")
        book.find_grade("essay", "1-runtime", "1-runtime", "sample-one").manual_score = 1
        book.find_comment("essay", "1-runtime", "1-runtime", "sample-one").manual_comment = "Say what it shares."
        book.find_grade("ops-swiglu-check", "2-ops", "2-ops", "sample-one").extra_credit = 0.5
        book.find_grade("course-leaky-check", "2-ops", "2-ops", "sample-two").manual_score = 1.5
        book.find_comment("course-leaky", "2-ops", "2-ops", "sample-two").manual_comment = "Multiply by the value."
        book.db.commit()
    run("opgrader", "grade", COURSE, "--assignment", "1-runtime", "--no-sandbox")
    run("opgrader", "export", COURSE, "scores.csv")
    shutil.rmtree(COURSE / "feedback")


def make_workbook():
    run("opgrader", "lab", WORKBOOK, "--files-only")
    keep_two_assignments(WORKBOOK)
    shutil.rmtree(WORKBOOK / "2-ops")
    solved = {cell.id: cell for cell in nbformat.read(notebook_in(COURSE / "source", "1-runtime"), 4).cells}
    notebook = nbformat.read(path := notebook_in(WORKBOOK, "1-runtime"), 4)
    cells = {cell.id: cell for cell in notebook.cells}
    cells["runtime-dispatch"].source = re.sub(r" *### (BEGIN|END) SOLUTION\n?", "", solved["runtime-dispatch"].source)
    notebook.cells.append(nbformat.v4.new_markdown_cell("A sample note of my own.", id="note"))
    ran = nbformat.v4.new_notebook(metadata=notebook.metadata)
    ran.cells = [cells[name] for name in ("setup", "runtime-dispatch", "runtime-dispatch-check")]
    nbformat.write(ran, "ran.ipynb")
    run("nbconvert", "--execute", "--inplace", "ran.ipynb")
    for cell in nbformat.read("ran.ipynb", 4).cells:
        cells[cell.id].update(outputs=cell.outputs, execution_count=cell.execution_count)
    Path("ran.ipynb").unlink()
    nbformat.write(notebook, path)


if __name__ == "__main__":
    make_course()
    make_workbook()
