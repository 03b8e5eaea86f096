"""Points need evidence, whatever a record holds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from answers.answer import Answer, edit, solution
from courses import SOLVED
from opbook.core import watchdog
from opbook.runners import wire
from opgrader.catalog import TASKS
from opgrader.execution.grader import Grader, record_of
from opgrader.execution.job import Records, Run
from opgrader.judging.compare import told_apart
from opgrader.judging.judge import concealed, judge
from opgrader.judging.report import Report
from opgrader.judging.results import Cost, Result
from opgrader.judging.spec import cases
from opgrader.notebooks import lessons
from opgrader.student.reports import report_on

DATA = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 5) | st.floats() | st.text(max_size=3) | st.just(np.zeros(1)),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(["faults", "cases", "observed", "outputs", "out", "value"]), inner)
    ),
    max_leaves=8,
)


@given(st.sampled_from(list(TASKS.values())), DATA, st.booleans())
def test_a_made_up_record_earns_nothing(task, data, as_every_case):
    drawn = cases(task, 0)
    record = {"faults": [], "cases": [{"observed": data, "faults": []}] * len(drawn)} if as_every_case else data
    result = judge(task, "cpu", drawn, record)
    assert result.points == 0 and result.status != "pass" and result.findings


@given(st.floats(50, 1e6))
def test_a_hidden_run_shows_one_of_a_few_times_and_never_a_much_better_one(hidden_us):
    def timed(us):
        return Result("fast.sgemm", "nvidia-sim", "pass", 8, 8, cost=Cost.of(us, 50, us))

    cost = concealed(TASKS["fast.sgemm"], timed(hidden_us), timed(100)).cost
    assert cost.modelled_us in (100, 105, 120, 200) and cost.measured_us == 100
    assert cost.share_of_limit == pytest.approx(50 / cost.modelled_us, rel=1e-4)
    assert cost.at_least == (hidden_us > 202) and (cost.at_least or 1.01 * cost.modelled_us >= hidden_us - 1e-9)


def test_a_hidden_run_that_was_cut_short_is_not_ranked_by_the_public_one():
    public = Result("fast.sgemm", "nvidia-sim", "pass", 8, 8, cost=Cost.of(100, 50))
    hidden = Result("fast.sgemm", "nvidia-sim", "fail", 0, 8, cost=Cost(60, 0.8, at_least=True))
    assert concealed(TASKS["fast.sgemm"], hidden, public).cost.at_least


@given(st.none() | st.binary(max_size=30) | DATA.map(wire.pack))
def test_a_missing_or_damaged_record_earns_nothing(data):
    task = TASKS["runtime.bf16"]
    grader = Grader(tasks=[task], devices={task.id: "cpu"})
    (result,) = grader.judge(SOLVED, {}, Run({task.id: Records(data or b"")})).results
    assert result.status != "pass" and result.points == 0


def test_a_record_must_cover_every_case_and_be_of_this_seed():
    task = TASKS["runtime.streams"]
    record = record_of(task, lessons.solved_answers("1-runtime"), cases(task, 0), "cpu")
    assert judge(task, "cpu", cases(task, 0), record).points == 3
    assert judge(task, "cpu", cases(task, 1), record).points == 0
    record["cases"].pop()
    assert judge(task, "cpu", cases(task, 0), record).points == 2


@pytest.mark.slow
def test_a_failure_reads_as_case_place_cause_and_next_step():
    source = edit(solution("ops.self_attention"), "kv_len - q_len + i + 1", "i + 1")
    result = Answer("ops.self_attention", "", source).check()
    task = TASKS[result.id]
    lines = Report(result, task.how_to_try(cases(task, 0)[result.case_to_try])).text().splitlines()
    assert lines[0] == "FAIL ops.self_attention   0 of 9 points on cpu"
    assert "f32   q=(2,1,2) k=(3,1,2) v=(3,1,4)" in lines[1] and "smallest of" in lines[1]
    assert lines[2].startswith("  out[0,0,0] is ") and lines[2].endswith("; 8 of 8 values differ")
    assert lines[3].startswith("  Likely cause: the mask counts from position 0.")
    assert lines[4:] == ['  Try it: q, k, v, scale = check.inputs("ops.self_attention")']


def test_a_students_text_stays_text_in_html():
    result = Answer("runtime.view", "", "def view(t, shape):\n    raise KeyError('<script>')").check()
    html = Report(result).html()
    assert "<script>" not in html and "&lt;script&gt;" in html
    assert (result.status, result.findings[0].line) == ("error", 2)


@pytest.mark.parametrize(
    "source",
    [
        "def linear(out, x, weight, bias):\n    out[:] = 0",
        "from numpy import dot as d\n@kernel\ndef linear(out, x, weight, bias):\n    out[:] = d(x, weight.T)",
        "@kernel\ndef linear(out, x, weight, bias):\n    out[:] = x.dot(weight.T)",
        "import torch as t\n@kernel\ndef linear(out, x, weight, bias):\n    t.nn.functional.linear(x, weight)",
        "@kernel\ndef mm(a, b):\n    return a @ b\n@kernel\ndef linear(out, x, weight, bias):\n    mm(x, weight)",
        "import numba\n@kernel\ndef linear(out, x, weight, bias):\n    with numba.objmode():\n        pass",
    ],
)
def test_handing_the_work_to_a_library_is_forbidden(source):
    result = Answer("ops.linear", "", source).check()
    assert (result.points, [finding.kind for finding in result.findings]) == (0, ["forbidden"])


def test_a_print_in_an_answer_is_cut_short():
    source = edit(solution("runtime.bf16"), "return bits << 16", "print(bits); return bits << 16")
    report = report_on(TASKS["runtime.bf16"], Answer("runtime.bf16", "", source).answers)
    assert report.result.status == "pass" and 0 < len(report.result.printed) < 3000


@pytest.mark.parametrize(
    ("task", "source", "says"),
    [
        (
            "runtime.bf16",
            "f32_to_bf16 = int\ndef bf16_to_f32(bits):\n    while not bits: bits <<= 1\n    return 0",
            "(0x0)",
        ),
        ("runtime.view", "\ndef view(t, shape):\n    while True: t = t", "still running"),
        pytest.param(
            "ops.argmax",
            "@kernel\ndef argmax(a, b, c):\n    while len(c): a[0] = 0",
            "still running",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_an_endless_loop_is_a_timeout_with_its_line(monkeypatch, task, source, says):
    monkeypatch.setattr(watchdog, "LOOP_SECONDS", 0.5)
    result = Answer(task, "", source).check()
    assert (result.status, result.points, result.findings[0].line) == ("timeout", 0, 3)
    assert says in result.findings[0].message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "old", "new"),
    [
        ("ops.embedding", "row = index[i]", "row = index[i] * (i < 2)\n        print('row', i)"),
        ("cuda.threads", "out[i] = x[i] * factor;", 'out[i] = x[i], printf("row %d\\n", int(i));'),
    ],
)
def test_what_an_answer_prints_is_shown_once_under_the_case_that_is_reported(task, old, new):
    source = edit(solution(task), old, new).replace("<cassert>", "<cassert>\n#include <cstdio>")
    result = Answer(task, "", source).check()
    lines = [line.strip() for line in Report(result).text().splitlines()]
    rows = [line for line in lines if line.startswith("row ") and "=" not in line]
    assert result.printed_in == result.findings[0].case and lines[lines.index("Printed in this case:") + 1] in rows
    assert len(rows) == len(set(rows)) and "row 0" in Report(result).html()


@pytest.mark.parametrize(("a", "b", "shown"), [(1.0, 1.5, ("1", "1.5")), (11.749, 11.751, ("11.749", "11.751"))])
def test_two_numbers_that_differ_are_shown_to(a, b, shown):
    assert told_apart(a, b) == shown
