"""The lesson's last task: several requests at once, all on the student's answers."""

from collections.abc import Iterator

import numpy as np

from opbook.core.draws import Rng, between
from opbook.core.messages import Message
from opgrader.judging.script import Script
from opgrader.notebooks.lessons import INFERENCE, given_from
from opgrader.tasks.model.scripted import SOLVED_RUNTIME
from opgrader.tasks.serve.models import SmallModel
from opgrader.tasks.serve.reference_scheduler import ReferenceScheduler, Request
from opgrader.tasks.serve.scripted import scripted, some_seed

SIZE = 4
EARLIER = "This runs on Tasks 3 to 7: if one of their checks fails, mend that first."
CHUNK = Message(
    "a chunk has the `count` tokens from `computed` on, and starts at `computed`. {earlier}", earlier=EARLIER
)
ROWS = Message(
    "each request draws from its own row of logits, and one in mid-prompt has no row. {earlier}", earlier=EARLIER
)
GOT = "return the requests that got a token, finished or not. One in the middle of its prompt gets none."
FINISH = 'an EOS token gives "stop", and otherwise a reply of max_new_tokens gives "length". Until then it is None.'
STALE = Message(
    "the cache gave blocks that do not hold these tokens. Remember only tokens[:computed]. {earlier}", earlier=EARLIER
)
REUSE = "after each step, have the cache remember the computed tokens, those of the reply too, before a request leaves."
ONLY_IN_A_STEP = "the model runs only in step, and only the logits that are needed come to the host."
_CLEAR = 1e-3  # a gap between logits that no rounding in f32 closes


class EngineScript:
    """A script on one engine."""

    def __init__(self, group: str, model: SmallModel, blocks: int, budget: int, eos: tuple[int, ...] = ()) -> None:
        ops = "ops = make_ops(f32, paged_attention=paged_attention)"
        self.script = Script(group, ops, *model.made(blocks, SIZE, eos), f"engine = Engine(model, budget={budget})")
        self.script.expect("seen.downloaded()", 0, ONLY_IN_A_STEP, "forbidden")
        self.reference, self._eos = ReferenceScheduler(blocks, SIZE, budget), eos
        self.replies: dict[str, list[int]] = {}

    def add(self, prompt: list[int], reply: list[int], new: int = 0, seed: int | None = None) -> str:
        self.replies[name := chr(ord("A") + len(self.replies))] = reply
        self.reference.waiting.append(Request(name, len(prompt), len(reply)))
        sampling = "" if seed is None else f", Sampling(2.0, seed={seed})"
        self.script.do(f"{name} = request({name!r}, {prompt}, {new or len(reply)}{sampling})")
        self.script.do(f"seen.clear(); engine.add({name})")
        self.script.expect("seen.downloaded()", 0, ONLY_IN_A_STEP, "forbidden")
        return name

    def step(self) -> None:
        """Adds a step and what it must do. The requests must share nothing, and must not be preempted."""
        script, batch = self.script, self.reference.schedule()
        advanced = self.reference.run(batch)
        script.do("seen.clear(); got = engine.step()", {"IndexError": ROWS, "StopIteration": ROWS})
        rows = sum(count for _, count in batch)
        once = Message("the model is called once, on just the tokens that were scheduled. {earlier}", earlier=EARLIER)
        script.expect("seen.rows('swiglu')", [rows, rows] if rows else [], once, "wasted-work")
        script.expect("names(got)", [text.name for text in advanced], GOT)
        for text, _ in batch:
            name, reply = text.name, self.replies[text.name]
            script.expect(f"{name}.reply", reply[: len(reply) - text.new], ROWS if len(batch) > 1 else CHUNK)
            script.expect(f"{name}.finish_reason", None if text.new else self._reason(name), FINISH)
            if text.new:
                script.expect(f"{name}.computed", text.computed, "`computed` advances by the count that was fed.")
        left = "a finished request leaves the scheduler in the same step."
        script.expect("names(engine.scheduler.running)", [text.name for text in self.reference.running], left)
        unwanted = "only a chunk that reaches the end of its request's tokens needs logits."
        script.expect("sum(seen.rows('linear')[14:])", len(advanced), unwanted, "wasted-work")
        script.expect(f"seen.downloaded() <= {len(advanced)} * config.vocab", True, ONLY_IN_A_STEP, "forbidden")

    def step_to_the_end(self) -> Script:
        while self.reference.running or self.reference.waiting:
            self.step()
        self.step()
        return self.script

    def run_out(self, cause: str | Message, *names: str) -> None:
        self.script.do("seen.clear(); run_out(engine)")
        for name in names or self.replies:
            self.script.expect(f"[{name}.reply, {name}.finish_reason]", [self.replies[name], self._reason(name)], cause)

    def expect_rows(self, rows: int) -> None:
        self.script.expect("sum(seen.rows('swiglu')) // config.layers", rows, REUSE, "wasted-work")

    def _reason(self, name: str) -> str:
        return "stop" if self.replies[name][-1] in self._eos else "length"


def written(
    model: SmallModel, more: int, new: int, begun: list[int] | None = None, seed: int | None = None
) -> tuple[list[int], list[int]]:
    """A prompt of `more` tokens after `begun`, and transformers' reply. It never turns on a near tie."""
    while True:
        prompt, reply, rng = [*(begun or []), *model.tokens(more)], list[int](), np.random.default_rng(seed)
        while len(reply) < new:
            logits = model.logits(prompt + reply).values[-1]
            chances, draw = np.exp((logits - logits.max()) / 2), rng.random()
            edges = np.cumsum(chances / chances.sum())
            if seed is None and np.diff(np.sort(logits))[-1] > _CLEAR:
                reply.append(int(logits.argmax()))
            elif seed is not None and np.abs(edges - draw).min() > _CLEAR / 10:
                reply.append(int(np.searchsorted(edges, draw)))
            else:
                break
        else:
            return prompt, reply


def scripts(rng: Rng) -> Iterator[Script]:
    model, n = SmallModel(rng, "qwen2"), between(rng, 5, 7)
    # Texts that begin with different tokens share no block.
    texts = [written(model, more, new, [first]) for first, (more, new) in enumerate([(n, 4), (1, 6), (12, 3), (2, 1)])]
    play = EngineScript("several requests", model, 20, 32)
    play.add(*texts[0])
    yield play.step_to_the_end()
    play = EngineScript("several requests", model, 20, 5)
    for text in texts:
        play.add(*text)
        play.step()
    yield play.step_to_the_end()
    prompt, reply = texts[1]
    reply = reply[: reply.index(reply[2]) + 1]
    for new in (9, len(reply)):
        play = EngineScript("several requests", model, 20, 32, eos=(model.config.vocab, reply[-1]))
        play.add(prompt, reply, new)
        yield play.step_to_the_end()
    play = EngineScript("several requests", model, 20, 8)
    for seed in (some_seed(rng), some_seed(rng)):
        play.add(*written(model, n, 4, seed=seed), seed=seed)
    play.add(*texts[0])
    play.run_out("each token is drawn by sample(row, request), once, so that its seed alone decides a request's text.")
    yield play.script

    play = EngineScript("preemption", model, 5, 6)
    for first in range(3):
        play.add(*written(model, between(rng, 2, 4), 9, [first]))
    play.step()
    play.run_out(
        Message(
            "a preempted request computes its reply again, and only then draws a new token. {earlier}", earlier=EARLIER
        )
    )
    play.script.expect("max(seen.rows('swiglu')) <= 6", True, "no step may go over the budget.", "wasted-work")
    yield play.script

    play, (prompt, reply) = EngineScript("a shared prefix", model, 20, 32), written(model, 2 * SIZE + 1, 2 * SIZE - 1)
    play.run_out(CHUNK, play.add(prompt, reply))
    # The reply's last token would fill the fourth block, but it was never fed.
    for begun, cached in [(prompt, 2 * SIZE), (prompt + reply, 3 * SIZE)]:
        again, answer = written(model, 2, 3, begun)
        play.run_out(STALE, play.add(again, answer))
        play.expect_rows(len(again) - cached + 2)
    yield play.script
    play, (prompt, reply) = EngineScript("a shared prefix", model, 20, 32), written(model, SIZE - 2, 2, [0])
    play.run_out(CHUNK, play.add(prompt, reply))  # its very last step fills a block
    play.run_out(STALE, play.add(*written(model, 1, 1, prompt + reply)))
    play.expect_rows(2)
    yield play.script
    play, (prompt, reply) = EngineScript("a shared prefix", model, 20, SIZE + 1), texts[2]
    play.add(prompt, reply)
    play.step()
    play.script.do("engine.cancel(A)")
    play.run_out(STALE, play.add(prompt, reply))
    play.expect_rows(len(prompt) - SIZE + len(reply) - 1)
    yield play.script


TASK = scripted(
    scripts,
    runner="engine",
    id="serve.engine",
    points=6,
    names=("Engine",),
    needs=("BatchedModel", "paged_attention"),
    given=(SOLVED_RUNTIME, given_from(INFERENCE, "probabilities")),
    stand_ins={"probabilities": "probabilities"},
)
