"""Scores as the results.json that Gradescope reads from an autograder."""

import json
from pathlib import Path
from typing import Any

from opgrader.errors import UsageError
from opgrader.judging.report import Report
from opgrader.judging.results import Result
from opgrader.teaching.course.graded import read_graded
from opgrader.teaching.course.settings import Course
from opgrader.teaching.lms.scores import Cell, Score


def results_files(course: Course, scores: list[Score], output: Path) -> dict[Path, bytes]:
    """One in a folder for each student or, if `output` names a JSON file, that file for the only one."""
    scores = [score for score in scores if score.points is not None]
    single = output.suffix.lower() == ".json"
    if single and len(scores) > 1:
        raise UsageError(f"{output.name} can hold one result, and there are {len(scores)}. Give a folder.")
    return {
        output if single else output / score.student.id / "results.json": json.dumps(
            _results(course, score), indent=2
        ).encode()
        for score in scores
    }


def _results(course: Course, score: Score) -> dict[str, Any]:
    found = read_graded(course, score.student.id, score.assignment)
    results, notes = (found[0].results, found[0].notes) if found else ((), ())
    by_cell = {f"{result.id.replace('.', '-', 1)}-check": result for result in results}
    order = {cell: place for place, cell in enumerate(by_cell)}
    cells = sorted(score.cells, key=lambda cell: (order.get(cell.id, len(order)), cell.id))
    lines = [f"{score.assignment}: {score.points:g} of {score.max_points:g} points."]
    if score.late_penalty:
        lines.append(f"That is after a late penalty of {score.late_penalty:g}.")
    return {
        "score": score.points,  # overrides the sum of the tests, which lacks the penalty
        "output": "\n".join([*lines, *notes]),
        "output_format": "text",  # the default here is a kind of HTML, and notes quote students
        "tests": [_test(cell, by_cell.get(cell.id)) for cell in cells],
    }


def _test(cell: Cell, result: Result | None) -> dict[str, Any]:
    points = round(cell.points or 0.0, 6)
    lines = [Report(result).text()] if result else []
    if cell.points is None:
        lines.append("This has not been marked yet.")
    elif result and points != result.points:
        lines.append(f"The instructor changed the score to {points:g}.")
    return {
        "name": result.id if result else cell.id,
        "score": points,
        "max_score": cell.max_points,
        "output": "\n".join(lines),
        "output_format": "text",
    }
