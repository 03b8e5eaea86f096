import math
from collections.abc import Iterator

import numpy as np

from opbook import bf16, f16
from opbook.core.draws import Rng, between
from opbook.core.messages import Message
from opgrader.judging.script import Near, Script
from opgrader.notebooks.lessons import SERVING, given_from
from opgrader.tasks.model.scripted import SOLVED_RUNTIME
from opgrader.tasks.serve import stand_ins
from opgrader.tasks.serve.models import SmallModel
from opgrader.tasks.serve.scripted import scripted

BLOCKS, SIZE = 24, 4
ONCE = "all the chunks' tokens go through each layer together, once, with no padding."
ON_THE_DEVICE = "the arithmetic is done on the device. Only indices are uploaded, and only logits are downloaded."
POSITIONS = "a chunk's positions run from chunk.start, whatever its rows in the batch."
FIRST_ROW = "these are the logits of the chunk's first token. Take its last chunk.logits rows, in order."
LOGITS = (
    "the positions, slots and lengths are right. Does each layer store k in its own keys and v in its own values, "
    "before attention? Are the tables in the chunks' order, the scale right, and the last norm there?"
)


class Batches:
    """A script on one model, with the tokens that each text has been fed."""

    def __init__(self, rng: Rng, group: str, model: SmallModel) -> None:
        self.script = Script(group, f"ops = plain_ops({model.dtype})", *model.made(BLOCKS, SIZE))
        self.script.expect("seen.downloaded()", 0, ON_THE_DEVICE, "forbidden")
        self.model, self._free = model, rng.permutation(BLOCKS).tolist()
        self.texts: dict[str, list[int]] = {}
        self.tables: dict[str, list[int]] = {}

    def feed(self, **parts: tuple[int, int]) -> None:
        """By a text's name: how many more tokens it gets, and how many of those need logits."""
        chunks = []
        for name, (count, logits) in parts.items():
            text, table = self.texts.setdefault(name, []), self.tables.setdefault(name, [])
            start = len(text)
            text += self.model.tokens(count)
            table += [self._free.pop() for _ in range(math.ceil(len(text) / SIZE) - len(table))]
            chunks.append((text[start:], start, list(table), logits))
        script, config = self.script, self.model.config
        script.do(f"chunks = [{', '.join(f'Chunk{chunk}' for chunk in chunks)}]")
        empty = "where no row needs logits, return an array of shape (0, vocab), and leave the last two operators out."
        script.do(
            "seen.clear(); logits = model.forward(chunks)", "" if any(c[3] for c in chunks) else {"ValueError": empty}
        )
        copies = "the tables are the scheduler's. Pad copies of them, and leave the chunks as they are."
        script.expect("[(c.tokens, c.start, c.table, c.logits) for c in chunks]", chunks, copies, "input-modified")
        script.expect("isinstance(logits, np.ndarray)", True, "return a NumPy array: ops.download gives one.")
        wanted = sum(logits for *_, logits in chunks)
        script.expect("logits.shape", (wanted, config.vocab), "each chunk gives chunk.logits rows, which may be 0.")

        places = [(at, table) for tokens, start, table, _ in chunks for at in range(start, start + len(tokens))]
        script.expect("seen.rows('swiglu')", [len(places)] * config.layers, ONCE, "wasted-work")
        from_zero = sorted(at for tokens, *_ in chunks for at in range(len(tokens)))
        mistakes = {Message("every chunk starts at position 0, but {rule}", rule=POSITIONS): from_zero}
        script.expect("sorted(seen.given('rope', 2))", sorted(at for at, _ in places), POSITIONS, mistakes=mistakes)
        slots = sorted(table[at // SIZE] * SIZE + at % SIZE for at, table in places)
        cause = "each new token's k and v are scattered to the slot of its position, by its own chunk's table."
        script.expect("seen.ever_given('scatter', 1)", slots, cause)
        lengths = sorted({start + len(tokens) for tokens, start, *_ in chunks})
        cause = "a text's length counts the tokens in the cache and the new ones: chunk.start + len(chunk.tokens)."
        script.expect(f"seen.lengths(wanted={lengths})", lengths, cause)
        self._expect_logits(parts)
        script.expect("seen.rows_projected(config.vocab)", [len(places)], ONCE, "wasted-work")
        by_the_host = f"seen.downloaded() > {len(places) * config.vocab} or seen.uploaded_numbers()"
        script.expect(by_the_host, False, ON_THE_DEVICE, "forbidden")
        if script.group == "no waste":
            cause = "only the rows that need logits go through lm_head, and nothing else is downloaded."
            script.expect("sum(seen.rows('linear')[7 * config.layers :])", wanted, cause, "wasted-work")
            script.expect("seen.downloaded()", wanted * config.vocab, cause, "wasted-work")

    def _expect_logits(self, parts: dict[str, tuple[int, int]]) -> None:
        row = 0
        for name, (count, logits) in parts.items():
            right, stop = self.model.logits(self.texts[name]), len(self.texts[name])
            for at in range(stop - logits, stop):
                mistakes = {FIRST_ROW: right.values[stop - count]}
                near = Near(right.values[at], float(np.max(right.allowed)))
                self.script.expect(f"logits[{row}]", near, LOGITS, mistakes=mistakes)
                row += 1


def scripts(rng: Rng) -> Iterator[Script]:
    llama, qwen2, n = SmallModel(rng, "llama"), SmallModel(rng, "qwen2"), between(rng, 5, 7)
    one = Batches(rng, "one text", llama)
    for part in [(3, 1), (1, 1), (n, 1), (2, 0), (1, 1), (4, 3)]:
        one.feed(a=part)
    yield one.script

    newer = SmallModel(rng, "qwen3"), SmallModel(rng, "llama3")
    for model in (qwen2, *newer, SmallModel(rng, "llama", f16), SmallModel(rng, "qwen2", bf16)):
        batches = Batches(rng, "a mixed batch", model)
        batches.feed(a=(2, 1), b=(n, 1))
        batches.feed(b=(1, 1), c=(9, 0), a=(3, 2))
        batches.feed(a=(1, 1), c=(2, 1), b=(1, 1))
        yield batches.script
    batches = Batches(rng, "a mixed batch", qwen2)
    batches.feed(a=(9, 0), b=(2, 0))
    batches.texts["c"], batches.tables["c"] = batches.texts["a"][:8], batches.tables["a"][:2]  # a shared beginning
    batches.feed(c=(2, 1), a=(3, 3), b=(1, 1))
    del batches.texts["a"][10:]  # a draft that was not accepted
    batches.feed(a=(1, 1), c=(1, 1))
    yield batches.script

    batches = Batches(rng, "no waste", llama)
    batches.feed(a=(n, 0))
    batches.feed(a=(3, 1), b=(n, 2), c=(2, 0))
    yield batches.script


TASK = scripted(
    scripts,
    id="serve.forward",
    points=6,
    names=("BatchedModel",),
    given=(SOLVED_RUNTIME, given_from(stand_ins, "plain_attention"), given_from(SERVING, "slots", "decoder_layer")),
    stand_ins={"slots": "slots", "decoder_layer": "decoder_layer"},
)
