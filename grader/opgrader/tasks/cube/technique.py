"""Goals on which unit did an answer's work, and on how the cores share it."""

from collections.abc import Iterator
from typing import Any

from opbook.core.messages import Message
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case
from opgrader.tasks.native.vector_task import changed_by_a_fault, read_by_scalars

# Below this, a few scalars or a widened bias may be most of a case's work.
_LEAST_BYTES, _LEAST_ROW, _LEAST_DEPTH = 8192, 256, 64
_READS_THE_OPERANDS = "the scalar unit reads the operands. The product is the Cube unit's work"


def not_by_scalars(case: Case, observed: Any) -> Iterator[Finding]:
    if (needed := read_by_scalars(case, observed, _LEAST_ROW)) >= _LEAST_BYTES:
        problem = (
            "the scalar unit reads {loaded:,} bytes, of data that has {size:,}. That is for copies and whole units"
        )
        yield Finding("forbidden", Message(problem, loaded=observed["scalar_loaded"], size=needed))


def by_the_cube(case: Case, observed: Any) -> Iterator[Finding]:
    """The goal that the Cube unit has done enough for the product, and no other unit has."""
    x, weight = case.inputs["arguments"]["x"], case.inputs["arguments"]["weight"]
    needed, done = x.size * len(weight), observed["by_mmad"] + observed["by_matmul"]
    if done < needed:
        problem = "the Cube unit does {done:,} of the product's {needed:,} multiply-adds. They are all its work"
        yield Finding("forbidden", Message(problem, done=done, needed=needed))
    elif x.shape[1] >= _LEAST_DEPTH and 2 * observed["vector_work"] >= needed:
        yield Finding("forbidden", "vector calls do as much as the whole product. That is the Cube unit's work")
    elif x.nbytes >= _LEAST_BYTES and 2 * observed["scalar_loaded"] >= min(x.nbytes, weight.nbytes) > 1024:
        yield Finding("forbidden", _READS_THE_OPERANDS)
    else:
        yield from changed_by_a_fault(observed, "out", "the Cube unit")


def shared_out(case: Case, observed: Any, most: int = 25) -> Iterator[Finding]:
    """The goal that no core does more than `most` percent of the multiplying."""
    if "counted" not in case.inputs:
        return
    x, weight = case.inputs["arguments"]["x"], case.inputs["arguments"]["weight"]
    share = 100 * observed["multiplying_in_turn"] / (sum(observed["multiplying"]) or 1)
    # Others may only repeat what one core does. Padding adds work too, but less, unless the result is narrow.
    if min(len(x), len(weight)) >= 256 and observed["multiply_adds_in_turn"] >= x.size * len(weight):
        share = 100
    if share > most:
        template = "one core does {share}% of the multiplying, and may do at most {most}%"
        text = Message(template, share=round(share), most=most)
        yield Finding("wasted-work", text, causes=("share the work among the cores along n as well as along m.",))


def by_a_kernel(case: Case, observed: Any) -> Iterator[Finding]:
    """The goal that kernels store the output. Where data is only moved, the host could do it with copies."""
    if (stored := observed["stored"]) < (size := observed["outputs"]["out"].nbytes):
        problem = "kernels store {stored:,} of out's {size:,} bytes. The moving is a core's work, and not the host's"
        yield Finding("forbidden", Message(problem, stored=stored, size=size))
    elif 2 * (copied := observed["bytes_copied"]) >= size > 0:
        problem = "the host's copies move {copied:,} bytes, where out has {size:,}. The moving is a core's work"
        yield Finding("forbidden", Message(problem, copied=copied, size=size))


def by_mmad(case: Case, observed: Any) -> Iterator[Finding]:
    x, weight = case.inputs["arguments"]["x"], case.inputs["arguments"]["weight"]
    if observed["by_matmul"]:
        yield Finding("forbidden", "a Matmul object is not allowed here: it hands the work to a library")
    elif observed["scalar_loaded"] >= x.nbytes + weight.nbytes >= _LEAST_BYTES // 2 and observed["by_mmad"]:
        yield Finding("forbidden", _READS_THE_OPERANDS)
    else:
        yield from by_the_cube(case, observed)
