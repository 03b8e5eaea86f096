"""A task whose cases are short scripts. The lines go to the student's process; what they must give stays here."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np

from opbook.core.watchdog import time_limit
from opbook.runners.outcomes import as_fault
from opbook.runners.rules import Rules
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case, Namespace, Task

Rng = np.random.Generator
Cause = str | Mapping[str, str]  # a mapping chooses by a phrase in what went wrong

MACHINE_RULES = Rules(names=("_span", "_blocks"), reason="reach memory only through the calls that the task lists")

_ANY: Any = object()
_LINES_SHOWN = 12


@dataclass(frozen=True)
class Raises:
    error: type[Exception]
    mentions: tuple[str, ...] = ()
    omits: tuple[str, ...] = ()


@dataclass(frozen=True)
class Near:
    """A number, or a list of them, that an answer may miss by `error`."""

    value: Any
    error: float

    def snapped(self, got: Any) -> Any:
        """`got`, with each number that is near enough replaced by the right one."""
        if isinstance(wanted := plain(self.value), list):
            comparable = isinstance(got, list) and len(got) == len(wanted)
            return [Near(w, self.error).snapped(g) for w, g in zip(wanted, got, strict=True)] if comparable else got
        return wanted if isinstance(got, int | float) and abs(got - wanted) <= self.error else got


@dataclass(frozen=True)
class Step:
    code: str
    expected: Any
    cause: Cause
    kind: str = "wrong-value"


class Script:
    """Builds a case, line by line. A `cause` is what to say if that line is the first to go wrong."""

    def __init__(self, group: str, *setup: str) -> None:
        self.group = group
        self.steps = [Step(line, _ANY, "") for line in setup]

    def do(self, code: str, cause: Cause = "") -> None:
        self.steps.append(Step(code, _ANY, cause))

    def expect(self, code: str, value: Any, cause: str = "", kind: str = "wrong-value") -> None:
        self.steps.append(Step(code, value if isinstance(value, Near) else plain(value), cause, kind))

    def refuse(
        self,
        code: str,
        cause: str,
        error: type[Exception] = ValueError,
        mentions: Iterable[Any] = (),
        omits: Iterable[str] = (),
    ) -> None:
        self.steps.append(Step(code, Raises(error, tuple(map(str, mentions)), tuple(omits)), cause))


@dataclass(frozen=True, kw_only=True, eq=False)
class ScriptTask(Task):
    scripts: Callable[[Rng], Iterable[Script]]
    probes: ModuleType  # what its `__all__` names is in scope
    rules: Rules = field(default=MACHINE_RULES)
    # Otherwise the first script to fail is reported, so that a later one's causes may take the basics as right.
    shortest_first: bool = False

    def cases(self, rng: Rng) -> Iterator[Case]:
        for script in self.scripts(rng):
            lines = [step.code for step in script.steps]
            yield Case(script.group, script.group, lines, script.steps, sum(map(len, lines)) * self.shortest_first)

    def observe(self, answers: Namespace, inputs: Any) -> Any:
        with time_limit():
            return self.perform(inputs, {name: answers[name] for name in self.names + self.needs})

    def perform(self, lines: list[str], given: Namespace) -> list[dict[str, Any]]:
        scope = {"__name__": __name__} | {name: getattr(self.probes, name) for name in self.probes.__all__} | given
        return [_perform(line, scope) for line in lines]

    def judge(self, case: Case, observed: Any) -> Iterator[Finding]:
        for number, (step, seen) in enumerate(zip(case.expected, observed, strict=True)):
            if problem := _problem(step, seen):
                kind, _, line, code = seen.get("fault", (step.kind, "", None, ""))
                lines = [s.code for s in case.expected[:number] if s.expected is _ANY or isinstance(s.expected, Raises)]
                shown = lines if len(lines) <= _LINES_SHOWN else ["...", *lines[1 - _LINES_SHOWN :]]
                # An error that the task asks for, in the wrong place, is a wrong answer and not a crash.
                deliberate = {"ValueError", "OutOfMemory", "DispatchError", "CheckpointError", "ContextFull"} & set(
                    seen.get("raised", ())
                )
                slip = kind == "exception" and not deliberate and not isinstance(step.expected, Raises)
                kind = "wrong-value" if kind == "exception" and not slip else kind
                known = {"": step.cause} if isinstance(step.cause, str) else step.cause
                causes = tuple(
                    cause for phrase, cause in known.items() if cause and phrase in problem and (phrase or not slip)
                )
                yield Finding(kind, problem, line, code, causes, script=tuple(shown))
                return

    def unpack(self, case: Case) -> tuple[Any, Any]:
        def annotated(step: Step) -> str:
            if isinstance(step.expected, Raises):
                return f"{step.code}  # raises {step.expected.error.__name__}"
            return step.code if step.expected is _ANY else f"{step.code}  # {_show(step.expected)}"

        header = f"from {self.probes.__name__} import *"
        return "\n".join([header, *case.inputs]), "\n".join([header, *map(annotated, case.expected)])

    def how_to_try(self, case: Case) -> str:
        return f'print(check.expected("{self.id}"))'


def plain(value: Any) -> Any:
    """As data that compares equal on both sides of the wire."""
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is None or isinstance(value, bool | float | str) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    return repr(value)[:200]


def _perform(line: str, scope: Namespace) -> dict[str, Any]:
    mode = "exec" if re.match(r"[\w., ]+ = ", line) else "eval"
    try:
        return {"value": plain(eval(compile(line, "<string>", mode), scope))}
    except NotImplementedError:
        raise
    except Exception as error:
        raised = [kind.__name__ for kind in type(error).__mro__]
        return {"raised": raised, "text": str(error)[:2000], "fault": as_fault(error).args}


def _problem(step: Step, seen: dict[str, Any]) -> str:
    wanted = step.expected
    if not isinstance(wanted, Raises):
        if "raised" in seen:
            return f"{step.code} failed: {seen['fault'][1]}"
        got = seen["value"]
        if isinstance(wanted, Near):
            got, wanted = wanted.snapped(got), plain(wanted.value)
        return "" if wanted is _ANY or got == wanted else f"{step.code} {_difference(got, wanted)}"
    if "raised" not in seen:
        return f"{step.code} should raise {wanted.error.__name__}, but was accepted"
    if wanted.error.__name__ not in seen["raised"]:
        return f"{step.code} should raise {wanted.error.__name__}, but gave {seen['fault'][1]}"
    if extra := [word for word in wanted.omits if word in seen["text"]]:
        return f"{step.code} says {seen['text'][:200]!r}, but {extra[0]} is not available"
    text = seen["text"] + " " + re.sub(r"(?<=\d)[,_](?=\d{3})", "", seen["text"])
    missing = [word for word in wanted.mentions if not re.search(rf"(?<![^\W_]){re.escape(word)}(?!\d)", text)]
    return f"{step.code} says {seen['text'][:200]!r}, which leaves out {', '.join(missing)}" if missing else ""


def _difference(got: Any, wanted: Any) -> str:
    if isinstance(got, list) and isinstance(wanted, list) and len(got) == len(wanted) > 8:
        wrong = [at for at in range(len(wanted)) if got[at] != wanted[at]]
        at = wrong[0]
        return f"has {_show(got[at])} at [{at}], expected {_show(wanted[at])}; {len(wrong)} of {len(got)} values differ"
    return f"is {_show(got)}, expected {_show(wanted)}"


def _show(value: Any) -> str:
    if isinstance(value, Near):
        return f"about {_show(plain(value.value))}"
    if isinstance(value, list):
        return "[" + ", ".join([*map(_show, value[:12]), *["..."] * (len(value) > 12)]) + "]"
    return f"{value:.9g}" if isinstance(value, float) else repr(value)
