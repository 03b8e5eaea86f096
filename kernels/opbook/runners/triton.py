"""The runners of Triton's answers: a Python launcher, which is called on tensors that only its kernels can read."""

import itertools
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from opbook.core import watchdog
from opbook.core.dtypes import DTYPES, bits, is_poison, poisoned
from opbook.core.errors import Fault
from opbook.core.messages import Message, tr
from opbook.core.pictures import Picture
from opbook.devices import simulator_of
from opbook.devices.cpu.port import cpu_port
from opbook.devices.triton import card, driver
from opbook.devices.triton.device_tensors import Tensor
from opbook.devices.triton.gpu import Gpu
from opbook.devices.triton.memory import Storage
from opbook.devices.triton.meter import Meter, TooMuch
from opbook.devices.triton.picture import Tracer
from opbook.inference.ops import Ops
from opbook.ops import table
from opbook.ops.port import partly_on
from opbook.runners import costed
from opbook.runners.allowed_triton import TRITON
from opbook.runners.cpp import generated, simulated_first
from opbook.runners.outcomes import Outcome, as_fault, each_case
from opbook.runners.request import Request
from opbook.runners.rules import Rules

Launcher = Callable[..., Any]

RULES = Rules("a launcher allocates, takes views, copies and launches. The work is a kernel's", only=TRITON)
_JUDGED_ELEMENTS = 1500  # of a sample

os.environ.setdefault("MLIR_DISABLE_MULTITHREADING", "1")  # runs share the cores


def call(launcher: Launcher, outputs: Mapping[str, Storage], arguments: Mapping[str, Any], gpu: Gpu) -> None:
    """Calls a launcher on a GPU. Raises the first Fault that either meets."""

    def given(name: str, value: Any) -> Any:
        return Tensor(Storage(np.ascontiguousarray(value), "input", name)) if isinstance(value, np.ndarray) else value

    tensors = [*map(Tensor, outputs.values()), *(given(*each) for each in arguments.items())]
    try:
        with driver.simulating(), gpu.in_use(), watchdog.time_limit():
            try:
                launcher(*tensors)
            finally:  # or a finaliser could store them later, with no meter running
                for storage in outputs.values():
                    storage.is_closed = True
    finally:
        if gpu.fault:
            raise gpu.fault
    if not gpu.programs:
        raise Fault("launch", Message("no program is launched", id="no-programs"))
    gpu.undefined.require_results()
    for storage in outputs.values():
        gpu.undefined.require_all(storage)


def _blanks(layouts: Mapping[str, Any]) -> dict[str, Storage]:
    return {name: Storage(poisoned(*layout), "output", name, is_empty=True) for name, layout in layouts.items()}


@cache
def _card_driver() -> card.Driver:
    return card.Driver()


def _gpus(request: Request) -> Iterator[Gpu]:
    """A new GPU for each call."""
    for turn in itertools.count():
        is_simulated = request.device == simulator_of(request.device)
        yield Gpu(watchdog.LOOP_SECONDS, turn=turn) if is_simulated else card.Card(_card_driver(), turn)


def _load(request: Request) -> Mapping[str, Launcher]:
    with driver.simulating():
        answers = request.load(RULES)
    for name in request.names:
        if hasattr(answers[name], "run"):
            text = "{name} must be a plain Python function that launches a kernel. Give the kernel another name"
            raise Fault("launch", Message(text, name=name))
    return answers


def _launcher(request: Request) -> Iterator[Outcome]:
    answer, gpus, has_failed = _load(request)[request.names[0]], _gpus(request), False

    def observe(inputs: Any) -> Any:
        nonlocal has_failed
        try:
            call(answer, outputs := _blanks(inputs["outputs"]), inputs["arguments"], gpu := next(gpus))
        except BaseException:
            has_failed = True
            raise
        seen: dict[str, Any] = {"outputs": {name: each.array for name, each in outputs.items()}}
        seen |= {"overrun": [], "modified": []}
        seen["tf32"] = gpu.tf32_product and (gpu.tf32_product.line, gpu.tf32_product.code)
        if "costed" in inputs and not isinstance(gpu, card.Card):
            unjudged = costed.Costed(None, [Fault("wasted-work", "it is not timed, since a small case has a fault")])
            seen["costed"] = (unjudged if has_failed else cost(answer, inputs["costed"])).observed()
        return seen

    return each_case(observe, request.inputs)


def cost(answer: Launcher, recipe: costed.Recipe) -> costed.Costed:
    """One call at a large size, for its modelled time."""
    layouts, arguments = recipe["outputs"], costed.arguments_of(recipe)
    # A sampled output is never touched, so its pages cost nothing.
    outputs = {"out": Storage(np.empty(*layouts["out"]), "output", "out")} if recipe["sampled"] else _blanks(layouts)
    meter = Meter(outputs["out"] if recipe["sampled"] else None, recipe["seed"])
    try:
        call(answer, outputs, arguments, Gpu(watcher=meter))
    except TooMuch:
        return costed.Costed(meter.profile(recipe["limit_us"], is_cut_short=True), [])
    except Exception as error:
        return costed.Costed(None, [as_fault(error)])
    profile = meter.profile(recipe["limit_us"]).with_at_least(recipe["flops"], recipe["unit"])
    if profile.is_cut_short or (recipe["sampled"] and costed.prepares_too_much(profile, recipe)):
        return costed.Costed(replace(profile, is_cut_short=True), [])
    if recipe["sampled"]:
        return _from_a_sample(costed.Costed(profile, []), meter, recipe["seed"])
    if missing := sum(int(is_poison(each.array).sum()) for each in outputs.values()):
        text = Message("{count:,} elements of the result are never stored", count=missing)
        return costed.Costed(profile, [Fault("unwritten", text)])
    return costed.Costed(profile, [], None, {name: each.array.ravel() for name, each in outputs.items()})


def _from_a_sample(result: costed.Costed, meter: Meter, seed: int) -> costed.Costed:
    if not meter.sample or meter.coverage < costed.LEAST_COVERAGE:
        text = "going by a sample of the programs, they store only {share:.0f}% of out"
        share = 100 * meter.coverage if meter.sample else 0.0
        return replace(result, faults=[Fault("unwritten", Message(text, share=share))])
    samples, judged = [each for each in (meter.sample, meter.of_one_program) if each], []
    for sample in samples:
        elements, values = map(np.concatenate, zip(*sample, strict=True))
        if len(twice := (ordered := np.sort(elements))[1:][np.diff(ordered) == 0]):
            text = "element {at} of out is stored twice"
            return replace(result, faults=[Fault("race", Message(text, at=int(twice[0])))])
        chosen = np.random.default_rng(seed).integers(len(elements), size=_JUDGED_ELEMENTS // len(samples))
        judged.append((elements[chosen], values[chosen]))
    elements, values = map(np.concatenate, zip(*judged, strict=True))
    return replace(result, elements=elements, outputs={"out": values})


def _model(request: Request) -> Iterator[Outcome]:
    answers, gpus = _load(request), _gpus(request)

    def run(op: str, out: np.ndarray, *given: Any) -> None:
        outputs = _blanks({"out": (out.shape, out.dtype)})
        call(answers[op], outputs, dict(zip(table.OPERATORS[op].arguments, given, strict=True)), next(gpus))
        bits(out)[...] = bits(outputs["out"].array)

    def observe(inputs: Any) -> Any:
        port = partly_on(request.device, {op: partial(run, op) for op in request.names}, cpu_port({}))
        return generated(request, Ops(request.parts, port, DTYPES[inputs["dtype"]]), inputs)

    return each_case(observe, request.inputs)


def draw_accesses(request: Request) -> Picture:
    (inputs,), tracer = request.inputs, Tracer()
    gpu = Gpu(watchdog.LOOP_SECONDS, tracer)
    try:
        call(_load(request)[request.names[0]], _blanks(inputs["outputs"]), inputs["arguments"], gpu)
    except Exception as error:
        if not gpu.programs:
            raise as_fault(error) from None
        print(tr("It is drawn as far as this fault. {fault}", fault=as_fault(error)))
    return tracer.picture()


def draw_profile(request: Request) -> Picture:
    return cost(_load(request)[request.names[0]], request.inputs[0]["costed"]).picture()


launcher = partial(simulated_first, _launcher)
model = partial(simulated_first, _model)
