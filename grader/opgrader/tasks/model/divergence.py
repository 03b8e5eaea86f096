"""Finds the first operator at which a model's calls leave the reference, and the argument that sent it astray.

Calls are recognised by their values, so their order is free. This only explains a wrong result; it decides no score.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from opbook import Config
from opbook.core.messages import Message, Text
from opbook.inference.checkpoints.weights import EMBEDDING, HEAD
from opbook.runners.model import DOWNLOADS
from opgrader.judging.compare import Reference, compare
from opgrader.judging.results import Finding
from opgrader.tasks.model.reference import Key, Trace

_CALLED = {
    "q": "q after RoPE",
    "k": "k after RoPE",
    "a": "the attention's output",
    "h": "h, the first residual sum",
    "g": "swiglu's output",
    "embedding": "the embedding",
}
_HINTS = {
    "pos": "New tokens follow those in the cache. Keys are turned before they go into it, by the layer's own pos.",
    "theta": "Use config.theta.",
    "eps": "Use config.eps.",
    "scale": "The scale is 1 / sqrt(config.head_dim).",
    "bias": "Any projection may have a bias.",
    "k": "Attention takes what cache.append returns, and keys are turned before they go into the cache.",
    "v": "Attention takes what cache.append returns, and values are not turned.",
    "cache": "Pass the cache to every layer, and advance its length after the last.",
}


@dataclass(frozen=True)
class Step:
    """An operator of the reference. An input is a value's Key, a weight's name, a number, a list of ints, or None."""

    key: Key
    op: str
    inputs: dict[str, Any]


@dataclass(frozen=True)
class Pass:
    """One call of a layer or of `forward`, on the rows from `start` to `stop` of a trace."""

    config: Config
    trace: Trace
    start: int
    stop: int
    pos: list[int]

    def layer_steps(self, layer: int) -> Iterator[Step]:
        config, prefix = self.config, f"model.layers.{layer}."

        def step(name: str, op: str, **inputs: Any) -> Step:
            values = {p: (layer, v) for p, v in inputs.items() if isinstance(v, str) and p not in ("weight", "bias")}
            return Step((layer, name), op, inputs | values)

        def norm(name: str, x: str) -> Step:
            return step(name, "rms_norm", x=x, weight=f"{prefix}{name}.weight", eps=config.eps)

        def project(name: str, x: str) -> Step:
            bias = f"{prefix}{name}.bias" if name in config.biased else None
            return step(name, "linear", x=x, weight=f"{prefix}{name}.weight", bias=bias)

        yield norm("input_layernorm", "x")
        yield from (project(f"self_attn.{name}_proj", "input_layernorm") for name in "qkv")
        yield from (step(name, "rope", x=f"self_attn.{name}_proj", pos=self.pos, theta=config.theta) for name in "qk")
        yield step("a", "self_attention", q="q", k="k", v="self_attn.v_proj", scale=config.head_dim**-0.5)
        yield project("self_attn.o_proj", "a")
        yield step("h", "add", a="x", b="self_attn.o_proj")
        yield norm("post_attention_layernorm", "h")
        yield from (project(f"mlp.{name}_proj", "post_attention_layernorm") for name in ("gate", "up"))
        yield step("g", "swiglu", gate="mlp.gate_proj", up="mlp.up_proj")
        yield project("mlp.down_proj", "g")
        yield step("out", "add", a="h", b="mlp.down_proj")

    def model_steps(self, tokens: list[int], filled: int | None, calls: Sequence[Any]) -> Iterator[Step]:
        """The steps of `forward`, after `filled` tokens in the cache. A stand-in for a layer is one step."""
        config, x = self.config, (None, "embedding")
        yield Step(x, "embedding", {"ids": tokens, "weight": EMBEDDING})
        for layer in range(config.layers):
            if any(call["op"] == "decoder_layer" for call in calls):
                inputs = {"layer": layer, "x": (layer, "x"), "pos": self.pos, "cache": filled}
                yield Step((layer, "out"), "decoder_layer", inputs)
            else:
                yield from self.layer_steps(layer)
        last = config.layers - 1, "out"
        yield Step((None, "model.norm"), "rms_norm", {"x": last, "weight": "model.norm.weight", "eps": config.eps})
        head = EMBEDDING if config.tied else HEAD
        yield Step((None, "lm_head"), "linear", {"x": (None, "model.norm"), "weight": head, "bias": None})

    def judge(self, name: str, seen: Any, expected: Reference, steps: Sequence[Step]) -> Iterator[Finding]:
        """Compares what `watch` saw with the result of the last of these steps."""
        if seen["download"]:
            yield Finding("forbidden", DOWNLOADS, *_place(seen["download"]))
        elif seen["upload"]:
            message = "it uploads what the host has worked out. The arithmetic must be done on the device, by ops"
            yield Finding("forbidden", message, *_place(seen["upload"]))
        elif seen["full"]:
            cause = "tokens that fill the context or the cache exactly do fit."
            yield Finding("wrong-value", "it raised ContextFull, but these tokens fit", causes=(cause,))
        elif seen["out"] is None:
            yield Finding("wrong-value", "it must return a contiguous tensor on the device")
        elif seen["out"].shape != expected.values.shape:
            cause = "return the shape that the docstring gives. ops.view changes a shape."
            yield from (replace(finding, causes=(cause,)) for finding in compare(name, seen["out"], expected))
        elif findings := list(compare(name, seen["out"], expected)):
            why, place = self._first_divergence(seen["calls"], steps, seen["out"])
            causes = (why,) if why else ()
            yield replace(findings[0], kind="wrong-value", causes=causes, line=place[0], code=place[1])

    def rows(self, key: Key, count: int) -> Reference:
        """A value's last `count` rows before `stop`."""
        value = self.trace[key]
        return Reference(value.values[self.stop - count : self.stop], value.allowed[self.stop - count : self.stop])

    def _first_divergence(self, calls: Sequence[Any], steps: Sequence[Step], out: Any) -> tuple[Text, tuple[Any, str]]:
        waiting = list(steps)
        for call in calls:
            result, *arguments = call["arguments"]
            if done := [step for step in steps if step.op == call["op"] and self._holds(result, step.key)]:
                waiting = [step for step in waiting if step not in done]
                continue
            layer = (waiting or steps)[0].key[0]
            template = "the first operator to differ from transformers is {op}."
            fitting = [step for step in waiting if step.op == call["op"] and step.key[0] == layer]
            if not fitting:
                given = next((self._name(a) for a in arguments if isinstance(a, np.ndarray)), Message("something"))
                due: Text = "nothing is due"
                if waiting:
                    due = Message("{op} is due first, for {value}", op=waiting[0].op, value=_called(waiting[0].key))
                early = Message("It is called on {given}, but {due}.", given=given, due=due)
                return _joined(Message(template, op=call["op"]), early), _place(call["lines"][1])
            if layer is not None:
                template = "the first operator to differ from transformers is {op}, in layer {layer}."
            opening = Message(template, op=call["op"], layer=layer)
            faults = min((list(self._wrong_arguments(step, arguments)) for step in fitting), key=len)
            if not faults:
                weight = next((a for a in arguments if isinstance(a, str)), None)
                loaded = Message("Its arguments look right, so {weight} may hold wrong values.", weight=weight)
                return _joined(opening, loaded if weight else ""), _place(call["lines"][1])
            parameter, fault = faults[0]
            inner = parameter in ("bias", "eps", "theta", "scale")  # which a helper is likely to supply
            return _joined(opening, fault), _place(call["lines"][0 if inner else 1])
        template = "each operator is right, but what is returned is {got}, not {wanted}."
        return Message(template, got=self._name(out), wanted=_called(steps[-1].key)) if calls else "", (None, "")

    def _wrong_arguments(self, step: Step, arguments: list[Any]) -> Iterator[tuple[str, Text]]:
        if step.op == "add" and any(map(self._holds, arguments, (step.inputs["b"], step.inputs["a"]))):
            arguments = arguments[::-1]
        for (parameter, wanted), given in zip(step.inputs.items(), arguments, strict=True):
            if fault := self._fault(step, parameter, given, wanted):
                yield parameter, fault

    def _fault(self, step: Step, parameter: str, given: Any, wanted: Any) -> Text:
        """What is wrong with one argument, or ""."""
        hint, about = _HINTS.get(parameter, ""), partial(Message, name=parameter)
        template = "Its {name} is {given}, but should be {wanted}."
        if isinstance(wanted, tuple):
            cached = step.op == "self_attention" and parameter != "q"
            if cached and len(given) != self.stop:
                return _joined(about("Its {name} has {rows} of the {all} rows.", rows=len(given), all=self.stop), hint)
            if self._holds(given, wanted):
                return ""
            if cached and self._holds(given[self.start :], wanted):
                return about("Its {name} is right in the new rows, but not in those that the cache kept.")
            if step.op == "add":
                template = "One of its terms is {given}, but should be {wanted}."
            elif step.key == (None, "model.norm"):
                template = "Its {name} is {given}, but should be the last row of {wanted}."
            return _joined(about(template, given=self._name(given), wanted=_called(wanted)), hint)
        if _equal(given, wanted):
            return ""
        if parameter == "cache" and None in (given, wanted):
            return _joined("It is given no cache." if given is None else "It is given another cache.", hint)
        if parameter == "pos" and step.op == "decoder_layer":
            hint = "Positions start at cache.length, or at 0 with no cache."
        label = "cache.length" if parameter == "cache" else parameter
        return _joined(Message(template, name=label, given=self._name(given), wanted=self._name(wanted)), hint)

    def _holds(self, array: Any, key: Key) -> bool:
        if not isinstance(array, np.ndarray) or array.dtype == np.int64:
            return False
        count, rest = divmod(array.size, self.trace[key].values.shape[1])
        return not rest and 0 < count <= self.stop and not self.rows(key, count).misses(array.reshape(count, -1)).any()

    def _name(self, value: Any) -> Text:
        if isinstance(value, np.ndarray) and value.dtype != np.int64:
            for key in self.trace:
                if self._holds(value, key):
                    return _called(key)
                if value.size == self.trace[key].values.shape[1]:
                    for row in range(self.start, self.stop - 1):
                        if replace(self, stop=row + 1)._holds(value, key):
                            return Message("row {row} of {value}", row=row - self.start, value=_called(key))
            return "something else"
        if isinstance(value, np.ndarray):
            return str(value.tolist())
        return f"{value:.6g}" if isinstance(value, float) else str(value)


def _called(key: Key) -> Message:
    layer, name = key
    if name in ("x", "out"):
        return Message("layer {layer}'s input" if name == "x" else "layer {layer}'s output", layer=layer)
    return Message(_CALLED.get(name, "the output of {name}"), name=name)


def _joined(first: Text, second: Text) -> Text:
    """Two sentences. The second may be ""."""
    return Message("{first} {second}", first=first, second=second) if second else first


def _equal(given: Any, wanted: Any) -> bool:
    if isinstance(given, np.ndarray):
        return given.tolist() == wanted
    if isinstance(given, float) and isinstance(wanted, float):
        return math.isclose(given, wanted, rel_tol=1e-6)
    return bool(given == wanted)


def _place(place: Any) -> tuple[int | None, str]:
    line, code = place
    return None if line is None else int(line), str(code)[:200]
