"""Each limit costs only the task, or the cell, that passes it, and says so."""

import subprocess
import sys

import pytest
from nbformat import v4
from opgrader.execution.sandbox.watch import Stop

from answers.answer import solution
from courses import SHORT, SOLVED, A, adding, feedback, grade, lost, set_up, stored, submit
from opgrader import catalog
from opgrader.execution import run_cpp
from opgrader.execution.run import run
from opgrader.notebooks import lessons
from opgrader.teaching.course.assignment import Assignment
from opgrader.teaching.course.graded import graded_in
from opgrader.teaching.course.settings import open_course
from opgrader.teaching.course.submission import Submission

pytestmark = pytest.mark.slow

WAIT = "; __import__('time').sleep(60)"


def test_hogs(course):
    set_up(course, memory_mb=900, disk_mb=50, processes=60)
    threads = "[__import__('threading').Thread(target=__import__('time').sleep, args=(60,)).start() for _ in range(80)]"
    notebook = adding(
        SOLVED,
        streams=f"def hog(self):\n    held = b'x' * (1000 << 20){WAIT}\nStream.is_idle = hog",
        f16=f"def f16_to_f32(bits):\n    {threads}{WAIT}",
        bf16=f"def bf16_to_f32(bits):\n    [open(f'{{n}}', 'wb').write(bytes(20 << 20)) for n in range(3)]{WAIT}",
        dispatch="__import__('ctypes').string_at(0)",
    )
    submit(course, "s", notebook)
    findings = lost(grade(course)["s"])
    # The last task runs the student's own dispatch, which was never defined.
    assert findings.pop("runtime.upload")["kind"] != "limit"
    assert findings.keys() == {"runtime.streams", "runtime.f16", "runtime.bf16", "runtime.dispatch"}
    assert [finding["kind"] for finding in findings.values()].count("limit") == 3
    assert "900 MB of memory" in findings["runtime.streams"]["message"]
    assert "60 processes and threads" in findings["runtime.f16"]["message"]
    assert "50 MB of files" in findings["runtime.bf16"]["message"]
    assert "process died" in findings["runtime.dispatch"]["message"]


def test_a_compiler_that_passes_the_memory_limit(course):
    set_up(course, memory_mb=900)
    doubling = "".join(f"\n#define M{n} M{n - 1} M{n - 1}" for n in range(1, 40))
    answers = {"bang.add": f"{solution('bang.add')}\n#define M0 1,{doubling}\nint table[] = {{M39}};"}
    submit(course, "s", lessons.with_answers(catalog.solved("7-port-bang"), answers), assignment="7-port-bang")
    ((task, finding),) = lost(grade(course)["s"]).items()
    assert task == "bang.add" and "900 MB of memory" in finding["message"]


def test_the_whole_submissions_time_keeps_what_was_already_checked(short_course):
    set_up(short_course, submission_seconds=20)
    submit(short_course, "s", adding(SHORT, view="__import__('time').sleep(100)"))
    findings = lost(grade(short_course)["s"])
    assert findings.keys() == {"runtime.view", "runtime.dispatch"}
    assert all("limit of 20 s" in finding["message"] for finding in findings.values())


def test_sizes(short_course):
    course = short_course
    set_up(course, notebook_mb=1, code_kb=100)
    submit(course, "loud", adding(SHORT, view="print('y' * 50_000_000)"))
    submit(course, "large", "{" + " " * (1 << 20) + "}")
    pasted = adding(SHORT, view="import small")
    pasted.cells.insert(0, v4.new_code_cell("# " + "x" * 200_000))
    folder = submit(course, "pasted", pasted)
    (folder / "small.py").write_text("print('small' + ' was imported')")
    (folder / "table.py").write_text("#" * 200_000)
    notes = {student: " ".join(one["notes"]) for student, one in grade(course).items()}
    assert stored(course) == {"loud": 12, "large": 0, "pasted": 12}
    assert "printed over 10,000 characters" in notes["loud"] and "larger than 1 MB" in notes["large"]
    assert lessons.notebook_in(course / "autograded" / "loud", A).stat().st_size < 300_000
    assert "Cell 1 was left out" in notes["pasted"] and "table.py" in notes["pasted"]
    assert "small was imported" in feedback(course, "pasted")


@pytest.mark.parametrize(("deaths", "points"), [(1, [3, 6]), (2, [0, 6])])
def test_a_death_of_the_process_that_checks_cpp_counts_only_if_it_comes_again(course, monkeypatch, deaths, points):
    assignment = Assignment(open_course(course), name := "7-port-bang")
    work = assignment.read(Submission(name, "s", submit(course, "s", catalog.solved(name), assignment=name)))
    stops, execute = [Stop("crash", "it died")] * deaths, run_cpp._execute
    monkeypatch.setattr(run_cpp, "_execute", lambda *given: stops.pop() if stops else execute(*given))
    scored = assignment.score(work, run(assignment.job(work)))
    assert [result.points for result in graded_in(scored, "s").results] == points


def test_that_process_may_print_once_the_grader_has_stopped_listening():
    code = "from opgrader.execution.outside import _say_ready; _say_ready(); input(); print('more', flush=True)"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(1)
        process.stdout.close()
        process.stdin.write(b"\n")
    assert process.returncode == 0
