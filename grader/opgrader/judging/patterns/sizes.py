"""Patterns in which cases fail."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opbook.core.messages import Message
from opgrader.judging.patterns.output import Pattern
from opgrader.judging.spec import Case, Evidence

_LEAST_RIGHT = 2  # cases on the other side


def dividing_size(evidence: Evidence) -> tuple[int, Pattern] | None:
    """An axis of an input whose length tells the failing cases from the right ones."""
    lengths = {number: dict(_lengths(evidence.cases[number])) for number in evidence.failing | evidence.right}
    right = evidence.right - evidence.failing
    for name, axis in lengths[first := min(evidence.failing)]:
        failing, fine = (
            [lengths[n][name, axis] for n in ns if (name, axis) in lengths[n]] for ns in (evidence.failing, right)
        )
        if len(fine) < _LEAST_RIGHT:
            continue
        facts: dict[str, Any] = {"name": name, "axis": axis}
        if max(fine) < min(failing):
            template = "it is right while axis {axis} of {name} has at most {most}, and wrong from {least} on"
            pointer = (
                "Look at the step from one to the next along that axis, and at any tile or buffer of about that size."
            )
            return first, Pattern("longer", Message(template, most=max(fine), least=min(failing), **facts), pointer)
        if max(failing) < min(fine):
            template = "it is wrong only while axis {axis} of {name} has at most {most}"
            pointer = "Look at what happens when that axis is shorter than a tile, a warp or a step."
            return first, Pattern("shorter", Message(template, most=max(failing), **facts), pointer)
        for tile in (2, 4, 8, 16, 32, 64, 128, 256):
            if all(n % tile for n in failing) and not any(n % tile for n in fine):
                template = "it is right only when axis {axis} of {name} has a multiple of {tile}"
                return first, Pattern("ragged", Message(template, tile=tile, **facts), "Check the last, short tile.")
    return None


def _lengths(case: Case) -> Iterator[tuple[tuple[str, int], int]]:
    for name, value in case.inputs["arguments"].items():
        if isinstance(value, np.ndarray):
            yield from (((name, axis), length) for axis, length in enumerate(value.shape))
