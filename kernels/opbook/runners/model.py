"""The runners of a layer, a forward pass and a conversation."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np

from opbook import Checkpoint, Config, ContextFull, Fault, Sampling, Tensor, open_checkpoint
from opbook.core.dtypes import DTYPES, bits, f32
from opbook.core.watchdog import time_limit
from opbook.inference.checkpoints.config import parse_config
from opbook.inference.checkpoints.weights import EMBEDDING, HEAD
from opbook.inference.memory import as_argument
from opbook.inference.ops import Call, Ops
from opbook.runners import small
from opbook.runners.allowed_python import PYTHON
from opbook.runners.guards import refuse, sealed
from opbook.runners.handles import Handles
from opbook.runners.model_probes import new_folder, numpy_ops
from opbook.runners.outcomes import Outcome, as_fault, each_case
from opbook.runners.program import Namespace
from opbook.runners.request import Request
from opbook.runners.rules import Rules
from opbook.runners.watching import for_one_case, listener, watch

MOST_READ = 99  # tokens of a reply
RULES = Rules("the work is yours to do, and tensors are reached only through ops", only=PYTHON)
DOWNLOADS = "it downloads a tensor. The arithmetic must be done on the device, by ops"
_new_ops = for_one_case(numpy_ops)


def layer(request: Request) -> Iterator[Outcome]:
    return each_case(partial(_observe_layer, request.load(RULES), request.parts), request.inputs)


def forward(request: Request) -> Iterator[Outcome]:
    return each_case(partial(_observe_forward, request.load(RULES), request.parts), request.inputs)


def chat(request: Request) -> Iterator[Outcome]:
    return each_case(partial(_observe_chat, request.load(RULES), request.parts), request.inputs)


def _observe_layer(answers: Namespace, parts: Namespace, inputs: Any) -> Any:
    ops, config, weights = upload_model(_new_ops(parts, DTYPES[inputs["dtype"]]), inputs)
    cache, passes = parts["HostCache"](ops, config, len(inputs["x"])) if len(inputs["bounds"]) > 2 else None, []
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


def _observe_forward(answers: Namespace, parts: Namespace, inputs: Any) -> Any:
    ops, config, weights = upload_model(_new_ops(parts, DTYPES[inputs["dtype"]]), inputs)
    caches = {name: parts["HostCache"](ops, config, capacity) for name, capacity in inputs["capacities"].items()}
    passes, handles = [], _conceal_values(ops)
    with time_limit():
        model = answers["Model"](ops, config, weights)
        for tokens, name, start in inputs["calls"]:
            if cache := caches.get(name):
                cache.length = start
            passes.append(seen := watch(ops, weights, partial(model.forward, given := list(tokens), cache)))
            seen |= {"length": cache and int(cache.length), "modified": given != tokens}
            seen["took_handles"] = bool(handles)
    return passes


def _conceal_values(ops: Ops) -> Handles:
    """From now on, the host can rearrange what it downloads in f32, as to fuse weights, but cannot compute with it."""
    handles, download, upload = Handles(), ops.download, ops.upload

    def refuse_argmax(call: Call) -> None:
        if call.op == "argmax":  # which could compare a weight with known numbers
            raise Fault("forbidden", DOWNLOADS)

    ops.guard(refuse_argmax)
    if ops.dtype == f32:
        vars(ops)["download"] = lambda t: array if (array := download(t)).dtype == np.int64 else handles.of(array)
        vars(ops)["upload"] = lambda values: upload(handles.values_of(values) if handles else values)
    return handles


def _observe_chat(answers: Namespace, parts: Namespace, inputs: Any) -> Any:
    ops, checkpoint = _new_ops(parts, DTYPES[inputs["dtype"]]), on_disk(inputs)
    replies: list[Any] = []
    text: list[int] = []
    with time_limit():
        model = _Watched(answers["Model"](ops, checkpoint.config, answers["load_weights"](ops, checkpoint)), ops)
        conversation = answers["Conversation"](model, inputs["capacity"])
        for one in inputs["turns"]:
            prompt, before = prompt_of(one, text, checkpoint.config.vocab), len(model._passes)
            sampling = () if one["seed"] is None else (Sampling(50.0, seed=one["seed"]),)
            try:
                with model._noting_the_rest() as rest:
                    tokens = conversation.reply(given := list(prompt), one["new"], *sampling)
                    reply = [int(token) for token in islice(tokens, one["read"])]
            except NotImplementedError:
                raise
            except Exception as error:  # it may be the effect of an earlier turn, which is judged first
                if isinstance(error, ContextFull) and len(text := prompt) > inputs["capacity"]:
                    replies.append({"reply": [], "refused": True})
                    continue
                return [*replies, {"reply": [], "fault": as_fault(error).args}]
            replies.append({"reply": reply, "passes": model._passes[before:], "modified": given != prompt})
            replies[-1]["elsewhere"] = bool(rest["rows"] or rest["upload"])
            if sampling:
                alone = answers["generate"](model._model, list(prompt), one["new"], *sampling)
                replies[-1]["alone"] = [int(token) for token in islice(alone, MOST_READ)]
            text = prompt + reply
    return replies


def upload_model(ops: Ops, inputs: Any) -> tuple[Ops, Config, dict[str, Tensor]]:
    weights = {name: ops.upload(array) for name, array in inputs["weights"].items()}
    weights.setdefault(HEAD, weights[EMBEDDING])
    return ops, parse_config(inputs["settings"]), weights


def on_disk(inputs: Any) -> Checkpoint:
    small.save_checkpoint(folder := new_folder(), inputs["settings"], inputs["weights"], inputs["shards"])
    return open_checkpoint(folder)


def prompt_of(turn: Any, text: list[int], vocab: int) -> list[int]:
    prompt = text[: turn["keep"]] + turn["add"]
    if "edit" in turn:
        prompt[turn["edit"]] = (prompt[turn["edit"]] + 1) % vocab
    return prompt


@sealed()
class _Watched:
    """Passes for the student's model, and keeps what `watch` sees of each forward pass."""

    def __init__(self, model: Any, ops: Ops) -> None:
        self._model, self._ops = model, ops
        self._passes: list[Any] = []
        self._is_in_forward = False
        self._in_failed_passes: list[str] = []

    @contextmanager
    def _noting_the_rest(self) -> Iterator[dict[str, Any]]:
        """Gives what is asked of `ops` between the forward passes."""
        seen, listen = listener(self._ops, {}, in_detail=False)
        with self._ops.listening(lambda call: None if self._is_in_forward else listen(call)):
            yield seen
        # A pass that does not fit stops at its first layer's attention.
        seen["rows"] += [op for op in self._in_failed_passes if op in ("swiglu", "self_attention", "download")]
        self._in_failed_passes.clear()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            refuse(name)
        return getattr(self._model, name)

    def forward(self, tokens: Any, cache: Any = None) -> Any:
        fed = {"tokens": [int(token) for token in tokens], "filled": None if cache is None else int(cache.length)}
        if not fed["tokens"]:
            message = "forward was given no tokens. Feed at least one token, even if all are in the cache"
            raise Fault("wrong-value", message)
        model, results, calls = self._model, list[Any](), list[Call]()

        def forward() -> Any:
            self._is_in_forward = True  # only while `watch` listens, so that no call goes unheard
            try:
                results.append(model.forward(tokens, cache))
            finally:
                self._is_in_forward = False
            return results[0]

        weights = dict(model.weights)
        try:
            with self._ops.listening(calls.append):
                seen = watch(self._ops, weights, forward, in_detail=len(self._passes) < 2)
            if seen["full"]:
                raise ContextFull("the tokens do not fit in the cache")
            self._passes.append(fed | seen | {"length": None if cache is None else int(cache.length)})
        except BaseException:
            self._in_failed_passes += [call.op for call in calls]
            raise
        return results[0]
