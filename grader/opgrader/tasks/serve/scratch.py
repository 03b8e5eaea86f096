"""The goal of a kernel that must read its input where it lies."""

from collections.abc import Callable, Iterator
from typing import Any

from opbook.core.messages import Message
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case, Judge

LARGE = "large"  # the trait of the cases in which scratch is measured


def little_scratch(elements: Callable[..., int], cause: str) -> Judge:
    """The goal that no allocation holds a quarter of so many elements, even in 16 bits, nor all together in 32."""

    def goal(case: Case, observed: Any) -> Iterator[Finding]:
        if LARGE not in case.traits:
            return
        most = 2 * elements(**case.inputs["arguments"]) // 4
        if (nbytes := int(observed["scratch"]["largest"])) >= most:
            template = "the kernel allocates {nbytes:,} bytes in one piece, and here it must take less than {most:,}"
            yield Finding("wasted-work", Message(template, nbytes=nbytes, most=most), causes=(cause,))
        elif (nbytes := int(observed["scratch"]["held"])) >= 2 * most:
            template = "the kernel holds {nbytes:,} bytes of scratch at once, and here it must hold less than {most:,}"
            yield Finding("wasted-work", Message(template, nbytes=nbytes, most=2 * most), causes=(cause,))

    return goal
