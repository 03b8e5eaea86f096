"""A bounded piece of an answer, to show beside the one that it is like."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from opgrader.teaching.class_report.similarity import Answer

LINES, WIDTH, LEAD = 40, 160, 3


@dataclass(frozen=True)
class Line:
    number: int | None  # None stands for lines that are left out
    text: str = "…"
    is_shared: bool = False


def excerpt(answer: Answer, other: Answer) -> list[Line]:
    """From just before the first line that the two share."""
    texts = answer.code.rstrip().split("\n")
    ends = list(accumulate(len(text) + 1 for text in texts))
    shared = {bisect_right(ends, start) for start, _ in answer.shared_spans(other)}
    first = max(min(shared, default=0) - LEAD, 0)
    shown = [
        Line(number + 1, f"{text[:WIDTH]}…" if len(text) > WIDTH else text, number in shared)
        for number, text in enumerate(texts[first : first + LINES], first)
    ]
    if first > 0:
        shown.insert(0, Line(None))
    if first + LINES < len(texts):
        shown.append(Line(None))
    return shown
