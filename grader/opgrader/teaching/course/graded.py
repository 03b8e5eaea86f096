"""A submission's result, and reading it back from the scored notebook in autograded/."""

import json
from dataclasses import dataclass
from typing import Any

from opgrader.judging.results import Result
from opgrader.teaching.course.records import Records
from opgrader.teaching.course.submission import Submission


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

    def by_cell(self) -> dict[str, Result]:
        """Each result, under the names of its answer's cell and of its check's, or of its test cell."""
        by_cell: dict[str, Result] = {}
        for result in self.results:
            answer = result.id.replace(".", "-")
            by_cell |= dict.fromkeys([answer, f"{answer}-check"] if result.groups else [result.id], result)
        return by_cell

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


def read_graded(records: Records, one: Submission) -> tuple[Graded, dict[str, str]]:
    """A stored result, and the text of each cell that was graded, by its id."""
    notebook = json.loads(records.scored(one).read_bytes())
    return graded_in(notebook, one.student), {cell["id"]: "".join(cell["source"]) for cell in notebook["cells"]}
