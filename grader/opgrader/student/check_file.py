"""`opbook check`: one file, through the same run and judge as a graded submission."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nbformat import NotebookNode, v4

from opgrader.catalog import ASSIGNMENTS, TASKS, choose_devices
from opgrader.errors import UsageError
from opgrader.execution.grader import Grader, warm_for
from opgrader.execution.job import Setting
from opgrader.execution.run import run
from opgrader.judging.results import Result
from opgrader.judging.spec import Task
from opgrader.notebooks import cpp_files, lessons
from opgrader.notebooks.answers import defines, files_in
from opgrader.notebooks.files import read_notebook, read_text
from opgrader.notebooks.rebuild import rebuild
from opgrader.tasks import own


def check_file(path: Path, wanted: Sequence[Task], device: str, seed: int) -> tuple[list[Result], list[str]]:
    """The results, and notes on what had to be repaired. With no task `wanted`, all that the file answers."""
    notebook, tasks = prepare(path, wanted)
    folder = path.resolve().parent
    if not wanted and path.suffix.lower() == ".ipynb":
        tasks = [*tasks, *own.checked_in(read_notebook(path), folder, missing_ok=True)]
    present = {cell.id for cell in notebook.cells}
    notebook.cells += [v4.new_code_cell(id=task.check_cell_id) for task in tasks if task.check_cell_id not in present]
    devices = choose_devices(tasks, device)

    grader, files = (
        Grader(tasks=tasks, devices=devices, public_seed=seed, setting=Setting(folder=folder)),
        files_in(folder),
    )
    warm_for(tasks[0])
    judged = grader.judge(notebook, files, run(replace(grader.job(notebook, files), files={})))
    return judged.results, [*notebook.metadata.get("opbook", {}).get("notes", []), *judged.notes]


def prepare(path: Path, wanted: Sequence[Task]) -> tuple[NotebookNode, Sequence[Task]]:
    submitted = _read(path)
    if assignment := assignment_of(submitted):
        tasks = ASSIGNMENTS[assignment]
        if strangers := [task.id for task in wanted if task not in tasks and task.id in TASKS]:
            raise UsageError(f"{path.name} is the {assignment} notebook, which has no task {strangers[0]}.")
        return rebuild(lessons.blank(assignment), submitted, tasks), wanted or tasks

    is_notebook = path.suffix.lower() == ".ipynb"
    code = [cell for cell in submitted.cells if cell.cell_type == "code"]
    suffix = (cpp_files.sources_in(path)[0] if path.is_dir() else path).suffix.lower()
    suited = [task for task in TASKS.values() if suffix in (".ipynb", *_suffixes_of(task))]
    if strangers := [task.id for task in wanted if suffix not in (".ipynb", *_suffixes_of(task))]:
        raise UsageError(f"{strangers[0]} cannot be answered in a {suffix} file.")
    suited = [task for task in suited if task.not_in != path.name.lower()]
    tasks = tuple(wanted or (task for task in suited if any(defines(cell.source, task) for cell in code)))
    if not tasks:
        names = dict.fromkeys(f.name for task in suited for f in task.functions[:1])
        in_cpp = f"An answer defines one of: {', '.join(names)}"
        advice = "An answer has its task's name: swiglu, for ops.swiglu" if suffix in (".py", ".ipynb") else in_cpp
        raise UsageError(f"{path.name} answers no task. {advice}.")
    cells = [v4.new_code_cell(cell.source, metadata={} if is_notebook else cell.metadata) for cell in code]
    if path.suffix.lower() == ".py":
        cells[0].metadata.update(magic="", file=path.name)
        # So that its `if __name__ == "__main__"` part does not run.
        alias = "__import__('sys').modules['answers'] = __import__('__main__')"
        cells.insert(0, v4.new_code_cell(f"__file__, __name__ = {str(path.resolve())!r}, 'answers'\n{alias}"))
    checks = [v4.new_code_cell(id=task.check_cell_id) for task in tasks]
    return v4.new_notebook(cells=[*cells, *checks]), tasks


def _suffixes_of(task: Task) -> tuple[str, ...]:
    return task.language.suffixes if task.language else (".py",)


def _read(path: Path) -> NotebookNode:
    kinds = f"{', '.join(['.ipynb', *cpp_files.languages_by_suffix()])} or .py file"
    if path.is_dir() and not cpp_files.sources_in(path):
        raise UsageError(f"{path} is a folder with no C++ in it. Name a {kinds}.")
    if path.is_dir() or path.suffix.lower() in cpp_files.languages_by_suffix():
        language, files = cpp_files.read([path])
        # A file that is named alone is the answer, whichever task its name suggests.
        marks = [{"magic": language.magic, "file": name * (name != path.name or path.is_dir())} for name in files]
        cells = [v4.new_code_cell(text, metadata=mark) for text, mark in zip(files.values(), marks, strict=True)]
        return v4.new_notebook(cells=cells)
    if path.suffix.lower() == ".ipynb":
        return read_notebook(path)
    text = read_text(path)
    if path.suffix.lower() != ".py":
        raise UsageError(f"{path.name} is not a {kinds}, and no task takes any other kind.")
    if any(f"\n# %% {task.check_cell_id}\n" in text for task in TASKS.values()):
        return lessons.from_text(text)
    return v4.new_notebook(cells=[v4.new_code_cell(text)])


def assignment_of(notebook: NotebookNode) -> str | None:
    """By its cells, which outlast a new file name and stripped metadata."""
    marks = {cell.id for cell in notebook.cells} | {cell.source.strip() for cell in notebook.cells}
    counts = {
        assignment: sum(len({task.cell_id, task.check_cell_id, f'check("{task.id}")'} & marks) for task in tasks)
        for assignment, tasks in ASSIGNMENTS.items()
    }
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] >= len(ASSIGNMENTS[best]) else None
