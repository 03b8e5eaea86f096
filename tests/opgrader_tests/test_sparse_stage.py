"""`6-port-sparse` and `7-port-bang`, as students and instructors use them."""

import re
from dataclasses import replace

import nbformat
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from answers.answer import Answer, edit, solution
from commands import opbook_json
from opbook.devices import target_of
from opbook.devices.ascend.chips import CHIPS
from opbook.native.program import run_program
from opbook.runners import wire
from opgrader import catalog
from opgrader.catalog import ASSIGNMENTS, TASKS
from opgrader.execution.grader import request_for
from opgrader.judging.spec import cases
from opgrader.notebooks import cpp_cells, lessons
from opgrader.notebooks.answers import read
from opgrader.student.live import Check
from opgrader.tasks.sparse import balance, matrices

A = "6-port-sparse"
CELLS = {cell.id: cell.source for cell in catalog.solved(A).cells}
SOLVED = read(lessons.without_demos(catalog.solved(A)))
slow = pytest.mark.slow


def checked(task, device):
    return Answer(task, "", solution(task)).check(device=device)


def demo(source, **options):
    cells = SOLVED.cpp["ascendc"]
    return run_program(cells.with_headers(cpp_cells.parse(source).text), target_of("ascend950-sim"), 10, **options)


@slow
@pytest.mark.parametrize("device", CHIPS)
@pytest.mark.parametrize("task", ["sparse.host", "sparse.spmv_simd"])
def test_simd_passes_on_every_chip(task, device):
    result = checked(task, device)
    assert (result.status, result.device) == ("pass", device)


@pytest.mark.parametrize("device", ["ascend310p-sim", "ascend910b-sim"])
@pytest.mark.parametrize("task", ["sparse.spmv_regbase", "sparse.spmv_simt"])
def test_a_model_that_a_chip_lacks_is_refused(task, device):
    (finding,) = (result := checked(task, device)).findings
    assert (result.points, finding.kind) == (0, "unsupported") and "models are: SIMD. Use" in finding.message


@slow
def test_a_refusal_by_another_chip_leaves_the_task_passed():
    check = Check(lambda _: SOLVED)
    assert (check("sparse.spmv_simt"), check("sparse.spmv_simt", device="ascend910b-sim")) == (4, 0)
    assert check.passed("sparse.spmv_simt")


@pytest.mark.exhaustive
@slow
@pytest.mark.parametrize("each_compiler", ["clang++"], indirect=True)
def test_the_solutions_pass_with_clang(each_compiler):
    assert {checked(task.id, "auto").status for task in (*ASSIGNMENTS[A], *ASSIGNMENTS["7-port-bang"])} == {"pass"}


@slow
def test_the_demonstrations_print_what_the_text_says():
    runs = [demo(CELLS[f"demo-{name}"]) for name in ("scalar", "regbase", "caller")]
    assert not any(run.faults for run in runs)
    assert [" ".join(run.printed.split()) for run in runs] == [
        "13 1 61",
        " ".join(str(n * n) for n in range(70)),
        "status 0, y = 13 1 61 status 3, y = 13 1 61",
    ]


@slow
def test_balance_is_scored_on_the_scalar_kernels_timeline():
    (core,) = demo(edit(CELLS["demo-scalar"], "3, 2, 1);", "3, 2, 0);"), tracing=True).trace.cores
    assert [core.cycles] == balance.cycles(np.array([0, 2, 2, 5]), [0, 3]) == [48 * 5 + 48 * 3]


@given(st.lists(st.integers(0, 3) | st.integers(0, 3000), min_size=1, max_size=300), st.integers(1, 56))
def test_the_budget_can_always_be_met(lengths, cores):
    row_ptr, rows = matrices.row_pointers(lengths), len(lengths)
    cuts = np.array([*range(0, rows, 16), rows])
    before = row_ptr[cuts] + cuts
    split = cuts[np.searchsorted(before, before[-1] * np.arange(cores + 1) / cores)].tolist()
    assert not matrices.split_problem(split, rows)
    assert max(balance.cycles(row_ptr, split)) <= balance.budget(row_ptr, cores)


@pytest.mark.parametrize("task", ["sparse.spmv_simd", "sparse.spmm"])
def test_the_references_agree_with_a_dense_product(task):
    for case in cases(TASKS[task], 3):
        if isinstance(case.expected, tuple):
            (row_ptr, col_ind, values, x, y, *n, alpha, beta), expected = TASKS[task].spec.example(case)
            dense = np.zeros((len(y), len(x)))
            dense[np.repeat(range(len(y)), np.diff(row_ptr)), col_ind] = values
            x, y, expected = (array[:, : n[0]] if n else array for array in (x, y, expected))
            np.testing.assert_allclose(
                expected, alpha * dense @ x + (beta * y.astype(float) if beta else 0), 1e-6, 1e-9
            )


@pytest.mark.parametrize("task", [*ASSIGNMENTS[A], *ASSIGNMENTS["7-port-bang"]], ids=lambda task: task.id)
def test_inputs_reach_a_grading_process_whole(task):
    inputs = [case.inputs for case in cases(task, 0)]
    np.testing.assert_equal(wire.unpack(wire.pack(inputs)), inputs)


@slow
@pytest.mark.parametrize("task", ["sparse.spmv_simd", "sparse.spmv_simt", "sparse.spmm", "sparse.balance"])
def test_the_picture_shows_the_first_core_overloaded(task):
    task, drawing = TASKS[task], TASKS[task].drawings["loads"]
    request = request_for(task, SOLVED, task.devices[0])
    picture = drawing.draw(replace(request, inputs=[drawing.choose(cases(task, 0)).inputs]))
    cycles = [int(n.replace(",", "")) for n in re.findall(r"<title>core \d+: ([\d,]+)", picture.html)]
    assert cycles[0] == max(cycles) > min(cycles) and f"{cycles[0]:,} cycles" in picture.text
    assert "simulated" in picture.text and "<path" in picture.html


@slow
def test_a_folder_of_five_files_is_checked(tmp_path):
    for cell in map(
        cpp_cells.parse, (CELLS[name] for name in CELLS if re.fullmatch(r".*-header|.*-(host|spmv_simd)", name))
    ):
        text = edit(cell.text, "tiling.alpha * sum", "sum") if "kernel.cpp" in cell.options else cell.text
        (tmp_path / cell.options.strip()).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    host, kernel = opbook_json("check", tmp_path, exits=1)["tasks"]
    assert (host["id"], host["status"], kernel["id"], kernel["points"]) == (
        "sparse.host",
        "pass",
        "sparse.spmv_simd",
        0,
    )
    (library,) = opbook_json("check", tmp_path, "--task", "sparse.library", exits=1)["tasks"]
    assert "alpha is left out" in library["findings"][0]["message"]


@pytest.mark.exhaustive
@slow
def test_grading_links_cells_and_gives_each_task_a_chip_that_can_do_it(course):
    kernel, marker, host = CELLS["sparse-spmm"].partition("// ---- the host")
    shared, _, kernel = kernel.partition("\n")[2].partition("// ---- the kernel")
    declared = re.search(r"void spmm_kernel_do[^{]*", kernel)[0]
    answers = {"sparse.spmm": f'%%ascendc spmm_host.cpp\n#include "spmm.h"\n{marker}{host}'}
    notebook = lessons.with_answers(lessons.blank(A), answers | {"sparse.spmv_simt": CELLS["sparse-spmv_simt"]})
    own = [f"%%ascendc spmm.h\n#pragma once\n{shared}{declared};", f'%%ascendc\n#include "spmm.h"\n//{kernel}']
    at = [cell.id for cell in notebook.cells].index("sparse-spmm") + 1  # after the stub that they replace
    notebook.cells[at:at] = map(nbformat.v4.new_code_cell, own)

    (path := lessons.notebook_in(course / "submitted" / "sample", A)).parent.mkdir(parents=True)
    nbformat.write(notebook, path)
    (graded,) = opbook_json("grade", course, "--device", "ascend910b-sim", exits=0)["submissions"]
    passed = {task["id"]: task["device"] for task in graded["tasks"] if task["points"]}
    assert passed == {"sparse.spmv_simt": "ascend950-sim", "sparse.spmm": "ascend950-sim"} and graded["points"] == 14
