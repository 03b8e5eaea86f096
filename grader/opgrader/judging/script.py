"""Cases that are short scripts. The lines go to the runner, and what they must give stays here."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opbook.runners.script import plain
from opgrader.judging.judge import finding_of
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case, Spec

Rng = np.random.Generator
Cause = str | Mapping[str, str]  # a mapping chooses by a phrase in what went wrong

_ANY: Any = object()
_LINES_SHOWN = 12
_DELIBERATE = {"ValueError", "OutOfMemory", "DispatchError", "CheckpointError", "ContextFull"}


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


def script_spec(scripts: Callable[[Rng], Iterable[Script]], header: str, shortest_first: bool = False) -> Spec:
    """`header` imports what the lines use, for a student who pastes them into a cell.

    Unless `shortest_first`, the first script to fail is reported, so a later one's causes may take the basics as right.
    """

    def cases(rng: Rng) -> Iterator[Case]:
        for script in scripts(rng):
            lines = [step.code for step in script.steps]
            yield Case(script.group, script.group, lines, script.steps, sum(map(len, lines)) if shortest_first else 0)

    def example(case: Case) -> tuple[str, str]:
        first = [header] if header else []
        return "\n".join([*first, *case.inputs]), "\n".join([*first, *map(_annotated, case.expected)])

    return Spec(cases=cases, judge=judge, example=example, how_to_try=lambda _: 'print(check.expected("{id}"))')


def judge(case: Case, observed: Any) -> Iterator[Finding]:
    for number, (step, seen) in enumerate(zip(case.expected, observed, strict=True)):
        if problem := _problem(step, seen):
            found = finding_of(*seen.get("fault", (step.kind, "", None, "")))
            lines = [s.code for s in case.expected[:number] if s.expected is _ANY or isinstance(s.expected, Raises)]
            shown = lines if len(lines) <= _LINES_SHOWN else ["...", *lines[1 - _LINES_SHOWN :]]
            # An error that the task asks for, in the wrong place, is a wrong answer and not a crash.
            deliberate = _DELIBERATE & set(seen.get("raised", ()))
            slip = found.kind == "exception" and not deliberate and not isinstance(step.expected, Raises)
            kind = "wrong-value" if found.kind == "exception" and not slip else found.kind
            known = step.cause if isinstance(step.cause, Mapping) else {"": step.cause}
            causes = tuple(
                cause for phrase, cause in known.items() if cause and phrase in problem and (phrase or not slip)
            )
            yield replace(found, kind=kind, text=problem, causes=causes, script=tuple(shown))
            return


def _annotated(step: Step) -> str:
    if isinstance(step.expected, Raises):
        return f"{step.code}  # raises {step.expected.error.__name__}"
    return step.code if step.expected is _ANY else f"{step.code}  # {_show(step.expected)}"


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
