"""The simulated MLU."""

import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import opbook
import opgrader
from opbook.devices import target_of
from opbook.native.cell import Cell
from opbook.native.compile import build
from opbook.native.functions import launcher
from opbook.native.session import Session
from programs import run

MLU = "cambricon-sim"

# `x` is 256 floats in GDRAM, 0 to 255, and `a` and `b` are 64 floats each of NRAM.
PROGRAM = """\
__mlu_global__ void kernel(float* x) {{
    __nram__ float a[64], b[64];
    {body}
}}
int main() {{
    cnrtQueue_t queue;
    CNRT_CHECK(cnrtQueueCreate(&queue));
    float host[256], *x;
    for (int i = 0; i < 256; ++i) host[i] = i;
    cnrtMalloc((void**)&x, sizeof host);
    cnrtMemcpy(x, host, sizeof host, cnrtMemcpyHostToDev);
    kernel<<<{launch}, queue>>>(x);
    {wait}
    cnrtMemcpy(host, x, sizeof host, cnrtMemcpyDevToHost);
    printf("| %g", host[0]);
}}
"""
IN = "__memcpy(a, x, 256, GDRAM2NRAM);"


def on_a_core(body, launch="{1, 1, 1}, cnrtFuncTypeBlock", wait="cnrtQueueSync(queue);"):
    return run(PROGRAM.format(body=body, launch=launch, wait=wait), MLU)


def test_nothing_but_its_folder_its_runner_and_its_tasks_knows_of_it():
    roots = Path(opbook.__file__).parent, Path(opgrader.__file__).parent
    files = [path for root in roots for path in root.rglob("*") if path.suffix in (".py", ".h", ".cpp")]
    knowing = [path for path in files if re.search(r"(?i)bang|\bnram|\bmlu", path.read_text(encoding="utf-8"))]
    outside = {"/".join(path.parts[-2:]) for path in knowing if roots[0] / "devices/bang" not in path.parents}
    lesson = {"runners/bang.py", "runners/functions.py", "tasks/bang.py", "opgrader/catalog.py"}
    own_tasks = {
        "own/file.py",
        "own/kernels.py",
        "authoring/mutations.py",
        "commands/authoring.py",
        "student/calling.py",
    }
    assert outside == lesson | own_tasks


@pytest.mark.slow
def test_vector_calls(each_compiler):
    calls = {
        "__bang_sub(b, a + 8, a, 3)": "8 8 8",
        "__bang_add_scalar(b, a, 1, 3); __bang_square(b, b, 2)": "1 4 3",
        "__bang_write_value(b, 3, 1.5f); __bang_maxequal(b, a, b, 3)": "1.5 1.5 2",
        "__bang_write_value(b, 3, 4.0f); __bang_rsqrt(b, b, 2); __bang_write_zero(b, 1)": "0 0.5 4",
        "__bang_reduce_sum(b, a, 64); b[2] = b[32]": "496 0 1520",
        "b[0] = b[1] = __bang_sum(a + 1, 5); b[2] = __bang_sum(a, 0)": "15 15 0",
        "__bang_sumpool(b, a, 2, 4, 8, 2, 3, 4, 1)": "60 66 108",
        "__memcpy(b, x + 1, 4, GDRAM2NRAM, 4, 40, 2)": "1 11 21",
        "half* h = (half*)b + 4; __bang_float2half_rn(h, a + 5, 4); __bang_half2float(b, h, 4)": "5 6 7",
    }
    done = on_a_core(IN + "".join(f'{{ {call}; printf("%g %g %g\\n", b[0], b[1], b[2]); }}' for call in calls))
    assert not done.faults and done.printed.splitlines()[:-1] == list(calls.values())


@pytest.mark.slow
def test_tasks_are_numbered_along_x_first():
    body = 'if (taskId == 13) printf("%d %d %d %d %d ", taskIdX, taskIdY, taskIdZ, taskDim, coreId);'
    assert on_a_core(body, "{4, 2, 3}, cnrtFuncTypeUnion1").printed == "1 1 1 24 1 | 0"


@pytest.mark.slow
def test_a_copy_waits_for_no_kernel():
    assert [on_a_core("x[0] = 7;", wait=wait).printed for wait in ("cnrtQueueSync(queue);", "")] == ["| 7", "| 0"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "kind", "says"),
    [
        ("__memcpy(a, x, 260, GDRAM2NRAM);", "out-of-bounds", "a[64], but a has 64 elements"),
        ("__memcpy(a, x + 200, 256, GDRAM2NRAM);", "out-of-bounds", "byte 1024 of x"),
        (f"{IN} __bang_add(a, a - 1, a, 8);", "out-of-bounds", "a[-1]"),
        (f"{IN} __bang_add(a, a, a, -1);", "out-of-bounds", "a length of -1"),
        (f"{IN} __bang_add(a + 1, a, a, 8);", "race", "part of its source"),
        (f"{IN} __bang_abs(b, (float*)((char*)a + 2), 8);", "misaligned", "middle of an element"),
        ("__nram__ char c[384 * 1024]; c[0] = 1;", "", ""),
        ("__nram__ char c[384 * 1024]; c[0] = 1; a[0] = 1;", "capacity", "the task uses 393472 bytes of NRAM"),
        ("__memcpy(a, x, 12, GDRAM2NRAM); __bang_add(b, a, a, 32); x[0] = b[2] + __bang_sum(b, 3);", "", ""),
        ("__memcpy(a, x, 12, GDRAM2NRAM); __bang_add(b, a, a, 32); x[0] = b[3];", "uninitialized", "b[3]"),
        ("a[0] = 1; __memcpy(b, a, 8, NRAM2NRAM); x[0] = __bang_sum(b, 2);", "uninitialized", "adds in b[1]"),
    ],
)
def test_findings(body, kind, says):
    faults = on_a_core(body).faults
    assert [(fault.kind, says in fault.message, fault.line) for fault in faults] == [(kind, True, 3)] * bool(kind)


@pytest.mark.slow
def test_each_task_has_its_own_nram():
    (fault,) = on_a_core("if (!taskId) a[0] = 1; else x[0] = __bang_sum(a, 1);", "{2, 1, 1}, cnrtFuncTypeBlock").faults
    assert fault.kind == "uninitialized" and "task 1" in fault.message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "call", "dtype"), [("f16", "half", np.float16), ("bf16", "bfloat16", ml_dtypes.bfloat16)]
)
def test_each_way_of_rounding(name, call, dtype):
    rng = np.random.default_rng(0)
    x = (rng.standard_normal(2048) * 10.0 ** rng.uniform(-9, 4, 2048)).astype(np.float32)
    x[:64] = x[:64].astype(dtype)
    nearest = x.astype(dtype)
    down = np.where(nearest > x, np.nextafter(nearest, dtype(-np.inf)), nearest)
    up = np.where(nearest < x, np.nextafter(nearest, dtype(np.inf)), nearest)
    expected = {"rn": nearest, "dn": down, "up": up, "tz": np.where(x < 0, up, down)}
    steps = "".join(f"__bang_float2{call}_{mode}(h + {n} * 2048, f, 2048);" for n, mode in enumerate(expected))
    source = f"""template <typename T> __mlu_global__ void kernel(T* out, float* x) {{
        __nram__ float f[2048]; __nram__ T h[8192];
        __memcpy(f, x, sizeof f, GDRAM2NRAM); {steps} __memcpy(out, h, sizeof h, NRAM2GDRAM); }}
    template <typename T> void narrow(T* out, float* x, int64_t n, cnrtQueue_t queue) {{
        kernel<<<{{1, 1, 1}}, cnrtFuncTypeBlock, queue>>>(out, x); }}"""
    function = launcher("narrow", "T* out, float* x", "n", lambda out, x: (out, x, 0), "cnrtQueue_t")
    session = Session(target_of(MLU))
    module = session.load(build(Cell(source), [function], target_of(MLU), [name]))
    got = session.run_on_arrays(module, function, name, {"out": np.zeros((4, 2048), dtype)}, {"x": x})["out"]
    assert not session.faults and np.array_equal(got.astype(np.float32), np.array(list(expected.values()), np.float32))
