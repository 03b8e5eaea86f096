"""A launcher for a chip whose cores compute by vector calls, on tiles that they copy in."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from opbook.core.draws import rounded
from opbook.core.dtypes import DType, f16
from opbook.core.messages import Message, Text
from opgrader.judging.formula import Mistake, Tensor
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case

# Below this, a scalar loop over a tail may be most of the work.
_LEAST_FOR_VECTORS = 1024

IN_FLOAT = "a value on the way is held in the half type. Widen the inputs first, and narrow once, at the end."


def by_vector_calls(case: Case, observed: Any) -> Iterator[Finding]:
    """The goal that a right result was computed by the vector unit."""
    out = next(iter(observed["outputs"].values()))
    if out.size >= _LEAST_FOR_VECTORS and observed["computed"] < out.size // 2:
        problem = "vector calls work on only {computed} of {size} elements. The arithmetic is the vector unit's"
        yield Finding("forbidden", Message(problem, computed=observed["computed"], size=out.size))


def rounding_mistakes(
    exact: Callable[..., Tensor], dtypes: tuple[DType, ...], hints: Mapping[str, Text]
) -> Iterator[Mistake]:
    """For an operator whose result must be rounded exactly. `hints` is by mode: trunc, floor, ceil or round."""

    def reference(dtype: DType, mode: str) -> Callable[..., Tensor]:
        def rounded_by_mode(**arguments: Tensor) -> Tensor:
            if any((rounded(given.numpy(), dtype) != given.numpy()).any() for given in arguments.values()):
                raise RuntimeError("this case is in another dtype")
            value = exact(**arguments).float().double()
            step = 2.0 ** (value.abs().clamp(min=1e-30).log2().floor() - (10 if dtype == f16 else 7))
            steps = value / (step := step.clamp(min=2.0**-24) if dtype == f16 else step)
            return step * (steps.sign() * (steps.abs() + 0.5).floor() if mode == "round" else getattr(steps, mode)())

        return rounded_by_mode

    return (Mistake(hint, reference(dtype, mode)) for mode, hint in hints.items() for dtype in dtypes)
