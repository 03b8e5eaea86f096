"""What the reader takes for an answer, and what it leaves."""

from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from answers.answer import Answer, edit, solution
from opbook.runners.program import MAIN, Loader
from opgrader.catalog import TASKS
from opgrader.notebooks import cpp_cells, magics
from opgrader.notebooks.answers import Answers
from opgrader.student.reports import result_of


def reading(*cells, **files):
    answers = Answers({f"{name}.py": dedent(text).encode("utf-8-sig") for name, text in files.items()})
    for cell in cells:
        answers.add(dedent(cell))
    return answers


def value(*cells, **files):
    """What `f()` gives, from no more than its slice."""
    return Loader(reading(*cells, **files).program(["f"])).run()["f"]()


@pytest.mark.parametrize(
    "cells",
    [
        ["N = 1", "def f(): return N", "N = 7"],
        ["N = 3", "N += 4", "def f(): return N"],
        ["T = []", "for i in range(8): T.append(i)", "def f(): return T[-1]"],
        ["T = [0]", "def fill(t): t[0] = 7", "fill(T)", "def f(): return T[0]"],
        ["def build():\n    global N\n    N = 7", "build()", "def f(): return N"],
        ["def g(): return 7", "N = g()", "def g(): return 0", "def f(): return N + g()"],
        ["def f(): return g()", "twice = lambda h: lambda: h() + 1", "f = twice(f)", "def g(): return 6"],
        ["N = 6", "def f():\n    global N\n    N += 1\n    return 7"],
        ["T = []", "def put(n): T.append(n)", "def build(n):\n    put(n)", "build(7)", "def f(): return T[0]"],
        ["class C:\n    def build(self):\n        self.n = 7", "T = C()", "T.build()", "def f(): return T.n"],
        ["T = [[0]]", "for n, row in enumerate(T): row.append(7)", "def f(): return T[0][1]"],
        ["T = []", "def note(g):\n    T.append(g)\n    return g", "@note\ndef g(): return 7", "f = lambda: T[0]()"],
        ["import numpy as np", "T = np.zeros(1)", "np.exp2(T + 3, out=T)", "def f(): return T[0] - 1"],
        ["T = []", "def fill(n):\n    T.append(n)\n    return len(T)", "fill(7)", "def f(): return T[0]"],
        ["class C: pass", "C.n = 7", "def f(): return C.n"],
        ["N = 7", "class C:\n    N = N", "def f(): return C.N"],
        ["from math import *", "def f(): return floor(7.5)"],
        ["import math, nothing_of_the_kind", "def f():\n    import nor_this\n    return math.floor(7.5)"],
        ["N = 7; 1 / 0; input()\ndef f(): return N"],
        ["try:\n    from nowhere import N\nexcept ImportError:\n    N = 7", "def f(): return N"],
        ["def f() -> undefined.Name: return 7"],
        ["%%time\ndef f(): return 7"],
        ["\n%%capture out\n%%time\n\ndef f(): return 7"],
        ["%time N = 7\n!echo\n%matplotlib inline\nlisted = !ls\ndef f(): return N"],
        ["def f(): return 7", "%%timeit\ndef f(): return 0", "%%bash\nf = 0"],
        ["%%writefile own.py\nN = 7", "import own", "def f(): return own.N"],
        ["def f():\n\xa0\xa0\xa0\xa0return\u200b 7"],
        ["def f(): return len('\xa0'.split(' ')) + 6"],
        ["  def f():\n      return 7"],
        ["名 = '字'; N = 7\ndef f(): return N"],
    ],
)
def test_an_answer_gets_all_that_it_depends_on(cells):
    answers = Answers()
    for cell in cells:
        answers.add(cell)
    assert Loader(answers.program(["f"])).run()["f"]() == 7


@pytest.mark.parametrize(
    "use", ["from utils import g", "from utils import *", "%run utils.py", "import utils as u\ng = u.g"]
)
def test_and_from_the_files_beside_it(use):
    utils = "import missing\r\nfrom more import N\r\ndef g(): return N\r\nif __name__ == '__main__':\r\n    N = 0"
    assert value(use, "def f(): return g()", utils=utils, more="N = 7\nraise SystemExit") == 7


@pytest.mark.parametrize("use", ["from utils import *", "%run utils.py", "from utils import math"])
def test_a_module_that_a_helper_file_imports_too_stays_usable(use):
    assert value("import math", use, "def f(): return math.floor(7.5)", utils="import math") == 7


def test_and_nothing_else():
    tries = (
        "import torch\nprint(f(), T)\nplot(T)\nassert f() == 1\nx = f(T)\nf.python(T)\nnp.testing.assert_equal(T, 1)"
        "\nnp.add(x, x, out=x)"
    )
    program = reading(
        "import numpy as np", "def f(): return 0", "T = np.ones(1)\n\ndef f(t=0): return T", tries
    ).program(["f"])
    assert program == {MAIN: [(1, "import numpy as np"), (1, "T = np.ones(1)"), (3, "def f(t=0): return T")]}


@given(st.lists(st.tuples(*[st.sampled_from("abc")] * 3, st.integers(0, 4)), max_size=12))
def test_a_slice_gives_what_the_whole_notebook_does(steps):
    forms = [
        "{0} = [{1}[0] + 1]",
        "{0}[0] += {1}[0]",
        "{0} = [g()]",
        "def g(): return 2 * {1}[0]",
        "if {2}[0] % 2: {0} = [5]",
    ]
    cells = ["a = [1]; b = [2]; c = [3]; g = lambda: 0", *(forms[n].format(*names) for *names, n in steps)]
    cells.append("def f(): return a[0], g()")
    exec("\n".join(cells), whole := {})
    assert value(*cells) == whole["f"]()


@pytest.mark.parametrize("wrapping", ["", "\n\n", "%%time\n", "\ufeff%%time\r\n\r\n", "%%capture\n%%prun -q\n"])
def test_lines_count_as_jupyterlab_shows_them(wrapping):
    first = wrapping.count("\n") + 1
    cell = cpp_cells.parse(f"{wrapping}%%cuda own.h\nint x;")
    assert (cell.header_name, cell.text.split("\n").index("int x;") + 1) == ("own.h", first + 1)
    assert reading(f"{wrapping}f = 1").program(["f"]) == {MAIN: [(first, "f = 1")]}


def test_a_magic_that_is_not_first_is_none():
    assert magics.unwrap("# note\n%%cuda\nint x;").magic == ""


@pytest.mark.parametrize(
    "change",
    [
        lambda source: f"name = input('Your name? ')\n{source}",
        lambda source: f"import a_package_that_is_not_here\n{source}",
        lambda source: source.replace("    ", "\xa0" * 4),
        lambda source: f"import os\nos._exit(1)\n{source}\nwhile True: pass",
    ],
)
@pytest.mark.parametrize("task", ["runtime.view", "runtime.bf16"])
def test_a_line_that_the_answer_does_not_need_costs_nothing(task, change):
    assert Answer(task, "", change(solution(task))).check().status == "pass"


@pytest.mark.slow
def test_a_timed_cpp_cell_is_graded():
    assert Answer("cuda.add", "", "%%time\n" + solution("cuda.add")).check().status == "pass"


def test_a_cast_may_use_a_helper_file_and_tables():
    utils = "from collections import *\nF = namedtuple('Format', 'bits')(16)\ndef widen(n): return n << F.bits"
    answers = reading(
        "from utils import widen", edit(solution("runtime.bf16"), "bits << 16", "widen(bits)"), utils=utils
    )
    assert result_of(TASKS["runtime.bf16"], answers).status == "pass"


@pytest.mark.parametrize(
    ("before", "shift"),
    [
        ("class Format:\n    def __init__(self):\n        self._n = 16", "Format()._n"),
        ("from dataclasses import dataclass\n@dataclass(frozen=True)\nclass Format:\n    n: int", "Format(16).n"),
        ("import utils", "utils._shift()"),
        (
            "import numpy as np",
            "16 * (type(bits) is int and not hasattr(bits, 'item') and isinstance(bits, (int, np.integer)))",
        ),
        ("import functools\nn = functools.wraps(len)(lambda: 16)", "n()"),
        ("import time\nfor N in (8, 16):\n    t = time.perf_counter()", "N"),
        ("DEBUG = False", "(display(bits) or breakpoint() if DEBUG else 16)"),
    ],
)
def test_a_cast_may_be_written_in_everyday_python(before, shift):
    source = edit(solution("runtime.bf16"), "bits << 16", f"bits << {shift}")
    assert result_of(TASKS["runtime.bf16"], reading(before, source, utils="_shift = lambda: 16")).status == "pass"


@pytest.mark.slow
def test_a_helper_may_have_a_signature_and_the_block_may_test_for_arrays():
    helper = """from numba import get_num_threads, njit, types
@njit(types.float32(types.float32))
def same(x):
    return x if get_num_threads() else -x
"""
    assert (
        Answer("ops.add", "", helper + edit(solution("ops.add"), "f32(a[i, j])", "same(f32(a[i, j]))")).check().status
        == "pass"
    )
    tested = "\nwired = block\ndef block(x, pos, w):\n    assert isinstance(x, np.ndarray)\n    return wired(x, pos, w)"
    assert Answer("ops.block", "", solution("ops.block") + tested).check().status == "pass"
