"""Times `opbook grade` on sample classes: beside stock nbgrader, again after a change, and as a class grows."""

import argparse
import ast
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from textwrap import dedent

import nbformat
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from answers import RIGHT, WRONG
from answers.answer import Answer, solution
from opbook.core import cache
from opgrader import catalog
from opgrader.catalog import ASSIGNMENTS
from opgrader.environment import put_scripts_on_path
from opgrader.notebooks import lessons
from opgrader.teaching.course.create import CONFIG_FILE, create_course

SHARE_WRONG = 0.25
PARTS = 4


Students = dict[str, list[Answer]]


def sample_class(assignment: str, size: int, distinct: bool) -> Students:
    """No two notebooks are alike, nor two answers if `distinct`. None hangs or crashes, which would time a limit."""
    rng, tasks = random.Random(0), [task.id for task in ASSIGNMENTS[assignment][:-1]]  # the last runs the others
    right = {t: [Answer(t, "", solution(t)), *(a for a in RIGHT if a.task == t and not a.cell)] for t in tasks}
    wrong = {t: [a for a in WRONG if a.task == t and a.kind == "wrong-value" and not a.cell] or right[t] for t in tasks}
    drawn: dict[tuple[Answer, ...], None] = {}
    while len(drawn) < size:
        drawn[tuple(rng.choice((wrong if rng.random() < SHARE_WRONG else right)[task]) for task in tasks)] = None
    return {
        f"sample{number:03}": [marked(answer, number) if distinct else answer for answer in answers]
        for number, answers in enumerate(drawn)
    }


def marked(answer: Answer, mark: int) -> Answer:
    """The same answer in other code: each function begins by setting a variable that it does not use."""
    tree = ast.parse(dedent(answer.source))
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.body.insert(0, ast.parse(f"mark = {mark}").body[0])
    return replace(answer, source=ast.unparse(tree))


def with_one_answer_changed(students: Students) -> Students:
    """The tasks take turns, and the new text is in no other notebook."""
    changed = {student: list(answers) for student, answers in students.items()}
    for number, answers in enumerate(changed.values()):
        answers[number % len(answers)] = marked(answers[number % len(answers)], -1 - number)
    return changed


def submit(root: Path, assignment: str, students: Students) -> None:
    solved = catalog.solved(assignment)
    for student, answers in students.items():
        path = lessons.notebook_in(root / "submitted" / student, assignment)
        path.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(lessons.with_answers(solved, {answer.task: dedent(answer.source) for answer in answers}), path)


def new_course(root: Path, assignment: str, students: Students) -> Path:
    """What grades it next starts with an empty cache of compiled code."""
    create_course(root)
    submit(root, assignment, students)
    os.environ[cache.VARIABLE] = str(root.with_suffix(".cache"))
    return root


def grade(root: Path, students: Students) -> tuple[float, list[tuple[float, int, float]]]:
    """The seconds taken, and samples of the time, the submissions done and the coordinator's megabytes."""
    started, samples = time.perf_counter(), []
    with tempfile.TemporaryFile() as out:
        grader = psutil.Popen([sys.executable, "-m", "opgrader", "grade", root, "--json"], stdout=out)
        while grader.poll() is None:
            done = len(list(root.glob("autograded/*/*.stamp")))
            samples.append((time.perf_counter() - started, done, grader.memory_info().rss / 1e6))
            time.sleep(0.1)
        seconds = time.perf_counter() - started
        out.seek(0)
        graded = json.load(out)["submissions"]
    passed = {(one["student"], task["id"]): task["status"] == "pass" for one in graded for task in one["tasks"]}
    if amiss := [(s, str(a)) for s, answers in students.items() for a in answers if passed[s, a.task] == bool(a.kind)]:
        sys.exit(f"Wrong verdicts: {amiss}")
    return seconds, samples


def stock_nbgrader(root: Path, assignment: str) -> float:
    (root / CONFIG_FILE).write_text("c.Execute.timeout = 600\n")
    put_scripts_on_path()
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "nbgrader", "autograde", assignment, "--quiet"], cwd=root, check=True)
    return time.perf_counter() - started


def compare(folder: Path, assignment: str, students: Students) -> None:
    first = grade(root := new_course(folder / "ours", assignment, students), students)[0]
    print(f"  opbook grade         {first:7.1f} s")
    unchanged = grade(root, students)[0]
    print(f"  unchanged            {unchanged:7.1f} s, {unchanged / first:.3f} of the first run")
    submit(root, assignment, changed := with_one_answer_changed(students))
    again = grade(root, changed)[0]
    print(f"  one answer changed   {again:7.1f} s, {again / first:.3f} of the first run", flush=True)
    stock = stock_nbgrader(new_course(folder / "theirs", assignment, students), assignment)
    print(f"  nbgrader autograde   {stock:7.1f} s, {stock / first:.2f} times as long")


def grow(folder: Path, assignment: str, students: Students) -> None:
    samples, size = grade(new_course(folder / "large", assignment, students), students)[1], len(students)
    for part in range(PARTS):
        first, last = size * part // PARTS, size * (part + 1) // PARTS
        within = [(seconds, memory) for seconds, done, memory in samples if first <= done < last]
        each, peak = (within[-1][0] - within[0][0]) / (last - first), max(memory for _, memory in within)
        print(f"  {first + 1:3} to {last:3}   {each:5.2f} s each, coordinator's peak {peak:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["compare", "grow"])
    parser.add_argument("--assignment", choices=["1-runtime", "2-ops"], default="2-ops")
    parser.add_argument("--size", type=int, help="by default, 20 to compare and 200 to grow")
    parser.add_argument("--distinct", action="store_true", help="no two answers have the same text")
    options = parser.parse_args()
    measure, size = (compare, 20) if options.what == "compare" else (grow, 200)
    students = sample_class(options.assignment, options.size or size, options.distinct)
    texts = {answer.source for answers in students.values() for answer in answers}
    print(f"{len(students)} submissions of {options.assignment}, with {len(texts)} different answers")
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), options.assignment, students)


if __name__ == "__main__":
    main()
