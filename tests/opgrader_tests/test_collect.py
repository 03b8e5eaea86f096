"""From a download to submitted/, and on to a late penalty in the gradebook."""

import json
import stat
import zipfile
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from commands import opbook_json, run
from downloads import BLANK, SOLVED, WORKSHEET, A, collect, command, configure, gradebook, zipped
from opgrader.errors import UsageError
from opgrader.limits import Limits
from opgrader.teaching.course.records import open_records
from opgrader.teaching.course.settings import open_course
from opgrader.teaching.lms import unpack
from opgrader.teaching.lms.archive import Entry, in_zip
from opgrader.teaching.lms.naming import Roster, safe_name, sort_out
from opgrader.teaching.lms.scores import read_scores
from opgrader.teaching.lms.times import to_utc

NOTEBOOK = f"{A}.ipynb"
SHANGHAI = ("--timezone", "asia/shanghai")


def notebook(text, assignment=A):
    cells = [{"cell_type": "code", "source": text}]
    return json.dumps({"cells": cells, "metadata": {"opbook": {"assignment": assignment}}}).encode()


ONE, TWO = notebook("one"), notebook("two")


def students(course):
    return {path.name for path in (course / "submitted").iterdir()}


def held(course, student):
    folder = course / "submitted" / student / A
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


def snapshot(course):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in course.rglob("*") if path.is_file()}


def set_due(course, due="2030-03-01 16:00:00 UTC"):
    with gradebook(course) as book:
        book.update_or_create_assignment(A, duedate=due)


@pytest.mark.parametrize(
    ("path", "student", "own", "late"),
    [
        ("onesample_101_9001_1-runtime.ipynb", "onesample_101", NOTEBOOK, False),
        ("onesample_LATE_101_9001_1-runtime-1.ipynb", "onesample_101", "1-runtime-1.ipynb", True),
        ("one--sample_late_101_9001_a.ipynb", "one--sample_101", "a.ipynb", True),
        ("张三_101_9001_2024_01_作业.ipynb", "张三_101", "2024_01_作业.ipynb", False),
        ("onesample_101_9001_LATE_7_8_a.ipynb", "onesample_101", "LATE_7_8_a.ipynb", False),
        ("late_101_9001_a.ipynb", "late_101", "a.ipynb", False),
        ("de_sample_101_text.html", "de_sample_101", "text.html", False),
        ("anon_Ab3dE_9001_a.ipynb", "anon_Ab3dE", "a.ipynb", False),
        ("LATE_anon_12345_9001_a.ipynb", "anon_12345", "a.ipynb", True),
        ("Sample One_7_assignsubmission_file/a.ipynb", "Sample-One_7", "a.ipynb", False),
        ("Sample One_7_assignsubmission_file_/x/a.ipynb", "Sample-One_7", "x/a.ipynb", False),
        (
            "张 三_7_assignsubmission_file_b_8_assignsubmission_file_a.zip",
            "张-三_7",
            "b_8_assignsubmission_file_a.zip",
            False,
        ),
        ("week 1/Participant_7_assignsubmission_file/a.ipynb", "Participant_7", "a.ipynb", False),
        ("submitted/s01/1-runtime/1-runtime.ipynb", "s01", "1-runtime/1-runtime.ipynb", False),
        ("s01/1-runtime.ipynb", "s01", NOTEBOOK, False),
        ("download/s01.IPYNB", "s01", "s01.IPYNB", False),
    ],
)
def test_a_name_says_whose_a_file_is(path, student, own, late):
    (upload,), strays = sort_out([Entry(tuple(path.split("/")), 0, None)], "download", Roster())
    assert (upload.owner.student, upload.entries[0].path, upload.marked_late, strays) == (student, own, late, [])


def test_a_canvas_download_gives_tidy_folders_and_no_invented_time(course):
    set_due(course, "2001-01-01 00:00:00 UTC")
    done = collect(
        course,
        {
            "onesample_101_1_1-runtime-2.ipynb": ONE,
            "onesample_101_2_helpers-1.py": b"x = 1",
            "twosample_LATE_102_3_1-runtime.ipynb": ONE,
            "twosample_LATE_102_4_1-runtime-1.ipynb": TWO,
            "张三_103_5_作业.ipynb.json": TWO,
            "__MACOSX/._onesample_101_1_1-runtime-2.ipynb": b"junk",
            ".DS_Store": b"junk",
        },
    )
    assert done.returncode == 0 and students(course) == {"onesample_101", "twosample_102", "张三_103"}
    assert held(course, "onesample_101") == {NOTEBOOK: ONE, "helpers.py": b"x = 1"}
    assert held(course, "张三_103") == {"作业.ipynb": TWO}
    late = held(course, "twosample_102")
    assert (late[NOTEBOOK], late[f"{A} (2).ipynb"]) == (TWO, ONE) and "timestamp.txt" not in late
    assert b"marks this as late" in late["notes.txt"] and b"differ" in late["notes.txt"]
    assert "No time is known for 3 of 3" in done.stderr


def test_a_zipped_workbook_gives_only_this_assignments_files(course):
    workbook = {
        f"w/{A}/{NOTEBOOK}": ONE,
        f"w/{A}/helpers.py": b"x = 1",
        f"w/{A}/.ipynb_checkpoints/{A}-checkpoint.ipynb": TWO,
        "w/2-ops/2-ops.ipynb": notebook("", "2-ops"),
        "w/2-ops/helpers.py": b"x = 2",
        "w/env/lib/other.py": b"",
    }
    inner = zipped({"again.zip": zipped({f"a\\b\\{NOTEBOOK}": TWO})})
    assert collect(course, {"s1.zip": zipped(workbook), "s2/work.ZIP": inner}).returncode == 0
    files = held(course, "s1")
    assert b"it is for 2-ops" in files.pop("notes.txt") and files == {NOTEBOOK: ONE, "helpers.py": b"x = 1"}
    assert held(course, "s2") == {NOTEBOOK: TWO}


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_chinese_names_in_a_zip_that_does_not_state_its_encoding(course, encoding):
    name = "张三錦/作业.ipynb".encode(encoding)  # in GBK, the third character ends in a backslash's byte
    stand_in = "x" * len(name)
    assert collect(course, zipped({stand_in: ONE}).replace(stand_in.encode(), name)).returncode == 0
    assert held(course, "张三錦") == {"作业.ipynb": ONE}


def test_an_upload_cannot_become_a_file_that_the_grader_trusts(course):
    forged = dict.fromkeys(["timestamp.txt", "Notes.TXT", "submission_secret.txt", ".collected", "a\nforged"], b"2001")
    files = {f"s1/{name}": content for name, content in forged.items()}
    collect(course, files | {"s1/a.ipynb": ONE, "s1/b.zip": zipped(forged | {"timestamp.txt/b.ipynb": TWO})})
    files = held(course, "s1")
    assert files.keys() == {"a.ipynb", "b.ipynb", "notes.txt"}
    assert files["notes.txt"].startswith(b"Left out: ") and files["notes.txt"].count(b"\n") == 1


def test_bad_uploads_are_refused_and_the_rest_collected(course, tmp_path, monkeypatch):
    (course / "opbook.toml").write_text('seed = "x"\nnotebook_mb = 1\narchive_mb = 2\n')
    monkeypatch.setattr(unpack, "MOST_LISTED", 300)
    link = zipfile.ZipInfo(NOTEBOOK)
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    deep = zipped({NOTEBOOK: ONE})
    for _ in range(3):
        deep = zipped({"deep.zip": deep})
    locked = bytearray(zipped({NOTEBOOK: ONE}))
    locked[locked.index(b"PK\x01\x02") + 8] |= 1
    bad = {
        "link": (zipped({link: str(course / "opbook.toml")}), "it is a link"),
        "escape": (zipped({"../../out.ipynb": ONE, f"{tmp_path}/out.ipynb": ONE}), "leads out of the zip"),
        "large": (zipped({NOTEBOOK: b" " * (2 << 20)}), "notebook_mb, 1 MB"),
        "bomb": (zipped({f"{n}.ipynb": b" " * (1 << 20) for n in range(9)}), "archive_mb, 2 MB"),
        "many": (zipped({f"{n}.ipynb": b"" for n in range(250)}), "more than 200"),
        "listed": (zipped({f"{n}.txt": b"" for n in range(400)}), "more than 300 files"),
        "deep": (deep, "nested 3 deep"),
        "cut": (zipped({NOTEBOOK: ONE})[:-30], "damaged, or not a zip"),
        "flipped": (zipped({NOTEBOOK: ONE}, zipfile.ZIP_STORED).replace(b"one", b"two"), "CRC"),
        "locked": (bytes(locked), "password"),
        "bzip": (zipped({NOTEBOOK: ONE}, zipfile.ZIP_BZIP2), "Deflate"),
        "wrong": (zipped({NOTEBOOK: notebook("", "2-ops")}), "it is for 2-ops"),
        "rar": (zipped({"work.rar": b"Rar!"}), "work.rar"),
    }
    good = {"good/a.ipynb": ONE, "good/data.zip": b"not a zip", "../out.ipynb": ONE, "a:b.ipynb": ONE, "a?b.ipynb": TWO}
    done = collect(course, {f"{name}.zip": content for name, (content, _) in bad.items()} | good)
    assert done.returncode == 1 and students(course) == {"good"} and held(course, "good")["a.ipynb"] == ONE
    said = {line.split()[0]: line for line in done.stderr.splitlines()}
    for name, (_, cause) in bad.items():
        assert cause in said[name]
    assert "share its folder" in said["a_b"] and "does not say whose" in said["../out.ipynb"]
    assert not [*tmp_path.rglob("out.ipynb"), *course.glob(".collecting*")]


def test_a_folder_is_read_without_following_links(course, tmp_path):
    (folder := tmp_path / "in" / "s1").mkdir(parents=True)
    (folder / NOTEBOOK).write_bytes(ONE)
    (folder / "settings.py").symlink_to(course / "opbook.toml")
    (folder / "source").symlink_to(course / "source")
    assert command("collect", course, folder.parent, "--assignment", A).returncode == 0
    files = held(course, "s1")
    assert files.pop("notes.txt").count(b"it is a link") == 2 and files == {NOTEBOOK: ONE}
    for source, says in [(course, "overlaps"), (folder / NOTEBOOK, "nor a whole zip"), (tmp_path / "no", "not exist")]:
        done = command("collect", course, source, "--assignment", A)
        assert done.returncode == 2 and says in done.stderr


def test_collecting_again_changes_nothing_and_no_submission_is_lost(course):
    first, second = {"old_LATE_101_1_a.ipynb": ONE}, {"new_101_2_a.ipynb": TWO}
    collect(course, first, times="student,timestamp\n101,2030-03-01T10:00Z\n")
    (course / "submitted" / "old_101" / A / "a.ipynb").write_bytes(b"mended by the instructor")
    before = snapshot(course)
    assert "1 unchanged" in collect(course, first).stdout and snapshot(course) == before

    assert "1 replaced" in collect(course, second).stdout
    assert students(course) == {"old_101"} and held(course, "old_101") == {"a.ipynb": TWO}
    assert (course / "replaced" / "old_101" / A / "1" / "a.ipynb").read_bytes() == b"mended by the instructor"
    before = snapshot(course)
    assert "1 older" in collect(course, first).stdout
    assert "The earlier submission stays" in collect(course, {"new_101_3_a.pdf": b""}).stderr
    assert snapshot(course) == before


def test_times_decide_which_upload_is_the_later(course):
    def upload(content, hour):
        collect(course, {"s1/a.ipynb": content}, times=f"student,timestamp\ns1,2030-03-01 {hour}:00Z")
        return held(course, "s1")["a.ipynb"]

    assert [upload(ONE, 10), upload(TWO, 9), upload(TWO, 11), upload(ONE, 10)] == [ONE, ONE, TWO, TWO]
    assert upload(ONE, 12) == ONE


def test_a_time_can_be_given_afterwards(course):
    set_due(course)
    download = {"one_LATE_101_1_a.ipynb": ONE, "two_102_2_a.ipynb": ONE}
    collect(course, download)
    times = (
        "\ufeffTimes\r\n\r\n User_ID ;Submitted_At\r\n101;2030/3/2 8:30\r\n;\r\n102;2030/3/2 9:00\r\n9;2030/3/2 9:00"
    )
    done = collect(course, download, *SHANGHAI, times=times)
    assert held(course, "one_101") == {
        "a.ipynb": ONE,
        "notes.txt": b"",
        "timestamp.txt": b"2030-03-02 00:30:00.000000 UTC",
    }
    assert "2 updated" in done.stdout and "line 7, for 9, matches no upload" in done.stderr
    assert "two_102: Canvas has this as on time" in done.stderr


def test_a_team_does_not_take_the_time_of_a_participant_with_its_number(course):
    times = WORKSHEET + '"Participant 7","Sample One",one@example.org,,,44.00,Yes,"1 March 2030, 9:00 AM",-,\n'
    done = collect(course, {"Team A_7_assignsubmission_file/a.ipynb": ONE}, *SHANGHAI, times=times)
    assert held(course, "Team-A_7") == {"a.ipynb": ONE} and "matches no upload" in done.stderr


@pytest.mark.parametrize(
    ("times", "options", "says"),
    [
        ("student,timestamp\ns1,2030-03-01 10:00", (), "line 2: '2030-03-01 10:00' has no time zone"),
        ("student,timestamp\ns1,2030-03-01 10:00", ("--timezone", "EST"), "no time zone 'EST'"),
        ("student,timestamp\ns1,2030-03-01 10:00\nS1,2030-03-01 11:00", SHANGHAI, "Lines 2 and 3"),
        ("student,timestamp\ns1,1 March 2030, 10:00", SHANGHAI, "more cells than the header"),
        ("name,when\ns1,2030-03-01 10:00", SHANGHAI, "columns student and timestamp"),
        (None, SHANGHAI, "never used"),
    ],
)
def test_a_bad_table_of_times_stops_before_anything_is_collected(course, times, options, says):
    done = collect(course, {"s0.ipynb": ONE, "s1.ipynb": ONE}, *options, times=times)
    assert done.returncode == 2 and says in done.stderr and not students(course)


@pytest.mark.parametrize(
    "text",
    [
        "2030-03-01T15:59:00Z",
        "2030-03-01 15:59:00 UTC",
        "2030-03-01 23:59 +0800",
        "2030-03-01 23:59 UTC+8",
        "2030-03-01 23:59",
        "2030/3/1 23:59",
        "Friday, 1 March 2030, 11:59 PM",
        "Mar 1, 2030 at 11:59pm",
        "2030年03月1日 星期五 23:59",
    ],
)
def test_one_moment_written_in_many_ways(text):
    assert to_utc(text, ZoneInfo("Asia/Shanghai")) == datetime(2030, 3, 1, 15, 59)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("3/1/2030 23:59", "year, month and day"),
        ("Mar 1 at 11:59pm", "year, month and day"),
        ("2030-03-01", "no time of day"),
        ("2030-03-01 23:59 CST", "can mean several"),
        ("2030-11-03 01:30", "clocks change"),
        ("2030-03-10 02:30", "clocks change"),
        ("yesterday", "not a date"),
        ("1898611140", "not a date"),
    ],
)
def test_a_time_that_could_mean_two_moments_is_refused(text, says):
    with pytest.raises(UsageError, match=says):
        to_utc(text, ZoneInfo("America/New_York"))


@given(st.datetimes(datetime(2001, 1, 1), datetime(2099, 1, 1), timezones=st.timezones()))
def test_any_time_with_an_offset_is_read_exactly(moment):
    assert to_utc(moment.isoformat(), None) == moment.astimezone(UTC).replace(tzinfo=None)


@given(st.text(max_size=300))
def test_any_name_becomes_one_visible_folder(name):
    safe = safe_name(name)
    assert safe and safe[0] != "." and not {"/", "\\", "\n", "\0"} & set(safe) and len(safe.encode()) <= 200


@given(st.lists(st.tuples(st.integers(0, 10_000), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_zip_gives_the_true_notebook_or_a_refusal(tmp_path_factory, damage):
    inner = bytearray(zipped({"作业/a.ipynb": ONE}))
    for place, value in damage:
        inner[place % len(inner)] = value
    (path := (scratch := tmp_path_factory.mktemp("damaged")) / "outer").write_bytes(zipped({"a.zip": bytes(inner)}))
    with zipfile.ZipFile(path) as archive:
        try:
            folder, _ = unpack.unpack(in_zip(archive), A, scratch, Limits(), [A])
        except UsageError as error:
            assert "There is no notebook" in str(error)
        else:
            assert [file.read_bytes() for file in folder.iterdir()] == [ONE]


@pytest.mark.exhaustive
@pytest.mark.slow
def test_a_late_penalty_reaches_the_gradebook_and_leaves_with_its_submission(course):
    def penalties():
        opbook_json("grade", course, exits=0)
        with gradebook(course) as book:
            found = book.assignment_submissions(A)
            return {one.student_id: (one.score, one.total_seconds_late, one.late_submission_penalty) for one in found}

    configure(course, 'c.LateSubmissionPlugin.penalty_method = "zero"')
    done = run("nbgrader", "db", "assignment", "add", A, "--duedate", "2030-03-01T23:59:00+08:00", cwd=course)
    assert done.returncode == 0, done.stderr
    one, two = "Sample One_7_assignsubmission_file/a.ipynb", f"张 三_8_assignsubmission_file/{NOTEBOOK}"
    times = WORKSHEET + (
        '"Participant 7","Sample One",one@example.org,,,44.00,Yes,"Friday, 1 March 2030, 11:59 PM",-,\n'
        '"Participant 8","张 三",two@example.org,,,44.00,Yes,"Saturday, 2 March 2030, 12:01 AM",-,\n'
        '"Participant 9","Sample Three",three@example.org,"No submission",,44.00,Yes,-,-,\n'
    )
    done = collect(course, {one: SOLVED, two: SOLVED}, *SHANGHAI, times=times)
    assert (done.returncode, done.stderr, done.stdout.count("late")) == (0, "", 1)
    assert penalties() == {"Sample-One_7": (44, 0, 0), "张-三_8": (44, 120, 44)}

    collect(course, {two: BLANK})
    assert (course / "replaced" / "张-三_8" / A / "1-autograded" / NOTEBOOK).is_file()
    assert penalties() == {"Sample-One_7": (44, 0, 0), "张-三_8": (0, 0, 0)}


@pytest.mark.exhaustive
@pytest.mark.slow
def test_nbgraders_exchange_works_from_release_to_feedback(course, tmp_path):
    def nbgrader(folder, *arguments):
        done = run("nbgrader", *arguments, cwd=folder)
        assert done.returncode == 0, done.stderr

    home, exchange = tmp_path / "home", tmp_path / "exchange"
    home.mkdir()
    exchange.mkdir()
    for folder in (course, home):
        configure(folder, 'c.CourseDirectory.course_id = "sample"', f"c.Exchange.root = {str(exchange)!r}")
    configure(home, f"c.Exchange.cache = {str(tmp_path / 'cache')!r}")
    configure(course, 'c.LateSubmissionPlugin.penalty_method = "zero"')
    set_due(course, "2001-01-01 00:00:00 UTC")

    nbgrader(course, "release_assignment", A)
    nbgrader(home, "fetch_assignment", A)
    assert (home / A / NOTEBOOK).read_bytes() == (course / "release" / A / NOTEBOOK).read_bytes()
    (home / A / NOTEBOOK).write_bytes(SOLVED)
    nbgrader(home, "submit", A)
    nbgrader(course, "collect", A)
    (graded,) = opbook_json("grade", course, exits=0)["submissions"]
    nbgrader(course, "release_feedback", A)
    nbgrader(home, "fetch_feedback", A)

    (page,) = (home / A / "feedback").glob(f"*/{A}.html")
    assert graded["points"] == 44 and "runtime.strides" in page.read_text(encoding="utf-8")
    with gradebook(course) as book:
        assert book.find_submission(A, graded["student"]).late_submission_penalty == 44


def test_no_upload_affects_another(course):
    deep = b'{"cells": [], "metadata": {"opbook": {"a": ' + b'{"a": ' * 900 + b"1" + b"}" * 900 + b"}}}"
    files = {"one_101_1_a.ipynb": ONE, "two_102_2_b_7_assignsubmission_file_a.ipynb": TWO, "three_103_3_a.ipynb": deep}
    files |= {f"two_102_{n}_x{n}_assignsubmission_file_a.py": b"" for n in range(4, 12)}
    files |= {
        "four_104_4_a.ipynb": b'{"cells": [{"cell_type": "code", "source": "", "id": '
        + b"[" * 990
        + b"]" * 990
        + b"}]}"
    }
    assert collect(course, files).returncode == 0
    assert students(course) == {"one_101", "two_102", "three_103", "four_104"}


def test_an_upload_that_breaks_the_collector_is_refused_alone(course, monkeypatch):
    usual = unpack._assignment_of
    monkeypatch.setattr(
        unpack, "_assignment_of", lambda file, known: 1 / 0 if file.stem == "odd" else usual(file, known)
    )
    done = collect(course, {"s1/odd.ipynb": ONE, "s2/a.ipynb": ONE})
    assert done.returncode == 1 and "s1 was refused: ZeroDivisionError" in done.stderr and students(course) == {"s2"}


TEAM, NUMBERED = "team_12_101_9001_1-runtime.ipynb", "onesample_102_9002_103_7_a.ipynb"


@pytest.mark.parametrize(
    ("roster", "collected"),
    [
        (None, set()),
        ('"Two, Sample",101\n"One, Sample",102\n"Three, Sample",103', {"team_12_101", "onesample_102"}),
        ('"Two, Sample",101\n"One, Sample",102\n"Four, Sample",12\n"Five, Sample",9002', {"onesample_102"}),
    ],
)
def test_a_name_that_reads_in_two_ways_is_settled_by_the_roster_or_by_asking(course, roster, collected):
    (path := course.parent / "roster.csv").write_bytes(f"\ufeffStudent,ID\r\nPoints Possible,\r\n{roster}".encode())
    options = ["--roster", path] if roster else []
    done = collect(course, {TEAM: ONE, NUMBERED: TWO, "sure_104_9003_a.ipynb": ONE}, *options)
    assert students(course) == {*collected, "sure_104"} and done.returncode == (len(collected) < 2)
    if "team_12_101" not in collected:
        assert "`nbgrader db student add team_12_101`" in " ".join(done.stderr.split())
        with gradebook(course) as book:
            book.add_student("team_12_101")
        assert collect(course, {TEAM: ONE}, *options).returncode == 0
    with gradebook(course) as book:
        assert book.find_student("team_12_101").lms_user_id == "101"
        assert "12" not in {student.lms_user_id for student in book.students}


def test_a_moodle_student_keeps_one_id_through_the_term(course):
    def hand_in(assignment, numbers, with_times=True):
        people = dict(zip(["One", "Two"], numbers, strict=True))
        files = {
            f"Sample {who}_{n}_assignsubmission_file/a.ipynb": notebook(who, assignment) for who, n in people.items()
        }
        (download := course.parent / "download.zip").write_bytes(zipped(files))
        rows = [
            f"Participant {n},Sample {who},{who if n < 9 else who.lower()}@example.org,,,,,-,,\n"
            for who, n in people.items()
        ]
        (sheet := course.parent / "sheet.csv").write_text(WORKSHEET + "".join(rows), encoding="utf-8")
        times = ["--times", sheet] * with_times
        assert command("collect", course, download, "--assignment", assignment, *times).returncode == 0

    hand_in(A, [7, 8])
    hand_in("2-ops", [9, 7])  # a number of the first assignment is now another's
    hand_in("3-inference", [11, 12])
    hand_in("2-ops", [9, 7], with_times=False)
    assert students(course) == {"Sample-One_7", "Sample-Two_8"}
    assert (course / "submitted" / "Sample-Two_8" / "2-ops" / "a.ipynb").read_bytes() == notebook("Two", "2-ops")
    with open_records(open_course(course)) as records:
        numbers = [(score.student.id, score.student.lms_user_id) for score in read_scores(records, "2-ops")]
    assert numbers == [("Sample-One_7", "Participant 9"), ("Sample-Two_8", "Participant 7")]
