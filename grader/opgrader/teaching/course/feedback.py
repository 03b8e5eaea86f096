"""A submission's feedback page: its total, each task's points and comment, and its code with the reports."""

import html
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from nbformat import NotebookNode
from pygments import highlight  # type: ignore[import-untyped]
from pygments.formatters import HtmlFormatter  # type: ignore[import-untyped]
from pygments.lexers import get_lexer_by_name  # type: ignore[import-untyped]

from opgrader import pages
from opgrader.judging.report import Report
from opgrader.judging.results import Finding, Result
from opgrader.notebooks import cpp_cells
from opgrader.teaching.course.graded import graded_in
from opgrader.teaching.course.records import Entry, Grade

_TEMPLATE = Path(__file__).with_name("feedback.html.jinja")


@dataclass(frozen=True)
class _Row:
    """A task, or a cell that is marked by hand."""

    name: str
    anchor: str
    grade: Grade | None
    result: Result | None
    comment: str
    faults: list[tuple[Finding, str]]  # each with the anchor of its line, or ""


@dataclass(frozen=True)
class _Cell:
    anchor: str
    title: str
    text: str  # if it is not code
    code: str  # as HTML
    printed: str
    report: str  # as HTML


def feedback_page(scored: NotebookNode, entry: Entry, comments: Mapping[str, str]) -> str:
    """`comments` are by cell. They, and all that a student wrote, stay text."""
    graded = graded_in(scored, "")
    cells, results = scored.cells[bool(graded.notes) :], graded.by_cell()
    return pages.render(
        _TEMPLATE,
        graded=graded,
        total=max(entry.raw_points - entry.late_penalty, 0),
        most=sum(grade.max_points for grade in entry.grades),
        entry=entry,
        rows=list(_rows(cells, results, entry, comments)),
        cells=list(_cells(cells, results)),
        colours=HtmlFormatter().get_style_defs(".highlight"),
    )


def _rows(
    cells: list[NotebookNode], results: Mapping[str, Result], entry: Entry, comments: Mapping[str, str]
) -> Iterator[_Row]:
    grades, names = {grade.cell: grade for grade in entry.grades}, [cell.id for cell in cells]
    for name in names:
        grade, result = grades.get(name), results.get(name)
        if result and grade and (grade.max_points or grade.points):
            own = answer if (answer := name.removesuffix("-check")) in names else name
            faults = [(finding, _line_of(finding, cells, own)) for finding in result.findings]
            yield _Row(result.id, own, grade, result, comments.get(own, ""), faults)
        elif not result and (grade or name in comments):
            yield _Row(name, name, grade, None, comments.get(name, ""), [])


def _line_of(finding: Finding, cells: list[NotebookNode], own: str) -> str:
    """A finding has a line's number and text. It may be in a helper's cell."""
    for cell in sorted(cells, key=lambda cell: cell.id != own):
        if finding.is_in(cell.source):
            return f"{cell.id}-line-{finding.line}"
    return ""


def _cells(cells: list[NotebookNode], results: Mapping[str, Result]) -> Iterator[_Cell]:
    """All but the lesson's own text. The question above a written answer is kept."""
    marks = [cell.metadata.get("nbgrader", {}) for cell in cells]
    by_hand = [bool(mark.get("task") or (mark.get("solution") and mark.get("grade"))) for mark in marks]
    for number, cell in enumerate(cells):
        result = results.get(cell.id)
        title = result.id if result else cell.id if by_hand[number] else ""
        printed = "".join(output.get("text", "") for output in cell.get("outputs", []))
        if result and not result.groups:  # a test cell
            yield _Cell(cell.id, title, "", _highlighted(cell.id, cell.source), "", Report(result).html())
        elif result and cell.id.endswith("-check"):
            yield _Cell(cell.id, "", "", "", printed, Report(result).html())
        elif cell.cell_type == "code":
            yield _Cell(cell.id, title, "", _highlighted(cell.id, cell.source), printed, "")
        elif any(by_hand[number : number + 2]) or marks[number].get("solution"):
            is_escaped = cell.source.startswith("<pre>")  # by write_scores
            text = html.unescape(cell.source[5:].removesuffix("</pre>")) if is_escaped else cell.source
            yield _Cell(cell.id, title, text, "", "", "")


@lru_cache(maxsize=64)  # much of a class's code is the lesson's own
def _highlighted(cell_id: str, source: str) -> str:
    lexer = get_lexer_by_name("cuda" if cpp_cells.parse(source) else "python", stripnl=False)
    return highlight(source, lexer, HtmlFormatter(linenos="inline", linespans=html.escape(f"{cell_id}-line")))
