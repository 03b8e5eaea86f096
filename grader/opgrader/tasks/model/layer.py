from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from opbook.core.dtypes import DTYPES, bits
from opbook.core.watchdog import time_limit
from opbook.inference.memory import as_argument
from opgrader.judging.numbers import Rng, between, normal
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case, Namespace
from opgrader.tasks.model import small
from opgrader.tasks.model.divergence import Pass
from opgrader.tasks.model.model_task import ModelTask, draw_model, size_of, upload_model
from opgrader.tasks.model.standins import HostCache
from opgrader.tasks.model.watch import watch

OPERATORS = {"rms_norm", "linear", "rope", "self_attention", "add", "swiglu"}
SYMPTOMS = {
    "wide heads": "in this model heads * head_dim is not hidden, and every projection has a bias. Use config.head_dim.",
    "cache": "append returns the old rows with the new. Keys are turned before they go into the cache.",
    "no cache": "cache may be None.",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class LayerTask(ModelTask):
    def cases(self, rng: Rng) -> Iterator[Case]:
        for dtype in DTYPES.values():
            plain, qwen2, wide = (draw_model(rng, f(rng), dtype) for f in (small.llama, small.qwen2, small.wide_heads))
            # Each has the numbers of rows in its calls. Several calls share a cache.
            for number, (group, (model, exact), layer, counts) in enumerate(
                [
                    ("plain Llama", plain, 0, [3]),
                    ("plain Llama", plain, 1, [between(rng, 4, 7)]),
                    ("plain Llama", plain, 1, [1]),
                    ("biases and heads", qwen2, 2, [between(rng, 3, 6)]),
                    ("biases and heads", wide, 1, [between(rng, 3, 6)]),
                    ("cache", plain, 1, [3, 1, 1]),
                    ("cache", plain, 0, [1, between(rng, 2, 4), 2]),
                ]
            ):
                x = normal(rng, (sum(counts), exact.config.hidden), dtype, small.ROW_SIZE)
                pos = np.cumsum(rng.integers(1, 5, len(x)), dtype=np.int64)
                inputs = model | {"layer": layer, "x": x, "pos": pos, "bounds": np.cumsum([0, *counts]).tolist()}
                rows = (
                    f"seq={counts[0]}" if len(counts) == 1 else f"with a cache, seq={' then '.join(map(str, counts))}"
                )
                label = f"{dtype}   {small.describe(model['settings'])} layer={layer} {rows}"
                traits = ["cache" if len(counts) > 1 else "no cache", *["wide heads"] * (exact is wide[1])]
                expected = exact.config, exact.on_rows(layer, x, pos)
                yield Case(group, label, inputs, expected, size_of(dtype, number), frozenset(traits))

    def observe(self, answers: Namespace, inputs: Any) -> Any:
        ops, config, weights = upload_model(inputs)
        cache, passes = HostCache(ops, config, len(inputs["x"])) if len(inputs["bounds"]) > 2 else None, []
        for start, stop in pairwise(inputs["bounds"]):
            x, pos = ops.upload(inputs["x"][start:stop]), ops.upload(inputs["pos"][start:stop])
            with time_limit():
                call = partial(answers["decoder_layer"], ops, config, weights, inputs["layer"], x, pos, cache)
                passes.append(seen := watch(ops, weights, call))
            seen["modified"] = bool((bits(as_argument(x)) != bits(inputs["x"][start:stop])).any())
            seen["advanced"] = bool(cache and cache.length != start)
            if cache:
                cache.length = stop
        return passes

    def judge(self, case: Case, observed: Any) -> Iterator[Finding]:
        (config, trace), layer = case.expected, case.inputs["layer"]
        for (start, stop), seen in zip(pairwise(case.inputs["bounds"]), observed, strict=True):
            one = Pass(config, trace, start, stop, case.inputs["pos"][start:stop].tolist())
            findings = list(
                one.judge("out", seen, one.rows((layer, "out"), stop - start), list(one.layer_steps(layer)))
            )
            if seen["modified"]:
                findings.append(Finding("input-modified", "x is an input, but it was changed"))
            if seen["advanced"]:
                cause = "every layer writes to the same rows, so it is the model's job to advance the length."
                findings.append(Finding("input-modified", "it changed cache.length", causes=(cause,)))
            if not findings and (unused := OPERATORS - {op for op, _, _ in seen["rows"]}):
                findings.append(
                    Finding("forbidden", f"it must do its arithmetic with ops, but never calls {min(unused)}")
                )
            if findings:
                yield from findings
                return

    def unpack(self, case: Case) -> tuple[Any, Any]:
        """All of the case's rows in one call."""
        ops, config, weights = upload_model(case.inputs)
        layer, x, pos = case.inputs["layer"], ops.upload(case.inputs["x"]), ops.upload(case.inputs["pos"])
        return (ops, config, weights, layer, x, pos), case.expected[1][layer, "out"].values.astype(np.float32)

    def how_to_try(self, case: Case) -> str:
        return f'ops, config, weights, layer, x, pos = check.inputs("{self.id}")'


TASK = LayerTask(id="model.layer", points=6, names=("decoder_layer",), symptoms=SYMPTOMS)
