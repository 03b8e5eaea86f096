"""Turns the record of an attempt into a result. Points come only from cases seen to pass."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from opbook.core.messages import Message, tr
from opbook.runners.outcomes import SIMULATED
from opbook.runners.printing import LEFT_OUT
from opbook.runners.request import Record, failure
from opgrader.judging.diagnosis import MALFORMED, diagnose
from opgrader.judging.results import Cost, Finding, Result, Status, finding_of
from opgrader.judging.spec import Case, Task
from opgrader.judging.steps import with_time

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
    "leak",
    "misaligned",
    "queue",
    "status",
    "timeout",
}
_MOST_PRINTED = 2100
_SLOWER = (1, 1.05, 1.2, 2)


def judge(task: Task, device: str, cases: Sequence[Case], record: Record) -> Result:
    try:
        return _judge(task, device, cases, record)
    except MALFORMED as error:
        # A record is whatever the student's process chose to write.
        problem = Message("what the check recorded cannot be judged ({why})", why=repr(error)[:200])
        return _judge(task, device, cases, failure("crash", problem))


def beside_its_parts(task: Task, result: Result, of_parts: Iterable[Result]) -> Result:
    """A model's result, with no points while one of its operators' own tasks has none.

    A small model cannot show which unit did an operator's work. The operator's own task can.
    """
    if not task.rests_on_parts or not result.points:
        return result
    if not (lacking := next((each for each in of_parts if not each.points), None)):
        return result
    problem = Message("the model is right, but it counts only once {part} has earned points", part=lacking.id)
    groups = tuple((group, False) for group, _ in result.groups)
    return replace(result, status="fail", points=0, findings=(Finding("forbidden", problem),), groups=groups)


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
    cost = _coarse(hidden.cost, public.cost) if hidden.cost and public.cost else None
    score: dict[str, Any] = {"status": hidden.status, "points": hidden.points, "groups": hidden.groups}
    return replace(public, **score, findings=findings, cost=cost, case_to_try=None)


def _coarse(hidden: Cost, public: Cost) -> Cost:
    """The public time, raised by steps if the hidden one is longer. An answer could spell its inputs in that one."""
    times = next((each for each in _SLOWER if hidden.modelled_us <= 1.01 * each * public.modelled_us), None)
    if times == 1:
        return replace(public, at_least=public.at_least or hidden.at_least)
    limit_us = public.share_of_limit * public.modelled_us
    raised = Cost.of(round((times or _SLOWER[-1]) * public.modelled_us, 2), limit_us, public.measured_us)
    return replace(raised, at_least=public.at_least or hidden.at_least or not times)


def _judge(task: Task, device: str, cases: Sequence[Case], record: Record) -> Result:
    by_kind: dict[str, dict[int, Finding]] = defaultdict(dict)
    passed, right, observed = set(), set(), []
    for number, (case, outcome) in enumerate(zip(cases, record["cases"], strict=False)):
        findings = [finding_of(*fault) for fault in outcome["faults"]]
        observed.append(seen := _deciding_run(task, case, outcome["observed"]))
        if seen is not None:
            findings += task.spec.judge(case, seen)
            if not findings:
                right.add(number)
            for goal in task.spec.goals:
                findings = findings or list(goal(case, seen))
            if not findings and not record["faults"]:
                passed.add(number)
        for finding in findings:
            by_kind[finding.kind].setdefault(number, finding)

    kinds = sorted(by_kind, key=lambda kind: _ORDER.index(kind) if kind in _ORDER else -1)
    # A launch that was refused says nothing of a case's values, and a goal is tried only on the right ones.
    unjudged = {number for kind in ("launch", "capacity") for number in by_kind.get(kind, ())}
    chosen = [diagnose(task.spec, cases, observed, by_kind[kind], right, unjudged) for kind in kinds]
    if "race" in by_kind:  # it can leave values of any shape, which would be a false lead
        chosen = [(number, replace(finding, pattern="")) for number, finding in chosen]
    findings = [finding_of(*fault) for fault in record["faults"]] + _each_cause_once([f for _, f in chosen])
    groups = {case.group: True for case in cases} | {c.group: False for n, c in enumerate(cases) if n not in passed}
    if not findings and not all(groups.values()):
        findings = [Finding("crash", "the check did not run all of its cases")]
    shown = next((number for number, finding in chosen if finding.case == tr(cases[number].label)), None)
    result = Result(
        task.id,
        device,
        _status({finding.kind for finding in findings}, any(groups.values())),
        round(task.points * sum(groups.values()) / len(groups), 6),
        task.points,
        tuple(findings),
        tuple(groups.items()),
        len(cases),
        shown,
        *_printed(cases, record, shown),
    )
    if not task.spec.timed:
        return result
    is_right = len(right) == len(cases) and not record["faults"]
    pairs = list(zip(cases, observed, strict=True)) if is_right else []
    return with_time(result, task.spec.timed, pairs, task.spec.goals)


def _deciding_run(task: Task, case: Case, observed: Any) -> Any:
    """The run to judge: the card's if the simulator's is right. One card can get away with what another would not."""
    if not isinstance(observed, dict) or SIMULATED not in observed:
        return observed
    if list(task.spec.judge(case, observed[SIMULATED])):
        return observed[SIMULATED]
    return {key: value for key, value in observed.items() if key != SIMULATED}


def _printed(cases: Sequence[Case], record: Record, shown: int | None) -> tuple[str, str]:
    """What the reported case printed, and its label. If that is nothing, the first case that printed stands in."""
    texts = [(outcome.get("printed"), tr(case.label)) for case, outcome in zip(cases, record["cases"], strict=False)]
    texts = [*([] if shown is None else [texts[shown]]), *texts, (record.get("printed"), "")]
    text, label = next(((text, label) for text, label in texts if text and isinstance(text, str)), ("", ""))
    return text[:_MOST_PRINTED].replace(LEFT_OUT, tr(LEFT_OUT)), label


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
