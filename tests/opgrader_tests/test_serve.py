"""The rules of `opbook serve`, on a tiny model whose tokens are bytes."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openai
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from answers.answer import edit, solution
from commands import opbook
from models import transformers_greedy, write_model, write_workbook
from opbook import Tokenizer as OurTokenizer
from opbook import open_checkpoint
from opgrader.notebooks import lessons
from opgrader.student.serve.text import Stops
from servers import answer_on, as_a_command, in_a_thread

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning:servers")]

CHAT = "/v1/chat/completions"
PROMPTS = [f"{'你好 ' * (n % 3)}{n}" for n in range(12)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("served") / "小 model")


@pytest.fixture(scope="module")
def server(folder):
    with in_a_thread(folder) as running:
        yield running


def text_of(completion):
    return completion.choices[0].message.content


def streamed(chunks):
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)


def writing(folder, text):
    """For `around`: a model that writes this text, whatever it is asked, if the prompt has one token."""
    tokens = OurTokenizer(open_checkpoint(folder)).encode(text)
    return lambda _, chunks: np.eye(256, dtype="f4")[[tokens[chunk.start % len(tokens)] for chunk in chunks]]


def slowly(forward, chunks):
    """For `around`, so that a test can act long before a reply is done."""
    time.sleep(0.02)
    return forward(chunks)


def test_the_model_is_listed_without_its_path(server):
    assert [model.id for model in server.client.models.list()] == ["小 model"]
    assert server.client.models.retrieve("小 model").object == "model"
    with pytest.raises(openai.NotFoundError):
        server.client.models.retrieve("other")


def test_a_completion_is_that_of_transformers(server, folder):
    tokenizer, done = OurTokenizer(open_checkpoint(folder)), server.complete("abc")
    assert done.choices[0].text == tokenizer.decode(transformers_greedy(folder, tokenizer.encode("abc"), 16))
    assert (done.object, done.choices[0].finish_reason) == ("text_completion", "length")
    assert done.usage.to_dict() == {"prompt_tokens": 3, "completion_tokens": 16, "total_tokens": 19}
    assert server.complete(tokenizer.encode("abc")).choices[0].text == done.choices[0].text
    several = server.complete(["x", "abc"], n=2)
    assert [c.text for c in several.choices[2:]] == [done.choices[0].text] * 2 and several.usage.prompt_tokens == 4


def test_a_text_is_the_same_alone_in_a_batch_preempted_streamed_and_in_chat(server, folder, chat):
    alone = [text_of(server.chat(prompt, max_tokens=40)) for prompt in PROMPTS]
    assert len(set(alone)) > len(alone) / 2
    assert [streamed(server.chat(prompt, max_tokens=40, stream=True)) for prompt in PROMPTS] == alone
    assert json.loads(chat(folder, "--prompt", PROMPTS[1], "--max-new-tokens", 40, "--json")[1])["text"] == alone[1]

    with in_a_thread(folder, cache_tokens=96, budget=7, around=slowly) as tight, ThreadPoolExecutor(12) as pool:
        assert list(pool.map(lambda prompt: text_of(tight.chat(prompt, max_tokens=40)), PROMPTS)) == alone
        assert tight.status()["totals"]["preemptions"] > 0


def test_a_seed_repeats_a_text_in_any_company(server):
    def drawn(seed):
        return text_of(server.chat("a", temperature=2, top_p=0.99, seed=seed, max_tokens=20))

    seeds = [1, 2, -1, 2**63, None, None]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(drawn, seeds))
    assert len(set(together)) == 6 and list(map(drawn, seeds[:4])) == together[:4]
    for narrow in ({"top_p": 0}, {"top_p": 1e-9}, {"extra_body": {"top_k": 1}}):
        assert text_of(server.chat("a", temperature=2, **narrow)) == text_of(server.chat("a"))


def test_a_stream_has_a_role_an_end_and_usage_if_asked(server):
    *chunks, last = server.chat("a", max_completion_tokens=5, stream=True, stream_options={"include_usage": True})
    assert chunks[0].choices[0].delta.role == "assistant" and len({chunk.id for chunk in chunks}) == 1
    assert [chunk.choices[0].finish_reason for chunk in chunks] == [None] * (len(chunks) - 1) + ["length"]
    assert (last.object, last.choices, last.usage.completion_tokens) == ("chat.completion.chunk", [], 5)
    assert server.send({"prompt": "a", "stream": True}).getresponse().read().endswith(b"\n\ndata: [DONE]\n\n")


def test_a_reply_ends_at_the_context_or_at_an_eos(server, tmp_path):
    for limit in ({}, {"max_tokens": 10**30}):
        assert server.chat("a", **limit).usage.total_tokens == 64
    with in_a_thread(write_model(tmp_path, eos_token_id=7), around=lambda *_: np.eye(256, dtype="f4")[[7]]) as ending:
        done = ending.chat("a")
    assert (done.choices[0].finish_reason, done.usage.completion_tokens) == ("stop", 1)


def test_characters_stay_whole_and_a_stop_string_never_shows(folder):
    with in_a_thread(folder, around=writing(folder, text := "a你好🙂 EN END b\u2028")) as server:

        def pieces(count, **options):
            chunks = list(server.complete("x", max_tokens=count, stream=True, **options))
            whole = server.complete("x", max_tokens=count, **options).choices[0]
            assert "".join(chunk.choices[0].text for chunk in chunks) == whole.text
            assert chunks[-1].choices[0].finish_reason == whole.finish_reason
            return [chunk.choices[0].text for chunk in chunks], whole.finish_reason

        assert pieces(len(text.encode())) == (list(text), "length")
        assert pieces(40, stop=["b", "END"]) == (["a", "你", "好", "🙂", " ", "EN ", ""], "stop")
        assert pieces(40, stop="好🙂") == (["a", "你", ""], "stop")
        assert pieces(4, stop="你们") == (["a", "你"], "length")
        assert pieces(2) == (["a", "\ufffd"], "length")
        assert server.complete("x", max_tokens=40, stop="好").usage.completion_tokens == 7


@given(st.lists(st.text("ab", max_size=3), max_size=8), st.lists(st.text("ab", max_size=4), max_size=3))
def test_what_is_passed_on_is_the_text_before_the_first_stop(pieces, stops):
    held, seen, shown = Stops(stops), "", ""
    for number, piece in enumerate(pieces, 1):
        seen, shown = seen + piece, shown + held.add(piece, last=number == len(pieces))
        if held.met:
            break
    places = [seen.index(stop) for stop in stops if stop and stop in seen]
    assert shown == seen[: min(places, default=None)] and held.met == bool(places)


def test_a_continuation_keeps_its_first_space(tmp_path):
    words = Tokenizer(models.WordLevel({"▁a": 0, "▁b": 1}, "▁a"))
    words.pre_tokenizer, words.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    words.save(str(write_model(tmp_path) / "tokenizer.json"))
    tokenizer = OurTokenizer(open_checkpoint(tmp_path))
    assert [tokenizer.detokenizer(continuing).add(1) for continuing in (False, True)] == ["b", " b"]


def test_bodies_as_clients_really_send_them(server):
    plain = text_of(server.chat("a", max_tokens=5))
    messages = [{"role": "user", "content": [{"type": "text", "text": "a"}], "name": "x"}]
    idle = {"stop": None, "tools": [], "presence_penalty": 0.0, "logprobs": False, "user": "x", "stream": None}
    body = json.dumps({"messages": messages, "max_tokens": 5, "temperature": 0} | idle, indent=1).replace("\n", "\r\n")
    _, answer = server.ask(body.encode("utf-8-sig"), CHAT, content_type="Application/JSON; charset=utf-8")
    assert answer["choices"][0]["message"] == {"role": "assistant", "content": plain}


BAD = {
    **dict.fromkeys([b"", b"{", b"[]", b"null", b"\xff", b"[" * 10**5, b'{"prompt": "\\ud800"}'], "The body"),
    b'{"prompt": "a", "temperature": NaN}': "temperature",
    b'{"prompt": "' + b"a" * 10**7 + b'"}': "over the limit",
    b"{}": "prompt",
}
FIELDS = {
    "prompt": ["", [], [[]], [256], [-1], [2**70], [1, "a"], [True], 7, "a" * 64, "a" * 10**6, ["a"] * 17],
    "max_tokens": [0, -1, 1.5, "5", True],
    "temperature": [-1, 3, "hot"],
    "top_p": [2],
    "n": [0, 17],
    "seed": [0.5],
    "stop": [7, ["a"] * 17, "a" * 300],
    "stream": ["yes"],
    "logprobs": [True, 3],
    "frequency_penalty": [1],
    "echo": [True],
}


def test_a_bad_body_gets_400_and_names_what_is_wrong(server):
    for body, says in BAD.items():
        status, answer = server.ask(body)
        assert status == 400 and says in answer["error"]["message"], body[:50]
    for name, values in FIELDS.items():
        for value in values:
            status, answer = server.ask({"prompt": "a", name: value})
            assert status == 400 and answer["error"]["param"].startswith(name), (name, answer)
    picture = [{"type": "image_url", "image_url": {"url": "x"}}]
    for messages in (
        [],
        "a",
        [{"role": "user"}],
        [{"role": "x", "content": ""}],
        [{"role": "user", "content": picture}],
    ):
        assert server.ask({"messages": messages}, CHAT)[0] == 400
    with pytest.raises(openai.BadRequestError) as refused:
        server.chat("a" * 99)
    assert (refused.value.code, refused.value.type) == ("context_length_exceeded", "invalid_request_error")
    assert [(s, list(a)) for s, a in map(lambda path: server.ask(path=path), ("/v2", CHAT))] == [
        (404, ["error"]),
        (405, ["error"]),
    ]


@pytest.mark.parametrize(("template", "says"), [("", "no chat template"), ("{{ raise_exception('odd') }}", "odd")])
def test_a_template_that_is_missing_or_refuses_gives_400(tmp_path, template, says):
    with (
        in_a_thread(write_model(tmp_path, template=template)) as server,
        pytest.raises(openai.BadRequestError) as error,
    ):
        server.chat("a")
    assert says in error.value.message and tmp_path.name not in error.value.message


def test_another_sites_page_cannot_drive_it(server):
    body, own = {"prompt": "a", "max_tokens": 1}, f"localhost:{server.port}"
    for origin in ("http://other.example", "null", "http://127.0.0.1:1", f"{server.address}.other.example"):
        assert server.ask(body, origin=origin)[0] == server.ask(path="/status", origin=origin)[0] == 403
    for host in ("other.example", "127.0.0.1.other.example", "[", ""):
        assert server.ask(body, host=host, origin=f"http://{host}")[0] == 403
    assert server.ask(body, content_type="text/plain")[0] == 400
    assert server.ask(body, host=own, origin=f"http://{own}")[0] == server.ask(body, host="[::1]:1")[0] == 200


def test_a_key_is_needed_for_all_but_the_page(folder):
    with in_a_thread(folder, key="secret") as server:
        for path, body in [("/v1/models", None), ("/status", None), ("/v1/completions", {}), (CHAT, {})]:
            for sent in ("", "Bearer secre", "Basic secret", "Bearer é"):
                assert server.ask(body, path, authorization=sent)[0] == 401
        assert server.chat("a", max_tokens=1).usage.completion_tokens == 1
        assert server.ask(path="/status", authorization="bearer secret", host="lab.example")[0] == 200
        assert server.send(path="/").getresponse().status == 200


@pytest.mark.parametrize("stream", [False, True])
def test_a_full_queue_refuses_and_those_who_leave_free_their_places_and_blocks(tmp_path, stream):
    folder, sizes = write_model(tmp_path, max_position_embeddings=10**5), {"context": 10**5, "cache_tokens": 10**5}
    with in_a_thread(folder, around=slowly, budget=2, max_requests=3, **sizes) as server:
        endless = {"prompt": "a", "max_tokens": 10**5, "stream": stream}
        clients = [server.send(endless) for _ in range(3)]
        assert server.wait_until(lambda s: (len(s["running"]), s["waiting"]) == (2, 1))["blocks"]["used"] >= 2
        with pytest.raises(openai.RateLimitError):
            server.chat("a")
        for client in clients:
            client.close()
        server.wait_until(lambda s: (s["running"], s["waiting"]) == ([], 0))
        assert server.complete("a", n=3, max_tokens=2).usage.completion_tokens == 6


@pytest.mark.parametrize("stream", [False, True])
def test_after_a_client_has_left_a_text_can_fill_every_block(tmp_path, stream):
    folder, hurried = write_model(tmp_path, max_position_embeddings=512), threading.Event()

    def around(forward, chunks):
        return forward(chunks) if hurried.is_set() else slowly(forward, chunks)

    with in_a_thread(folder, around=around, context=512, cache_tokens=512) as server:
        client = server.send({"prompt": "a" * 40, "max_tokens": 999, "stream": stream})
        server.wait_until(lambda status: status["totals"]["tokens"])
        client.close()
        assert server.wait_until(lambda status: not status["running"])["totals"]["tokens"] < 512 - 40
        hurried.set()
        assert server.complete("b" * 500, max_tokens=99).usage.total_tokens == 512


def test_logits_that_are_not_numbers_fail_their_own_request_alone(server, folder):
    both = threading.Event()

    def poisoned(forward, chunks):
        logits = forward(chunks)
        time.sleep(0 if both.is_set() else 0.05)
        if len(logits) == 2:
            both.set()
            logits[1, -1] = np.nan
        return logits

    good = {"prompt": "a", "max_tokens": 60, "seed": 1}
    with in_a_thread(folder, around=poisoned) as shaky:
        first = shaky.send(good)
        shaky.wait_until(lambda status: status["running"])
        with pytest.raises(openai.InternalServerError, match="not numbers"):
            shaky.complete("b", temperature=1)
        assert answer_on(first)[1]["choices"] == server.ask(good)[1]["choices"]


def test_an_engine_that_raises_starts_afresh(server, folder):
    def fragile(forward, chunks):
        assert len(chunks[0].tokens) != 3, "three"
        return forward(chunks)

    with in_a_thread(folder, around=fragile) as shaky:
        with pytest.raises(openai.APIError, match="three"):
            list(shaky.complete("abc", stream=True))
        assert shaky.complete("ab").choices == server.complete("ab").choices


def test_the_command_refuses_what_it_cannot_do_in_one_line(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        cases = {"Cannot listen": ("--port", taken.getsockname()[1]), "Did you mean": ("--quantize", "q8_k")}
        for says, arguments in (cases | {"not empty": ("--api-key", " ")}).items():
            done = opbook("serve", "--model", folder, *arguments)
            assert done.returncode == 2 and says in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.exhaustive
def test_memory_is_flat_over_a_thousand_requests(tmp_path):
    with as_a_command("--model", write_model(tmp_path, max_position_embeddings=1024)) as server:

        def one(number):
            connection = server.send({"prompt": f"{number} " * 60, "max_tokens": 8, "stream": number % 2 == 1})
            if number % 5:
                assert connection.getresponse().status == 200
            connection.close()

        def memory_after(numbers):
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(one, numbers))
            server.wait_until(lambda status: not status["running"])
            return psutil.Process(server.pid).memory_info().rss

        before = memory_after(range(300))
        assert memory_after(range(300, 1300)) - before < 3e6


@pytest.mark.exhaustive
@pytest.mark.parametrize("weights", [(), ("--quantize", "q8"), ("--quantize", "Q4")])
def test_smollm2_answers_in_each_format_as_chat_does(chat, weights):
    question = "What is the capital of France?"
    with as_a_command(*weights) as server:
        model, done = server.client.models.list().data[0].id, server.chat(question, max_tokens=12)
    assert "Paris" in text_of(done)
    assert json.loads(chat(model, *weights, "--prompt", question, "--max-new-tokens", 12, "--json")[1])[
        "text"
    ] == text_of(done)


@pytest.mark.exhaustive
def test_a_workbook_serves_the_students_own_answers(server, folder, tmp_path):
    short = edit(solution("serve.engine"), "== request.max_new_tokens", "== min(3, request.max_new_tokens)")
    answers = {"serve.engine": short, "serve.attention": solution("serve.attention")}
    with as_a_command(
        "--model", folder, "--workbook", write_workbook(tmp_path / "作业", answers, lessons.blank)
    ) as own:
        assert text_of(own.chat("a")) == text_of(server.chat("a", max_tokens=3))
    assert "Yours: serve.attention, serve.engine." in own.errors and "max_new_tokens" in own.errors

    stray = {"serve.attention": edit(solution("serve.attention"), "+ i + 1", "+ i + 99")}
    done = opbook(
        "serve", "--model", folder, "--port", 0, "--workbook", write_workbook(tmp_path / "w", stray, lessons.blank)
    )
    assert done.returncode == 2 and "serve.attention" in done.stderr
