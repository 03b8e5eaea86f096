"""Tries the solutions and every answer in tests/answers on many seeds, and counts the wrong verdicts."""

import argparse
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.table import Table

os.environ.setdefault("OMP_WAIT_POLICY", "passive")
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from answers import RIGHT, WRONG
from answers.answer import Answer, solution
from opgrader.catalog import TASKS


def try_task(task: str, seeds: range) -> tuple[int, int, list[str], list[str]]:
    """The numbers of right and of wrong answers, then the wrong verdicts and the wrong diagnoses."""
    right = [Answer(task, "the solution", solution(task)), *(answer for answer in RIGHT if answer.task == task)]
    wrong = [answer for answer in WRONG if answer.task == task]
    verdicts, diagnoses = [], []
    for seed in seeds:
        for answer in right + wrong:
            result = answer.check(seed)
            if report := answer.wrong_verdict(result):
                verdicts.append(f"Wrong verdict on {answer}, seed {seed}:\n{report}")
            elif report := answer.wrong_diagnosis(result):
                diagnoses.append(f"Unexpected diagnosis of {answer}, seed {seed}:\n{report}")
    return len(right), len(wrong), verdicts, diagnoses


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--seeds", type=int, default=50)
    options = parser.parse_args()

    table = Table("Task", "Right answers", "Wrong answers", "Verdicts", "Wrong verdicts", "Cause missed", box=None)
    totals = [0] * 5
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        outcomes = pool.map(partial(try_task, seeds=range(100, 100 + options.seeds)), options.tasks)
        for task, (right, wrong, verdicts, diagnoses) in zip(options.tasks, outcomes, strict=True):
            print(task, *verdicts, *diagnoses, sep="\n", file=sys.stderr, flush=True)
            row = [right, wrong, (right + wrong) * options.seeds, len(verdicts), len(diagnoses)]
            totals = [total + count for total, count in zip(totals, row, strict=True)]
            table.add_row(task, *map(str, row))
    table.add_row("all", *map(str, totals))
    Console(width=120).print(table)
    return int(totals[3] > 0)


if __name__ == "__main__":
    sys.exit(main())
