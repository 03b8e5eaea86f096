"""From a finding's line, which counts within a cell, to a line of a file in the repository."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from opbook.native.cell import only_code, tidy
from opbook.native.messages import part
from opgrader.errors import UsageError
from opgrader.judging.results import Finding
from opgrader.judging.spec import Task
from opgrader.notebooks import magics
from opgrader.notebooks.answers import defines
from opgrader.notebooks.files import read_text
from opgrader.teaching.pulls.answers import Answer
from opgrader.teaching.pulls.outcome import Spot

_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"(\s*:)?')


@dataclass(frozen=True)
class Source:
    """A cell, or a whole file."""

    path: PurePosixPath
    text: str
    numbers: list[int]  # for each of its lines, the file's

    def is_called(self, name: str) -> bool:
        return name == self.path.name or name in magics.unwrap(self.text).options.split()


@dataclass(frozen=True)
class Locator:
    answer: Answer

    def locate(self, task: Task, finding: Finding) -> Spot:
        """The line that the finding quotes or, failing that, where the answer is defined."""
        # As when grading, the last definition is the answer.
        defining = [source for source in self._own[::-1] if defines(source.text, task)]
        sources = [*defining, *self._own[::-1], *self._neighbours]
        # For a fault in a header, the finding's own line is only the one that led there.
        if inner := part(finding.text, "at-line"):
            file, line = inner.arguments.get("file"), inner.arguments.get("line")
            for source in sources:
                if source.is_called(str(file)) and isinstance(line, int) and 0 < line <= len(source.numbers):
                    return source.path, source.numbers[line - 1]
        if included := part(finding.text, "in-file"):
            sources.sort(key=lambda one: not one.is_called(str(included.arguments.get("file"))))
        for source in sources:
            lines, at = source.text.split("\n"), (finding.line or 0) - 1
            if 0 <= at < len(lines) and finding.code and lines[at].strip().startswith(tidy(finding.code).strip()):
                return source.path, source.numbers[at]
        return (defining[0].path, _definition(task, defining[0])) if defining else (self.answer.path, 1)

    @cached_property
    def _own(self) -> list[Source]:
        path, text = self.answer.path, read_text(self.answer.file)
        return list(cells_in(path, text)) if path.suffix.lower() == ".ipynb" else [_whole(path, text)]

    @cached_property
    def _neighbours(self) -> list[Source]:
        found = []
        for file in sorted(self.answer.file.parent.iterdir()):
            if file.suffix.lower() != ".ipynb":
                with contextlib.suppress(UsageError):
                    found.append(_whole(self.answer.path.parent / file.name, read_text(file)))
        return found


def cells_in(path: PurePosixPath, text: str) -> Iterator[Source]:
    """json keeps no positions, so each string value is given its line's number before it is parsed."""

    def numbered(number: int, line: str) -> str:
        return _STRING.sub(lambda found: found[0] if found[2] else f'"{number} {found[1]}"', line)

    # A notebook that json has read can still have the oddest shape.
    with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
        for cell in json.loads("\n".join(numbered(n, line) for n, line in enumerate(text.split("\n"), 1)))["cells"]:
            code, numbers = "", list[int]()
            for piece in [cell["source"]] if isinstance(cell["source"], str) else cell["source"]:
                number, _, piece = piece.partition(" ")
                piece = tidy(piece)
                # An empty last line has not begun until the next piece.
                if code[-1:] in ("", "\n"):
                    numbers[-1:] = [int(number)]
                code, numbers = code + piece, numbers + [int(number)] * piece.count("\n")
            if code and cell["cell_type"].endswith(" code"):
                yield Source(path, code, numbers)


def _whole(path: PurePosixPath, text: str) -> Source:
    return Source(path, tidy(text), list(range(1, text.count("\n") + 2)))


def _definition(task: Task, source: Source) -> int:
    if task.language:
        found = re.search(rf"\b{task.functions[0].name}\s*\(", only_code(source.text))
        return source.numbers[source.text.count("\n", 0, found.start()) if found else 0]
    lines = zip(source.numbers, source.text.split("\n"), strict=True)
    return next((number for number, line in lines if defines(line, task)), source.numbers[0])
