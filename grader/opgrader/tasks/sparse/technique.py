"""The goal that a sparse product is computed in the programming model that its task names."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

from opbook.core.messages import Message
from opbook.devices.ascend.chips import REGBASE, SIMD, SIMT
from opgrader.judging.bounds import U32
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case
from opgrader.tasks.native.vector_task import changed_by_a_fault
from opgrader.tasks.sparse.matrices import BULK
from opgrader.tasks.sparse.sparse_task import Refusal, status_of

_UNITS = {SIMD: Message("vector calls"), REGBASE: Message("registers"), SIMT: Message("SIMT threads")}
_LEAST_THREADS = 32
_MOST_WORDS_KEPT = 1 << 20  # as in provenance.cpp. Any reads after these have gone unseen


def by_models(models: tuple[str, ...], case: Case, observed: Any) -> Iterator[Finding]:
    """The goal that these programming models do the arithmetic."""
    if BULK not in case.traits or isinstance(case.expected, Refusal) or status_of(observed) != "SUCCESS":
        return
    products = len(case.inputs["arguments"]["values"]) * case.inputs["arguments"].get("n", 1)
    done = {SIMD: observed["multiplied"], REGBASE: observed["in_registers"], SIMT: observed["by_threads"]}
    units = reduce(lambda a, b: Message("{first} or {second}", first=a, second=b), (_UNITS[model] for model in models))
    if (counted := sum(done[model] for model in models)) < products // 2:
        problem = "{units} make only {counted} of the {products} products. That work is theirs"
        yield Finding("forbidden", Message(problem, units=units, counted=counted, products=products))
    elif models == (REGBASE,) and observed["could_multiply"] > products // 2:
        problem = "vector calls compute on {counted} elements in the Unified Buffer. Make the products in registers"
        yield Finding("forbidden", Message(problem, counted=observed["could_multiply"]))
    elif models == (SIMT,) and observed["could_multiply"] + done[REGBASE] > products // 2:
        yield Finding("forbidden", "vector calls or registers make the products. Here that work is the threads'")
    elif done[SIMT] > counted / 2 and observed["threads"] < _LEAST_THREADS:
        problem = "only {threads} of the threads have work. Share it among them"
        yield Finding("forbidden", Message(problem, threads=observed["threads"]))
    elif done[SIMT] > counted / 2 and observed["by_busiest_thread"] > min(done[SIMT] / 2, products):
        yield Finding("forbidden", "one of the threads does most of the work. Share it among them")
    elif _reads_b_as_scalars(case.inputs["arguments"], observed["outputs"]["read as scalars"], products):
        problem = "the scalar unit reads the elements of B. Multiply them with {units}"
        yield Finding("forbidden", Message(problem, units=units))
    elif (read := _read_as_scalars(models, case.inputs["arguments"], observed["outputs"])) > products // 2:
        problem = (
            "{read} scalar reads are of the {products} values, or of something else that is made from them. "
            "Multiply them with {units}, and read only products and sums"
        )
        yield Finding("forbidden", Message(problem, read=read, products=products, units=units))
    elif done[SIMT] < products // 2 or SIMT not in models:
        unit = "RegBase" if models == (REGBASE,) else "the vector unit"
        yield from changed_by_a_fault(observed, next(iter(case.inputs["outputs"])), unit)


def _reads_b_as_scalars(arguments: dict[str, Any], words: np.ndarray, products: int) -> bool:
    """Whether the scalar unit read most of B. `words` are its reads of B, and of what is made from B."""
    if "B" not in arguments:
        return False
    used = arguments["B"][np.unique(arguments["colInd"]), : arguments["n"]]
    return len(words) > products // 2 or np.isin(used, words).mean() > 0.5


def _read_as_scalars(models: tuple[str, ...], arguments: dict[str, Any], outputs: dict[str, Any]) -> int:
    """How many scalar reads were of `values`, or of anything made from them other than finished products and zeros."""
    if "x" not in arguments:  # SpMM rightly scales a row of B by a value that it has read as a scalar
        return 0
    words = np.concatenate([outputs["read as scalars"], [] if SIMT in models else outputs["read by threads"]])
    if len(words) >= _MOST_WORDS_KEPT:
        return len(words)
    products = np.float64(arguments["values"]) * arguments["x"][arguments["colInd"]]
    allowed = np.sort(np.concatenate([products, arguments["alpha"] * products, [-np.inf, 0, np.inf]]))
    finite = words[np.isfinite(words)]
    above = np.searchsorted(allowed, finite)
    distances = np.minimum(allowed[above] - finite, finite - allowed[above - 1])
    return len(words) - int(np.count_nonzero(distances <= 4 * U32 * np.abs(finite)))
