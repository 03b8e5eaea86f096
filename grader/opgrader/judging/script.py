"""Cases that are short scripts. The lines go to the runner, and what they must give stays here."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from opbook.core.draws import Rng
from opbook.core.messages import Message, Text, id_of, tr
from opbook.runners.script import plain
from opgrader.judging.results import Finding, finding_of
from opgrader.judging.spec import Case, Spec

# A mapping chooses by what went wrong: an exception's name, a message's id, or a pattern in a library's own error.
# Its key "" stands for any wrong answer that is not a crash.
Cause = Text | Mapping[str | re.Pattern[str], Text]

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
    sent: str = ""  # what the runner gets in place of `code`, if that shows the right answer
    mistakes: Mapping[Text, Any] = field(default_factory=dict)  # by its cause, what each known mistake gives


class Script:
    """Builds a case, line by line. A `cause` is what to say if that line is the first to go wrong."""

    def __init__(self, group: str, *setup: str) -> None:
        self.group = group
        self.steps = [Step(line, _ANY, "") for line in setup]

    def do(self, code: str, cause: Cause = "") -> None:
        self.steps.append(Step(code, _ANY, cause))

    def do_unseen(self, code: str, sent: str) -> None:
        self.steps.append(Step(code, _ANY, "", sent=sent))

    def expect(
        self,
        code: str,
        value: Any,
        cause: Text = "",
        kind: str = "wrong-value",
        mistakes: Mapping[Any, Any] | None = None,
    ) -> None:
        expected = value if isinstance(value, Near) else plain(value)
        self.steps.append(Step(code, expected, cause, kind, mistakes=mistakes or {}))

    def refuse(
        self,
        code: str,
        cause: Cause,
        error: type[Exception] = ValueError,
        mentions: Iterable[Any] = (),
        omits: Iterable[str] = (),
    ) -> None:
        self.steps.append(Step(code, Raises(error, tuple(map(str, mentions)), tuple(omits)), cause))


def script_spec(scripts: Callable[[Rng], Iterable[Script]], header: str, shortest_first: bool = False) -> Spec:
    """A spec whose cases are scripts. `header` imports what they use, for a student who pastes them into a cell.

    Unless `shortest_first`, the first script to fail is reported, so a later one's causes may take the basics as right.
    """

    def cases(rng: Rng) -> Iterator[Case]:
        for script in scripts(rng):
            lines = [step.sent or step.code for step in script.steps]
            size = sum(map(len, lines)) if shortest_first else 0
            yield Case(script.group, Message(script.group), lines, script.steps, size)

    def example(case: Case) -> tuple[str, str]:
        first, bare = [header] if header else [], [step.code for step in case.expected]
        return "\n".join(first + bare), "\n".join([*first, *map(_annotated, case.expected)])

    return Spec(cases=cases, judge=judge, example=example, how_to_try=lambda _: 'print(check.expected("{id}"))')


def judge(case: Case, observed: Any) -> Iterator[Finding]:
    for number, (step, seen) in enumerate(zip(case.expected, observed, strict=True)):
        found = finding_of(*seen.get("fault", (step.kind, "", None, "")))
        if problem := _problem(step, seen, found.text):
            lines = [s.code for s in case.expected[:number] if s.expected is _ANY or isinstance(s.expected, Raises)]
            # An error that the task asks for, in the wrong place, is a wrong answer and not a crash.
            raised = set(seen.get("raised", ()))
            is_crash = found.kind == "exception" and not raised & _DELIBERATE
            # Where a refusal is due, most other errors may come of the missing test, and are wrong answers too.
            if isinstance(step.expected, Raises) and not raised & {"NameError", "AttributeError", "Fault"}:
                is_crash = False
            kind = "wrong-value" if found.kind == "exception" and not is_crash else found.kind
            keys = raised if is_crash else {"", *raised, problem.id, id_of(found.text)}
            causes = tuple(_known_mistakes(step, seen))[:1] or tuple(_causes(step.cause, keys, seen.get("text", "")))
            if kind == "forbidden" and "fault" in seen:  # a refusal says why by itself
                causes = ()
            yield replace(found, kind=kind, text=problem, causes=causes, script=last_lines(lines))
            return


def last_lines(lines: list[str]) -> tuple[str, ...]:
    """As much of a script as a finding shows."""
    return tuple(lines if len(lines) <= _LINES_SHOWN else ["...", *lines[1 - _LINES_SHOWN :]])


def sampling_error(draws: int) -> float:
    """How far a share of so many draws may stray: six standard deviations, passed about once in 500 million tries."""
    return 6 * 0.5 / draws**0.5


def _known_mistakes(step: Step, seen: dict[str, Any]) -> Iterator[Text]:
    if "value" not in seen:
        return
    for cause, wrong in step.mistakes.items():
        got = seen["value"]
        if isinstance(step.expected, Near):
            got = Near(wrong, step.expected.error).snapped(got)
        if got == plain(wrong):
            yield cause


def _causes(cause: Cause, keys: set[str], error_text: str) -> Iterator[Text]:
    choices = cause.items() if isinstance(cause, Mapping) else [("", cause)]
    for key, text in choices:
        if text and (key.search(error_text) if isinstance(key, re.Pattern) else key in keys):
            yield text


def _annotated(step: Step) -> str:
    if isinstance(step.expected, Raises):
        return tr("{code}  # raises {error}", code=step.code, error=step.expected.error.__name__)
    return step.code if step.expected is _ANY else f"{step.code}  # {_show(step.expected)}"


def _problem(step: Step, seen: dict[str, Any], fault: Text) -> Message | None:
    wanted, about = step.expected, partial(Message, code=step.code)
    if not isinstance(wanted, Raises):
        if "raised" in seen:
            return Message("{code} failed: {fault}", code=step.code, fault=fault)
        got = seen["value"]
        if isinstance(wanted, Near):
            got, wanted = wanted.snapped(got), plain(wanted.value)
        return None if wanted is _ANY or got == wanted else _difference(step.code, got, wanted)
    if "raised" not in seen:
        return about("{code} should raise {error}, but was accepted", error=wanted.error.__name__)
    if wanted.error.__name__ not in seen["raised"]:
        return about("{code} should raise {error}, but gave {fault}", error=wanted.error.__name__, fault=fault)
    said = seen["text"][:200]
    if extra := [word for word in wanted.omits if word in seen["text"]]:
        return about("{code} says {said!r}, but {word} is not available", said=said, word=extra[0])
    text = seen["text"] + " " + re.sub(r"(?<=\d)[,_](?=\d{3})", "", seen["text"])
    # Only a Latin letter or a digit makes a word part of another. Chinese has no spaces between words.
    if missing := [word for word in wanted.mentions if not re.search(rf"(?<![A-Za-z\d]){re.escape(word)}(?!\d)", text)]:
        return about(
            "{code} says {said!r}, which leaves out {words}", id="omission", said=said, words=", ".join(missing)
        )
    return None


def _difference(code: str, got: Any, wanted: Any) -> Message:
    if isinstance(got, list) and isinstance(wanted, list) and len(got) == len(wanted) > 8:
        wrong = [at for at in range(len(wanted)) if got[at] != wanted[at]]
        at, text = wrong[0], "{code} has {got} at [{at}], expected {wanted}; {n} of {total} values differ"
        return Message(
            text, code=code, got=_show(got[at]), at=at, wanted=_show(wanted[at]), n=len(wrong), total=len(got)
        )
    return Message("{code} is {got}, expected {wanted}", code=code, got=_show(got), wanted=_show(wanted))


def _show(value: Any) -> str:
    if isinstance(value, Near):
        return tr("about {value}", value=_show(plain(value.value)))
    if isinstance(value, list):
        return "[" + ", ".join(map(_show, value[:12])) + (", ...]" if len(value) > 12 else "]")
    return f"{value:.9g}" if isinstance(value, float) else repr(value)
