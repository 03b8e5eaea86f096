"""Turns the record of an attempt into a result. Points come only from cases seen to pass."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from opgrader.execution.attempt import Record, failure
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


def judge(task: Task, device: str, cases: Sequence[Case], record: Record) -> Result:
    try:
        return _judge(task, device, cases, record)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        # A record is whatever the student's process chose to write.
        problem = f"what the check recorded cannot be judged ({type(error).__name__}: {str(error)[:200]})"
        return _judge(task, device, cases, failure("crash", problem))


def _judge(task: Task, device: str, cases: Sequence[Case], record: Record) -> Result:
    by_kind: dict[str, dict[int, Finding]] = defaultdict(dict)
    passed = set()
    for number, (case, outcome) in enumerate(zip(cases, record["cases"], strict=False)):
        findings = [_finding(*fault) for fault in outcome["faults"]]
        if outcome["observed"] is not None:
            findings += task.judge(case, outcome["observed"])
            if not findings and not record["faults"]:
                passed.add(number)
        for finding in findings:
            by_kind[finding.kind].setdefault(number, finding)

    kinds = sorted(by_kind, key=lambda kind: _ORDER.index(kind) if kind in _ORDER else -1)
    chosen = [_representative(task, cases, by_kind[kind], passed) for kind in kinds]
    findings = [_finding(*fault) for fault in record["faults"]] + _each_cause_once([f for _, f in chosen])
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


def _finding(kind: Any, message: Any, line: Any, code: Any) -> Finding:
    return Finding(str(kind)[:40], str(message)[:1000], None if line is None else int(line), str(code)[:200])


def _representative(
    task: Task, cases: Sequence[Case], failures: dict[int, Finding], passed: set[int]
) -> tuple[int, Finding]:
    """The smallest case that shows the best-supported cause of one kind of failure."""
    votes = Counter(cause for finding in failures.values() for cause in finding.causes)
    number, causes = min(failures), _symptom(task, cases, set(failures), passed)
    if not task.agreement:
        causes = failures[number].causes or causes
    else:
        for cause, count in votes.most_common():
            if count >= task.agreement * len(failures) and not any(task.rules_out(cause, cases[n]) for n in passed):
                number, causes = min(n for n, finding in failures.items() if cause in finding.causes), (cause,)
                break
    if failures[number].kind in ("compile", "race", "forbidden", "unanswered", "timeout"):
        causes = ()  # the message is the cause
    if advice := task.advise(failures[min(failures)]):
        number, causes = min(failures), (advice,)
    return number, replace(failures[number], causes=causes, case=cases[number].label, failing_cases=len(failures))


def _symptom(task: Task, cases: Sequence[Case], failing: set[int], passed: set[int]) -> tuple[str, ...]:
    """The hint for a trait that every failing case has, when the cases without it pass."""
    for trait, hint in task.symptoms.items():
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
