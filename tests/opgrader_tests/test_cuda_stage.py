"""`4-port-cuda`, as students and instructors use it."""

import json

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat import v4

from answers import RIGHT
from answers.answer import Answer, edit, solution
from commands import opbook, opbook_json
from models import transformers_greedy, write_model, write_workbook
from opbook import f32, open_checkpoint
from opbook.devices.cuda.platforms import SIMULATORS
from opgrader import load_stage, make_ops
from opgrader.notebooks import lessons
from opgrader.tasks import cuda
from programs import around

pytestmark = pytest.mark.slow

A = "4-port-cuda"
RACING = edit(solution("cuda.rms_norm"), "    __syncthreads();\n", "")


def assert_all_pass(device):
    for task in cuda.TASKS:
        result = Answer(task.id, "", solution(task.id)).check(device=device)
        assert (result.status, result.points, result.findings, result.device) == ("pass", task.points, (), device)


@pytest.mark.exhaustive
@pytest.mark.parametrize("device", SIMULATORS[1:])  # test_answers.py has the first
def test_the_solutions_pass_on_every_simulator(device):
    assert_all_pass(device)


@pytest.mark.exhaustive
@pytest.mark.parametrize("each_compiler", ["clang++"], indirect=True)
def test_the_solutions_pass_with_clang(each_compiler):
    assert_all_pass("nvidia-sim")


@pytest.mark.exhaustive
def test_a_small_model_gives_the_cpus_tokens_on_every_simulator(tmp_path):
    lesson, checkpoint = load_stage("3-inference"), open_checkpoint(write_model(tmp_path, eos_token_id=None))

    def tokens(device):
        ops = make_ops(f32, device=device)
        model = lesson.Model(ops, checkpoint.config, lesson.load_weights(ops, checkpoint))
        return list(lesson.generate(model, [5, 200, 17], 8))

    on_the_cpu = tokens("cpu")
    assert len(on_the_cpu) == 8 and len(set(on_the_cpu)) > 1
    assert {device: tokens(device) for device in SIMULATORS} == dict.fromkeys(SIMULATORS, on_the_cpu)


def test_chat_on_a_simulator_says_so(tmp_path):
    model = write_model(tmp_path, eos_token_id=None)
    options = ["--model", model, "--prompt", "Hi", "--max-new-tokens", 6, "--device", "Metax-Sim", "--json"]
    done = opbook("chat", *options)
    assert done.returncode == 0 and "metax-sim is simulated" in done.stderr
    reply = json.loads(done.stdout)
    assert reply["tokens"] == transformers_greedy(model, reply["prompt_tokens"], 6)


def test_check_a_cu_file_as_windows_saves_it(tmp_path):
    source = RACING.replace("%%cuda", '#include "sizes.cuh"').replace("constexpr int THREADS = 256;", "// 线程")
    (tmp_path / "sizes.cuh").write_text("constexpr int THREADS = 256;")
    (path := tmp_path / "我的 答案.CU").write_bytes(source.replace("\n", "\r\n").encode("utf-8-sig"))
    (task,) = opbook_json("check", path, "--device", "iluvatar-sim", exits=1)["tasks"]
    assert (task["id"], task["device"], task["status"], task["points"]) == ("cuda.rms_norm", "iluvatar-sim", "fail", 0)
    assert task["findings"][0]["kind"] == "race" and "of_warp[" in source.splitlines()[task["findings"][0]["line"] - 1]


@pytest.mark.exhaustive
def test_the_notebook_outlives_its_cells():
    sources = [
        "from opgrader import check, tasks\ntasks.watchdog.LOOP_SECONDS = 1",
        "%%cuda\n" + around("", after="abort();"),
        "%%cuda\n" + around("for (;;) x[t] = 1;"),
        "%%cuda\nint broken( {",
        "%%cuda --colour\nint main() {}",
        "%%cuda twice.cuh\n__device__ float twice(float x) { return 2 * x; }",
        '%%cuda --show\n#include <cstdio>\n#include "twice.cuh"\n'
        + around('x[t] = twice(t);\nif (t == 4) printf("<b>%g", x[t]);'),
        edit(solution("cuda.threads"), "i += step", "i += 0"),
        'check("cuda.threads")',
    ]
    notebook = v4.new_notebook(cells=list(map(v4.new_code_cell, sources)))
    NotebookClient(notebook, allow_errors=True).execute()

    def shown(cell):
        parts = (
            [o.get("text", ""), o.get("data", {}).get("text/plain", ""), *o.get("traceback", [])] for o in cell.outputs
        )
        return "\n".join(text for each in parts for text in each)

    _, crash, endless, broken, option, _, drawn, _, check = map(shown, notebook.cells)
    assert "crash:" in crash and "abort();" in crash and "simulated" in crash
    assert "timeout:" in endless and "TIMEOUT cuda.threads" in check
    assert "line 2" in broken.lower() and "Traceback" not in broken + option and "--colour" in option
    assert "<b>8" in drawn and "One store to x: 4 transactions" in drawn and "not a timing" in drawn


@pytest.mark.exhaustive
def test_grading_reads_the_cpp_and_runs_none_of_the_notebooks_python(course, tmp_path):
    answers = {
        "cuda.threads": solution("cuda.threads").replace("%%cuda\n", ""),
        "cuda.add": edit(solution("cuda.add"), "%%cuda", '%%cuda\n#include "mine.cuh"', "256, 0", "BLOCK, 0"),
        "cuda.embedding": edit(solution("cuda.embedding"), "    embedding_kernel<<<", "abort(); embedding_kernel<<<"),
        "cuda.swiglu": solution("cuda.swiglu").replace(" ", "\u00a0").replace("\n", "\r\n"),
        "cuda.rms_norm": RACING,
    }
    notebook = lessons.with_answers(lessons.blank(A), answers)
    python = v4.new_code_cell(f"open({str(tmp_path / 'ran')!r}, 'w'); check = lambda task: 6.0")
    notebook.cells[2:2] = [python, v4.new_code_cell("%%cuda mine.cuh\n#define BLOCK 256")]
    (path := lessons.notebook_in(course / "submitted" / "s", A)).parent.mkdir(parents=True)
    nbformat.write(notebook, path)

    (graded,) = opbook_json("grade", course, "--device", "moore-sim", exits=0)["submissions"]
    answered = {task["id"]: task["status"] for task in graded["tasks"] if task["status"] != "unanswered"}
    assert answered == dict(zip(answers, ["pass", "pass", "error", "pass", "fail"], strict=True))
    assert graded["points"] == 9 and {task["device"] for task in graded["tasks"]} == {"moore-sim"}
    assert not (tmp_path / "ran").exists()
    page = (course / "feedback" / "s" / A / f"{A}.html").read_text(encoding="utf-8")
    assert "no barrier in between" in page and ": 9 of 65 points</h1>" in page


@pytest.mark.exhaustive
def test_the_report_comes_from_real_runs(tmp_path):
    narrow = edit(solution("cuda.rms_norm"), "warpSize / 2", "16")
    halves = edit(solution("cuda.swiglu"), "(1.0f + expf(-g))", "float(T(1.0f + float(T(expf(-g)))))")
    blank = next(cell.source for cell in lessons.blank(A).cells if cell.id == "cuda-self_attention")
    write_workbook(tmp_path / "my work", {"cuda.rms_norm": narrow, "cuda.swiglu": halves, "cuda.self_attention": blank})
    done = opbook("report", "my work", cwd=tmp_path)
    lines = next(part for part in done.stdout.split("\n\n") if part.startswith("| ")).splitlines()  # the first table
    table = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line[:2] == "| "]
    simulated = [number for number, heading in enumerate(table[0]) if heading.endswith("-sim (simulated)")]
    rows = {row[0]: [row[number] for number in simulated] for row in table}
    assert done.returncode == 0 and len(rows) == 1 + 1 + 8 * 3 + 1
    assert rows["runtime"] == rows["`swiglu` f32"] == ["pass"] * 4 and rows["`swiglu` f16"] == ["**fail**"] * 4
    assert rows["`rms_norm` bf16"] == ["pass", "**fail**", "**fail**", "**fail**"]
    assert rows["`self_attention` f32"] == rows["model inference"] == ["unanswered"] * 4
    assert f"opbook check 'my work/{A}/{A}.ipynb' --device moore-sim" in done.stdout


@pytest.mark.slow
def test_one_querys_scores_in_scratch_are_not_taken_for_the_whole_output():
    """With this seed, there are few queries and many keys."""
    answer = next(each for each in RIGHT if each.name == "a_launch_for_each_step")
    assert answer.check_group("f16", seed=2).status == "pass"
