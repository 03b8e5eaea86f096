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
        Line(number + 1, text[:WIDTH] + "…" * (len(text) > WIDTH), number in shared)
        for number, text in enumerate(texts[first : first + LINES], first)
    ]
    return [Line(None)] * (first > 0) + shown + [Line(None)] * (first + LINES < len(texts))
