"""Chooses the case to report for one kind of failure, and its likely cause or its pattern."""

import contextlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from opbook.core.messages import Text, tr
from opbook.native.messages import part
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case, Evidence, Spec

_NOTHING_STORED = (
    "nothing at all reaches this output, in any case. Look for the line that stores it, with its destination first. "
    "If there is one, a launch or a wait is missing, a loop has no rounds, or a test is never true."
)
# What reading a malformed record can raise.
MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def diagnose(
    spec: Spec,
    cases: Sequence[Case],
    observed: Sequence[Any],
    failures: dict[int, Finding],
    right: set[int],
    unjudged: set[int],
) -> tuple[int, Finding]:
    """The number of the smallest case that shows the best-supported cause, and its finding with that cause."""
    number = min(failures)
    first, count = failures[number], len(failures)
    if first.case:  # it is about another run than its case's
        return number, first
    fine = (right | unjudged) - failures.keys()
    causes = _symptom(spec.symptoms, cases, set(failures), fine)
    if not spec.agreement or number in right:
        causes = first.causes or causes
    else:
        for cause, votes in Counter(cause for finding in failures.values() for cause in finding.causes).most_common():
            if votes >= spec.agreement * count and not any(spec.rules_out(cause, cases[n]) for n in right):
                number, causes = min(n for n, finding in failures.items() if cause in finding.causes), (cause,)
                break
    if first.kind == "forbidden" and first.script:
        causes = first.causes
    elif first.kind in ("compile", "race", "forbidden", "unanswered", "timeout"):
        causes = ()  # the message is the cause
    others = set(range(len(cases))) - failures.keys()
    if by_kind := _symptom(spec.symptoms_by_kind.get(first.kind, {}), cases, set(failures), others):
        number, causes = min(failures), by_kind
    elif count == len(cases) and all(map(_has_nothing_stored, failures.values())):
        causes = (_NOTHING_STORED,)
    elif advice := spec.advise(first):
        number, causes = min(failures), (advice,)
    pattern: Text = ""
    if not causes and first.kind in ("wrong-value", "unwritten"):
        evidence = Evidence(first.kind, cases, observed, set(failures), right)
        with contextlib.suppress(*MALFORMED):  # a description must never cost the points of the groups that pass
            number, pattern = spec.find_pattern(evidence) or (number, "")
    return number, replace(
        failures[number], causes=causes, pattern=pattern, case=tr(cases[number].label), failing_cases=count
    )


def _has_nothing_stored(finding: Finding) -> bool:
    facts = getattr(part(finding.text, "unwritten"), "arguments", None)
    return bool(facts and facts["count"] == facts["total"])


def _symptom(
    symptoms: Mapping[str, Text], cases: Sequence[Case], failing: set[int], fine: set[int]
) -> tuple[Text, ...]:
    """The hint for a trait of the first failing case, when every case without it is fine.

    An answer may have two faults at once, so pairs of traits are tried next.
    """
    shown = [trait for trait in symptoms if trait in cases[min(failing)].traits]
    alone = [[trait] for trait in shown]
    pairs = [[trait, other] for trait in shown for other in symptoms if other not in shown]
    for traits in alone + pairs:
        without = {number for number, case in enumerate(cases) if case.traits.isdisjoint(traits)}
        if without and without <= fine and (len(traits) == 1 or _explains_most(traits, cases, failing)):
            return (symptoms[traits[0]],)
    return ()


def _explains_most(traits: list[str], cases: Sequence[Case], failing: set[int]) -> bool:
    """Whether half of the cases with the first trait fail, and a quarter of all the cases have neither."""
    with_first = {number for number, case in enumerate(cases) if traits[0] in case.traits}
    with_neither = sum(case.traits.isdisjoint(traits) for case in cases)
    return 2 * len(with_first & failing) >= len(with_first) and 4 * with_neither >= len(cases)
