"""Makes one small slip at a time in each solution, and counts how many fail, and how many failures are explained."""

import argparse
import json
import multiprocessing
import random
import sys
import tomllib
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from answers.answer import Answer, solution
from opbook.core import watchdog
from opgrader.catalog import ASSIGNMENTS, TASKS
from opgrader.judging.report import Report
from opgrader.judging.results import Result
from opgrader.teaching.authoring.mutations import Mutant, mutants

EQUIVALENT = Path(__file__).with_name("equivalent_mutants.toml")
LOOP_SECONDS = 3  # an endless loop need not take the usual ten
COLUMNS = ("cause", "pattern", "line", "unexplained", "equivalent", "survives", "does not build")


def outcome_of(result: Result) -> str:
    """The best that any finding offers. A `line` is a fault that is named where it happens, such as a bad index."""
    if result.status == "pass":
        return "survives"
    if any(finding.kind == "compile" for finding in result.findings):
        return "does not build"
    if any(finding.causes for finding in result.findings):
        return "cause"
    if any(finding.pattern for finding in result.findings):
        return "pattern"
    return "line" if any(finding.line for finding in result.findings) else "unexplained"


def try_one(job: tuple[str, Mutant]) -> dict[str, Any]:
    task, mutant = job
    watchdog.LOOP_SECONDS = LOOP_SECONDS
    result = Answer(task, mutant.name, mutant.source).check()
    return {"task": task, "mutant": mutant.name, "outcome": outcome_of(result), "report": Report(result).text()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="TASK", help="tasks or assignments; by default, all")
    parser.add_argument("--each", type=int, default=24, help="how many mutants of each task to draw; 0 for all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--log", type=Path, help="a file for each mutant's report, as lines of JSON")
    options = parser.parse_args()

    jobs = []
    for assignment, tasks in ASSIGNMENTS.items():
        for task in (task for task in tasks if not options.names or {task.id, assignment} & {*options.names}):
            every = mutants(solution(task.id), is_python=not task.language)
            random.Random(f"{options.seed}/{task.id}").shuffle(every)
            jobs += [(task.id, mutant) for mutant in every[: options.each or None]]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        tried = list(pool.map(try_one, jobs, chunksize=4))
    if options.log:
        options.log.write_text("".join(f"{json.dumps(one)}\n" for one in tried), encoding="utf-8")

    reasons = tomllib.loads(EQUIVALENT.read_text(encoding="utf-8"))["equivalent"]
    equivalent = {mutant for reason in reasons for mutant in reason["mutants"]}
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for one in tried:
        if one["outcome"] == "survives" and f"{one['task']}: {one['mutant']}" in equivalent:
            one["outcome"] = "equivalent"
        elif one["outcome"] == "survives":
            print(f"survives: {one['task']}: {one['mutant']}")
        assignment = next(name for name, tasks in ASSIGNMENTS.items() if TASKS[one["task"]] in tasks)
        counts[assignment][one["outcome"]] += 1
    print("| Notebook |", " | ".join(COLUMNS), "|")
    for name, count in [*counts.items(), ("all", sum(counts.values(), Counter()))]:
        print(f"| {name} |", " | ".join(str(count[column]) for column in COLUMNS), "|")


if __name__ == "__main__":
    main()
