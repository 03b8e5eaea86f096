"""The references against PyTorch's own operators, and the solutions against small known values and at full size."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from opbook import Fault, bf16, f16, f32
from opbook.core.draws import normal
from opbook.runners.harness import Call
from opgrader.catalog import TASKS
from opgrader.judging.formula import as_tensors
from opgrader.judging.spec import cases
from opgrader.notebooks import lessons
from opgrader.tasks import ops


def attention(q, k, v, scale):
    mask = torch.ones(len(q), len(k), dtype=torch.bool).tril(len(k) - len(q))
    q, k, v = (t.transpose(0, 1) for t in (q, k, v))
    return F.scaled_dot_product_attention(q, k, v, mask, scale=scale, enable_gqa=True).transpose(0, 1)


def rope(x, pos, theta):
    d = x.shape[-1]
    angles = pos[:, None, None] * theta ** -(torch.arange(0, d, 2, dtype=torch.float64) / d)
    turned = torch.complex(*x.chunk(2, -1)) * torch.exp(1j * angles)
    return torch.cat([turned.real, turned.imag], -1)


PEERS = {
    "ops.embedding": lambda index, weight: F.embedding(index, weight),
    "ops.swiglu": lambda gate, up: F.silu(gate) * up,
    "ops.rms_norm": lambda x, weight, eps: F.rms_norm(x, weight.shape, weight, eps),
    "ops.linear": lambda x, weight, bias: F.linear(x, weight, bias),
    "ops.rope": rope,
    "ops.self_attention": attention,
}


@pytest.mark.parametrize("task", PEERS)
def test_reference_agrees_with_pytorch_and_its_bound_can_fail(task):
    for case in cases(TASKS[task], 0):
        reference = case.expected[0]["out"]
        peer = PEERS[task](**as_tensors(case.inputs["arguments"])).numpy()
        np.testing.assert_allclose(reference.values, peer, rtol=1e-9, atol=1e-9 * np.abs(peer).max())
        assert reference.misses(np.zeros_like(peer)).any(), case.label
        assert reference.misses(np.full_like(peer, np.nan)).all(), case.label


def test_another_seed_draws_other_values_and_shapes():
    first, again, other = (cases.__wrapped__(TASKS["ops.linear"], seed) for seed in (1, 1, 2))
    assert [case.label for case in first] == [case.label for case in again] != [case.label for case in other]
    assert first[0].inputs["arguments"]["x"] == again[0].inputs["arguments"]["x"] != other[0].inputs["arguments"]["x"]


@pytest.fixture(scope="module")
def solutions():
    return lessons.solutions("2-ops")


def result(kernel, shape, dtype, *arguments):
    out = np.zeros(shape, dtype)
    kernel(out, *(np.array(a, dtype) if isinstance(a, list) else a for a in arguments))
    return out.ravel().astype(float).tolist()


@pytest.mark.slow
def test_small_known_values(solutions):
    attend = solutions["self_attention"]
    assert result(solutions["add"], (1, 1), f16, [[2048]], [[3]]) == [2052]
    assert result(attend, (1, 1, 1), f16, [[[300]]], [[[300]], [[300]]], [[[1]], [[3]]], 1.0) == [2]
    assert result(attend, (2, 1, 1), f32, [[[1e5]]] * 2, [[[-1e5]]] * 2, [[[1]], [[3]]], 1.0) == [1, 2]
    assert result(solutions["rms_norm"], (1, 2), f32, [[2, 2]], [1, 1], 1e-6) == pytest.approx([1, 1])
    assert result(solutions["rms_norm"], (1, 2), f32, [[1, 7]], [10, 1], 0.0) == pytest.approx([2, 1.4])
    assert result(solutions["linear"], (1, 2), bf16, [[1, 2, 3]], [[1, 0, 1], [0, 2, 0]], [10, 20]) == [14, 24]
    turned = result(solutions["rope"], (1, 1, 4), f32, [[[1, 1, 0, 0]]], np.array([2]), 100.0)
    assert turned == pytest.approx([np.cos(2), np.cos(0.2), np.sin(2), np.sin(0.2)])
    layouts = 1, np.array([3, 1]), [1, 2, 3, 4], 0, np.array([2, 1]), np.array([2, 2])
    assert result(solutions["rearrange"], 6, f32, *layouts) == [0, 1, 2, 0, 3, 4]


@pytest.mark.slow
@pytest.mark.parametrize("index", [3, -1])
def test_a_call_refuses_an_id_outside_the_table(solutions, index):
    with pytest.raises(Fault, match=f"index {index} is outside axis 0 of weight"):
        result(solutions["embedding"], (1, 1), f32, np.array([index]), [[1], [2], [3]])


@pytest.mark.exhaustive
@pytest.mark.slow
@pytest.mark.parametrize("dtype", [f32, f16, bf16], ids=str)
@pytest.mark.parametrize("name", ["add", "swiglu", "rms_norm", "linear", "rope"])
def test_solutions_at_a_real_models_size(solutions, name, dtype):
    rng = np.random.default_rng(0)

    def values(*shape):
        return normal(rng, shape, dtype)

    arguments = {
        "add": lambda: {"a": values(512, 4096), "b": values(512, 4096)},
        "swiglu": lambda: {"gate": values(512, 4096), "up": values(512, 4096)},
        "rms_norm": lambda: {"x": values(512, 4096), "weight": values(4096), "eps": 1e-5},
        "linear": lambda: {"x": values(512, 4096), "weight": values(4096, 4096), "bias": values(4096)},
        "rope": lambda: {"x": values(512, 4, 4096), "pos": np.arange(512, 1024), "theta": 1e4},
    }[name]()
    task = TASKS[f"ops.{name}"]
    case = getattr(ops, name).FORMULA.case(dtype, arguments)
    call = Call(case.inputs)
    solutions[name].fast(*call.arguments)
    assert not list(task.spec.judge(case, {"outputs": call.outputs, **call.damage()}))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["embedding", "argmax", "self_attention", "rearrange"])
def test_the_other_solutions_without_index_checks(solutions, name):
    task = TASKS[f"ops.{name}"]
    for case in (case for case in cases(task, 0) if case.group == "bf16"):
        call = Call(case.inputs)
        solutions[name].fast(*call.arguments)
        assert not list(task.spec.judge(case, {"outputs": call.outputs, **call.damage()}))
