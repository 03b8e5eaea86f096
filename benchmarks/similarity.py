"""Counts what the class report flags among independent answers and among disguised copies, and times a large class."""

import argparse
import builtins
import keyword
import random
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.table import Table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from answers import RIGHT, WRONG
from answers.answer import solution
from courses import store
from opgrader import catalog
from opgrader.catalog import ASSIGNMENTS
from opgrader.judging.results import Result
from opgrader.notebooks import lessons
from opgrader.teaching.class_report import class_report
from opgrader.teaching.class_report.matches import given_code
from opgrader.teaching.class_report.similarity import ALIKE, ENOUGH, Reader, likeness
from opgrader.teaching.course.create import create_course
from opgrader.teaching.course.settings import open_course

INDEPENDENT = "Independent answers"
CPP_WORDS = "case const constexpr do include pragma sizeof struct switch template typename using void"
RESERVED = {*keyword.kwlist, *dir(builtins), *CPP_WORDS.split()}

# The right answers differ in design on purpose, and a class's do not. These are the obvious loops, spelled three ways.
PLAIN_LINEAR = [
    f"""@kernel
def linear(out, x, weight, bias):{sizes}
    for {outer}:
        for {inner}:
            total = {zero}
            for p in range({k}):
                total += f32(x[i, p]) * f32(weight[j, p])
            if bias is not None:
                total += f32(bias[j])
            out[i, j] = cast(out, total)"""
    for sizes, outer, inner, zero, k in [
        ("\n    m, k = x.shape\n    n = weight.shape[0]", "i in prange(m)", "j in range(n)", "np.float32(0.0)", "k"),
        ("", "j in prange(weight.shape[0])", "i in range(x.shape[0])", "f32(0)", "x.shape[1]"),
        ("", "i in prange(x.shape[0])", "j in range(weight.shape[0])", "0.0", "x.shape[1]"),
    ]
]


class Compared(NamedTuple):
    kind: str
    length: int  # the shorter answer's fingerprints
    share: float


def lines(code: str) -> set[str]:
    return {line.strip() for line in code.splitlines() if line.strip()}


def is_edit(code: str, original: str) -> bool:
    """Whether it has most of the other's lines word for word, and adds or drops no more than eight."""
    ours, theirs = lines(code), lines(original)
    return len(ours ^ theirs) <= 8 and len(ours & theirs) > 0.6 * len(theirs)


def independent(task: str) -> list[str]:
    """The solution, and then the right answers that were not made out of it or of one another."""
    found = [solution(task)]
    for answer in RIGHT:
        if answer.task == task and not answer.cell:
            derived = any(is_edit(answer.source, one) or len(lines(one) - lines(answer.source)) <= 2 for one in found)
            found += [] if derived else [answer.source]
    return found + PLAIN_LINEAR * (task == "ops.linear")


def disguised(code: str) -> str:
    """With every name changed, other comments and other spacing. It need not run."""
    magic, body = re.fullmatch(r"(\s*%%.*\n)?((?s:.*))", code).groups("")
    mark = "//" if magic else "#"
    body = re.sub(rf"(?m)(^|\s){mark} .*", "", body)
    body = re.sub(r"\b[A-Za-z_]\w*\b(?![\"'])", lambda name: name[0] if name[0] in RESERVED else f"my_{name[0]}", body)
    return magic + body.replace(", ", " ,  ").replace("\n\n", f"\n\n{mark} my own work\n\n")


def reworked(code: str, every: int, rng: random.Random) -> str:
    """With a new line of code after about one line in `every`."""

    def filler() -> str:
        return "x = " + " ".join(f"x {rng.choice('+-*/')} {rng.randrange(100)}" for _ in range(2))

    return "\n".join(line + f"\n{filler()}" * (rng.random() < 1 / every) for line in code.split("\n"))


def pairs(task: str) -> Iterator[tuple[str, str, str]]:
    rng, (solved, *others) = random.Random(task), independent(task)
    yield from ((INDEPENDENT, *pair) for pair in combinations([solved, *others], 2))
    for one in (solved, *others):
        yield "Copy with other names, comments and spacing", disguised(one), one
        yield "The same, with a line added after 1 in 10", reworked(disguised(one), 10, rng), one
        yield "The same, with a line added after 1 in 3", reworked(disguised(one), 3, rng), one
    for answer in WRONG:
        if answer.task == task and is_edit(answer.source, solved):
            yield "Solution with a mistake put in", answer.source, solved


def compare() -> tuple[list[Compared], dict[str, int]]:
    """Every pair, and the length of each solution."""
    found, solutions = [], {}
    for assignment, tasks in ASSIGNMENTS.items():
        blank = lessons.blank(assignment)
        stubs, given = {cell.id: cell.source for cell in blank.cells}, given_code(blank)
        for task in (task for task in tasks if task.cell_id in stubs):
            reader = Reader(stubs[task.cell_id], given)
            solutions[task.id] = len(reader.read(solution(task.id)).own)
            for kind, *codes in pairs(task.id):
                answers = [reader.read(code) for code in codes]
                found.append(Compared(kind, min(len(one.own) for one in answers), likeness(answers, 0)[0, 1]))
    return found, solutions


def by_kind(found: list[Compared], solutions: dict[str, int]) -> Table:
    short = [task for task, length in solutions.items() if length < ENOUGH]
    caption = f"{len(short)} of {len(solutions)} solutions are too short: {', '.join(short)}"
    table = Table("Pair", "Too short", "Compared", "Listed", "Least alike", "Most alike", caption=caption)
    for kind in dict.fromkeys([INDEPENDENT, *(pair.kind for pair in found)]):
        every = [pair for pair in found if pair.kind == kind]
        shares = [pair.share for pair in every if pair.length >= ENOUGH]
        counts = len(every) - len(shares), len(shares), sum(share >= ALIKE for share in shares)
        table.add_row(kind, *map(str, counts), f"{min(shares):.0%}", f"{max(shares):.0%}")
    return table


def by_threshold(found: list[Compared]) -> Table:
    shares, copies = (0.5, 0.6, 0.7, 0.8, 0.9), sum(pair.kind != INDEPENDENT for pair in found)
    caption = f"Listed, of {len(found) - copies} independent pairs / of {copies} copies"
    table = Table("Least length", *(f"{share:.0%} alike" for share in shares), caption=caption)
    for length in (20, 40, 60, 80, 120):
        listed = [[p.kind == INDEPENDENT for p in found if p.length >= length and p.share >= s] for s in shares]
        table.add_row(str(length), *(f"{sum(kinds)} / {len(kinds) - sum(kinds)}" for kinds in listed))
    return table


def time_a_class(students: int) -> str:
    """The scored notebooks are made up, and no two answers in them are the same."""
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        create_course(root := Path(scratch))
        for assignment, tasks in ASSIGNMENTS.items():
            choices = {task.id: independent(task.id) for task in tasks}
            results = [Result(task.id, task.devices[-1], "pass", task.points, task.points) for task in tasks]
            solved = catalog.solved(assignment)
            notebooks = {}
            for student in range(students):
                answers = {task: reworked(rng.choice(codes), 3, rng) for task, codes in choices.items()}
                notebooks[f"sample-{student}"] = lessons.with_answers(solved, answers)
            store(root, assignment, notebooks, results)
        start = time.perf_counter()
        page, _ = class_report(open_course(root))
        seconds = time.perf_counter() - start
    return f"{students} students, {len(ASSIGNMENTS)} assignments: {seconds:.0f} s, {len(page.encode()) / 1e6:.1f} MB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=300, help="the size of the timed class; 0 for none")
    students = parser.parse_args().students
    found, solutions = compare()
    Console().print(by_kind(found, solutions), by_threshold(found), time_a_class(students) if students else "")
