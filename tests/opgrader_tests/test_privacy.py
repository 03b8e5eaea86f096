"""The other users of a machine cannot read a course's seed, solutions or scores."""

import os
import shutil
import stat
from pathlib import Path

import pytest

from downloads import BLANK, SOLVED, collect, command, configure

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows has no modes")

STORED = Path(__file__).parents[1] / "stored" / "course"
SECRET = ["opbook.toml", "source", "gradebook.db", "autograded", ".opbook"]


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def rights(course, *names):
    """Those of the group and of others, together."""
    return {stat.S_IMODE((course / name).stat().st_mode) & 0o077 for name in names}


@pytest.fixture
def old_course(tmp_path):
    """With the modes that the first release gave it, and nothing left to grade."""
    course = shutil.copytree(STORED, tmp_path / "course", ignore=shutil.ignore_patterns("submitted"))
    for path in [course, *course.rglob("*")]:
        path.chmod(0o755 if path.is_dir() else 0o644)
    return course


def grade(course):
    assert command("grade", course, "--no-sandbox").returncode == 0


@pytest.mark.slow
def test_a_new_course_is_closed_and_what_is_handed_out_is_not(new_course, tmp_path):
    course = shutil.copytree(new_course, tmp_path / "course")  # with its modes
    assert rights(course, "opbook.toml", "source", "gradebook.db", "submitted") == {0}
    for notebook in (BLANK, SOLVED):
        collect(course, {"s.ipynb": notebook})
    (course / "submitted/s/1-runtime/1-runtime.ipynb").write_text("{")  # which is graded with no run
    grade(course)
    assert command("report", course).returncode == 0
    assert rights(course, *SECRET, "replaced", "report.html") == {0}
    handed_out = [course, *(path for name in ("release", "feedback") for path in course.glob(f"{name}/**/*"))]
    assert all(path.stat().st_mode & stat.S_IROTH for path in handed_out) and list(course.glob("feedback/*/*/*.html"))


def test_an_old_course_is_closed_when_it_is_graded(old_course):
    grade(old_course)
    assert rights(old_course, *SECRET) == {0} and rights(old_course, ".", "release") == {0o055}


def let_the_group_write(course):
    for name in SECRET:
        (course / name).chmod((course / name).stat().st_mode | stat.S_IWGRP)


def give_to_another_group(course):
    if (group := next((one for one in [*os.getgroups(), 1] if one != os.getgid()), None)) == 1 and os.geteuid():
        pytest.skip("this user has only one group")
    for name in SECRET:
        os.chown(course / name, -1, group)


@pytest.mark.parametrize(
    "share",
    [
        let_the_group_write,
        give_to_another_group,
        lambda course: course.chmod(0o2775),
        lambda course: configure(course, "c.CourseDirectory.groupshared = True"),
        lambda course: [(course / name).chmod(0o750) for name in SECRET],
    ],
    ids=["g+w", "chgrp", "setgid", "groupshared", "o-rwx"],
)
def test_a_group_that_shares_a_course_keeps_it(old_course, share):
    share(old_course)
    shutil.rmtree(old_course / ".opbook")
    grade(old_course)
    assert all(mode & stat.S_IRGRP and not mode & 0o007 for mode in rights(old_course, *SECRET))
