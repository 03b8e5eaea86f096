"""The manual's page on checking one's own kernels, with its own examples."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from answers.answer import edit, solution
from commands import opbook, opbook_json
from opbook import Fault, bf16
from opgrader import load_cpp
from opgrader.errors import UsageError
from opgrader.notebooks import lessons
from opgrader.tasks import own

pytestmark = pytest.mark.slow

PAGE = (lessons.DATA / "docs" / "own-kernels.md").read_text(encoding="utf-8")
(SPEC, TEST), (GELU,) = (re.findall(rf"```{language}\n(.*?)```", PAGE, re.S) for language in ("python", "cuda"))
GUARD = "    if (i >= n) return;\n"
IN_NUMBA = """
import math
from opbook import cast, f32, kernel, prange

@kernel
def gelu(out, x):
    for i in prange(x.shape[0]):
        for j in range(x.shape[1]):
            v = f32(x[i, j])
            out[i, j] = cast(out, 0.5 * v * (1 + math.tanh(0.7978846 * (v + 0.044715 * v**3))))
"""


def checked(folder, name, answer, spec=SPEC, *options, exits, task="gelu"):
    (folder / name).write_text(answer, encoding="utf-8-sig", newline="\r\n")
    (folder / f"task_{task}.py").write_text(spec, encoding="utf-8-sig", newline="\r\n")
    (result,) = opbook_json("check", folder / name, "--spec", folder / f"task_{task}.py", *options, exits=exits)[
        "tasks"
    ]
    return result


def test_a_right_kernel_passes_in_either_language(tmp_path):
    assert checked(tmp_path, "内核 1.cu", GELU, SPEC, "--device", "metax-sim", exits=0)["device"] == "metax-sim"
    assert checked(tmp_path, "mine.py", IN_NUMBA, exits=0)["points"] == 1


@pytest.mark.parametrize(
    ("old", "new", "kind", "says", "line"),
    [
        ("0.044715f", "0.04715f", "wrong-value", "Pattern: ", None),
        (GUARD, "", "out-of-bounds", "x[1]", 8),
        (
            "int64_t rows, int64_t d,",
            "int64_t rows, int64_t d, int more,",
            "compile",
            "int64_t rows, int64_t d, cudaStream_t",
            None,
        ),
    ],
)
def test_a_wrong_one_is_reported(tmp_path, old, new, kind, says, line):
    (finding,) = checked(tmp_path, "gelu.cu", edit(GELU, old, new), exits=1)["findings"]
    assert (finding["kind"], finding["line"]) == (kind, line) and says in finding["message"]


def test_printing_and_scratch_in_a_device_variable_are_no_work_on_the_host(tmp_path, each_compiler):
    scratch = (
        "#include <cassert>\n#include <cstdio>\n#include <vector>\n__device__ float spare[2000];\n#include <cstdint>"
    )
    printing = 'assert(rows); printf("%s %5.1f%%\\n", "rows", double(rows)); free(malloc(d));\n    gelu_kernel<<<'
    answer = edit(
        GELU, "#include <cstdint>", scratch, "= float(x[i])", "= spare[i] = float(x[i])", "gelu_kernel<<<", printing
    )
    twice = edit(
        answer,
        "rows * d);",
        "rows * d);\n    gelu_kernel<<<(rows * d + 255) / 256, 256, 0, stream>>>(out, x, rows * d);",
    )
    assert checked(tmp_path, "gelu.cu", twice, exits=0)["printed"] == "rows   1.0%\n"


def test_a_file_with_no_bound_says_that_it_has_none(tmp_path):
    (finding,) = checked(tmp_path, "gelu.cu", GELU, SPEC.partition("def error")[0], exits=1)["findings"]
    assert "defines no `error`" in finding["message"]


TWO_OUTPUTS = """
LAUNCHER = "values, indices, x, rows, d"
DTYPES = "f32"
def inputs(rng): return [{"x": rng.normal(size=shape)} for shape in [(1, 1), (3, 70)]]
def sizes(x): return x.shape
def reference(x): return x.max(-1)
def at_most(x): return {"bytes_loaded": x.nbytes}
"""
ROW_MAX = """
__global__ void each_row(float* values, int64_t* indices, const float* x, int64_t d) {
    float best = -INFINITY;
    for (int64_t j = 0; j < d; ++j) {
        float value = x[blockIdx.x * d + j];
        if (value > best) best = value, indices[blockIdx.x] = j;
    }
    values[blockIdx.x] = best;
}
void row_max(float* values, int64_t* indices, const float* x, int64_t rows, int64_t d, cudaStream_t stream) {
    each_row<<<rows, 1, 0, stream>>>(values, indices, x, d);
}
"""


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("", "", ""),
        ("] = j;", "] = j + 1;", "all of indices is off by 1"),
        ("] = best;", "] = x[blockIdx.x * d + indices[blockIdx.x]];", "bytes loaded"),
    ],
)
def test_several_outputs_an_integer_one_and_a_goal_on_the_counters(tmp_path, old, new, says):
    result = checked(tmp_path, "a.cu", edit(ROW_MAX, old, new), TWO_OUTPUTS, exits=int(bool(says)), task="row_max")
    assert says in json.dumps(result["findings"])


@pytest.mark.exhaustive
@pytest.mark.parametrize(("task", "name"), [("ascend.add", "add.asc"), ("bang.add", "add.mlu")])
def test_the_other_vendors_languages(tmp_path, task, name):
    header = next(cell.source for cell in lessons.blank("5-port-ascend").cells if cell.id == "any-dtype-header")
    (tmp_path / "any_dtype.h").write_text(header.partition("\n")[2])
    spec = """LAUNCHER = "out, a, b, n"
def inputs(rng): return [{"a": rng.normal(size=n), "b": rng.normal(size=n)} for n in (1, 5000)]
def sizes(a, b): return a.size
def reference(a, b): return a + b"""
    assert checked(tmp_path, name, solution(task).partition("\n")[2], spec, exits=0, task="add")["status"] == "pass"
    a, out = np.arange(9, dtype=np.float16), np.zeros(9, np.float16)
    load_cpp(tmp_path / name).add(out, a, a, 9)
    assert (out == 2 * a).all()


@pytest.mark.parametrize(
    ("old", "new", "line", "says"),
    [
        ("def reference", "def referense", 1, "does not define reference"),
        ("approximate=", "about=", 16, "TypeError"),
        ("def error(x):", "def error(x)", 19, "SyntaxError"),
        ("3 * rng.normal(size=shape)", "[1.0]", 6, "not a list"),
        ("[(1, 1), (3, 7), (5, int(rng.integers(300, 400)))]", "[]", 6, "yields no case"),
        ('approximate="tanh")', 'approximate="tanh").sum(0)', 15, "reference has the shape"),
        ('approximate="tanh")', 'approximate="tanh"), x', 15, "2 results"),
        ('approximate="tanh")', 'approximate="tanh").log()', 15, "NaN"),
        ('"out, x, rows, d"', '"out, y, rows, d"', 3, "LAUNCHER lacks x"),
        ('"out, x, rows, d"', '"out, x, rows, cols"', 11, "rows, cols"),
        ("def sizes", "def shapes", 3, "define sizes"),
        ("import torch", 'import torch\nMISTAKES = {"oh": lambda y: y}', 2, "TypeError"),
        ("import torch", 'import torch\ndef at_most(x): return {"bytes": 1}', 2, "no counter 'bytes'"),
        ("import torch", 'import torch\nDTYPES = "f64"', 2, "no dtype 'f64'"),
    ],
)
def test_a_broken_task_file_is_named_with_its_line(tmp_path, old, new, line, says):
    (path := tmp_path / "task_gelu.py").write_text(edit(SPEC, old, new))
    with pytest.raises(UsageError, match=rf"task_gelu.py, line {line}: .*{re.escape(says)}"):
        own.load_file(path, "cuda")


def test_a_broken_task_file_is_no_finding(tmp_path):
    (tmp_path / "gelu.cu").write_text(GELU)
    (tmp_path / "task_gelu.py").write_text(SPEC + "1 / 0")
    done = opbook("check", "gelu.cu", "--spec", "task_gelu.py", cwd=tmp_path)
    assert done.returncode == 2 and "line 21: ZeroDivisionError" in done.stderr and not done.stdout


def test_the_example_for_pytest(tmp_path):
    (tmp_path / "gelu.cu").write_text(GELU)
    (tmp_path / "test_gelu.py").write_text(TEST)
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "5 passed" in done.stdout, done.stdout


def test_a_cell_is_called_on_arrays_in_place_and_by_name():
    gelu, x = load_cpp(f"%%cuda\n{GELU}", device="nvidia-sim").gelu, np.linspace(-2, 2, 6).astype(bf16.dtype)
    right = torch.nn.functional.gelu(torch.tensor(x.astype(float)), approximate="tanh").numpy()
    gelu(x, x, d=3, rows=2)
    assert np.allclose(x.astype(float), right, 0.01)
    for arguments, says in [
        ((x, x, 2), "takes out, x, rows, d"),
        ((x[::2], x, 1, 3), "contiguous"),
        ((x[1:], x, 1, 3), "overlap"),
    ]:
        with pytest.raises(TypeError, match=says):
            gelu(*arguments)


def test_a_finding_is_raised_with_its_line_and_nothing_is_copied_back():
    out, x = np.zeros(40, np.float32), np.arange(40, dtype=np.float32)
    with pytest.raises(Fault) as raised:
        load_cpp(edit(GELU, "out[i] =", "out[0] ="), device="nvidia-sim").gelu(out, x, 1, 40)
    assert (raised.value.kind, raised.value.line) == ("race", 10) and not out.any()
    with pytest.raises(AttributeError, match="through its launcher"):
        _ = load_cpp(GELU).gelu_kernel


def in_gdb(folder, typed, *arguments):
    command = [sys.executable, "-m", "opgrader", *arguments, "--gdb"]
    done = subprocess.run(
        command, cwd=folder, input="\n".join([*typed, ""]), capture_output=True, text=True, timeout=300
    )
    return done.stdout + done.stderr


@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
def test_gdb_stops_at_a_breakpoint_and_at_the_first_finding(tmp_path, each_compiler):
    (tmp_path / "gelu.cu").write_text(edit(GELU, GUARD, "\n"))
    (tmp_path / "task_gelu.py").write_text(SPEC)
    typed = ["break gelu.cu:9 if threadIdx.x == 1", "continue", "print threadIdx", "print blockIdx.x + 70", "delete"]
    said = in_gdb(tmp_path, [*typed, "continue", "print i + 40"], "check", "gelu.cu", "--spec", "task_gelu.py")
    at_the_finding = said.partition("$2 = 70")[2]
    assert "$1 = {x = 1, y = 0, z = 0}" in said and "out-of-bounds" in at_the_finding, said
    assert "float v = float(x[i]);" in at_the_finding and "$3 = 41" in at_the_finding, said


@pytest.mark.exhaustive
@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
def test_gdb_runs_a_main_to_its_end(tmp_path):
    (tmp_path / "a.cu").write_text(
        '#include <cstdio>\n__global__ void k() {\n printf("t%d ", threadIdx.x);\n}\nint main() { k<<<1, 2>>>(); }'
    )
    said = in_gdb(tmp_path, ["break 3", "continue", "continue", "print threadIdx.x", "continue"], "run", "a.cu")
    assert "$1 = 1" in said and "t0 t1" in said and "exited normally" in said, said
