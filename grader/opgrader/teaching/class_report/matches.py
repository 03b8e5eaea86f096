"""An assignment's near-identical answers, gathered by who wrote them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from nbformat import NotebookNode

from opgrader.teaching.class_report.excerpts import Line, excerpt
from opgrader.teaching.class_report.similarity import (
    ALIKE,
    ENOUGH,
    Answer,
    Reader,
    fingerprints,
    likeness,
    without_common,
)

MOST_ENTRIES = 3  # once two students are each in this many, a weaker match between them is left out
_FENCED = re.compile(r"^```\w*\n(.*?)^```", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Match:
    """On one task: a student's answer, and what it is like."""

    task: str
    student: str
    other: str | None  # None for a solution
    answers: tuple[Answer, Answer]
    share: float
    crowd: int  # how many of the class are like the other answer, its author included

    @property
    def sides(self) -> tuple[list[Line], list[Line]]:
        return excerpt(*self.answers), excerpt(*reversed(self.answers))


@dataclass(frozen=True)
class Entry:
    """On each of some tasks, all of these students are like a solution, or else like the first of them."""

    students: tuple[str, ...]
    matches: list[Match]  # for each task, the weakest


@dataclass(frozen=True)
class Matches:
    to_solutions: list[Entry]
    between_students: list[Entry]
    compared: list[str]
    too_short: list[str]  # the tasks on which no answer is long enough


class _Comparison:
    """One task's answers, by number: the students' and then the solutions."""

    def __init__(self, task: str, students: Sequence[str], answers: Sequence[Answer]) -> None:
        self.task, self.students, count = task, students, len(students)
        self.answers = without_common(answers[:count], answers[count:])
        self.shares = likeness(self.answers)
        self.is_too_short = all(len(answer.own) < ENOUGH for answer in self.answers[:count])
        self.like_solution = self.shares[:count, count:].max(axis=1) >= ALIKE
        # Two who are both like a solution need nothing more to explain them.
        self.alike = (self.shares[:count, :count] >= ALIKE) & ~np.outer(self.like_solution, self.like_solution)

    def with_solution(self, members: Sequence[int]) -> Match:
        shares = self.shares[:, len(self.students) :]
        one = min(members, key=lambda member: shares[member].max())
        return self._match(one, len(self.students) + shares[one].argmax(), None, self.like_solution.sum())

    def with_student(self, members: Sequence[int], centre: int) -> Match:
        one = min(members, key=lambda member: self.shares[member, centre])
        return self._match(one, centre, self.students[centre], 1 + self.alike[centre].sum())

    def _match(self, one: int, other: int, author: str | None, crowd: int) -> Match:
        answers = self.answers[one], self.answers[other]
        return Match(self.task, self.students[one], author, answers, float(self.shares[one, other]), int(crowd))


def find_matches(
    released: NotebookNode, solved: Sequence[NotebookNode], tasks: Iterable[str], cells: Mapping[str, Mapping[str, str]]
) -> Matches:
    """`cells` is each student's graded cells, by their ids."""
    stubs, given, published = _sources(released), given_code(released), [*map(_sources, solved)]
    students, every = list(cells), []
    for task in tasks:
        if (cell := task.replace(".", "-")) in stubs:  # a task that only runs the other answers has none
            codes = [own.get(cell, "") for own in (*cells.values(), *published)]
            reader = Reader(stubs[cell], given)
            answers = {code: reader.read(code) for code in set(codes)}
            every.append(_Comparison(task, students, [answers[code] for code in codes]))
    compared = [one for one in every if not one.is_too_short]
    return Matches(
        _strongest_first(_to_solutions(students, compared)),
        _strongest_first(_between_students(students, compared)) if compared else [],
        [one.task for one in compared],
        [one.task for one in every if one.is_too_short],
    )


def given_code(released: NotebookNode) -> frozenset[int]:
    """The fingerprints of all the code that students were handed: stubs, demos and examples in the text."""
    return fingerprints(
        code
        for cell in released.cells
        for code in ([cell.source] if cell.cell_type == "code" else _FENCED.findall(cell.source))
    )


def _to_solutions(students: Sequence[str], tasks: Sequence[_Comparison]) -> list[Entry]:
    """Students who match on the same tasks make one entry."""
    together: dict[tuple[_Comparison, ...], list[int]] = defaultdict(list)
    for number in range(len(students)):
        together[tuple(task for task in tasks if task.like_solution[number])].append(number)
    return [
        Entry(tuple(students[member] for member in members), [task.with_solution(members) for task in matched])
        for matched, members in together.items()
        if matched
    ]


def _between_students(students: Sequence[str], tasks: Sequence[_Comparison]) -> list[Entry]:
    """Pair by pair, so that two who match on many tasks stay together, whoever else matches them on one."""
    alike = np.stack([task.alike for task in tasks])
    counts = alike.sum(axis=0)
    firsts, seconds = np.nonzero(np.triu(counts))
    order = np.argsort(-counts[firsts, seconds], kind="stable")
    shown, listed, entries = np.zeros_like(counts), np.zeros(len(students), int), []
    for first, second in zip(firsts[order], seconds[order], strict=True):
        if shown[first, second] >= counts[first, second] or min(listed[first], listed[second]) >= MOST_ENTRIES:
            continue
        matched = np.flatnonzero(alike[:, first, second]).tolist()
        like = {one: np.flatnonzero(alike[matched, one].all(axis=0)).tolist() for one in (first, second)}
        centre, others = max(like.items(), key=lambda item: len(item[1]))
        members = [centre, *others]
        pairs = np.ix_(members, members)
        shown[pairs] = np.maximum(shown[pairs], len(matched))
        listed[members] += 1
        matches = [tasks[number].with_student(others, centre) for number in matched]
        entries.append(Entry(tuple(students[member] for member in members), matches))
    return entries


def _strongest_first(entries: Iterable[Entry]) -> list[Entry]:
    """By how many tasks match, and then by how few of the class have such answers."""
    return sorted(entries, key=lambda entry: (-len(entry.matches), sum(match.crowd for match in entry.matches)))


def _sources(notebook: NotebookNode) -> dict[str, str]:
    return {cell.id: cell.source for cell in notebook.cells}
