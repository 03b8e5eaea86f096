"""Times `opbook grade` on sample classes: beside stock nbgrader, again with nothing changed, and as a class grows."""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from textwrap import dedent

import nbformat
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from answers import RIGHT, WRONG
from answers.answer import Answer, solution
from opgrader import catalog
from opgrader.catalog import ASSIGNMENTS
from opgrader.environment import put_scripts_on_path
from opgrader.notebooks import lessons
from opgrader.teaching.course.create import CONFIG_FILE, create_course

SHARE_WRONG = 0.25
PARTS = 4


def sample_class(root: Path, assignment: str, size: int) -> dict[str, list[Answer]]:
    """No two are alike. None hangs or crashes, which would time a limit and not a grader."""
    create_course(root)
    rng, tasks = random.Random(0), [task.id for task in ASSIGNMENTS[assignment][:-1]]  # the last runs the others
    right = {t: [Answer(t, "", solution(t)), *(a for a in RIGHT if a.task == t and not a.cell)] for t in tasks}
    wrong = {t: [a for a in WRONG if a.task == t and a.kind == "wrong-value" and not a.cell] or right[t] for t in tasks}
    drawn: dict[tuple[Answer, ...], None] = {}
    while len(drawn) < size:
        drawn[tuple(rng.choice((wrong if rng.random() < SHARE_WRONG else right)[task]) for task in tasks)] = None
    students = {f"sample{number:03}": list(answers) for number, answers in enumerate(drawn)}
    solved = catalog.solved(assignment)
    for student, answers in students.items():
        (path := lessons.notebook_in(root / "submitted" / student, assignment)).parent.mkdir(parents=True)
        nbformat.write(lessons.with_answers(solved, {answer.task: dedent(answer.source) for answer in answers}), path)
    return students


def grade(root: Path, students: dict[str, list[Answer]]) -> tuple[float, list[tuple[float, int, float]]]:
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


def compare(folder: Path, assignment: str, size: int) -> None:
    students = sample_class(ours := folder / "ours", assignment, size)
    theirs = shutil.copytree(ours, folder / "theirs")
    first, again = grade(ours, students)[0], grade(ours, students)[0]
    print(f"{size} submissions of {assignment}")
    print(f"  opbook grade         {first:7.1f} s")
    print(f"  unchanged            {again:7.1f} s, {again / first:.1%} of the first run", flush=True)
    stock = stock_nbgrader(theirs, assignment)
    print(f"  nbgrader autograde   {stock:7.1f} s, {stock / first:.2f} times as long")


def grow(folder: Path, assignment: str, size: int) -> None:
    samples = grade(root := folder / "large", sample_class(root, assignment, size))[1]
    print(f"{size} submissions of {assignment}")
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
    options = parser.parse_args()
    measure, size = (compare, 20) if options.what == "compare" else (grow, 200)
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), options.assignment, options.size or size)


if __name__ == "__main__":
    main()
