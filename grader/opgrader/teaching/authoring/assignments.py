"""`opbook add-assignment` and `opbook drop`. A command that is refused or fails leaves the course as it was."""

import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import nbformat
from nbformat import NotebookNode, v4
from nbgrader.api import MissingEntry
from nbgrader.converters import GenerateAssignment

from opgrader import catalog
from opgrader.catalog import ASSIGNMENTS, TASKS
from opgrader.errors import UsageError, unknown
from opgrader.handouts import tasks_in, with_stable_ids
from opgrader.judging.spec import Task
from opgrader.notebooks import lessons
from opgrader.notebooks.answers import at_each_check, files_in
from opgrader.notebooks.files import read_text
from opgrader.student.reports import result_of
from opgrader.tasks import own
from opgrader.teaching.authoring import excerpts
from opgrader.teaching.course.assignment import unsolvable
from opgrader.teaching.course.converters import convert
from opgrader.teaching.course.extensions import read_extensions, write_extensions
from opgrader.teaching.course.lock import alone_in
from opgrader.teaching.course.privacy import DROPPED, private_mode
from opgrader.teaching.course.records import Records
from opgrader.teaching.course.submission import find_submissions

_RESERVED = ("backups", "submitted", "submissions", "start")
_OPENING = """\
# {name}

Run the cells in order. In each task, replace the stub with your code, run that cell, and run the check under it.
To hand in, run `opbook submit` in a terminal."""
_OF_LESSONS = """

These tasks come from longer lessons, and keep their numbers there. The text may speak of tasks that you are not asked
to do. Where one of yours builds on such a task, that one's text is folded above it."""


def add_assignment(records: Records, name: str, wanted: Sequence[Task], due: datetime | None) -> list[Task]:
    """Returns its tasks, with any that the wanted ones need."""
    course = records.course
    if not re.fullmatch(r"[^\W_][\w.-]{0,59}", name) or name.endswith(".") or name.lower() in _RESERVED:
        raise UsageError(f"{name!r} cannot name an assignment. Use up to 60 letters, digits, - and _, as in week-3.")
    taken = [*course.assignments, *(each.name for each in records.gradebook.assignments)]
    taken += [path.name for step in ("source", "release") for path in (course.root / step).glob("*")]
    if name.casefold() in map(str.casefold, taken):
        raise UsageError(f"The course already has {name}, and nothing is written over.")
    tasks = excerpts.with_what_they_need(wanted)
    notebook = catalog.solved(lessons.OPS)  # for its metadata
    notebook.metadata.opbook.assignment = name
    notebook.cells = [
        v4.new_markdown_cell(_OPENING.format(name=name) + _OF_LESSONS * bool(tasks), id="opening"),
        *(excerpts.excerpts(tasks) or [excerpts.marked("setup", "from opgrader import check")]),
        v4.new_code_cell(f'check.summary("{name}")', id=excerpts.SUMMARY),
    ]
    if name in ASSIGNMENTS and not wanted:  # a lesson that was dropped
        notebook, tasks = catalog.solved(name), list(ASSIGNMENTS[name])
    with releasing(records, name) as folder:
        nbformat.write(notebook, folder / f"{name}.ipynb")
    records.gradebook.update_or_create_assignment(name, duedate=due)
    return [task for task in TASKS.values() if task in tasks]


def release(records: Records, name: str) -> None:
    """Refuses if a task of the course's own fails its solution."""
    if not (folder := records.course.root / "source" / name).is_dir():
        raise UsageError(f"source/{name} is missing.")
    if (folder / f"{name}.ipynb").is_file():
        notebook = read_source(records, name)
        notebook.cells = [cell for cell in notebook.cells if not cell.id.startswith(lessons.DEMO)]
        tasks = [task for task in tasks_in(notebook, folder) if task.revision]
        for task, answers in at_each_check(notebook, tasks, files_in(folder)):
            if task and (result := result_of(task, answers)).status not in ("pass", "unanswered"):
                raise UsageError(unsolvable(folder, result))
    with releasing(records, name):
        pass


def drop_tasks(records: Records, name: str, ids: Sequence[str]) -> None:
    notebook, folder = read_source(records, name), records.course.root / "source" / name
    cells = {cell.id for cell in notebook.cells}
    stock = [task for task in TASKS.values() if task.check_cell_id in cells]
    present = [*(task.id for task in stock), *own.ids_in(notebook)]
    if strangers := [each for each in ids if each not in present]:
        raise UsageError(f"{name}: {unknown('task', strangers[0], present)}")
    for task in (task for task in stock if task.id not in ids):
        if needed := [other.id for other in excerpts.needed_by(task) if other.id in ids]:
            raise UsageError(f"{task.id} runs the answer to {needed[0]}. Drop both, or neither.")
    require_ungraded(records, name)
    with releasing(records, name, keep=True):
        nbformat.write(excerpts.without(notebook, ids), folder / f"{name}.ipynb")
        for each in (each for each in ids if each not in TASKS):
            own.file_of(folder, each).unlink(missing_ok=True)


def drop_assignments(records: Records, names: Sequence[str]) -> dict[str, Path]:
    """Returns where the folders of each have gone."""
    root, shelves = records.course.root, {}
    for name in names:
        require_ungraded(records, name)
        if submitted := find_submissions(records.course, name)[0]:
            raise UsageError(f"{name} has submissions, such as {submitted[0].student}'s, so it stays.")
    with alone_in(records):
        for name in names:
            shelves[name] = _shelf(root, name)
            for step in (step for step in ("source", "release") if (root / step / name).exists()):
                shutil.move(root / step / name, shelves[name] / step)
            with contextlib.suppress(MissingEntry):
                records.gradebook.remove_assignment(name)
            if (extensions := read_extensions(root)).pop(name, None):
                write_extensions(root, extensions)
    return shelves


def read_source(records: Records, name: str) -> NotebookNode:
    path = lessons.notebook_in(records.course.root / "source", name)
    if not path.is_file():
        raise UsageError(f"opbook's tasks go into {path}, which is missing. `opbook add-assignment` makes one.")
    try:
        return with_stable_ids(nbformat.reads(read_text(path), 4))
    except (ValueError, AttributeError, nbformat.ValidationError):
        raise UsageError(f"{path} is damaged.") from None


def require_ungraded(records: Records, name: str) -> None:
    if records.entries(name):
        raise UsageError(f"{name} has been graded, and nbgrader adds or removes no cell of an assignment with scores.")


@contextlib.contextmanager
def releasing(records: Records, name: str, keep: bool = False) -> Iterator[Path]:
    """Gives an assignment's source folder to change, and then releases it. With `keep`, a copy stays in dropped/."""
    root = records.course.root
    folder, is_new = root / "source" / name, not (root / "source" / name).exists()
    with alone_in(records), tempfile.TemporaryDirectory(prefix=".changing-", dir=root) as scratch:
        folder.mkdir(exist_ok=True)
        before = shutil.copytree(folder, Path(scratch, "source"), symlinks=True)
        records.gradebook.db.rollback()
        try:
            yield folder
            convert(GenerateAssignment, root, records.config, [(".", name)])
        except BaseException:
            shutil.rmtree(folder)
            if not is_new:
                before.rename(folder)
            elif any(each.name == name for each in records.gradebook.assignments):
                records.gradebook.remove_assignment(name)
            raise
        if keep:
            before.rename(_shelf(root, name) / "source")


def _shelf(root: Path, name: str) -> Path:
    (root / DROPPED).mkdir(private_mode(root), exist_ok=True)
    (shelf := root / DROPPED / f"{name}-{datetime.now():%Y%m%d-%H%M%S-%f}").mkdir()
    return shelf
