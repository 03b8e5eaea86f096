"""The small models of the scripts, with transformers as their reference."""

from opbook import DType, f32
from opbook.runners.serving_probes import small_model
from opgrader.judging.compare import Reference
from opgrader.judging.script import Rng
from opgrader.tasks.model.reference import Exact
from opgrader.tasks.serve.scripted import some_seed


class SmallModel:
    def __init__(self, rng: Rng, family: str, dtype: DType = f32) -> None:
        self._rng, self._family, self._seed, self.dtype = rng, family, some_seed(rng), dtype
        self._exact = Exact(*small_model(family, self._seed, dtype), dtype)
        self.config = self._exact.config

    def made(self, blocks: int, size: int, eos: tuple[int, ...] = ()) -> list[str]:
        """The lines that make `model` on `ops`, and start to watch it."""
        return [
            f"config, weights = small_model_on(ops, {self._family!r}, {self._seed}{f', eos={eos}' if eos else ''})",
            f"seen, model = Watcher(ops), BatchedModel(ops, config, weights, {blocks}, {size})",
        ]

    def tokens(self, count: int) -> list[int]:
        return self._rng.integers(self.config.vocab, size=count).tolist()

    def logits(self, text: list[int]) -> Reference:
        """The logits at each position of a text."""
        return self._exact.logits(text)
