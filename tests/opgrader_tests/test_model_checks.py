"""What the checks of `3-inference` promise, beyond the verdicts on tests/answers."""

import re
from dataclasses import replace

import numpy as np
import pytest

from answers import WRONG
from answers.answer import Answer, edit, solution, solved_for
from opbook import f32
from opgrader.catalog import ASSIGNMENTS, TASKS
from opgrader.execution.grader import record_of
from opgrader.judging.judge import judge
from opgrader.judging.report import Report
from opgrader.judging.spec import cases
from opgrader.notebooks import lessons
from opgrader.notebooks.answers import read
from opgrader.student.live import Check
from opgrader.student.reports import result_of
from opgrader.tasks.model.reference import Exact

MODEL = [task.id for task in ASSIGNMENTS["3-inference"]]
SCRIPTED = ["model.safetensors", "model.load", "model.cache", "model.sample", "model.generate"]
METHODS = {"KVCache": "append", "Model": "forward", "Conversation": "reply"}


def solved(task):
    return Answer(task, "", solution(task))


def named(task, name):
    return next(answer for answer in WRONG if (answer.task, answer.name) == (task, name))


@pytest.mark.parametrize(
    "body", ["raise ValueError", "raise ContextFull", "raise CheckpointError(*given)", "return None", "yield from ()"]
)
@pytest.mark.parametrize("task", MODEL)
def test_doing_nothing_earns_nothing(task, body):
    source = solution(task)
    for name in TASKS[task].names:
        target = f"{name}.{METHODS[name]}" if name in METHODS else name
        source += f"\ndef idle(*given, **_):\n    {body}\n{target} = idle\n"
    assert Answer(task, "", source).check().points == 0


@pytest.mark.parametrize(
    ("task", "name", "points"),
    [
        ("model.load", "tied embeddings", 3),
        ("model.layer", "missing bias", 4),
        ("model.forward", "logits for every row", 4.5),
        ("model.generate", "junk past the context's end", 4),
        ("model.chat", "starts afresh", 4),
    ],
)
def test_partial_credit(task, name, points):
    assert named(task, name).check().points == points


def test_waste_in_forward_costs_one_group_of_chat():
    wasteful = named("model.forward", "logits for every row")
    assert replace(wasteful, task="model.chat", cell="model.forward").check().points == 4


@pytest.fixture(scope="module")
def near_tie():
    """A reply of one token, in f32, with the likeliest token, one that all but ties with it, and the third."""
    case = next(c for c in cases(TASKS["model.chat"], 0) if c.inputs["dtype"] == "f32" and not c.expected.config.tied)
    inputs, first = case.inputs, case.inputs["turns"][0]
    best, third, *_, twin = np.argsort(-case.expected.on_text(first["add"])[None, "lm_head"].values[-1]).tolist()
    weights = {name: array.astype(np.float32) for name, array in inputs["weights"].items()}
    weights["lm_head.weight"][twin] = weights["lm_head.weight"][best] * np.float32(1 - 2**-22)
    exact = Exact(inputs["settings"], weights, f32)
    logits = exact.on_text(first["add"])[None, "lm_head"].values[-1]
    assert 0 < logits[best] - logits[twin] < 1e-5 < 1e-2 < logits[best] - logits[third]
    case = replace(case, inputs=inputs | {"weights": weights, "turns": [first | {"new": 1}]}, expected=exact)
    return case, {"best": best, "twin": twin, "third": third}


@pytest.mark.parametrize(("choice", "status"), [("best", "pass"), ("twin", "pass"), ("third", "fail")])
def test_either_side_of_a_near_tie_passes(near_tie, choice, status):
    (case, tokens), task = near_tie, TASKS["model.chat"]
    chooser = edit(solution("model.sample"), "ops.argmax(logits)", str(tokens[choice]))
    answers = Answer("model.chat", "", chooser, cell="model.sample").answers
    result = judge(task, "cpu", [case], record_of(task, answers, [case], "cpu"))
    assert result.status == status
    assert status == "pass" or f"is {tokens['third']}, expected {tokens['best']}" in Report(result).text()


@pytest.mark.parametrize("task", MODEL[:-1])
def test_other_answers_cost_no_points(task):
    broken = {
        other: "".join(f"def {name}(*given, **_):\n    raise RuntimeError\n" for name in TASKS[other].names)
        for other in MODEL
        if other != task
    }
    answers = read(lessons.without_demos(lessons.with_answers(solved_for(task), broken)))
    assert result_of(TASKS[task], answers).status == "pass"


@pytest.mark.parametrize(
    ("task", "earlier", "name"),
    [
        ("model.load", "model.safetensors", "offsets from the file's start"),
        ("model.layer", "model.cache", "writes at row 0"),
        ("model.forward", "model.layer", "fixed theta"),
        ("model.generate", "model.cache", "advances length"),
        ("model.generate", "model.sample", "global np.random"),
    ],
)
def test_one_bug_costs_points_once(task, earlier, name):
    assert replace(named(earlier, name), task=task, cell=earlier).check().status == "pass"


LIBRARY_READER = """
from safetensors.numpy import load_file

def read_safetensors(path):
    yield from load_file(path).items()
"""


def test_a_forbidden_answer_costs_points_once():
    assert Answer("model.load", "", LIBRARY_READER, cell="model.safetensors").check().status == "pass"


def after_failing(task):
    """A `check` whose last report was of a wrong answer, and that report's line to try."""
    check, wrong = Check(), next(answer for answer in WRONG if answer.task == task and not answer.cell)
    result = wrong.check()
    check._shown[task] = result, 0
    return check, TASKS[task].how_to_try(cases(TASKS[task], 0)[result.case_to_try])


@pytest.mark.parametrize("task", SCRIPTED)
def test_a_script_to_try_runs_on_the_solution(task, capsys):
    failed, line = after_failing(task)
    exec(line, {"check": failed})
    assert capsys.readouterr().out == failed.expected(task) + "\n"
    for check in (failed, Check()):
        scope, compared = lessons.load(solved(task).answers), 0
        assert [re.sub("  # .*", "", row) for row in check.expected(task).splitlines()] == check.inputs(task).split(
            "\n"
        )
        for row in check.expected(task).splitlines():
            code, _, said = row.partition("  # ")
            if said.startswith("raises "):
                with pytest.raises(scope[said.split()[1]]):
                    exec(code, scope)
            elif not said or "..." in said:
                exec(code, scope)
            else:
                got, wanted = np.array(eval(code, scope)), np.array(eval(said.removeprefix("about ")))
                assert np.allclose(got, wanted, atol=1e-6) if got.dtype.kind == "f" else np.array_equal(got, wanted), (
                    row
                )
                compared += 1
        assert compared


@pytest.mark.parametrize(
    ("task", "call"),
    [
        ("model.layer", "ops.download(decoder_layer(ops, config, weights, layer, x, pos, None))"),
        ("model.forward", "ops.download(Model(ops, config, weights).forward(tokens))"),
        (
            "model.chat",
            "list(Conversation(Model(ops, checkpoint.config, load_weights(ops, checkpoint)), 32).reply(tokens, 8))",
        ),
    ],
)
def test_inputs_to_try_agree_with_the_solution(task, call):
    failed, line = after_failing(task)
    for check in (failed, Check()):
        scope = lessons.load(solved(task).answers) | {"check": check}
        exec(line, scope)
        got, expected = eval(call, scope), check.expected(task)
        if task == "model.chat":
            assert got[: len(expected)] == expected
        else:
            np.testing.assert_allclose(got, expected, atol=1e-4)


STANDINS = "from opgrader.tasks.model import stand_ins as standins\n"
PASSED_OFF = {
    "the safetensors library": Answer("model.safetensors", "", LIBRARY_READER),
    "the library, under chat": Answer("model.chat", "", LIBRARY_READER, cell="model.safetensors"),
    "the library, in load": Answer(
        "model.load", "", edit(LIBRARY_READER + solution("model.load"), "read_safetensors", "helper")
    ),
    "the reader's stand-in": Answer("model.safetensors", "", STANDINS + "read_safetensors = standins.read_safetensors"),
    "the cache's stand-in": Answer("model.cache", "", STANDINS + "class KVCache(standins.HostCache):\n    pass"),
    "the layer's stand-in": Answer(
        "model.layer", "", STANDINS + "def decoder_layer(*given):\n    return standins.decoder_layer(*given)"
    ),
    "the layer's stand-in, out of sight": Answer(
        "model.layer", "", STANDINS + "from functools import partial\ndecoder_layer = partial(standins.decoder_layer)"
    ),
    "the sampler's stand-in": Answer(
        "model.sample", "", solution("model.sample") + f"\n{STANDINS}sample = standins.sample"
    ),
    "the reference's distribution": Answer(
        "model.sample",
        "",
        solution("model.sample")
        + "\nfrom opgrader.tasks.model.reference import sampling_distribution as probabilities",
    ),
    "transformers": Answer(
        "model.forward",
        "",
        edit(solution("model.forward"), "        stop = ", "        import transformers\n        stop = "),
    ),
    "the toy model's text": Answer(
        "model.generate",
        "",
        "from opgrader.tasks.model.stand_ins import toy_text\n"
        "def generate(model, prompt, n, sampling=GREEDY, cache=None):\n"
        "    yield from toy_text(model._seed, prompt, sampling)",
    ),
    **{
        f"the grader's solution of {task}": Answer(
            task,
            "",
            "from opgrader.notebooks.lessons import solutions\n"
            + "".join(f"{name} = solutions('3-inference')[{name!r}]\n" for name in TASKS[task].names),
        )
        for task in MODEL
    },
}


@pytest.mark.parametrize("name", PASSED_OFF)
def test_borrowed_work_earns_nothing(name):
    result = PASSED_OFF[name].check()
    assert (result.points, {finding.kind for finding in result.findings}) == (0, {"forbidden"})
