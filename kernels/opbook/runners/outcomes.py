"""What an answer did in one case."""

import errno
import os
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from opbook.core.errors import Fault, Trouble, raised
from opbook.core.messages import Message
from opbook.core.tracebacks import students_line
from opbook.runners.printing import capturing

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.ENFILE)

SIMULATED = "simulated"  # among what is observed on a card, the key of what its simulator gave
when_the_case_ends = ExitStack()


@dataclass(frozen=True)
class Outcome:
    """`observed` is plain data. With nothing observed, the case cannot pass."""

    observed: Any = None
    faults: tuple[Fault, ...] = ()
    printed: str = ""

    @property
    def timed_out(self) -> bool:
        return any(fault.kind == "timeout" for fault in self.faults)


def each_case(observe: Callable[[Any], Any], inputs: Iterable[Any]) -> Iterator[Outcome]:
    """The outcome of `observe` on each case, up to the first timeout."""
    for one in inputs:
        with capturing() as printed, when_the_case_ends:
            try:
                outcome = Outcome(observe(one))
            except (Exception, SystemExit) as error:
                outcome = Outcome(faults=(as_fault(error),))
        yield replace(outcome, printed=printed.getvalue())
        if outcome.timed_out:
            return


def as_fault(error: BaseException) -> Fault:
    """An error as a fault at the student's line. One that is the machine's is raised as Trouble."""
    if isinstance(error, Trouble):
        raise error
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        raise Trouble(Message("the machine ran short: {reason}", reason=os.strerror(error.errno))) from error
    if isinstance(error, Fault):
        return error if error.line else Fault(error.kind, error.text, *students_line(error))
    if isinstance(error, NotImplementedError):
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        message = Message("{name} is not written yet", name=frame.f_code.co_qualname)
        return Fault("unanswered", message, *students_line(error))
    return Fault("exception", raised(error), *students_line(error))
