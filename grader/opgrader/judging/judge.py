"""Turns the record of an attempt into a result. Points come only from cases seen to pass."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from opbook.core.messages import Message, Text
from opbook.runners.request import Record, failure
from opgrader.judging.results import Finding, Result, Status
from opgrader.judging.spec import Case, Task

# Causes come before their effects. Kinds that are not listed come first.
_ORDER = [
    "out-of-bounds",
    "barrier-divergence",
    "race",
    "uninitialized",
    "input-modified",
    "unwritten",
    "wrong-value",
    "wasted-work",
    "unanswered",
]
_ERRORS = {"compile", "exception", "crash", "exit", "limit", "unreadable", "unsupported"}
_OTHERS = {
    "capacity",
    "device-memory",
    "forbidden",
    "invalid-free",
    "launch",
    "misaligned",
    "queue",
    "status",
    "timeout",
}


def judge(task: Task, device: str, cases: Sequence[Case], record: Record) -> Result:
    try:
        return _judge(task, device, cases, record)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        # A record is whatever the student's process chose to write.
        problem = Message("what the check recorded cannot be judged ({why})", why=repr(error)[:200])
        return _judge(task, device, cases, failure("crash", problem))


def concealed(task: Task, hidden: Result, public: Result) -> Result:
    """The score of the hidden cases, explained by the public ones.

    A finding's case, values, message and line could all carry hidden inputs back to the student. So where only hidden
    cases fail, no more is told than one kind of finding, and a cause from the spec's own fixed list.
    """
    findings = public.findings if hidden.findings else ()
    if hidden.findings and (not findings or hidden.points < public.points):
        kinds = [finding.kind for finding in hidden.findings if finding.kind in (*_ORDER, *_ERRORS, *_OTHERS)]
        known = {*task.spec.hints, *task.spec.symptoms.values()}
        causes = [cause for finding in hidden.findings for cause in finding.causes if cause in known]
        message = Message(
            "it fails on hidden cases, which are not shown. They have other values and shapes than the public ones. "
            'To find one like them, try check("{task}", seed=1) with several seeds',
            task=task.id,
        )
        findings += (Finding(kinds[0] if kinds else "crash", message, causes=tuple(causes[:1])),)
    return replace(hidden, findings=findings, case_to_try=None)


def _judge(task: Task, device: str, cases: Sequence[Case], record: Record) -> Result:
    by_kind: dict[str, dict[int, Finding]] = defaultdict(dict)
    passed = set()
    for number, (case, outcome) in enumerate(zip(cases, record["cases"], strict=False)):
        findings = [finding_of(*fault) for fault in outcome["faults"]]
        if outcome["observed"] is not None:
            findings += task.spec.judge(case, outcome["observed"])
            for goal in task.spec.goals:
                findings = findings or list(goal(case, outcome["observed"]))
            if not findings and not record["faults"]:
                passed.add(number)
        for finding in findings:
            by_kind[finding.kind].setdefault(number, finding)

    kinds = sorted(by_kind, key=lambda kind: _ORDER.index(kind) if kind in _ORDER else -1)
    chosen = [_representative(task, cases, by_kind[kind], passed) for kind in kinds]
    findings = [finding_of(*fault) for fault in record["faults"]] + _each_cause_once([f for _, f in chosen])
    groups = {case.group: True for case in cases} | {c.group: False for n, c in enumerate(cases) if n not in passed}
    if not findings and not all(groups.values()):
        findings = [Finding("crash", "the check did not run all of its cases")]
    return Result(
        task.id,
        device,
        _status({finding.kind for finding in findings}, any(groups.values())),
        round(task.points * sum(groups.values()) / len(groups), 6),
        task.points,
        tuple(findings),
        tuple(groups.items()),
        len(cases),
        chosen[0][0] if chosen else None,
    )


def finding_of(kind: Any, message: Any, line: Any, code: Any) -> Finding:
    """From a fault's arguments, as a record holds them."""
    text = message if isinstance(message, Message) else str(message)[:1000]
    return Finding(str(kind)[:40], text, None if line is None else int(line), str(code)[:200])


def _representative(
    task: Task, cases: Sequence[Case], failures: dict[int, Finding], passed: set[int]
) -> tuple[int, Finding]:
    """The smallest case that shows the best-supported cause of one kind of failure."""
    votes = Counter(cause for finding in failures.values() for cause in finding.causes)
    number, causes = min(failures), _symptom(task, cases, set(failures), passed)
    if not task.spec.agreement:
        causes = failures[number].causes or causes
    else:
        for cause, count in votes.most_common():
            if count >= task.spec.agreement * len(failures) and not any(
                task.spec.rules_out(cause, cases[n]) for n in passed
            ):
                number, causes = min(n for n, finding in failures.items() if cause in finding.causes), (cause,)
                break
    if failures[number].kind in ("compile", "race", "forbidden", "unanswered", "timeout"):
        causes = ()  # the message is the cause
    if advice := task.spec.advise(failures[min(failures)]):
        number, causes = min(failures), (advice,)
    return number, replace(failures[number], causes=causes, case=cases[number].label, failing_cases=len(failures))


def _symptom(task: Task, cases: Sequence[Case], failing: set[int], passed: set[int]) -> tuple[Text, ...]:
    """The hint for a trait that every failing case has, when the cases without it pass."""
    for trait, hint in task.spec.symptoms.items():
        without = {number for number, case in enumerate(cases) if trait not in case.traits}
        if without and without <= passed and not without & failing:
            return (hint,)
    return ()


def _each_cause_once(findings: list[Finding]) -> list[Finding]:
    causes = [finding.causes for finding in findings]
    return [f if causes.index(f.causes) == n else replace(f, causes=()) for n, f in enumerate(findings)]


def _status(kinds: set[str], scored: bool) -> Status:
    if not kinds:
        return "pass"
    if kinds == {"unanswered"} and not scored:
        return "unanswered"
    if "timeout" in kinds:
        return "timeout"
    return "error" if kinds & _ERRORS else "fail"
