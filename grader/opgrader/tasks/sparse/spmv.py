"""SpMV in each programming model, and then as the library's caller meets it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from opbook.devices.ascend import sparse
from opbook.devices.ascend.chips import CHIPS, REGBASE, SIMD, SIMT
from opgrader.judging.formula import Tensor
from opgrader.judging.numbers import Rng, between, odd
from opgrader.judging.spec import Case
from opgrader.tasks.native.launcher_task import EachProfileTask
from opgrader.tasks.sparse import matrices, product
from opgrader.tasks.sparse.matrices import BULK, ORDINARY, POWER_LAW, Shape, signed
from opgrader.tasks.sparse.product import MAY_REFUSE, Csr, Formula, ProductTask

NEWEST = "ascend950-sim"
LONGEST_X = 62_000  # for RegBase
_CORES = min(chip.cores for chip in CHIPS.values())


def on_vectors(formula: Formula) -> Callable[..., Tensor]:
    def on_arguments(x: Tensor, y: Tensor, alpha: float, beta: float, **matrix: Tensor) -> Tensor:
        return formula(Csr(*matrix.values()), x[:, None], y[:, None], alpha, beta)[:, 0]

    return on_arguments


@dataclass(frozen=True, kw_only=True, eq=False)
class SpmvTask(ProductTask):
    more: Callable[[Rng], list[Shape]]

    def cases(self, rng: Rng) -> Iterator[Case]:
        for shape in (*matrices.shapes(rng, sparse.MOST_COLS, 64), *self.more(rng)):
            case = self.product_case(rng, shape, {"x": signed(rng, shape.cols), "y": signed(rng, len(shape.lengths))})
            yield replace(case, traits=case.traits | {MAY_REFUSE}) if shape.cols > LONGEST_X else case


@dataclass(frozen=True, kw_only=True, eq=False)
class KernelAloneTask(SpmvTask):
    """The check plays the host. Its shares are uneven, and some are empty, but for the one that is drawn."""

    def cases(self, rng: Rng) -> Iterator[Case]:
        for case in super().cases(rng):
            rows = len(case.inputs["arguments"]["y"])
            cuts = sorted(rng.integers(rows + sparse.ROW_GROUP, size=min(rows // 8, _CORES - 1)).tolist())
            split = [0, *(min(rows, cut - cut % sparse.ROW_GROUP) for cut in cuts), rows]
            split = matrices.even_split(rows, _CORES) if POWER_LAW in case.traits else split
            label = f"{case.label}, firstRow={str(split).replace(' ', '')}"
            yield replace(case, inputs=case.inputs | {"firstRow": split}, label=label)


@dataclass(frozen=True, kw_only=True, eq=False)
class LibraryTask(SpmvTask, EachProfileTask):
    has_loads = False

    def cases(self, rng: Rng) -> Iterator[Case]:
        kept = {"small", "tall", "no non-zeros", "one very long row", matrices.EMPTY_ROWS}
        for case in super().cases(rng):
            if case.traits & kept or (BULK in case.traits and case.group == ORDINARY):
                for device in CHIPS:
                    inputs = case.inputs | {"profile": device}
                    yield replace(case, group=device, label=f"{device}   {case.label}", inputs=inputs)

    def defined_in(self, source: str) -> bool:
        """It has no cell of its own."""
        return False


def long_x(rng: Rng) -> list[Shape]:
    """The rows are longer than any tile for which x leaves room."""
    lengths = [between(rng, 1, 9), odd(rng, 1500, 1600), between(rng, 65, 127)]
    return [
        Shape("a long x", BULK, rng.integers(64, 128, 40), odd(rng, 30_000, 40_000)),
        Shape("a long x", "x nearly fills the Unified Buffer", lengths, LONGEST_X - odd(rng, 3, 60)),
        Shape("a long x", "x fits, but leaves no room for registers", lengths, between(rng, 63_400, 63_470)),
        Shape("a long x", "x is more than the Unified Buffer", lengths, odd(rng, 63_500, 70_000)),
    ]


def past_the_grid(rng: Rng) -> list[Shape]:
    threads = CHIPS[NEWEST].cores * 2048
    return [Shape(ORDINARY, "more rows than the chip has threads", [1] * (threads + odd(rng, 99, 999)), 97)]


def in_model(model: str) -> dict[str, Any]:
    wrong = product.WRONG | (product.WRONG_IN_REGISTERS if model == REGBASE else {})
    return {
        "models": (model,),
        "prefers": NEWEST * (model != SIMD),
        "beyond": {d: f"{chip.why_not(model)}. Use {NEWEST}" for d, chip in CHIPS.items() if chip.why_not(model)},
        "reference": on_vectors(product.exact),
        "error": on_vectors(product.error),
        "mistakes": product.mistakes(wrong, on_vectors),
        "symptoms": product.SYMPTOMS,
    }


IN_SIMD = KernelAloneTask(
    id="sparse.spmv_simd", points=8, functions=(sparse.KERNEL_DO,), more=lambda _: [], **in_model(SIMD)
)
IN_REGBASE = SpmvTask(
    id="sparse.spmv_regbase", points=10, functions=(sparse.LAUNCH_REGBASE,), more=long_x, **in_model(REGBASE)
)
IN_SIMT = SpmvTask(
    id="sparse.spmv_simt", points=4, functions=(sparse.LAUNCH_SIMT,), more=past_the_grid, **in_model(SIMT)
)
LIBRARY = LibraryTask(
    id="sparse.library", points=3, functions=(sparse.SPMV,), links=True, more=lambda _: [], **in_model(SIMD)
)
