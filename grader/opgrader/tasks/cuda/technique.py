"""Goals on how the work is shared among threads. One thread that does it all is right, and teaches nothing."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from opbook.core.messages import Message
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case, Spec

LEAST_THREADS, MOST_GATHERED = 8, 128
_LONG = 4096  # elements
_SHARE_IT_OUT = "a GPU's speed comes from its threads. Give each a part of the output, by threadIdx and blockIdx."


def shared_among_threads(case: Case, observed: Any, one_threads_share: int = 0) -> Iterator[Finding]:
    """`one_threads_share` is the bytes that a thread may store in any case."""
    out, loaded = next(iter(observed["outputs"].values())), observed["bytes_loaded"]
    # Long on both sides, since an answer may share out either.
    is_large = out.size >= _LONG and len(out) >= 16 and out.shape[-1] >= 64
    if is_large and observed["most_loaded"] > loaded / LEAST_THREADS:
        text = Message("one thread makes {share:.0f}% of the loads", share=100 * observed["most_loaded"] / loaded)
        yield Finding("wasted-work", text, causes=(_SHARE_IT_OUT,))
    elif is_large:  # idle loads by the others could have made that share small
        yield from no_thread_stores_more(max(out.nbytes // 2, one_threads_share), observed)


def shared_by_query(case: Case, observed: Any) -> Iterator[Finding]:
    """A thread that has one query may store its scores in scratch, and twice rewrite them, as floats."""
    out, keys = observed["outputs"]["out"], case.inputs["arguments"]["k"]
    return shared_among_threads(case, observed, 3 * 4 * out.shape[1] * len(keys) + out[0].nbytes)


def no_thread_stores_more(most: int, observed: Any) -> Iterator[Finding]:
    """The goal that no thread gives their values to more than so many bytes of the output, or of scratch."""
    if observed["most_filled"] > most:
        share = min(100 * observed["most_filled"] / sum(each.nbytes for each in observed["outputs"].values()), 100)
        text = Message("one thread stores {share:.0f}% of the output", share=share)
        yield Finding("wasted-work", text, causes=(_SHARE_IT_OUT,))


def moved_by_kernels(spec: Spec) -> Spec:
    """For a task that only moves data, which the host's copies could do."""

    def goal(case: Case, observed: Any) -> Iterator[Finding]:
        if 2 * observed["bytes_copied"] >= observed["outputs"]["out"].nbytes:
            yield Finding("forbidden", "the host's copies move the rows. The work is a kernel's")

    return replace(spec, goals=(goal, *spec.goals))


def as_a_reduction(spec: Spec) -> Spec:
    """In each group, the smallest case with a long row is traced, for how its threads read that row."""
    traced = spec.marking({"counted": "reads"}, lambda case: _first_input(case).shape[-1] >= _LONG)
    return replace(traced, goals=(_reduced_together, *spec.goals))


def _reduced_together(case: Case, observed: Any) -> Iterator[Finding]:
    if "counted" not in case.inputs:
        return
    values, (read, of_scratch, gathered, passed) = _first_input(case), observed["reads"]
    cause = "let each thread go through its own share of the row, and then combine what they have found."
    if (count := read // values.itemsize) > values.size / LEAST_THREADS:
        text = Message("one thread reads {count:,} elements, where a row has {d:,}", count=count, d=values.shape[-1])
        yield Finding("wasted-work", text, causes=(cause,))
    elif 2 * of_scratch > (row := values.shape[-1] * values.itemsize):
        text = Message("one thread reads {read:,} bytes of scratch, where a row has {row:,}", read=of_scratch, row=row)
        yield Finding("wasted-work", text, causes=(cause,))
    elif gathered > MOST_GATHERED or passed >= 2 * values.shape[-1]:  # the second, through a window that is refilled
        gathered = gathered if gathered > MOST_GATHERED else passed // 4
        text = Message("one thread reads {gathered} values that others stored in shared memory", gathered=gathered)
        cause = "the threads' results are combined one by one. Combine them as a tree, or by shuffles within a warp."
        yield Finding("wasted-work", text, causes=(cause,))
    elif 2 * (count := observed["most_shuffled"]) >= values.shape[-1]:
        text = Message(
            "one thread receives {count:,} values by shuffles, where a row has {d:,}", count=count, d=values.shape[-1]
        )
        yield Finding("wasted-work", text, causes=(cause,))
    elif 4 * observed["span"] >= 3 * row:
        count = observed["span"] // values.itemsize
        text = Message(
            "the threads take turns: {count:,} elements are read one after another, where a row has {d:,}",
            count=count,
            d=values.shape[-1],
        )
        yield Finding("wasted-work", text, causes=(cause,))


def _first_input(case: Case) -> np.ndarray:
    return next(iter(case.inputs["arguments"].values()))
