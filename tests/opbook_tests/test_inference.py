import numpy as np
import pytest

from models import write_model
from opbook import ContextFull, Replay, Sampling, bf16, f32, open_checkpoint
from opbook.runners import small
from opgrader.notebooks.lessons import INFERENCE, solutions
from opgrader.tasks.model.stand_ins import plain_ops

LESSON = solutions(INFERENCE)


def load(folder, dtype=f32, model=LESSON["Model"]):
    ops, checkpoint = plain_ops(dtype), open_checkpoint(folder)
    return model(ops, checkpoint.config, LESSON["load_weights"](ops, checkpoint))


def logits_of(runner, feeds, capacity=12):
    """Each feed is the cache's length, and the tokens."""
    cache, seen = LESSON["KVCache"](runner.ops, runner.config, capacity), []
    for cache.length, tokens in feeds:
        seen.append(runner.ops.download(runner.forward(tokens, cache)))
    return np.array(seen)


FEEDS = [(0, [5, 6, 7]), (3, [3]), (4, [9]), (5, [1, 2]), (7, [200]), (2, [8]), (0, [4]), (1, [0])]


@pytest.mark.parametrize("dtype", [f32, bf16])
@pytest.mark.parametrize("kind", [small.llama, small.qwen2, small.wide_heads])
def test_a_replayed_step_gives_the_models_very_logits(tmp_path, kind, dtype):
    replay = Replay(model := load(write_model(tmp_path, kind), dtype))
    for _ in range(2):  # each time on a new cache
        np.testing.assert_array_equal(logits_of(replay, FEEDS), logits_of(model, FEEDS))
        assert replay.plan


def test_a_model_that_looks_at_its_results_is_not_replayed(tmp_path):
    class Doubling(LESSON["Model"]):
        def forward(self, tokens, cache):
            return self.ops.upload(2 * self.ops.download(super().forward(tokens, cache)))

    replay = Replay(model := load(write_model(tmp_path), model=Doubling), same_steps=True)
    np.testing.assert_array_equal(logits_of(replay, FEEDS), logits_of(model, FEEDS))
    assert replay.plan is None


def test_a_students_model_is_replayed_only_on_their_word(tmp_path):
    class Turning(LESSON["Model"]):
        def forward(self, tokens, cache):
            logits = super().forward(tokens, cache)
            row = self.ops.view(logits, (1, logits.numel))
            return self.ops.view(self.ops.add(row, row), logits.shape) if cache.length > 7 else logits

    model = load(write_model(tmp_path), model=Turning)
    np.testing.assert_array_equal(logits_of(Replay(model), FEEDS), logits_of(model, FEEDS))
    logits_of(promised := Replay(model, same_steps=True), FEEDS)
    assert promised.plan


@pytest.mark.parametrize(("last", "error"), [((4, [1]), ContextFull), ((1, [256]), ValueError)])
def test_replay_never_goes_past_the_cache_or_the_vocabulary(tmp_path, last, error):
    with pytest.raises(error):
        logits_of(Replay(load(write_model(tmp_path))), [(0, [1]), last], capacity=4)


def test_steps_give_their_memory_back(tmp_path):
    model = load(write_model(tmp_path))
    weights = model.ops.allocator.in_use
    logits_of(model, FEEDS)
    assert model.ops.allocator.in_use == weights


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda ops, x: ops.linear(x, ops.empty((4, 2))), r"x \(2, 3\), weight \(4, 2\)"),
        (lambda ops, x: ops.embedding(ops.upload([2]), x), "2 is not a token id"),
        (lambda ops, x: ops.embedding(ops.upload([-1]), x), "-1 is not a token id"),
        (lambda ops, x: ops.embedding(ops.upload([1.0]), x), "ids must hold"),
        (lambda ops, x: ops.add(x, np.ones((2, 3))), "ops.upload makes one"),
        (lambda ops, x: ops.copy(x, ops.empty((3, 2))), "one shape"),
        (lambda ops, x: ops.download(ops.slice_dim(x, 1, 0, 2)), "contiguous"),
        (lambda ops, x: ops.view(x, (-1,)), "Give every size"),
    ],
)
def test_what_would_send_a_kernel_out_of_bounds_is_refused(call, says):
    ops = plain_ops(f32)
    with pytest.raises((TypeError, ValueError), match=says):
        call(ops, ops.upload(np.ones((2, 3))))


@pytest.mark.parametrize("settings", [(-1,), (np.nan,), (1, -1), (1, 0, 0), (1, 0, 1.5), (1, 0, 1, -1)])
def test_sampling_refuses_what_has_no_meaning(settings):
    with pytest.raises(ValueError, match="must be"):
        Sampling(*settings)
