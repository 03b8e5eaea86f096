"""A task whose answer is a cell of C++."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from opbook.core import progress
from opbook.core.errors import Fault
from opbook.devices import simulator_of
from opbook.native.cell import Cell, Cells
from opbook.native.compile import Target, build
from opbook.native.functions import Function
from opbook.native.language import Language
from opbook.runners.outcomes import Outcome
from opgrader.judging.spec import Namespace, Task
from opgrader.notebooks import cpp_cells

_EVASIONS = r"no_sanitize\w*|disable_sanitizer\w*|\b_*(?:opbook|OPBOOK|tsan_|ubsan_)\w*|\bdlsym\b"


@dataclass(frozen=True, kw_only=True, eq=False)
class CellTask(Task):
    """It always runs on a simulator, which gives the findings. On a real card, the values are then the card's."""

    functions: tuple[Function, ...]  # the cell that defines the first is the answer
    names: tuple[str, ...] = ()
    not_in: str = ""  # a cell of this name defines the same function for another task
    prefers: str = ""  # the device that "auto" takes, if not the language's first

    language: ClassVar[Language]
    in_python = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "devices", tuple(sorted(self.language.devices, key=lambda name: name != self.prefers)))

    def defined_in(self, source: str) -> bool:
        cell = cpp_cells.parse(source) or cpp_cells.CppCell(self.language, source)
        return cell.language is self.language and self._is_answer(cell.text, cell.file_name)

    def _is_answer(self, text: str, name: str) -> bool:
        return bool(self.functions) and not (name and name == self.not_in) and self.functions[0].defined_in(text)

    def cells_in(self, answers: Namespace) -> Cells:
        return cpp_cells.cells_of(answers, self.language)

    def answer_in(self, cells: Cells) -> Cell:
        if (text := next((text for text, name in cells.texts[::-1] if self._is_answer(text, name)), None)) is None:
            raise Fault("unanswered", f"no %%{self.language.magic} cell that has been run defines {self.functions[0]}")
        cell = self.assemble(cells, text)
        if found := cell.find(*self.language.libraries):
            what = re.sub(r"\s*(?:::|[(<])$", "", found[2])
            raise cell.fault("forbidden", f"{what} is not allowed here: it hands the work to a library", *found[:2])
        if found := cell.find(_EVASIONS):
            raise cell.fault("forbidden", f"{found[2]} is not allowed here: it reaches past the simulator", *found[:2])
        return cell

    def assemble(self, cells: Cells, text: str) -> Cell:
        return cells.with_headers(text)

    def compile(self, cells: Cells, device: str) -> None:
        build(self.answer_in(cells), self.functions, Target(device))

    def outcomes(self, answers: Namespace, inputs: list[Any], device: str) -> list[Outcome]:
        if device in self.beyond:
            raise Fault("unsupported", self.beyond[device])
        cells, simulator = self.cells_in(answers), simulator_of(device)
        outcomes = list(progress.counted(self.run_on(simulator, cells, inputs), len(inputs)))
        clean = [number for number, outcome in enumerate(outcomes) if not outcome.faults]
        if device != simulator and clean:
            real = dict(zip(clean, self.run_on(device, cells, [inputs[number] for number in clean]), strict=False))
            for number in clean:
                outcomes[number] = _overlaid(outcomes[number], real.get(number, Outcome()))
        return outcomes

    @abstractmethod
    def run_on(self, device: str, cells: Cells, inputs: list[Any]) -> Iterator[Outcome]:
        """One outcome for each case, in order. It may stop early. What is observed is a dict."""

    def observe(self, answers: Namespace, inputs: Any) -> Any:
        return self.outcomes(answers, [inputs], simulator_of(self.devices[0]))[0].observed


def _overlaid(simulated: Outcome, real: Outcome) -> Outcome:
    return real if real.observed is None else Outcome(simulated.observed | real.observed, real.faults)
