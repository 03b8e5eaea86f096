"""What every task declares.

Drawing cases, running an answer and judging it are separate, because under grading only `Case.inputs`
enters the student's process, and only plain data comes back.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from opbook.core import progress
from opbook.core.errors import Fault
from opbook.core.pictures import Picture
from opbook.runners.outcomes import Outcome, as_fault
from opbook.runners.rules import Rules
from opgrader.judging.results import Finding

Namespace = dict[str, Any]


@dataclass(frozen=True)
class Case:
    group: str  # a group earns its share of the points when all of its cases pass
    label: str
    inputs: Any
    expected: Any
    size: int
    traits: frozenset[str] = frozenset()


@dataclass(frozen=True, kw_only=True, eq=False)
class Task(ABC):
    id: str
    points: float
    names: tuple[str, ...]  # what the answer defines
    needs: tuple[str, ...] = ()  # what else the notebook must have defined
    # Earlier answers that this one may call, and the good versions that it is scored on.
    stand_ins: Mapping[str, Any] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)
    # For a trait of cases: the likely cause when just the cases with that trait fail.
    symptoms: Mapping[str, str] = field(default_factory=dict)
    # For a kind of finding: what to say, whatever the case.
    advice: Mapping[str, str] = field(default_factory=dict)
    devices: tuple[str, ...] = ("cpu",)  # "auto" takes the first that this machine has
    beyond: Mapping[str, str] = field(default_factory=dict)  # for any of those that cannot do it, why not

    # The share of failures that a known mistake must explain to be named. A tiny case can match by chance.
    agreement: ClassVar[float] = 0.0
    # Otherwise the answer is only text to the notebook, and the grader builds and runs it for itself.
    in_python: ClassVar[bool] = True

    @property
    def cell_id(self) -> str:
        return self.id.replace(".", "-")

    @property
    def check_cell_id(self) -> str:
        return f"{self.cell_id}-check"

    def defined_in(self, source: str) -> bool:
        """Whether this code sets out to define the answer. It need not be valid Python."""
        names = "|".join(self.names)
        return bool(re.search(rf"^(?:(?:def|class)\s+(?:{names})\b|(?:{names})\s*=\s*kernel\b)", source, re.MULTILINE))

    @abstractmethod
    def cases(self, rng: np.random.Generator) -> Iterable[Case]: ...

    @abstractmethod
    def observe(self, answers: Namespace, inputs: Any) -> Any:
        """Runs the answer on one case, and returns plain data."""

    @abstractmethod
    def judge(self, case: Case, observed: Any) -> Iterable[Finding]: ...

    @abstractmethod
    def unpack(self, case: Case) -> tuple[Any, Any]:
        """A case's inputs and right answer, in the form that a student would use them."""

    @abstractmethod
    def how_to_try(self, case: Case) -> str:
        """A line of code that fetches the case."""

    def advise(self, finding: Finding) -> str:
        return self.advice.get(finding.kind, "")

    def draw_errors(self, case: Case, observed: Any) -> Picture | None:
        """Where the outputs of a failed case are wrong."""
        return None

    def rules_out(self, cause: str, passed: Case) -> bool:
        """Whether an answer with this mistake would have failed this case."""
        return False

    def outcomes(self, answers: Namespace, inputs: list[Any], device: str) -> list[Outcome]:
        """Raises a Fault for what keeps every case from running."""
        if missing := [name for name in self.names + self.needs if name not in answers]:
            raise Fault("unanswered", f"{missing[0]} is not defined. Run the cell that defines it")
        for name in self.names:
            self.rules.check(answers[name], self.stand_ins)
        return list(progress.counted(self.run(answers, inputs), len(inputs)))

    def run(self, answers: Namespace, inputs: list[Any]) -> Iterator[Outcome]:
        """One outcome for each case, in order. It may stop early."""
        with standing_in(answers, self.stand_ins):
            for one in inputs:
                outcome = self.attempt(answers, one)
                yield outcome
                if any(fault.kind == "timeout" for fault in outcome.faults):
                    return

    def attempt(self, answers: Namespace, inputs: Any) -> Outcome:
        try:
            return Outcome(self.observe(answers, inputs))
        except (Exception, SystemExit) as error:
            return Outcome(faults=(as_fault(error),))


@contextmanager
def standing_in(answers: Namespace, parts: Mapping[str, Any]) -> Iterator[None]:
    """For a while, whatever was defined in `answers` finds these under their names."""
    originals = {name: answers[name] for name in parts if name in answers}
    answers.update(parts)
    try:
        yield
    finally:
        for name in parts:
            answers.pop(name, None)
        answers.update(originals)
