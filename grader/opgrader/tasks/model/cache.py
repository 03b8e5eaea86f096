from collections.abc import Iterator

from opbook import ContextFull
from opbook.core.draws import Rng, between
from opbook.core.dtypes import DTYPES
from opgrader.judging.script import Cause, Script
from opgrader.tasks.model.scripted import scripted

PLACE = "new rows go to row `length` and on, and all the rows up to the new ones are returned."
APART = "each layer of each cache needs two tensors of its own: one for keys, and one for values."
LOWERED = "`length` was lowered. It alone says where new rows go: keep no count of your own."
ERRORS: Cause = {
    "ContextFull": "rows that fill the cache exactly do fit.",
    "ValueError": "each tensor is (capacity, kv_heads, head_dim), and n new rows go into a slice of n rows.",
}


class Appending:
    """A script on one cache, with the rows that each layer should hold."""

    def __init__(self, rng: Rng, group: str, capacity: int, layers: int = 1, dtype: str = "f32") -> None:
        self.row = between(rng, 1, 3), 2 * between(rng, 1, 4)
        config = f"small_config(layers={layers}, kv_heads={self.row[0]}, head_dim={self.row[1]})"
        self.script = Script(group, f"ops, config = plain_ops({dtype}), {config}")
        self.script.do(f"cache = KVCache(ops, config, {capacity})")
        self.held: list[list[int]] = [[] for _ in range(layers)]
        self.length, self._numbers = 0, iter(rng.permutation(200).tolist())

    def arguments(self, n: int) -> tuple[list[int], str]:
        new = [next(self._numbers) + 1 for _ in range(n)]
        return new, f"rows(ops, config, {new}), rows(ops, config, {[-number for number in new]})"

    def append(self, layer: int, n: int, cause: str = PLACE) -> None:
        new, arguments = self.arguments(n)
        held = self.held[layer] = self.held[layer][: self.length] + new
        self.script.do(f"keys, values = cache.append({layer}, {arguments})", ERRORS)
        self.script.expect("cache.length", self.length, "append leaves `length` alone. The model advances it.")
        shapes = [(len(held), *self.row)] * 2
        self.script.expect("[keys.shape, values.shape]", shapes, LOWERED if cause == LOWERED else PLACE)
        swapped = len(held) == n and cause == PLACE
        self.script.expect("row_numbers(ops, keys)", held, APART if swapped else cause)
        self.script.expect("row_numbers(ops, values)", [-number for number in held], cause)

    def move_to(self, length: int) -> None:
        self.script.do(f"cache.length = {length}")
        self.length = length

    def step(self, n: int, cause: str = PLACE) -> None:
        for layer in range(len(self.held)):
            self.append(layer, n, cause)
        self.move_to(self.length + n)


def scripts(rng: Rng) -> Iterator[Script]:
    for dtype in DTYPES:
        one = Appending(rng, "appending", 16, dtype=dtype)
        for n in (between(rng, 2, 4), 1, 1, between(rng, 2, 3)):
            one.step(n)
        yield one.script
    one = Appending(rng, "appending", 16)
    one.step(between(rng, 4, 6))
    one.move_to(between(rng, 1, 3))
    one.step(2, LOWERED)
    yield one.script

    one = Appending(rng, "layers", 8, layers=3)
    for n in (2, 1, 1):
        one.step(n, APART)
    one.script.do("other = KVCache(ops, config, 8)")
    one.script.do(f"_ = other.append(0, {one.arguments(4)[1]})")
    one.step(1, APART)
    yield one.script

    capacity = between(rng, 5, 8)
    one = Appending(rng, "a full cache", capacity)
    one.step(capacity - 2)
    one.append(0, 2)
    full = "when length + n is more than the capacity, raise ContextFull before you slice or copy."
    one.script.refuse(f"cache.append(0, {one.arguments(3)[1]})", full, ContextFull)
    one.script.expect("row_numbers(ops, keys)", one.held[0], "rows that do not all fit must not be written in part.")
    one.append(0, 1, "a refused append must change nothing, so rows that do fit can follow it.")
    one.append(0, 2)
    one.move_to(capacity)
    one.script.refuse(f"cache.append(0, {one.arguments(1)[1]})", full, ContextFull)
    yield one.script

    one = Appending(rng, "no waste", 32)
    row = one.row[0] * one.row[1]
    allocated = "elements_moved(ops, lambda: KVCache(ops, config, 32))"
    cause = "allocate in __init__: for each layer, two tensors of (capacity, kv_heads, head_dim)."
    one.script.expect(f"sum({allocated}.values())", 2 * 32 * row, cause)
    one.step(between(rng, 5, 9))
    new, arguments = one.arguments(1)
    one.script.do(f"k, v = {arguments}; both = []")
    cause = "append copies the new rows, and does nothing else: no allocating, no old rows, nothing through the host."
    moved = "sorted(elements_moved(ops, lambda: both.extend(cache.append(0, k, v))).items())"
    one.script.expect(moved, [("rearrange", 2 * row)], cause)
    held = one.held[0] + new
    one.script.expect("[row_numbers(ops, t) for t in both]", [held, [-number for number in held]], PLACE)
    yield one.script


TASK = scripted(id="model.cache", points=4, names=("KVCache",), scripts=scripts)
