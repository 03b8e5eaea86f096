"""The lesson's last task: a conversation, from files on disk to tokens, all on the student's answers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

from opbook import Config, bf16, f16, f32
from opbook.core.draws import Rng, between
from opbook.core.dtypes import DTYPES
from opbook.core.messages import Message, tr
from opbook.runners import small
from opbook.runners.model import MOST_READ, on_disk, prompt_of
from opgrader.judging.results import Finding, finding_of
from opgrader.judging.spec import Case, Spec, Task
from opgrader.tasks.model.forward import judge_logits
from opgrader.tasks.model.model_task import draw_model, recomputing, size_of
from opgrader.tasks.model.reference import Exact
from opgrader.tasks.model.scripted import SOLVED_RUNTIME
from opgrader.tasks.model.stand_ins import plain_ops

EARLIER = "this runs on all of your earlier answers. If one of their checks fails, mend that first."
STALE = (
    "the rows kept in the cache are not those of this prompt. Keep only a prefix that is the same, token for token, "
    "and that was really fed: no more than cache.length rows."
)
REUSE = "keep every row of the cache that this prompt shares, those of earlier replies included."
PLACE = "set cache.length to the number of rows that you keep, and feed the tokens after them."
COPY = "an assignment shares the list. Keep a copy: list(tokens)."
SAMPLING = "pass `sampling` on to generate. If you do, see that model.sample and model.generate pass."


def turn(
    rng: Rng, exact: Exact, keep: int | None, add: int, new: int, read: int = MOST_READ, seed: int | None = None
) -> Any:
    """One turn. Its prompt is `keep` tokens of the text so far, and `add` more. At most `read` tokens are read."""
    tokens = rng.integers(exact.config.vocab, size=add).tolist()
    return {"keep": keep, "add": tokens, "new": new, "read": read, "seed": seed}


def plans(rng: Rng, exact: Exact) -> Iterator[tuple[str, int, list[Any]]]:
    """A group, the cache's capacity, and the turns."""
    n, step = between(rng, 4, 6), partial(turn, rng, exact)
    yield "one reply", 32, [step(0, n, 8)]
    yield "one reply", n + 2, [step(0, n, 40)]
    yield "one reply", 32, [step(0, n, 12, seed=between(rng, 0, 999))]
    for group in ("several turns", "reusing the cache"):
        yield group, 48, [step(0, n, 4), step(None, 3, 3), step(None, 0, 2)]  # it goes on
        yield group, 48, [step(0, n, 3), step(n, 0, 3), step(2, 0, 2), step(0, 3, 2)]  # again, shorter, another text
        edited = [step(0, n, 3), step(2, n + 3, 3)]
        yield group, 48, [*edited, step(None, 2, 5, read=2), step(None, 2, 2)]  # the reader stops halfway
        yield group, 48, [step(0, n, 3), {**step(None, 2, 2), "edit": 1}]  # one early token differs
    # A prompt that does not fit, and then the start of that same one.
    yield "several turns", 20, [step(0, n, 3), step(2, 22, 2), step(n + 1, 1, 3)]


def cases(rng: Rng) -> Iterator[Case]:
    kinds = [(small.qwen2, bf16, f32, 1), (small.wide_heads, f16, f32, 3), (small.llama, f32, f16, 2)]
    for which, (kind, stored, dtype, shards) in enumerate([*kinds, (small.qwen2, bf16, bf16, 1)]):
        model, exact = draw_model(rng, kind(rng), dtype, stored)
        for number, (group, capacity, turns) in enumerate(plans(rng, exact)):
            if group != "one reply" and which > 0:
                continue
            settings = model["settings"]
            if number == 0:  # the second of two EOS ids comes up
                settings = settings | {"eos_token_id": [exact.config.vocab, exact.greedy(turns[0]["add"], 6)[-1]]}
            inputs = model | {"settings": settings, "shards": shards, "capacity": capacity, "turns": turns}
            label = Message(
                "{model}, {stored} in {count} files" if shards > 1 else "{model}, {stored} in {count} file",
                model=f"{dtype}   {small.describe(settings)}",
                stored=stored.name,
                count=shards,
            )
            label = Message("{case}, tied", case=label) if exact.config.tied else label
            yield Case(group, label, inputs, exact, size_of(dtype, number))


def judge(case: Case, observed: Any) -> Iterator[Finding]:
    text: list[int] = []
    config, script = case.expected.config, [f"conversation = Conversation(model, {case.inputs['capacity']})"]
    for number, (one, seen) in enumerate(zip(case.inputs["turns"], observed, strict=True)):
        prompt, reply = prompt_of(one, text, config.vocab), [int(t) for t in seen["reply"][:MOST_READ]]
        sampling = "" if one["seed"] is None else f", Sampling(50.0, seed={one['seed']})"
        call = f"conversation.reply({prompt}, {one['new']}{sampling})"
        if len(prompt) > case.inputs["capacity"] and "fault" not in seen:
            script.append(tr("{code}  # raises {error}", code=call, error="ContextFull"))
            if not seen.get("refused"):
                yield Finding("wrong-value", "this prompt does not fit, but was accepted", script=tuple(script))
                return
            text = prompt
            continue
        if "fault" in seen:
            yield replace(finding_of(*seen["fault"]), script=(*script, call))
            return
        line = Message("{code}  # yields {reply}", code=call, reply=reply)
        script.append(tr("{line}, and the reader stops", line=line) if one["read"] < one["new"] else tr(line))
        finding = next(_judge_turn(case, one, prompt, reply, seen, STALE if number else EARLIER), None)
        if not finding and case.group == "reusing the cache":
            finding = next(_wasted(text[:-1], prompt, seen, config), None)
        if finding:
            yield replace(finding, script=tuple(script))
            return
        text = prompt + reply


def _judge_turn(case: Case, turn: Any, prompt: list[int], reply: list[int], seen: Any, cause: str) -> Iterator[Finding]:
    exact, text = case.expected, prompt + reply
    if seen["modified"]:
        yield Finding("input-modified", "tokens is an input, but it was changed", causes=(COPY,))
    if not reply or not all(0 <= token < exact.config.vocab for token in reply):
        yield Finding("wrong-value", "the reply must be one or more token ids")
        return
    trace = exact.on_text(text)
    for one in seen["passes"]:
        start, tokens = one["filled"] or 0, one["tokens"]
        if start < 0 or tokens != text[start : start + len(tokens)]:
            template = "forward was given {tokens} at position {start}, but the text there is {there}"
            message = Message(template, tokens=tokens, start=start, there=text[start:][: len(tokens)])
            yield Finding("wrong-value", message, causes=(PLACE,))
        for finding in judge_logits(exact, trace, tokens, one["filled"], one):
            if cause == STALE and finding.kind == "wrong-value":
                yield replace(finding, causes=(STALE,), line=None)
            else:
                causes = tuple(Message("{own} Also, {earlier}", own=own, earlier=EARLIER) for own in finding.causes)
                yield replace(finding, causes=causes or (EARLIER,))

    if turn["seed"] is not None and reply != seen["alone"]:
        message = Message("on an empty cache, generate yields {tokens}", tokens=seen["alone"])
        yield Finding("wrong-value", message, causes=(SAMPLING,))
    logits = trace[None, "lm_head"]
    for at, token in enumerate(reply if turn["seed"] is None else [], len(prompt) - 1):
        # Either of two tokens is right if they are closer than rounding can tell apart.
        if logits.values[at].max() - logits.values[at, token] > 2 * logits.allowed[at, token]:
            template, best = "token {number} of the reply is {token}, expected {best}", int(logits.values[at].argmax())
            message = Message(template, number=at + 1 - len(prompt), token=token, best=best)
            yield Finding("wrong-value", message, causes=(cause,))

    eos, room = case.inputs["settings"]["eos_token_id"] or [], case.inputs["capacity"] - len(prompt)
    most = min(turn["new"], turn["read"], room + 1, 1 + len(list(takewhile(lambda t: t not in eos, reply))))
    if len(reply) > most or len(reply) < min(most, room):
        problem = "the reply goes on too long" if len(reply) > most else "the reply stops early"
        with_eos = Message("{problem}; the EOS ids are {eos}", problem=problem, eos=eos)
        yield Finding("wrong-value", with_eos if eos else problem, causes=(EARLIER,))


def example(case: Case) -> tuple[Any, Any]:
    """The first prompt, and transformers' greedy tokens for it, with no regard to EOS."""
    first = case.inputs["turns"][0]
    inputs = plain_ops(DTYPES[case.inputs["dtype"]]), on_disk(case.inputs), list(first["add"])
    return inputs, case.expected.greedy(first["add"], min(first["new"], 8))


def _wasted(cached: list[int], prompt: list[int], seen: Any, config: Config) -> Iterator[Finding]:
    passes = seen["passes"]
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(cached, prompt[:-1], strict=False))))
    fed = sum(max(0, min(len(one["tokens"]), len(prompt) - (one["filled"] or 0))) for one in passes)
    ends = {(one["filled"] or 0) + len(one["tokens"]) for one in passes}
    if seen["elsewhere"] or not ends.issuperset(range(len(prompt), len(prompt) + len(seen["reply"]))):
        yield Finding("wasted-work", "rows are computed or uploaded outside the model's forward", causes=(REUSE,))
    elif fed > len(prompt) - shared:
        template = "{fed} of the prompt's {total} tokens were fed. The cache held the first {held}, so {rest} would do"
        message = Message(template, fed=fed, total=len(prompt), held=shared, rest=len(prompt) - shared)
        yield Finding("wasted-work", message, causes=(REUSE,))
    for one in passes:
        yield from recomputing(one, config, len(one["tokens"]))


TASK = Task(
    id="model.chat",
    points=6,
    runner="model:chat",
    names=("Conversation",),
    needs=("read_safetensors", "load_weights", "KVCache", "decoder_layer", "Model", "sample", "generate"),
    given=(SOLVED_RUNTIME,),
    spec=Spec(
        cases=cases, judge=judge, example=example, how_to_try=lambda _: 'ops, checkpoint, tokens = check.inputs("{id}")'
    ),
)
