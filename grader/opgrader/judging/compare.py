"""Holds an output against its reference, and says where it differs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from opbook.core.dtypes import is_poison
from opbook.core.messages import Message
from opgrader.judging.results import Finding


@dataclass(frozen=True)
class Reference:
    values: np.ndarray  # float64; NaN where nothing may be stored
    allowed: np.ndarray

    def misses(self, got: np.ndarray) -> np.ndarray:
        if got.shape != self.values.shape:
            return np.ones(self.values.shape, bool)
        with np.errstate(invalid="ignore"):
            got = got.astype(np.float64)
            close = (got == self.values) | ((np.abs(got - self.values) <= self.allowed) & np.isfinite(self.values))
        return ~(close | (np.isnan(got) & np.isnan(self.values)))


def compare(name: str, got: np.ndarray, reference: Reference) -> Iterator[Finding]:
    if got.shape != reference.values.shape:
        yield Finding("wrong-value", f"{name} has shape {got.shape}, expected {reference.values.shape}")
        return
    wanted, written = ~np.isnan(reference.values), ~is_poison(got)
    if (missing := wanted & ~written).any():
        text = Message(
            "{element} was never stored; {missing} of {total} values were not",
            id="unwritten",
            element=_element(name, _first(missing)),
            missing=int(missing.sum()),
            total=int(wanted.sum()),
        )
        yield Finding("unwritten", text)
    if (stray := written & ~wanted).any():
        count = f"{stray.sum()} such elements changed"
        yield Finding("wrong-value", f"{_element(name, _first(stray))} is outside the view but was written; {count}")
    elif (wrong := written & reference.misses(got)).any():
        at = _first(wrong)
        value, expected = told_apart(float(got[at]), float(reference.values[at]))
        if got.dtype == np.int64:
            value, expected = str(got[at]), f"{reference.values[at]:.0f}"
        margin = f" (allowed error {reference.allowed[at]:.2g})" if reference.allowed[at] else ""
        count = f"{wrong.sum()} of {wanted.sum()} values differ"
        yield Finding("wrong-value", f"{_element(name, at)} is {value}, expected {expected}{margin}; {count}")


def _first(mask: np.ndarray) -> tuple[int, ...]:
    return tuple(int(i) for i in np.unravel_index(mask.argmax(), mask.shape))


def _element(name: str, at: tuple[int, ...]) -> str:
    return f"{name}[{','.join(map(str, at))}]"


def told_apart(a: float, b: float) -> tuple[str, str]:
    """With a digit more than it takes to see the difference."""
    digits = next((n for n in range(3, 10) if f"{a:.{n}g}" != f"{b:.{n}g}"), 9) + 1
    return f"{a:.{digits}g}", f"{b:.{digits}g}"
