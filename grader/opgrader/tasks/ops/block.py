"""The lesson's last task: a transformer block, wired by the student, on the student's kernels."""

import copy
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from opbook.core.draws import Rng, between, normal, odd, rounded, some_scale
from opbook.core.dtypes import DTYPES, DType, f32
from opbook.core.messages import Message, Text, verbatim
from opbook.ops.table import OPERATORS
from opgrader.judging.bounds import compounded_error
from opgrader.judging.compare import Reference, compare
from opgrader.judging.formula import Tensor, as_tensors
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case, Evidence, Spec, Task
from opgrader.tasks.ops import add, linear, rms_norm, rope, self_attention, swiglu

PARTS = {module.TASK.names[0]: module for module in (rms_norm, linear, rope, self_attention, add, swiglu)}
PARAMETERS = {name: OPERATORS[name].arguments for name in PARTS}
# Projections, and the turning of q and k, may be fused into fewer calls than the lesson's plan has.
LEAST_CALLS = Counter(rms_norm=2, linear=4, rope=1, self_attention=1, add=2, swiglu=1)

# What `reference` stores, in order. Those that an answer may fuse with others have no name.
_STEPS: tuple[Text, ...] = (
    "the first rms_norm's",
    *[""] * 5,
    "the attention's",
    "",
    "the first residual's sum",
    "the second rms_norm's",
)
_STEPS += ("", "", Message("swiglu's"), "", "the second residual's sum")

# A slip is a way to wire the block wrongly, which `reference` can follow.
SLIPS: dict[str, Text] = {
    "k unturned": "RoPE is applied to q but not to k.",
    "v turned": "RoPE is applied to v. Only q and k carry positions.",
    "no scale": "the attention scale is not 1 / sqrt(head_dim).",
    "no bias": "the biases of q, k and v are left out.",
    **{verbatim(f"no {name} bias"): Message("w.{name}_bias is left out.", name=name) for name in "qkv"},
    "counted positions": "the rows are taken to be at positions 0, 1, 2 and so on. Pass pos to rope.",
    "no eps": "eps is a constant. Use w.eps.",
    "normed residual": "the first residual adds the normalised input. It adds x itself.",
    "first residual": "the first residual is missing: h = x + the attention's output.",
    "second residual": "the second residual adds x. It adds h, the result of the attention half.",
    "one norm": "the second rms_norm uses attn_norm. It has a weight of its own, mlp_norm.",
    "swapped": "gate and up are swapped.",
}


def draw_weights(rng: Rng, dtype: DType, hidden: int, heads: int, kv_heads: int, d: int, size: float) -> dict[str, Any]:
    """Weights with which each half of the block adds about `size`, so that it and the residual both show."""
    inner = odd(rng, hidden, 2 * hidden)

    def matrix(rows: int, columns: int, scale: float = 1.0) -> np.ndarray:
        return normal(rng, (rows, columns), dtype, scale / columns**0.5)

    weights: dict[str, Any] = {"heads": heads, "kv_heads": kv_heads, "head_dim": d}
    weights |= {"eps": float(np.float32(size**2 * rng.uniform(0.1, 0.5))), "theta": float(rng.choice([20, 500]))}
    for name, count in (("q", heads), ("k", kv_heads), ("v", kv_heads)):
        weights |= {name: matrix(count * d, hidden), f"{name}_bias": normal(rng, count * d, dtype, 0.5)}
    weights |= {name: normal(rng, hidden, dtype, 0.4, mean=2.5) for name in ("attn_norm", "mlp_norm")}
    weights |= {"gate": matrix(inner, hidden), "up": matrix(inner, hidden)}
    return weights | {"o": matrix(hidden, heads * d, size), "down": matrix(hidden, inner, size)}


def reference(
    x: Tensor, pos: Tensor, w: Any, slip: str = "", store: Callable[[Tensor], Tensor] = lambda t: t
) -> Tensor:
    """The block, wired with any one `slip`. `store` is applied wherever a kernel would write its output."""

    def project(name: str, h: Tensor, turned: bool) -> Tensor:
        bias = None if slip in ("no bias", verbatim(f"no {name} bias")) else getattr(w, f"{name}_bias")
        heads = store(linear.reference(h, getattr(w, name), bias)).reshape(len(x), -1, w.head_dim)
        return store(rope.reference(heads, pos, w.theta)) if turned else heads

    eps = 0.0 if slip == "no eps" else w.eps
    pos = rope.row_numbers(pos) if slip == "counted positions" else pos
    normed = store(rms_norm.reference(x, w.attn_norm, eps))
    q, k = project("q", normed, True), project("k", normed, slip != "k unturned")
    v = project("v", normed, slip == "v turned")
    mixed = store(self_attention.reference(q, k, v, 1.0 if slip == "no scale" else w.head_dim**-0.5))
    residual = {"normed residual": normed, "first residual": 0}.get(slip, x)
    h = store(residual + store(mixed.flatten(1) @ w.o.T))
    normed = store(rms_norm.reference(h, w.attn_norm if slip == "one norm" else w.mlp_norm, eps))
    gate, up = store(normed @ w.gate.T), store(normed @ w.up.T)
    gated = store(swiglu.reference(*((up, gate) if slip == "swapped" else (gate, up))))
    return store((x if slip == "second residual" else h) + store(gated @ w.down.T))


def bounded(inputs: dict[str, Any], dtype: DType, slip: str = "") -> Reference:
    """The output, with its allowed error."""
    x, pos = as_tensors({"x": inputs["x"], "pos": inputs["pos"]}).values()
    w = SimpleNamespace(**as_tensors(inputs["w"]))
    exact = reference(x, pos, w, slip).numpy()
    stored = reference(x, pos, w, slip, lambda t: as_tensors({"t": rounded(t.numpy(), dtype)})["t"]).numpy()
    noise = np.sqrt(np.mean((stored - exact) ** 2))
    return Reference(exact, np.full(exact.shape, compounded_error(noise, dtype)))


def cases(rng: Rng) -> Iterator[Case]:
    for dtype in DTYPES.values():
        for seq, hidden, heads, kv_heads, d in [
            (3, 16, 2, 2, 8),
            (between(rng, 5, 9), 40, 6, 2, 4),
            (1, 48, 4, 1, 16),
        ]:
            size = some_scale(rng, 0.05, 0.3)
            x, pos = (normal(rng, (seq, hidden), dtype, size), np.cumsum(rng.integers(1, 5, seq), dtype=np.int64))
            inputs = {"x": x, "pos": pos, "w": draw_weights(rng, dtype, hidden, heads, kv_heads, d, size)}
            label = f"{dtype}   x=({seq},{hidden}) heads={heads} kv_heads={kv_heads} head_dim={d}"
            yield Case(dtype.name, label, inputs, bounded(inputs, dtype), hidden)


def judge(case: Case, observed: Any) -> Iterator[Finding]:
    dtype, out = DTYPES[case.group], observed["out"]
    for name in observed["modified"]:
        yield Finding("input-modified", Message("{name} is an input, but it was changed", name=name))
    if out is None or out.dtype != dtype.dtype:
        text = Message("block must return an array in x's dtype, {dtype}", dtype=dtype.name)
        yield Finding(
            "wrong-value", text, causes=("it returns no array. Is the return missing?",) if out is None else ()
        )
    elif findings := list(compare("out", out, case.expected)):
        slips = (hint for slip, hint in SLIPS.items() if not bounded(case.inputs, dtype, slip).misses(out).any())
        causes = tuple(_faulty_kernels(observed["calls"], dtype)) or tuple(slips)
        yield from (replace(finding, causes=causes) for finding in findings)
    elif unused := list(LEAST_CALLS - Counter(name for name, _ in observed["calls"])):
        template = "block must do its arithmetic with your kernels, but leaves out a call of {name}"
        yield Finding("forbidden", Message(template, name=unused[0]))
    elif not _is_right(observed["on_handles"]["out"], case.expected):
        # A kernel that reads what its output held before can be right in one run, and wrong in the next.
        if causes := tuple(_faulty_kernels(observed["on_handles"]["calls"], f32)):
            yield Finding("wrong-value", "the result is right, but only by chance", causes=causes)
        else:
            problem = (
                "block must do all of its arithmetic with your six kernels, but does some of it in another way. "
                "Between their calls it may only reshape, slice, join and copy"
            )
            yield Finding("forbidden", problem)


def _is_right(out: np.ndarray | None, expected: Reference) -> bool:
    return out is not None and out.shape == expected.values.shape and not expected.misses(out).any()


def _reference_of(name: str, arguments: list[Any], dtype: DType) -> Reference | None:
    """The reference for one call of a kernel. None if the wiring gave it shapes that make no sense."""
    out, *rest = arguments
    try:
        case = PARTS[name].FORMULA.case(dtype, dict(zip(PARAMETERS[name], rest, strict=True)))
    except (RuntimeError, IndexError, ValueError):
        return None
    right = case.expected.references["out"]
    return right if out.shape == right.values.shape else None


def first_wrong_step(evidence: Evidence) -> tuple[int, Text] | None:
    """The first value on the reference's way that no call of a kernel has given."""
    number = min(evidence.failing)
    case, calls = evidence.cases[number], (evidence.observed[number] or {}).get("calls", ())
    if case.group != "f32" or not calls or any(arguments is None for _, arguments in calls):
        return None
    x, pos = as_tensors({name: case.inputs[name] for name in ("x", "pos")}).values()
    steps: list[np.ndarray] = []

    def kept(value: Tensor) -> Tensor:
        steps.append(value.numpy().ravel())
        return value

    reference(x, pos, SimpleNamespace(**as_tensors(case.inputs["w"])), store=kept)
    made = [arguments[0].astype(float).ravel() for _, arguments in calls]
    for name, right in zip(_STEPS, steps, strict=True):
        room = 1e-3 * np.abs(right).max()
        if name and not any(len(got) == len(right) and (np.abs(got - right) <= room).all() for got in made):
            template = (
                "the first value that none of your calls gives is {step}. Check what that call is given, and any "
                "projection or turn that leads to it."
            )
            return number, Message(template, step=name)
    return number, "every step gives the right value, but the last is not what is returned."


def example(case: Case) -> tuple[Any, Any]:
    x, pos, w = copy.deepcopy(case.inputs).values()
    return (x, pos, SimpleNamespace(**w)), rounded(case.expected.values, DTYPES[case.group])


def _faulty_kernels(calls: list[Any], dtype: DType) -> Iterator[Text]:
    """Compares each call with its own operator's reference, to tell a wrong kernel from wrong wiring."""
    for name, arguments in calls:
        if arguments and (right := _reference_of(name, arguments, dtype)) and right.misses(arguments[0]).any():
            template = "your {name} kernel gives a wrong result for the inputs that it gets here. See ops.{name}."
            yield Message(template, name=name)
            return


TASK = Task(
    id="ops.block",
    points=6,
    spec=Spec(
        cases=cases,
        judge=judge,
        example=example,
        how_to_try=lambda _: 'x, pos, w = check.inputs("{id}")',
        hints=frozenset(SLIPS.values()),
        agreement=0.5,
        find_pattern=first_wrong_step,
    ),
    runner="kernel:block",
    names=("block",),
    needs=tuple(PARTS),
    parts=tuple(module.TASK for module in PARTS.values()),
)
