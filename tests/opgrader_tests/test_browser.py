"""What a student and an instructor do in JupyterLab."""

import shutil
import sys

import pytest
from playwright.sync_api import expect

from answers.answer import edit
from browser import needs_chromium, opbook_lab
from commands import opbook_json
from courses import SOLVED, A, grade, stored, submit
from opgrader.notebooks import lessons

pytestmark = [pytest.mark.slow, needs_chromium]

SWIGLU = """\
@kernel
def swiglu(out, gate, up):
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            g = f32(gate[i, j])
            out[i, j] = cast(out, f32(up[i, j]) * g / (1 + math.exp(-g)))"""


@pytest.mark.exhaustive
def test_a_student_fails_a_check_reads_why_mends_it_and_validates(tmp_path):
    with opbook_lab(tmp_path) as lab:
        lab.wait_for_kernel("start.ipynb")
        expect(lab.notebook).to_contain_text("Next: write runtime.device, in 1-runtime.")
        lab.follow("2-ops")
        lab.run("setup")
        lab.run("ops-swiglu")
        expect(lab.run("ops-swiglu-check")).to_contain_text("UNANSWERED")

        lab.run("ops-swiglu", edit(SWIGLU, " * g /", " /"))
        report = lab.run("ops-swiglu-check")
        expect(report).to_contain_text("Checking ops.swiglu: compiling swiglu")
        expect(report).to_contain_text("Likely cause: the factor gate is missing")
        expect(report).not_to_contain_text("Checking")

        lab.run("ops-swiglu", SWIGLU)
        expect(lab.run("ops-swiglu-check")).to_contain_text("PASS")

        lab.notebook.get_by_role("button", name="Validate").click()
        dialog = lab.page.locator(".jp-Dialog")
        expect(dialog).to_contain_text("UNANSWERED ops.embedding")
        said = dialog.inner_text()
        dialog.get_by_role("button", name="Ok").click()

        lab.switch_to("start.ipynb")
        expect(lab.run("start-status")).to_contain_text("○○●○○○○○○ 1 of 9")

    tasks = opbook_json("check", lessons.notebook_in(tmp_path, "2-ops"), exits=1)["tasks"]
    assert [task["id"] for task in tasks if task["status"] == "pass"] == ["ops.add", "ops.swiglu"]
    assert [task["id"] for task in tasks if task["id"] not in said] == ["ops.add", "ops.swiglu"]


@pytest.mark.skipif(sys.platform == "win32", reason="C++ cells need WSL")
def test_cpp_cells_are_highlighted_as_cpp_and_python_cells_as_python(tmp_path):
    with opbook_lab(tmp_path) as lab:
        lab.wait_for_kernel("start.ipynb")
        lab.follow("4-port-cuda")
        expect(lab.cell("cuda-add").locator(".cm-content")).to_have_attribute("data-language", "cpp")
        expect(lab.cell("cuda-add-check").locator(".cm-content")).to_have_attribute("data-language", "python")
        lab.run("cuda-add", "x = 1")
        expect(lab.cell("cuda-add").locator(".cm-content")).to_have_attribute("data-language", "python")


@pytest.mark.exhaustive
@pytest.mark.skipif(sys.platform != "linux", reason="grading a class needs the sandbox")
def test_formgrader_shows_a_score_and_its_autograde_button_agrees_with_grade(course):
    crashing = lessons.with_answers(SOLVED, {"runtime.dispatch": "import os\nDispatcher = os._exit(1)"})
    first = submit(course, "sample1", crashing)
    points = grade(course)["sample1"]["points"]
    assert 0 < points < 44
    shutil.copytree(first, course / "submitted" / "sample2" / A)

    with opbook_lab(course) as lab:
        lab.menu("Nbgrader", "Formgrader")
        formgrader = lab.page.frame_locator("iframe")
        formgrader.get_by_role("row", name=A).get_by_role("link", name="2", exact=True).click()
        expect(formgrader.get_by_role("row", name="sample1")).to_contain_text(f"{points:g} / 44")
        formgrader.get_by_role("row", name="sample2").locator(".autograde a").click()
        expect(formgrader.get_by_role("row", name="sample2", include_hidden=True)).to_contain_text(f"{points:g} / 44")
    assert stored(course) == {"sample1": points, "sample2": points}
    assert not (course / A).exists()
