from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opbook.core.draws import Rng, between
from opbook.core.dtypes import DTYPES
from opbook.core.messages import Message, tr, verbatim
from opbook.runners import small
from opgrader.judging.compare import Reference
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case, Spec, Task
from opgrader.notebooks.lessons import given_from
from opgrader.tasks.model import stand_ins
from opgrader.tasks.model.divergence import Pass
from opgrader.tasks.model.model_task import draw_model, recomputing, size_of, uploaded
from opgrader.tasks.model.reference import Exact, Trace
from opgrader.tasks.model.scripted import SOLVED_RUNTIME

CONTEXT = 12
_COMPUTES_ON_THE_HOST = (
    "the model downloads weights. The check gives it placeholders, which it may rearrange and upload again. "
    "Any arithmetic on them must be done on the device."
)


@dataclass(frozen=True)
class Feed:
    """One call of `forward`, on `count` tokens, after the length of its cache is set to `start`."""

    count: int
    cache: str | None = None
    start: int = 0


def plans(rng: Rng) -> Iterator[tuple[str, int, dict[str, int], list[Feed]]]:
    """A group, which model, each cache's capacity, and the calls."""
    n = between(rng, 3, 5)
    yield "no cache", 0, {}, [Feed(3), Feed(1), Feed(n + 2)]
    yield "no cache", 1, {}, [Feed(n)]
    yield "cache", 0, {"cache": 9}, [Feed(3, "cache"), Feed(1, "cache", 3), Feed(1, "cache", 4), Feed(2, "cache", 5)]
    two = [Feed(n, "cache"), Feed(2, "other"), Feed(1, "cache", n), Feed(1, "other", 2), Feed(3), Feed(2, "cache", 1)]
    yield "cache", 1, {"cache": 9, "other": 9}, two
    yield "limits", 0, {}, [Feed(CONTEXT), Feed(CONTEXT + 1)]
    yield "limits", 0, {"cache": 30}, [Feed(9, "cache"), Feed(4, "cache", 9), Feed(3, "cache", 9), Feed(1, "cache", 12)]
    yield "limits", 0, {"cache": n}, [Feed(2, "cache"), Feed(n - 1, "cache", 2), Feed(n - 2, "cache", 2)]
    yield "no waste", 0, {"cache": 9}, [Feed(n, "cache"), Feed(1, "cache", n), Feed(2, "cache", n + 1)]


def judge_logits(exact: Exact, trace: Trace, tokens: list[int], filled: int | None, seen: Any) -> Iterator[Finding]:
    """Judges one forward pass on `tokens`, after `filled` tokens in its cache. `trace` may go on past them."""
    start, stop = filled or 0, (filled or 0) + len(tokens)
    one = Pass(exact.config, trace, start, stop, list(range(start, stop)))
    last = one.rows((None, "lm_head"), 1)
    steps = list(one.model_steps(tokens, filled, seen["calls"]))
    findings = list(one.judge("logits", seen, Reference(last.values[0], last.allowed[0]), steps))
    if not findings and filled is not None and seen["length"] != stop:
        cause = "after the last layer, add the number of new tokens to cache.length. Keep no count on the model."
        message = Message("cache.length is {length}, expected {stop}", length=seen["length"], stop=stop)
        findings = [Finding("wrong-value", message, causes=(cause,))]
    yield from findings


def cases(rng: Rng) -> Iterator[Case]:
    for dtype in DTYPES.values():
        kinds = (small.llama, small.qwen2)
        models = [draw_model(rng, kind(rng, max_position_embeddings=CONTEXT), dtype) for kind in kinds]
        for number, (group, which, capacities, feeds) in enumerate(plans(rng)):
            (model, exact), calls, traces = models[which], [], []
            texts: dict[str | None, list[int]] = {}
            for feed in feeds:
                tokens = rng.integers(exact.config.vocab, size=feed.count).tolist()
                text = texts.get(feed.cache, [])[: feed.start] + tokens
                fits = len(text) <= min(CONTEXT, capacities.get(feed.cache or "", CONTEXT))
                if fits:
                    texts[feed.cache] = text
                calls.append([tokens, feed.cache, feed.start])
                traces.append(exact.on_text(text) if fits else None)
            label = f"{dtype}   {small.describe(model['settings'])} layers={exact.config.layers} context={CONTEXT}"
            inputs = model | {"capacities": capacities, "calls": calls}
            yield Case(group, label, inputs, (exact, traces), size_of(dtype, number))


def judge(case: Case, observed: Any) -> Iterator[Finding]:
    exact, traces = case.expected
    script = [verbatim(f"{name} = KVCache(ops, config, {size})") for name, size in case.inputs["capacities"].items()]
    for (tokens, cache, start), trace, seen in zip(case.inputs["calls"], traces, observed, strict=True):
        call = f"model.forward({tokens}, {cache})"
        script.append(tr("{code}  # {cache}.length is {start}", code=call, cache=cache, start=start) if cache else call)
        if seen["modified"]:
            findings = [Finding("input-modified", "tokens is an input, but it was changed")]
        elif trace:
            findings = list(judge_logits(exact, trace, tokens, start if cache else None, seen))
            if seen["took_handles"]:
                findings = [replace(finding, causes=(_COMPUTES_ON_THE_HOST,)) for finding in findings]
            if not findings and case.group == "no waste":
                findings = list(recomputing(seen, exact.config, len(tokens)))
        elif not seen["full"]:
            cause = "at most config.context tokens fit. Count the tokens in the cache as well as the new ones."
            findings = [Finding("wrong-value", "this should raise ContextFull, but was accepted", causes=(cause,))]
        else:
            message = Message(
                "the call failed, but cache.length went from {old} to {new}", old=start, new=seen["length"]
            )
            moved = Finding("wrong-value", message, causes=("advance cache.length only after the last layer.",))
            findings = [moved] if cache and seen["length"] != start else []
        if findings:
            yield from (replace(finding, script=tuple(script)) for finding in findings)
            return


def example(case: Case) -> tuple[Any, Any]:
    """The first call of the case. Its logits are the same with an empty cache as with none."""
    logits = case.expected[1][0][None, "lm_head"].values[-1]
    return (*uploaded(case.inputs), list(case.inputs["calls"][0][0])), logits.astype(np.float32)


TASK = Task(
    id="model.forward",
    points=6,
    runner="model:forward",
    names=("Model",),
    given=(SOLVED_RUNTIME, given_from(stand_ins, "HostCache", "decoder_layer")),
    stand_ins={"decoder_layer": "decoder_layer", "KVCache": "HostCache"},
    spec=Spec(
        cases=cases,
        judge=judge,
        example=example,
        how_to_try=lambda _: 'ops, config, weights, tokens = check.inputs("{id}")',
    ),
)
