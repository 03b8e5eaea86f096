"""A course and a workbook as opbook's first release stored them, used through the commands only."""

import csv
import json
import shutil
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup

from commands import opbook_json
from courses import feedback
from downloads import command

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def course(tmp_path):
    return shutil.copytree(STORED / "course", tmp_path / "course")


@pytest.fixture
def workbook(tmp_path):
    return shutil.copytree(STORED / "workbook", tmp_path / "workbook")


def rows_in(path):
    """With the columns that it had then."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return sorted(row[:11] for row in csv.reader(file))


def assert_whole(course):
    done = command("export", course, scores := course.parent / "scores.csv")
    assert done.returncode == 0, done.stderr
    assert rows_in(scores) == rows_in(STORED / "scores.csv")
    assert command("export", course, course.parent / "results", "--gradescope", "--assignment", "2-ops").returncode == 0
    tests = json.loads((course.parent / "results/sample-two/results.json").read_bytes())["tests"]
    assert {test["name"]: test["score"] for test in tests} == {"ops.swiglu": 3, "course.leaky": 1.5}
    assert command("report", course).returncode == 0
    page = BeautifulSoup((course / "report.html").read_bytes(), "html.parser")
    assert [float(points.text) for points in page.select(".roll .n")] == [9, 4.5, 6.5] and "course.leaky" in page.text


def test_a_course_exports_and_reports_whole_before_it_is_graded_again(course):
    assert_whole(course)
    shutil.rmtree(course / ".opbook")
    assert_whole(course)


@pytest.mark.slow
def test_a_course_regrades_to_the_same_scores_and_keeps_the_manual_work(course):
    graded = opbook_json("grade", course, "--jobs", 1, exits=0)["submissions"]
    assert [(one["student"], one["assignment"], one["points"], one["notes"]) for one in graded] == [
        ("sample-one", "1-runtime", 9, []),
        ("sample-one", "2-ops", 6, []),
        ("sample-two", "2-ops", 3, []),
    ]
    assert_whole(course)
    page = feedback(course, "sample-one", "1-runtime")
    assert "Say what it shares." in page and ": 9 of 11 points</h1>" in page
    assert "Multiply by the value." in feedback(course, "sample-two", "2-ops")


def states(workbook):
    stage = json.loads(command("status", workbook, "--json").stdout)["stages"][0]
    return {task["id"]: task["state"] for task in stage["tasks"] if task["state"] != "unanswered"}


@pytest.mark.slow
def test_a_workbook_keeps_its_progress_and_its_work(workbook):
    path = workbook / "1-runtime/1-runtime.ipynb"
    before = {cell.id: cell.source for cell in nbformat.read(path, 4).cells}
    assert states(workbook) == {"runtime.dispatch": "passed"}
    (task,) = opbook_json("check", path, "--task", "runtime.dispatch", exits=0)["tasks"]
    assert task["points"] == task["max_points"] == 3

    assert command("lab", workbook, "--files-only").returncode == 0
    after = {cell.id: cell.source for cell in nbformat.read(path, 4).cells}
    assert [after[cell] for cell in ("runtime-dispatch", "note")] == [before["runtime-dispatch"], before["note"]]
    assert states(workbook) == {"runtime.dispatch": "passed"} and (workbook / "2-ops/2-ops.ipynb").is_file()
