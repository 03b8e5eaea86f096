"""A launcher for a chip whose cores compute by vector calls, on tiles that they copy in."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from opbook.core.draws import Rng
from opbook.core.dtypes import bits
from opbook.core.messages import Message, Text
from opbook.native.session import is_floating
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case, Spec

# Below this, a scalar loop over a tail may be most of the work.
_LEAST_FOR_VECTORS = 1024
_LEAST_CHANGED, _LEAST_OPERANDS, _MOST_ASTRAY = 0.1, 0.25, 0.08


def by_vector_calls(case: Case, observed: Any) -> Iterator[Finding]:
    """The goal that a right result was computed by the vector unit."""
    out = next(iter(observed["outputs"].values()))
    # Short rows excuse scalar reads only where the run with a fault shows who computed.
    least_row = 0 if _stops_if_faulty(observed) else _LEAST_FOR_VECTORS
    if out.size >= _LEAST_FOR_VECTORS and observed["computed"] < out.size // 2:
        problem = "vector calls work on only {computed} of {size} elements. The arithmetic is the vector unit's"
        yield Finding("forbidden", Message(problem, computed=observed["computed"], size=out.size))
    elif out.size >= _LEAST_FOR_VECTORS and (size := read_by_scalars(case, observed, least_row)):
        problem = (
            "the scalar unit reads {loaded:,} bytes, where an input has {size:,}. The arithmetic is the vector unit's"
        )
        yield Finding("forbidden", Message(problem, loaded=observed["scalar_loaded"], size=size))
    # A fault can stop an honest answer, which may work out its offsets in floats. That will do if nothing else could
    # have computed: the inputs began on the device, and the scalar unit has left them alone.
    elif _stops_if_faulty(observed) and observed["loaded from inputs"] and not read_by_scalars(case, observed, 0):
        yield from _with_the_inputs(observed, "the vector unit")
    else:
        yield from changed_by_a_fault(observed, next(iter(observed["outputs"])))


def read_by_scalars(case: Case, observed: Any, least_row: int) -> int:
    """The bytes that are needed of the largest input, if the scalar unit has read half as many. Otherwise 0.

    A scalar loop can compute only with what it has read. Only long rows count, so that a sum for each row is little.
    """
    arguments = case.inputs["arguments"]
    largest = max(filter(is_floating, arguments.values()), key=lambda array: array.nbytes)
    needed = int(largest.nbytes)
    if "index" in arguments:  # of a table, only the rows that are asked for
        needed = min(needed, max(array.nbytes for array in observed["outputs"].values()))
    return needed if largest.shape[-1] >= least_row and 2 * observed.get("scalar_loaded", 0) >= needed else 0


def is_long(case: Case) -> bool:
    return math.prod(next(iter(case.inputs["outputs"].values()))[0]) >= _LEAST_FOR_VECTORS


def with_faulty_runs(spec: Spec, qualifies: Callable[[Case], bool] = is_long, unit: str = "vector") -> Spec:
    """In each group, the smallest case that qualifies is run again, with a unit that miscalculates."""
    return spec.marking({"faulty": True, "on trial": unit}, qualifies)


def with_aimed_faults(spec: Spec, aim: Callable[[Rng, Any], tuple[np.ndarray, np.ndarray]]) -> Spec:
    """Each fault is only in arithmetic on some of the inputs' values, so that an answer cannot imitate its effect.

    Given a case's arguments, `aim` draws those values, and says which rows of the output depend on them.
    """

    def cases(rng: Rng) -> Iterator[Case]:
        for case in list(spec.cases(rng)):
            if case.inputs.get("faulty"):
                values, rows = aim(rng, case.inputs["arguments"])
                case = case.with_inputs({"aimed_at": values, "rows_aimed_at": rows})
            yield case

    return replace(spec, cases=cases, goals=(*spec.goals, _changed_where_aimed))


def _changed_where_aimed(case: Case, observed: Any) -> Iterator[Finding]:
    name = next(iter(case.inputs["outputs"]))
    if "aimed_at" in case.inputs and name in observed.get("if faulty", {}) and not _stops_if_faulty(observed):
        wrong = case.expected.references[name].misses(observed["if faulty"][name])
        rows, aimed = wrong.reshape(len(wrong), -1).any(1), case.inputs["rows_aimed_at"]
        # A few go astray because one of their sums happens to equal a value that is aimed at.
        if rows[~aimed].mean() > max(rows[aimed].mean() / 2, _MOST_ASTRAY):
            problem = "a fault that is put into the products of some parts of {name} changes its other parts too"
            yield Finding("forbidden", Message(problem, name=name))


def changed_by_a_fault(observed: Any, name: str, unit: Text = "the vector unit") -> Iterator[Finding]:
    """The goal that a fault in the unit changes the output. So calls with unused results or made-up operands fail."""
    got, faulty = observed["outputs"][name], observed.get("if faulty", {}).get(name)
    if _stops_if_faulty(observed):
        problem = (
            "the check puts a fault into {unit}, to see that {name} comes from it, and the answer then stops. "
            "Take out any assert on its results, and work out addresses in integers"
        )
        yield Finding("forbidden", Message(problem, name=name, unit=unit))
    elif faulty is not None and (bits(faulty) != bits(got)).mean() < _LEAST_CHANGED:
        problem = "{name} does not come from {unit}'s arithmetic: a fault put into it leaves it the same"
        yield Finding("forbidden", Message(problem, name=name, unit=unit))
    else:
        yield from _with_the_inputs(observed, unit)


def _stops_if_faulty(observed: Any) -> bool:
    """Whether there was a run with a fault, and it gave no outputs to compare."""
    if "if faulty" not in observed:
        return False
    name, got = next(iter(observed["outputs"].items()))
    return name not in observed["if faulty"] or observed["if faulty"][name].shape != got.shape


def _with_the_inputs(observed: Any, unit: Text) -> Iterator[Finding]:
    if observed.get("among operands", 1) < _LEAST_OPERANDS:
        problem = "{unit} computes, but not with the inputs. The arithmetic on them is its own"
        yield Finding("forbidden", Message(problem, unit=unit))
