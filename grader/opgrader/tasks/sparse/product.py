"""What SpMV and SpMM share: y = alpha * A * x + beta * y, where x and y may have several columns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from opbook.core.draws import Rng
from opbook.core.dtypes import bits, f32, is_poison, poisoned
from opbook.core.messages import Message, Text
from opbook.devices.ascend.chips import MODELS, REGBASE, SIMT
from opgrader.judging.bounds import U32
from opgrader.judging.formula import Formula, Mistake, Tensor
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case, Spec
from opgrader.tasks.ascend.ascend_task import judge_ascend
from opgrader.tasks.native.vector_task import with_aimed_faults, with_faulty_runs
from opgrader.tasks.sparse import matrices
from opgrader.tasks.sparse.matrices import BULK, NO_BETA, UNSORTED, Shape, signed
from opgrader.tasks.sparse.sparse_task import MAY_REFUSE, Refusal, judge_call, sparse_spec, status_of
from opgrader.tasks.sparse.technique import by_models

GAPS = "gaps between the rows"  # of SpMM's dense matrices
_LONG = "a row of over 64"

SYMPTOMS = {
    UNSORTED: "it relies on a row's columns being in order. They may be in any.",
    _LONG: "only rows that are longer than a tile or a register go wrong. Add each piece to the row's sum, and move "
    "on in both colInd and values.",
}


@dataclass(frozen=True)
class Csr:
    """A matrix in CSR, in float64, for the references."""

    row_ptr: Tensor
    col_ind: Tensor
    values: Tensor

    @property
    def lengths(self) -> Tensor:
        return self.row_ptr.long().diff()

    @property
    def row_of(self) -> Tensor:
        return _arange(len(self.lengths)).repeat_interleave(self.lengths)

    @property
    def place_in_row(self) -> Tensor:
        return _arange(len(self.values)) - self.row_ptr.long()[self.row_of]

    def keeping(self, kept: Tensor) -> "Csr":
        return replace(self, values=self.values * kept)

    def __matmul__(self, x: Tensor) -> Tensor:
        import torch

        indices, size = torch.stack([self.row_of, self.col_ind.long()]), (len(self.lengths), len(x))
        return torch.sparse.mm(torch.sparse_coo_tensor(indices, self.values, size, check_invariants=True), x)


def _arange(length: int) -> Tensor:
    import torch

    return torch.arange(length)


Product = Callable[[Csr, Tensor, Tensor, float, float], Tensor]  # of A, x, y, alpha and beta, with x and y in columns


def scaled(y: Tensor, beta: float) -> Tensor:
    return beta * y if beta else y.new_zeros(y.shape)


def exact(a: Csr, x: Tensor, y: Tensor, alpha: float, beta: float) -> Tensor:
    return alpha * (a @ x) + scaled(y, beta)


def error(a: Csr, x: Tensor, y: Tensor, alpha: float, beta: float) -> Tensor:
    """The bound for each row's sum in any order, of which beta * y may be a term."""
    sizes = exact(replace(a, values=a.values.abs()), x.abs(), y.abs(), abs(alpha), abs(beta))
    return U32 * (6 + 2 * a.lengths.double().sqrt()[:, None]) * sizes


def with_matrix(change: Callable[[Csr], Csr]) -> Product:
    return lambda a, *rest: exact(change(a), *rest)


WRONG: dict[Text, Product] = {
    Message("beta * {y} is left out.", y="y"): lambda a, x, y, alpha, beta: exact(a, x, y, alpha, 0),
    "alpha is left out.": lambda a, x, y, alpha, beta: exact(a, x, y, 1, beta),
    Message("the old {y} is added, but not multiplied by beta.", y="y"): lambda a, x, y, alpha, beta: exact(
        a, x, y, alpha, bool(beta)
    ),
    Message("alpha multiplies the old {y} too.", y="y"): lambda a, x, y, alpha, beta: exact(
        a, x, y, alpha, alpha * beta
    ),
    "alpha and beta are swapped.": lambda a, x, y, alpha, beta: exact(a, x, y, beta, alpha),
    Message("0 * NaN is NaN. When beta is 0, do not use the old {y}.", y="y"): lambda a, x, y, alpha, beta: (
        alpha * (a @ x) + beta * y
    ),
    Message("{x} is read by the place in the row. Look up its index in colInd.", x="x"): with_matrix(
        lambda a: replace(a, col_ind=a.place_in_row)
    ),
    "the values are never used.": with_matrix(lambda a: replace(a, values=a.values.new_ones(a.values.shape))),
    "each row loses its last element. rowPtr[r + 1] is already one past it.": with_matrix(
        lambda a: a.keeping(a.place_in_row < a.lengths[a.row_of] - 1)
    ),
    "only a row's last element counts. Add each product to the sum.": with_matrix(
        lambda a: a.keeping(a.place_in_row == a.lengths[a.row_of] - 1)
    ),
}
# Of a sum that is kept in a register of 64 lanes.
WRONG_IN_REGISTERS: dict[Text, Product] = {
    "a call zeroes the lanes that its mask leaves out, so a row's last step wipes part of the sum. Add under the "
    "mask of all lanes, and reduce all 64.": with_matrix(
        lambda a: a.keeping(a.place_in_row % 64 <= (a.lengths[a.row_of] - 1) % 64)
    ),
    "only lane 0 is stored. Reduce the register first.": with_matrix(lambda a: a.keeping(a.place_in_row % 64 == 0)),
}


def mistakes(wrong: dict[Text, Product], on_arguments: Callable[[Product], Any]) -> tuple[Mistake, ...]:
    return tuple(Mistake(hint, on_arguments(formula)) for hint, formula in wrong.items())


def product_case(formula: Formula, rng: Rng, shape: Shape, dense: dict[str, Any], about: str = "") -> Case:
    """`dense` is the arguments that follow the matrix, less alpha and beta."""
    col_ind = matrices.columns(rng, shape.lengths, shape.cols, unsorted=shape.name == UNSORTED)
    arguments: dict[str, Any] = {"rowPtr": matrices.row_pointers(shape.lengths), "colInd": col_ind}
    arguments |= {"values": signed(rng, len(col_ind)), **dense}
    arguments |= {"alpha": float(2.5 * signed(rng)), "beta": float(0.4 * signed(rng))}
    if shape.group == NO_BETA:
        arguments |= {formula.outputs[0]: np.full_like(dense[formula.outputs[0]], np.nan), "beta": 0.0}
    numbers = f"nnz={len(col_ind)}{about} alpha={arguments['alpha']:.3g} beta={arguments['beta']:.3g}"
    sizes: dict[str, Any] = {"rows": len(shape.lengths), "cols": shape.cols, "numbers": numbers}
    label = Message("{name}: {rows} by {cols}, {numbers}", name=Message(shape.name), **sizes)
    if shape.group == NO_BETA:
        label = Message("{case}, {name} full of NaN", case=label, name=formula.outputs[0])
    traits = frozenset([shape.name, _LONG] if max(shape.lengths) > 64 else [shape.name])
    return replace(formula.case(f32, arguments, traits), group=shape.group, label=label)


def judge(formula: Formula, case: Case, observed: Any) -> Iterator[Finding]:
    if MAY_REFUSE in case.traits and status_of(observed) != "SUCCESS":
        case = replace(case, expected=Refusal("INSUFFICIENT_RESOURCES", "that is the status for an x too long."))
    findings = list(judge_call(case, observed))
    yield from findings
    if isinstance(case.expected, Refusal) or any(finding.kind == "status" for finding in findings):
        return
    name, arguments = formula.outputs[0], case.inputs["arguments"]
    got, right = observed["outputs"][name], case.expected.references[name]
    got = np.where((bits(got) == bits(arguments[name])) & right.misses(got), poisoned(got.shape, got.dtype), got)
    # With no non-zeros, a memset may be all that is needed.
    launches = observed["launches"] or not len(arguments["values"]) or is_poison(got).all()
    observed = observed | {"outputs": {name: got}, "launches": launches}
    if not len(arguments["values"]):
        observed["not_loaded"] = []
    for finding in judge_ascend(formula, case, observed):
        if finding.kind == "unwritten":
            left_out = (is_poison(got) & ~np.isnan(right.values)).reshape(len(got), -1).any(1)
            why = _why_left_out(left_out, np.diff(arguments["rowPtr"]))
            finding = replace(finding, causes=(formula.symptoms[GAPS] if GAPS in case.traits else why,))
        yield finding


def product_spec(formula: Formula, cases: Callable[[Rng], Iterator[Case]], models: tuple[str, ...] = MODELS) -> Spec:
    spec = sparse_spec(formula, cases=cases, judge=partial(judge, formula), goals=(partial(by_models, models),))
    if models == (SIMT,):
        return spec
    unit = "registers" if models == (REGBASE,) else "vector"
    spec = with_faulty_runs(spec, lambda case: BULK in case.traits and not isinstance(case.expected, Refusal), unit)
    return with_aimed_faults(spec, _half_of_the_rows)


def _half_of_the_rows(rng: Rng, arguments: Any) -> tuple[np.ndarray, np.ndarray]:
    """One value of each, which an answer may have scaled before it multiplies."""
    lengths = np.diff(arguments["rowPtr"])
    chosen = (rng.permutation(len(lengths)) % 2 == 0) & (lengths > 0)
    values = arguments["values"][arguments["rowPtr"][:-1][chosen] + rng.integers(lengths[chosen])]
    both = np.concatenate([values, np.float32(arguments["alpha"]) * values])
    return np.setdiff1d(both, arguments["B" if "B" in arguments else "x"]), chosen  # those serve other rows too


def _why_left_out(left_out: np.ndarray, lengths: np.ndarray) -> str:
    if not lengths[left_out].any():
        return "an empty row has a result too, which is beta times the old value. So does a matrix with no non-zeros."
    return (
        "nothing reaches this element. Round up the rows of a core, and the number of cores, and stride over "
        "whatever is more than the threads."
    )
