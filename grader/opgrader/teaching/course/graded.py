"""A submission's result, and reading it back from the scored notebook in autograded/."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from opgrader.catalog import ASSIGNMENTS
from opgrader.judging.results import Result
from opgrader.notebooks import lessons
from opgrader.teaching.course.settings import Course


@dataclass(frozen=True)
class Graded:
    """Automatic scores only. Manual ones and late penalties are in the gradebook."""

    student: str
    assignment: str
    results: tuple[Result, ...]
    notes: tuple[str, ...]
    unchanged: bool = False  # so it was not run again

    @property
    def points(self) -> float:
        return round(sum(result.points for result in self.results), 6)

    @property
    def max_points(self) -> float:
        return sum(result.max_points for result in self.results)

    def to_json(self) -> dict[str, Any]:
        return {
            "student": self.student,
            "assignment": self.assignment,
            "points": self.points,
            "max_points": self.max_points,
            "tasks": [result.to_json() for result in self.results],
            "notes": list(self.notes),
        }


def graded_in(scored: dict[str, Any], student: str, unchanged: bool = False) -> Graded:
    stored = scored["metadata"]["opbook"]
    results = tuple(map(Result.from_stored, stored["results"]))
    return Graded(student, stored["assignment"], results, tuple(stored["notes"]), unchanged)


def read_graded(course: Course, student: str, assignment: str) -> tuple[Graded, dict[str, str]] | None:
    """With the text of each cell that was graded, by its id. None if opbook has not scored it."""
    try:
        notebook = json.loads(lessons.notebook_in(course.root / "autograded" / student, assignment).read_bytes())
        graded = graded_in(notebook, student)
    except (OSError, KeyError, ValueError):
        return None
    return graded, {cell["id"]: "".join(cell["source"]) for cell in notebook["cells"]}


def all_graded(course: Course, assignment: str | None = None) -> Iterator[tuple[Graded, dict[str, str]]]:
    """By assignment, and then by student."""
    for name in [assignment] if assignment else ASSIGNMENTS:
        for folder in sorted((course.root / "autograded").glob(f"*/{name}")):
            if found := read_graded(course, folder.parent.name, name):
                yield found
