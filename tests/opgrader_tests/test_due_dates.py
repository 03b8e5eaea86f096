import csv
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from commands import opbook
from courses import SHORT, A, grade, gradebook, nbgrader, set_up, submit
from opgrader.errors import UsageError
from opgrader.teaching.course.late import LatePolicy, late_policy_in

DAY = 86400
POLICY = LatePolicy(0.1, 15, 3)


@pytest.mark.parametrize(
    ("late", "penalty"), [(900, 0), (901, 2), (DAY, 2), (DAY + 1, 4), (3 * DAY, 6), (3 * DAY + 1, 20)]
)
def test_the_edges_of_a_policy(late, penalty):
    assert POLICY.penalty(20, late) == pytest.approx(penalty)


@given(st.floats(0, 1), st.floats(0, 1e4), st.floats(0, 30), st.floats(0, 1e7), st.floats(0, 1e7))
def test_later_work_never_loses_less_nor_more_than_it_earned(share, grace, cutoff, late, more):
    policy = LatePolicy(share, grace, cutoff)
    assert 0 <= policy.penalty(7, late) <= policy.penalty(7, late + more) <= 7


@pytest.mark.parametrize("value", [10, "10%", -0.1, True])
def test_a_share_is_a_number_up_to_1(value):
    with pytest.raises(UsageError, match=r"Write 10% as 0\.1"):
        late_policy_in({"late_share_per_day": value}, "opbook.toml")


@pytest.mark.slow
def test_due_dates_extensions_and_the_policy_reach_the_export(short_course, tmp_path):
    course = short_course
    set_up(course, timezone='"asia/shanghai"', late_share_per_day=0.25)

    def due(*arguments):
        done = opbook("due", course, A, *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def exported():
        grade(course)
        assert opbook("export", course, tmp_path / "a.csv").returncode == 0
        rows = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
        return {row["student"]: float(row["points"]) for row in rows}

    assert "2030-01-31 23:59:00 +0800" in due("2030年1月31日 23:59")
    assert "No student has this" in due("2030-02-02 23:59", "--student", "Ill@example.org")
    for student in ("ill", "late"):
        (submit(course, student, SHORT) / "timestamp.txt").write_text("2030-02-02 12:00:00 +0800")
    nbgrader(course, "db", "student", "add", "ill", "--email", "ill@example.org")
    assert exported() == {"ill": 12, "late": 6}
    with gradebook(course) as book:
        assert book.find_submission(A, "ill").duedate == datetime(2030, 2, 2, 15, 59)
    due("2030-02-05 10:00", "--student", "latte")
    assert "Did you mean late?" in opbook("export", course, tmp_path / "a.csv").stderr
    due("none", "--student", "ill")
    assert opbook("export", course, tmp_path / "a.csv").returncode == 1
    assert exported() == {"ill": 6, "late": 6}
    nbgrader(course, "db", "assignment", "add", A, "--duedate", "2030-02-02 11:00:00 +0800")
    assert exported() == {"ill": 9, "late": 9}
