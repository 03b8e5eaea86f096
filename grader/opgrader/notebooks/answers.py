"""The one reader: from cells to each task's answer, as text."""

import ast
import copy
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opbook.core.errors import Fault
from opbook.core.messages import verbatim
from opbook.devices import languages
from opbook.native.cell import Cells, tidy
from opbook.runners.program import MAIN, Program, bound_name
from opbook.runners.request import undefined
from opgrader.errors import UsageError
from opgrader.judging.spec import Task
from opgrader.notebooks import cpp_cells, cpp_files, magics
from opgrader.notebooks.slicing import LIBRARIES, Module
from opgrader.notebooks.statements import Statement, statements_in

if TYPE_CHECKING:
    from nbformat import NotebookNode

_MOST_SECONDS = 30  # of processor time, or one notebook could hold up the grading of a class


class Answers:
    """What the cells that have been read so far define. `files` are the .py files beside them, by name."""

    def __init__(self, files: Mapping[str, bytes] | None = None) -> None:
        self.main = Module()
        self.cpp: dict[str, Cells] = defaultdict(Cells)  # by magic
        self._texts = {Path(name).stem: data.decode("utf-8-sig", "replace") for name, data in (files or {}).items()}
        self._helpers: dict[str, Module] = {}
        self._seconds = 0.0

    def add(self, source: str, task: Task | None = None) -> None:
        """Reads one more cell, which may be a task's own."""
        cell, code = cpp_cells.parse(source), magics.unwrap(source)
        if task and task.language:
            cell = cell or cpp_cells.CppCell(task.language, code.body)  # it may have lost its first line
            # A name that was copied from another task's cell must not hide the answer.
            cell = replace(cell, options="") if cell.header_name or cell.file_name == task.not_in else cell
        if cell:
            cell.add_to(self.cpp[cell.language.magic])
        elif code.magic == "writefile" and (file := re.fullmatch(r"\s*(\w+)\.py\s*", code.options)):
            self._texts[file[1]], self._helpers = code.body, {}
        elif not code.magic:
            self.extend(self.main, statements_in(code.body))

    def add_file(self, text: str) -> None:
        """Reads a Python file as `import` would."""
        self.extend(self.main, _imported(text))

    def extend(self, module: Module, statements: Iterable[Statement]) -> None:
        began = time.thread_time() - self._seconds
        for statement in statements:
            self._seconds = time.thread_time() - began
            if self._seconds > _MOST_SECONDS:
                raise Fault("limit", "the notebook's code is too intricate to be read")
            match statement.node:
                case ast.ImportFrom(str(name), [ast.alias("*")]) if helper := self._helper(name):
                    each = (
                        verbatim(f"from {name} import {public}")
                        for public in helper.names
                        if not public.startswith("_")
                    )
                    self.extend(module, statements_in("\n" * (statement.line - 1) + "; ".join(each)))
                case ast.ImportFrom(str(name), [ast.alias(member, None)]) if (helper := self._helper(name)) and (
                    original := helper.import_of(member)
                ):
                    # A helper file hands on no module, so its own import stands here.
                    module.add(replace(original, line=statement.line))
                case _:
                    module.add(statement)

    def with_launcher(self, name: str, task: Task) -> "Answers":
        """The same answers, with the last function of this name as the task's own launcher."""
        if not task.language:
            if name not in self.main.names:
                raise UsageError("No cell that has been run defines {name}.", name=name)
            (renamed := copy.deepcopy(self)).add(f"{task.names[0]} = {name}")
            return renamed
        cells, other, own = copy.deepcopy(self.cpp[task.language.magic]), Answers(), task.functions[0]
        defines = replace(own, name=re.escape(name)).defined_in
        if (text := next((text for text, _ in cells.texts[::-1] if defines(text)), None)) is None:
            raise UsageError(
                "No %%{magic} cell that has been run defines {function}.",
                magic=task.language.magic,
                function=replace(own, name=name),
            )
        swapped = {name: own.name, own.name: name}
        cells.add(re.sub(r"\w+", lambda word: swapped.get(word[0], word[0]), text))
        other.cpp[task.language.magic] = cells
        return other

    def of(self, task: Task) -> Any:
        """A task's answer, as its runner takes it. Raises a Fault if there is none."""
        if task.language:
            cells = {part.id: cpp_cells.answer_in(self.cpp[task.language.magic], part) for part in task.parts or [task]}
            return {key: (cell.text, cell.headers) for key, cell in cells.items()}
        program = self.program(task.names + task.needs, task.stand_ins)
        if not program[MAIN]:
            raise undefined(task.names[0])
        return program

    def program(self, names: Iterable[str], replaced: Collection[str] = ()) -> Program:
        """The statements that these names depend on, here and in the files that those import."""
        slices = {MAIN: self.main.slice(names, replaced)}
        wanted: dict[str, set[str]] = {}
        waiting = [MAIN] if self._texts else []
        while waiting:
            for name, used in self._imports_in(slices[waiting.pop()]):
                if (helper := self._helper(name)) and not (name in wanted and used <= wanted[name]):
                    wanted[name] = wanted.get(name, set()) | used
                    slices[name] = helper.slice(wanted[name])
                    waiting.append(name)
        return {name: [(each.line, each.text) for each in slices[name]] for name in sorted(slices)}

    def _helper(self, name: str) -> Module | None:
        if name in self._texts and name not in self._helpers and name not in LIBRARIES:
            self._helpers[name] = Module()
            self.extend(self._helpers[name], _imported(self._texts[name]))
        return self._helpers.get(name)

    def _imports_in(self, statements: Sequence[Statement]) -> Iterator[tuple[str, set[str]]]:
        """Each module that they import, with the names that they take from it."""
        nodes = [node for statement in statements if statement.node for node in ast.walk(statement.node)]
        attributes = defaultdict(set)
        for node in nodes:
            if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                attributes[node.value.id].add(node.attr)
        for node in nodes:
            if isinstance(node, ast.ImportFrom):
                yield node.module or "", {alias.name for alias in node.names}
            elif isinstance(node, ast.Import):
                yield from ((alias.name, attributes[bound_name(alias)]) for alias in node.names)


def _imported(text: str) -> Iterator[Statement]:
    return (each for each in statements_in(text) if not re.match(r"if\s+__name__\s*==", each.text))


def files_in(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted(folder.glob("*.py")) if path.is_file()}


def at_each_check(
    notebook: "NotebookNode", tasks: Sequence[Task], files: Mapping[str, bytes] | None = None
) -> Iterator[tuple[Task | None, Answers]]:
    """Each task with what the cells above its check define, and at the end, None with all of them."""
    checks, own = {task.check_cell_id: task for task in tasks}, {task.cell_id: task for task in tasks}
    answers = Answers(files)
    for cell in notebook.cells:
        marks = cell.get("metadata", {})
        if cell.cell_type != "code" or marks.get("is_unread"):
            continue
        if cell.id in checks:
            yield checks[cell.id], answers
        elif "file" not in marks:
            answers.add(cell.source, own.get(cell.id))
        elif marks["magic"] in languages():
            cpp_files.keep(answers.cpp[marks["magic"]], marks["file"], cell.source)
        else:
            answers.add_file(cell.source)
    yield None, answers


def read(notebook: "NotebookNode", tasks: Sequence[Task] = (), files: Mapping[str, bytes] | None = None) -> Answers:
    """What a whole notebook defines."""
    return next(answers for task, answers in at_each_check(notebook, tasks, files) if task is None)


def defines(source: str, task: Task) -> bool:
    """Whether a cell sets out to define a task's answer. It need not be valid."""
    if task.language:
        cell = cpp_cells.parse(source) or cpp_cells.CppCell(task.language, source)
        return cell.language is task.language and task.has_cell and cpp_cells.is_answer(cell.text, cell.file_name, task)
    names = "|".join(task.names)
    return task.has_cell and bool(
        re.search(rf"^(?:(?:def|class)\s+(?:{names})\b|(?:{names})\s*=\s*kernel\b)", tidy(source), re.MULTILINE)
    )


def uses_triton(source: str) -> bool:
    return bool(re.search(r"^\s*(?:(?:import|from)\s+triton\b|@triton\.)", tidy(source), re.MULTILINE))
