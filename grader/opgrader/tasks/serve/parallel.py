import math
import re
from collections.abc import Iterator

import numpy as np

from opbook.core.draws import Rng, between, odd
from opbook.core.dtypes import DType, bf16, f32
from opbook.core.messages import verbatim
from opbook.ops import plain
from opbook.runners.serving_probes import random_values
from opgrader.judging.script import Cause, Near, Script
from opgrader.tasks.model.scripted import SOLVED_RUNTIME
from opgrader.tasks.serve.scripted import scripted, some_seed

SUM = "every element is summed over all the devices, once. The pieces must cover all, though n may not divide size."
SPLIT = "a device takes the same units from the rows of gate and up, and from the columns of down. All are taken once."
EMPTY: Cause = {
    re.compile("is empty"): "a device's piece is empty. Piece j can run from size * j // n to size * (j + 1) // n."
}
TRAFFIC = (
    "cut the elements into n pieces, and add up each on a different device, so that none sends more than its share."
)


def start(group: str, n: int, dtype: DType = f32) -> Script:
    return Script(group, f"group = Group([plain_ops({dtype}) for _ in range({n})]); devices = group.devices")


def run(script: Script, call: str, inputs: str, n: int, shape: tuple[int, int], weights: str = "") -> None:
    script.do(f"before = [ops.download(t) for ops, t in zip(devices, {inputs})]; seen = Watcher(*devices)")
    script.do(f"results = list({call})", EMPTY)
    host = "the data stays on the devices. Move it with group.send, and add it with ops.add."
    script.expect("seen.downloaded()", 0, host, "forbidden")
    script.expect(f"seen.uploaded_numbers({weights})", False, host, "forbidden")
    script.expect("[group.rank_of(t) for t in results]", list(range(n)), "return a tensor on each device, in order.")
    script.expect("[t.shape for t in results]", [shape] * n, "each result has the shape of an input.")
    unchanged = f"all((ops.download(t) == old).all() for ops, t, old in zip(devices, {inputs}, before))"
    script.expect(unchanged, True, "the inputs were changed. Write into new tensors.", "input-modified")


def expect_traffic(script: Script, n: int, size: int, cause: str) -> None:
    most = 2 * (n - 1) * math.ceil(size / n)
    script.expect(f"[floats for floats in seen.floats('send') if floats > {most}]", [], cause, "wasted-work")


def expect_evidence(script: Script, n: int, size: int) -> None:
    """Expects at least the traffic that any all-reduce needs."""
    least = 2 * (n - 1) * size
    script.expect(
        f"sum(seen.floats('send')) >= {least}", True, "data crosses between devices only by group.send.", "forbidden"
    )


def reducing(rng: Rng, group: str, n: int, shape: tuple[int, int], dtype: DType = f32) -> Script:
    script, seed, size = start(group, n, dtype), some_seed(rng), shape[0] * shape[1]
    parts = random_values(seed, (n, *shape), scale=8).round()  # whole numbers, whose sums are exact
    script.do(f"values = random_values({seed}, {(n, *shape)}, scale=8).round()")
    script.do("parts = [ops.upload(part) for ops, part in zip(devices, values)]")
    run(script, "all_reduce(group, parts)", "parts", n, shape)
    for rank in range(n):
        mistakes = {
            "this device has only its own part.": parts[rank].ravel(),
            "this device's own part is left out of the sum.": (parts.sum(0) - parts[rank]).ravel(),
            "this device's own part is added twice.": (parts.sum(0) + parts[rank]).ravel(),
        }
        script.expect(
            f"devices[{rank}].download(results[{rank}]).ravel()", parts.sum(0).ravel(), SUM, mistakes=mistakes
        )
    expect_evidence(script, n, size)
    if group == "traffic":
        expect_traffic(script, n, size, TRAFFIC)
    return script


def layer(rng: Rng, n: int, rows: int, hidden: int, inner: int) -> Script:
    script = start("the layer", n)
    shapes = {
        "gate": (inner, hidden),
        "up": (inner, hidden),
        "down": (hidden, inner),
        "bias": (hidden,),
        "x": (rows, hidden),
    }
    drawn = {name: (some_seed(rng), shape) for name, shape in shapes.items()}  # or the weights would tell what x is
    gate, up, down, bias, x = (random_values(*arguments).astype(float) for arguments in drawn.values())
    script.do("; ".join(f"{name} = random_values{arguments}" for name, arguments in drawn.items()))
    script.do("loading = Watcher(*devices); mlp = ParallelMLP(group, gate, up, down, bias)", EMPTY)
    units = math.ceil(inner / n)
    held = f"[floats for floats in loading.floats('upload') if floats > {(3 * units + 1) * hidden}]"
    script.expect(held, [], "a device holds more than its share: ceil(inner / n) units, and the bias.", "wasted-work")
    script.do("xs = [ops.upload(x) for ops in devices]")
    run(script, "mlp.forward(xs)", "xs", n, (rows, hidden), verbatim("gate, up, down, bias"))

    g = plain.swiglu(x @ gate.T, x @ up.T)
    whole, even = g @ down.T, inner - inner % n
    mistakes = {
        "every device adds the bias, so the sum has it n times. Let one device add it, or add it afterwards.": whole
        + n * bias,
        "the bias is never added.": whole,
        "the units that are left over after inner // n each are dropped.": g[:, :even] @ down[:, :even].T + bias,
        "gate and up are swapped.": plain.swiglu(x @ up.T, x @ gate.T) @ down.T + bias,
    }
    near = Near((whole + bias).ravel(), 1e-4 * float((np.abs(g) @ np.abs(down).T).max() + 1))
    for rank in range(n):
        code = f"devices[{rank}].download(results[{rank}]).ravel()"
        script.expect(code, near, SPLIT, mistakes={cause: wrong.ravel() for cause, wrong in mistakes.items()})
    once = "each unit is worked out once, by ops.linear, on the device that holds it."
    script.expect("sum(seen.products())", 3 * rows * inner * hidden, once, "wasted-work")
    script.expect(f"max(seen.products()) <= {3 * rows * units * hidden}", True, once, "wasted-work")
    expect_evidence(script, n, rows * hidden)
    return script


def scripts(rng: Rng) -> Iterator[Script]:
    for group in ("the sum", "traffic"):
        for n, shape in [(2, (1, 2)), (3, (3, 2)), (3, (1, 7)), (4, (3, odd(rng, 3, 9))), (1, (2, 3)), (5, (1, 5))]:
            yield reducing(rng, group, n, shape)
        yield reducing(rng, group, 4, (3, 3))  # pieces of ceil(size / n) would leave the last one empty
        yield reducing(rng, group, between(rng, 5, 8), (between(rng, 2, 4), odd(rng, 11, 19)), bf16)
    for n, inner in [(2, 4), (3, 7), (1, 3), (4, 5), (between(rng, 4, 6), odd(rng, 13, 23))]:
        yield layer(rng, n, between(rng, 2, 3), between(rng, 3, 6), inner)
    script = layer(rng, 4, 2, 6, 8)
    script.group = "traffic"
    expect_traffic(script, 4, 12, "the layer needs one all-reduce, of the partial sums of y, and nothing else.")
    yield script


TASK = scripted(scripts, id="serve.parallel", points=6, names=("all_reduce", "ParallelMLP"), given=(SOLVED_RUNTIME,))
