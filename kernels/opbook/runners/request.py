"""What a runner is given, and the record that it hands back."""

import builtins
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from opbook.core import progress, watchdog
from opbook.core.errors import Fault
from opbook.core.messages import Message, Text
from opbook.runners.outcomes import as_fault
from opbook.runners.printing import beginning_of
from opbook.runners.program import Loader, Namespace, Program
from opbook.runners.rules import Rules

# {"faults": [fault]} for the whole task, and {"cases": [{"observed", "faults", "printed"}]}.
# A fault is a Fault's arguments.
Record = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Request:
    """Plain data. It holds no seed, no reference, and no known-good part for what the task grades."""

    runner: str  # "module:name", in this package, of a function from a request to outcomes
    device: str
    answer: Any  # a Program, or C++ cells by the key of their functions
    names: Sequence[str] = ()  # what a Python answer must define
    forbidden: Sequence[str] = ()  # functions and methods, besides those that the runner forbids
    given: Sequence[Program] = ()  # known-good parts
    stand_ins: Mapping[str, str] = field(default_factory=dict)  # for an earlier answer, the part that takes its place
    declared: Mapping[str, Any] | None = None  # the fields of a launcher that only a task file knows
    loop_seconds: float = field(default_factory=lambda: watchdog.LOOP_SECONDS)
    inputs: Sequence[Any] = ()  # of each case

    @cached_property
    def parts(self) -> Namespace:
        """What the given programs define."""
        parts: Namespace = {}
        for program in self.given:
            # Under this name, an error is traced past these lines to the student's.
            parts |= Loader(program).run(__name__="opbook.given")
        return {name: value for name, value in parts.items() if not name.startswith("_")}

    def load(self, rules: Rules) -> Namespace:
        """What a Python answer defines. Raises a Fault if it breaks a rule, or lacks a name."""
        replace(rules, names=(*rules.names, *self.forbidden)).check(self.answer)
        if only := rules.only:
            only.prepare(self.forbidden)
        built_ins = {"__import__": only.import_module, **only.built_ins} if only else vars(builtins)
        # Nobody is there to reply, and a leftover prompt is no fault of an answer.
        built_ins = built_ins | dict.fromkeys(["input", "breakpoint"], lambda *_: "")
        loader = Loader(self.answer, built_ins, only.guard if only else None)
        stand_ins = {name: self.parts[part] for name, part in self.stand_ins.items()}
        with watchdog.time_limit():
            namespace = loader.run(**stand_ins)
        namespace |= stand_ins
        if refusal := next((fault for fault in loader.faults if fault.kind == "forbidden"), None):
            raise refusal
        if missing := [name for name in self.names if name not in namespace]:
            raise loader.faults[0] if loader.faults else undefined(missing[0])
        return namespace


def undefined(name: str) -> Fault:
    return Fault("unanswered", Message("{name} is not defined. Run the cell that defines it", name=name))


def failure(kind: str, message: Text, line: int | None = None, code: str = "") -> Record:
    """The record of a task that never got as far as its cases."""
    return {"faults": [(kind, message, line, code)], "cases": []}


def is_triton(runner: str) -> bool:
    return runner.startswith("triton:")


def runner_of(name: str) -> Any:
    return pkgutil.resolve_name(f"{__package__}.{name}")


def record(request: Request) -> Record:
    """Runs the answer in this process."""
    runner = runner_of(request.runner)
    try:
        outcomes = list(progress.counted(runner(request), len(request.inputs)))
    except (Fault, RecursionError) as error:
        return failure(*as_fault(error).args)
    cases = [
        {
            "observed": outcome.observed,
            "faults": [fault.args for fault in outcome.faults],
            "printed": beginning_of(outcome.printed),
        }
        for outcome in outcomes
    ]
    return {"faults": [], "cases": cases}
