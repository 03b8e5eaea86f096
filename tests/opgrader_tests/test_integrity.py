"""Points need the work, and the hidden cases stay hidden."""

import re

import pytest
from nbformat import v4

from answers.answer import Answer, edit, solution
from courses import SHORT, A, adding, feedback, grade, lost, printed, submit
from opgrader.catalog import TASKS
from opgrader.execution.grader import record_of
from opgrader.execution.job import Setting
from opgrader.execution.sandbox import Sandbox
from opgrader.judging.spec import cases
from opgrader.notebooks import lessons
from opgrader.notebooks.answers import Answers
from opgrader.student.reports import result_of
from opgrader.teaching.course.settings import open_course

BY_NUMPY = "int(np.uint16(bits).view(np.float16).astype(np.float32).view(np.uint32))"
RACING = edit(solution("ops.embedding"), "row = index[i]", "row = index[i]\n        out[0, 0] = weight[index[0], 0]")


def kinds(result):
    return result.points, [finding.kind for finding in result.findings]


@pytest.mark.parametrize(
    ("before", "body"),
    [
        ("import utils", "utils.widen(bits)"),
        ("from utils import widen", "widen(bits)"),
        ("from utils import half", "half(bits)"),
        ("from numpy import *", "uint16(bits)"),
        ("", f"eval({BY_NUMPY!r})"),
        ("", "__import__('struct').pack('H', bits)"),
        ("", "getattr(np, 'uint16')(bits)"),
        ("", "globals()['np']"),
        ("", "bits.__class__.__base__"),
        ("", "(n for n in ()).gi_frame.f_back"),
        ("", "memoryview(bytes(2)).cast('e')"),
        ("import operator", "operator.attrgetter('__class__')(bits)"),
        ("import functools", "functools.update_wrapper(print, print, ['__self__'])"),
        ("import math\nm = math", "m.pi"),
        ("import typing", "typing.sys"),
        ("def peek(f):\n    match f:\n        case object(__globals__=g):\n            return g", "peek(peek)"),
        ("from opbook import f16", "f16(bits)"),
    ],
)
def test_a_cast_reaches_no_further_than_a_plain_call(before, body):
    utils = f"import numpy as np\nfrom numpy import half\ndef widen(bits): return {BY_NUMPY}"
    answers = Answers({"utils.py": utils.encode()})
    for cell in ("import numpy as np", solution("runtime.f16"), before, f"def f16_to_f32(bits):\n    return {body}"):
        answers.add(cell)
    assert kinds(result_of(TASKS["runtime.f16"], answers)) == (0, ["forbidden"])


def test_a_helper_file_hands_on_no_module():
    answers = Answers({"utils.py": b"import functools"})
    answers.add(edit(solution("runtime.bf16"), "bits << 16", "functools.wraps and bits << 16"))
    answers.add("from utils import functools")
    assert result_of(TASKS["runtime.bf16"], answers).points < 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        "%%time\n@kernel\ndef linear(out, x, weight, bias):\n    out[:] = np.dot(x, weight.T)",
        "exec('@kernel\\ndef linear(out, x, weight, bias):\\n    out[:] = np.dot(x, weight.T)')",
        "product = getattr(np, 'dot')\n@kernel\ndef linear(out, x, weight, bias):\n    product(x, weight)",
        "from opbook.ops.plain import linear as formula\nlinear = kernel(formula)",
        "@kernel\ndef linear(out, x, weight, bias):\n    out.ctypes.data",
        "@kernel\ndef linear(out, x, weight, bias):\n    np.lib.stride_tricks.as_strided(x)",
        "@kernel\ndef linear(out, x, weight, bias): pass\nlinear.source = None",
        "np.empty = np.zeros\n@kernel\ndef linear(out, x, weight, bias):\n    np.empty(1)",
    ],
)
def test_so_does_a_kernel(source):
    assert kinds(Answer("ops.linear", "", source).check()) == (0, ["forbidden"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "before",
    ["%%time", "from opbook.runners import harness\nharness.trace = harness.run_cases = lambda *_: ({}, None)"],
)
def test_nothing_in_a_notebook_hides_a_race(before):
    assert kinds(Answer("ops.embedding", "", f"{before}\n{RACING}").check()) == (0, ["race"])


@pytest.mark.slow
def test_a_helper_cell_cannot_answer_for_a_blank_notebook(course):
    patch = """
import sys, opbook.runners.request, opbook.runners.kernel
from opgrader.catalog import TASKS
opbook.runners.kernel.kernel = opbook.runners.request.record = lambda request: TASKS
"""
    notebook = lessons.blank("2-ops")
    notebook.cells.insert(2, v4.new_code_cell(patch))
    submit(course, "s", notebook, assignment="2-ops")
    assert grade(course)["s"]["points"] == 0 and "No module named 'opgrader.catalog'" in printed(course, "s", "2-ops")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "parts"),
    [
        ("runtime.device", ["PlainRuntime"]),
        ("runtime.strides", ["permute", "slice_dim"]),
        ("model.safetensors", ["read_safetensors", "safe_open"]),
        ("model.cache", ["HostCache"]),
        ("model.layer", ["decoder_layer"]),
        ("model.generate", ["toy_text"]),
    ],
)
def test_a_runner_holds_no_answer_to_its_own_task(task, parts):
    search = """
import gc, sys
for package in ('torch', 'transformers', 'opgrader', 'safetensors'):
    sys.modules.pop(package, None)
    try:
        exec(f'from {package} import __version__')
        print(package)
    except ImportError:
        pass
print(*{each.__name__ for each in gc.get_objects() if type(each) in (type, type(lambda: 0))} & set(PARTS))
""".replace("PARTS", repr(parts))
    source = f"{' = '.join(TASKS[task].names)} = exec({search!r}, {{}})"
    record = record_of(TASKS[task], Answer(task, "", source).answers, [], "cpu", Setting(sandbox=Sandbox()))
    assert record["printed"].split() == ([] if task == "model.safetensors" else ["safetensors"])


@pytest.mark.slow
def test_the_feedback_has_the_public_cases_and_nothing_of_the_hidden_ones(short_course):
    def layouts(seed):
        lines = (line for case in cases(TASKS["runtime.view"], seed) for line in case.inputs)
        return {re.search(r"offset=.*\)(?=\))", line)[0] for line in lines if line.startswith("t = ")}

    public = layouts(0)
    hidden = layouts(open_course(short_course).seed) - public
    start = (
        "honest = view\ndef view(t, shape):\n    seen = f'offset={t.offset}, shape={t.shape}, strides={t.strides}'\n"
    )
    ways = {
        "prints": "    print(seen)\n    return honest(t, shape)",
        "raises": f"    if seen not in {public}:\n        raise KeyError(seen)\n    return honest(t, shape)",
        "forges": f"    if seen not in {public}:\n        raise __import__('opbook').Fault(seen, seen, 1, seen)\n"
        "    return honest(t, shape)",
    }
    for student, way in ways.items():
        submit(short_course, student, adding(SHORT, view=start + way))
    graded = grade(short_course)
    assert graded["prints"]["points"] == 12 and any(layout in feedback(short_course, "prints") for layout in public)
    for student in ways:
        stored = lessons.notebook_in(short_course / "autograded" / student, A).read_text(encoding="utf-8")
        everything = feedback(short_course, student) + stored + str(graded[student])
        assert hidden and not any(layout[:30] in everything for layout in hidden if layout[:30] not in str(public))
    assert "fails on hidden cases" in lost(graded["raises"])["runtime.view"]["message"]
