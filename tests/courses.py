"""For tests that grade a class. The courses are fixtures, in conftest.py."""

import re

import nbformat
from nbformat import v4
from nbgrader.api import Gradebook

from commands import opbook_json, run
from opgrader import catalog
from opgrader.notebooks import lessons
from opgrader.teaching.course.recording import Recorder
from opgrader.teaching.course.records import open_records
from opgrader.teaching.course.settings import open_course
from opgrader.teaching.course.stamps import stamp_sources
from opgrader.teaching.course.submission import Submission

A = "1-runtime"
SOLVED, BLANK = catalog.solved(A), lessons.blank(A)
# What the `short_course` fixture sets: 3, 6 and 3 points. It is graded in half the time.
SHORT = v4.new_notebook(
    cells=[cell for cell in SOLVED.cells if re.match("setup|runtime-(streams|view|dispatch)", cell.id)],
    metadata=SOLVED.metadata,
)


def submit(course, student, notebook, name=None, assignment=A):
    path = course / "submitted" / student / assignment / (name or f"{assignment}.ipynb")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(notebook if isinstance(notebook, str) else nbformat.writes(notebook), encoding="utf-8")
    return course / "submitted" / student / assignment


def store(course, assignment, notebooks, results):
    """Submits these notebooks, by student, and stores the same made-up results for each. Nothing is run."""
    with open_records(open_course(course)) as records:
        recorder = Recorder(records)
        for student, notebook in notebooks.items():
            one = Submission(assignment, student, submit(course, student, notebook, assignment=assignment))
            scored = nbformat.from_dict(notebook)
            scored.metadata.opbook |= {"results": [result.to_stored() for result in results], "notes": []}
            recorder.record(one, scored, stamp_sources(records, one))  # a check with no output has full marks


def adding(notebook, **after):
    """A copy with this code at the end of these tasks' answers."""
    sources = {cell.id: cell.source for cell in notebook.cells}
    return lessons.with_answers(
        notebook, {f"runtime.{t}": f"{sources[f'runtime-{t}']}\n{code}" for t, code in after.items()}
    )


def set_up(course, **settings):
    """Each value is TOML."""
    path = course / "opbook.toml"
    kept = [line for line in path.read_text().splitlines() if line.partition(" ")[0] not in settings]
    path.write_text("\n".join([*kept, *(f"{name} = {value}" for name, value in settings.items())]))


def grade(course, *options, jobs=1):
    """The other core has tests of its own."""
    graded = opbook_json("grade", course, "--jobs", jobs, *options, exits=0)["submissions"]
    return {one["student"]: one for one in graded}


def lost(one):
    return {task["id"]: task["findings"][0] for task in one["tasks"] if task["status"] != "pass"}


def gradebook(course):
    return Gradebook(f"sqlite:///{course / 'gradebook.db'}")


def stored(course, assignment=A):
    with gradebook(course) as book:
        return {one.student.id: one.score for one in book.assignment_submissions(assignment)}


def nbgrader(course, *arguments):
    done = run("nbgrader", *arguments, cwd=course)
    assert done.returncode == 0, done.stderr


def feedback(course, student, assignment=A):
    return (course / "feedback" / student / assignment / f"{assignment}.html").read_text(encoding="utf-8")


def printed(course, student, assignment=A):
    notebook = nbformat.read(lessons.notebook_in(course / "autograded" / student, assignment), 4)
    by_cells = [output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", [])]
    return "".join([*by_cells, *(result.get("printed", "") for result in notebook.metadata.opbook.results)])
