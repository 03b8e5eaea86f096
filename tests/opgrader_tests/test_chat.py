import json

import pytest
from transformers import AutoTokenizer

from answers.answer import edit, solution
from models import transformers_greedy, write_model, write_workbook
from opbook import open_checkpoint
from opbook.runners import small
from opgrader.commands.chat import SMALL_MODEL
from opgrader.notebooks import lessons
from opgrader.notebooks.lessons import INFERENCE, solutions
from opgrader.student.stack import engine

pytestmark = pytest.mark.slow


def reply(chat, model, *arguments, prompt="你好 1"):
    status, out, err = chat(model, "--prompt", prompt, "--json", *arguments)
    assert status == 0, err
    return json.loads(out)


@pytest.mark.exhaustive
def test_smollm2_in_f32_writes_what_transformers_does(chat):
    assert solutions(INFERENCE)["MODEL"] == SMALL_MODEL
    prompt = "Tell a long story about 12 robots in 北京, in the year 2049."
    ours = reply(chat, SMALL_MODEL, "--dtype", "f32", "--max-new-tokens", 64, prompt=prompt)
    tokenizer = AutoTokenizer.from_pretrained(folder := open_checkpoint(SMALL_MODEL).folder)
    laid_out = tokenizer.apply_chat_template([{"role": "user", "content": prompt}], add_generation_prompt=True)
    assert ours["prompt_tokens"] == laid_out["input_ids"]
    assert ours["tokens"] == transformers_greedy(folder, ours["prompt_tokens"], 64)
    assert ours["text"] == tokenizer.decode(ours["tokens"])
    assert ours["prefill_tokens_per_s"] > 0 and ours["decode_tokens_per_s"] > 0


@pytest.mark.parametrize("kind", [small.llama, small.qwen2, small.wide_heads, small.qwen3, small.llama3])
def test_each_family_writes_what_transformers_does_from_a_prompt_in_pieces(chat, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(engine, "_PIECE", 4)
    ours = reply(chat, write_model(tmp_path, kind, shards=2), "--max-new-tokens", 12)
    assert len(ours["prompt_tokens"]) == 13
    assert ours["tokens"] == transformers_greedy(tmp_path, ours["prompt_tokens"], 12)


def test_where_a_reply_ends(chat, tmp_path):
    whole = reply(chat, write_model(tmp_path))["tokens"]
    assert len(whole) == 64 - 13 + 1
    assert reply(chat, tmp_path, "--context", 14)["tokens"] == whole[:2]
    nothing = reply(chat, tmp_path, "--max-new-tokens", 0)
    assert (nothing["tokens"], nothing["text"], nothing["decode_tokens_per_s"]) == ([], "", None)
    assert reply(chat, write_model(tmp_path, eos_token_id=[255, whole[0]]))["tokens"] == whole[:1]


def test_a_seed_repeats_a_text(chat, tmp_path):
    write_model(tmp_path)
    first, again, other = (reply(chat, tmp_path, "--temperature", 5, "--seed", seed)["tokens"] for seed in (1, 1, 2))
    assert first == again != other


def test_a_conversation_keeps_its_cache_and_forgets_only_when_full(chat, tmp_path):
    typed = "\ufeffabcdefgh\r\n\n" + "x" * 70 + "\nij\n" + "y" * 50 + "\n"
    status, out, err = chat(write_model(tmp_path), "--max-new-tokens", 1, typed=typed)
    first, refused, second, *forgetting, _ = err.splitlines()
    assert status == 0 and out.count("\n") >= 3
    assert first.startswith("prefill: 13 tokens") and "has 75 tokens" in refused
    assert int(second.split()[1]) <= len("\ufffd;u:ij;a:".encode())
    assert len(forgetting) == 2 and "oldest exchange" in forgetting[0]


def test_with_no_template_a_prompt_is_continued(chat, tmp_path):
    assert len(reply(chat, write_model(tmp_path, template=""), prompt="abc")["prompt_tokens"]) == 3
    assert "give --prompt" in chat(tmp_path)[2]
    assert "is empty" in chat(tmp_path, "--prompt", "")[2]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["--prompt", "x" * 99], "the model's context is 64"),
        (["--prompt", "x", "--context", 3], "--context is 3"),
        (["--prompt", "\udcff"], "not valid text"),
        (["--json"], "needs --prompt"),
        (["--dtype", "fp16"], "Did you mean f16?"),
        (["--device", "gpu"], "no device"),
        (["--quantize", "q3"], "no format"),
        (["--quantize", "q8", "--device", "nvidia-sim"], "CPU alone"),
        (["--temperature", "nan"], "temperature"),
        (["--workbook", "no-such-folder"], "not a workbook"),
        (["--model", "./no-such-folder"], "There is no folder"),
    ],
)
def test_bad_input_gets_one_line(chat, tmp_path, arguments, says):
    status, out, err = chat(write_model(tmp_path), *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and says in err


def test_a_cache_beyond_the_machines_memory_is_refused(chat, tmp_path):
    status, _, err = chat(write_model(tmp_path, max_position_embeddings=10**13), "--context", 10**13)
    assert status == 2 and "this machine has" in err


@pytest.mark.exhaustive
def test_a_workbook_runs_the_students_own_answers(chat, tmp_path):
    model, short = write_model(tmp_path / "model"), ("--max-new-tokens", 12)
    right = reply(chat, model, *short)["tokens"]
    solved = write_workbook(tmp_path / "作业", {"model.cache": solution("model.cache") + "\nprint('noise')"})
    assert reply(chat, model, *short, "--workbook", solved)["tokens"] == right

    rope = edit(solution("ops.rope"), "pos[i] * rates[j]", "i * rates[j]")
    wrong = write_workbook(tmp_path / "wrong", {"ops.rope": rope})
    status, out, err = chat(model, "--prompt", "你好 1", "--json", *short, "--workbook", wrong)
    assert status == 0 and "ops.rope" in err and json.loads(out)["tokens"] != right


@pytest.mark.exhaustive
def test_a_students_prints_stay_out_of_the_json(chat, tmp_path):
    noisy = edit(solution("model.generate"), "        yield token", "        print(token)\n        yield token")
    workbook = write_workbook(tmp_path / "workbook", {"model.generate": noisy})
    assert len(reply(chat, write_model(tmp_path), "--max-new-tokens", 3, "--workbook", workbook)["tokens"]) == 3


@pytest.mark.exhaustive
def test_a_student_who_starts_at_the_port_needs_no_earlier_lesson(chat, tmp_path):
    workbook = write_workbook(tmp_path / "w", {"cuda.add": solution("cuda.add")}, lesson=lessons.blank)
    for assignment in ("1-runtime", "2-ops"):
        lessons.notebook_in(workbook, assignment).unlink()
    model, options = write_model(tmp_path), ["--max-new-tokens", 2, "--device", "nvidia-sim"]
    status, out, err = chat(model, "--prompt", "a", "--json", *options, "--workbook", workbook)
    assert status == 0 and "Yours: cuda.add. Not written yet" in err and "model.chat, cuda.runtime" in err
    assert json.loads(out)["tokens"] == json.loads(chat(model, "--prompt", "a", "--json", *options)[1])["tokens"]


@pytest.mark.exhaustive
def test_a_workbook_is_quantised_by_its_own_answer_and_runs_qwen3(chat, tmp_path):
    model, short = write_model(tmp_path / "model", small.qwen3, hidden_size=32), ("--max-new-tokens", 6)
    noisy = edit(solution("serve.quantize"), "    w = weight", "    print('mine')\n    w = weight")
    workbook = write_workbook(tmp_path / "w", {"serve.quantize": noisy}, lesson=lessons.blank)
    assert reply(chat, model, *short, "--workbook", workbook)["tokens"] == reply(chat, model, *short)["tokens"]
    status, _, err = chat(model, "--prompt", "a", "--json", *short, "--workbook", workbook, "--quantize", "q8")
    assert status == 0 and "mine\n" in err
