"""Calls a CUDA launcher once at a large size, for its modelled time. What it stores there is judged too.

A recipe is plain data: the seed and the shapes of the arguments, which are too large to be sent.
"""

import contextlib
import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from opbook.core.errors import Fault
from opbook.core.messages import Message
from opbook.core.pictures import Picture
from opbook.devices.cuda.bottlenecks import bottleneck
from opbook.devices.cuda.counters import SECTOR
from opbook.devices.cuda.metering import UNREADABLE
from opbook.devices.cuda.profile_page import show_profile
from opbook.devices.cuda.profiler import (
    BORNE_OUT,
    Profile,
    end_profile,
    metered_target,
    start_profile,
    stored_by_a_sample,
)
from opbook.native.cell import Cell
from opbook.native.compile import build
from opbook.native.functions import Function
from opbook.native.library import Library
from opbook.native.session import Session, without_notes
from opbook.native.target import Target
from opbook.native.worker import CALL_ERRORS
from opbook.runners.launcher import UNCOUNTABLE
from opbook.runners.outcomes import as_fault

Recipe = Mapping[str, Any]

# Of the source, with some for each access. It is a count, so that a slow machine gives the same result.
MOST_STEPS = 1_500_000_000
_SECONDS = 100
_PREPARING = 4  # the FLOP for each element of the inputs, that launches before a sampled one may have
LEAST_COVERAGE = 0.75  # as in profiler.cpp
_TIMINGS = 9


@dataclass(frozen=True)
class Costed:
    profile: Profile | None
    faults: list[Fault]
    elements: np.ndarray | None = None  # those of the output that a sample stored, by their flat indices
    outputs: dict[str, np.ndarray] = field(default_factory=dict)  # flat: those elements, or else all

    def observed(self) -> dict[str, Any]:
        seen: dict[str, Any] = {"elements": self.elements, "outputs": self.outputs}
        seen["faults"] = [fault.args for fault in self.faults[:1]]
        if self.profile:
            seen |= {"us": self.profile.us, "cut short": self.profile.is_cut_short, "why": bottleneck(self.profile)}
        return seen

    def picture(self) -> Picture:
        """The page of its profile. Raises its first Fault, if it has one."""
        if self.faults or not self.profile:
            raise self.faults[0]
        return show_profile(self.profile)


def arguments_of(recipe: Recipe) -> dict[str, Any]:
    """An array is normal, with a "scale", or else holds whole numbers in a "range".

    Every fifth row is "outliers" times as large, so that an answer cannot count on mild values at this size.
    """
    rng = np.random.default_rng(recipe["seed"])

    def drawn(array: Mapping[str, Any]) -> np.ndarray:
        if "range" in array:
            return rng.integers(array["range"][0], array["range"][1], array["shape"], np.int16).astype(array["dtype"])
        values = rng.standard_normal(array["shape"], np.float32) * np.float32(array["scale"])
        if array["outliers"]:
            values.reshape(-1, values.shape[-1])[rng.integers(5) :: 5] *= array["outliers"]
        return values.astype(array["dtype"])

    return {name: drawn(each) if isinstance(each, dict) else each for name, each in recipe["arguments"].items()}


def cost(cell: Cell, function: Function, recipe: Recipe) -> Costed:
    """Profiles one large call. Where blocks differ, a fixed sample's time counts, if the seed's sample bears it out."""
    try:
        library = build(cell, [function], metered_target(), [recipe["dtype"]])
    except Fault as fault:  # it has been built without the meter
        return Costed(None, [Fault("compile", UNREADABLE, fault.line, fault.code)])
    drawn = _in_a_new_process(library, function, recipe, recipe["sampled"] and 2 + recipe["seed"] // 2)
    if not recipe["causal"] or not drawn.profile or drawn.elements is None:
        return drawn
    fixed = _in_a_new_process(library, function, recipe, 1)
    if not fixed.profile or fixed.elements is None or fixed.profile.us < BORNE_OUT * drawn.profile.us:
        return drawn
    values = np.concatenate([fixed.outputs["out"], drawn.outputs["out"]])
    return Costed(fixed.profile, [], np.concatenate([fixed.elements, drawn.elements]), {"out": values})


def prepares_too_much(profile: Profile, recipe: Recipe) -> bool:
    """Whether the launches before a sampled one do enough arithmetic to have done the sample's work for it."""
    given = sum(math.prod(each["shape"]) for each in recipe["arguments"].values() if isinstance(each, dict))
    return sum(each.run.counts["flops"] for each in profile.launches[:-1]) > _PREPARING * given


def _in_a_new_process(library: Library, function: Function, recipe: Recipe, sample_seed: int) -> Costed:
    """Runs `_cost` in a new process, so that nothing is left from an earlier call."""
    with contextlib.closing(Session(metered_target())) as session:
        try:
            return _cost(session, library, function, recipe, sample_seed)
        except CALL_ERRORS as error:
            return Costed(None, [*without_notes(session.take_faults()), as_fault(error)])


def measure(library: Library, function: Function, recipe: Recipe, card: Target) -> float | None:
    """The median of a few calls on a real card, in µs, each with its L2 emptied."""
    with contextlib.closing(Session(card)) as session, contextlib.suppress(*CALL_ERRORS):
        module, times = session.load(library), []
        _, words = _upload(session, function, recipe, arguments_of(recipe))
        for _ in range(1 + _TIMINGS):
            session.call("opbook_start_timer", session.stream, seconds=10)
            session.launch(module, function, recipe["dtype"], words, session.stream, 10)
            times.append(session.call("opbook_stop_timer", session.stream, seconds=10))
        return None if session.faults else round(statistics.median(times[1:]) / 1000, 2)
    return None


def _upload(
    session: Session, function: Function, recipe: Recipe, arguments: Mapping[str, Any]
) -> tuple[dict[str, int], list[Any]]:
    """The outputs' addresses, and the launcher's words. The outputs are left as they were allocated."""
    outputs = {name: np.broadcast_to(np.zeros((), dtype), shape) for name, (shape, dtype) in recipe["outputs"].items()}
    addresses = {name: session.call("opbook_allocate", array.nbytes) for name, array in outputs.items()}
    if session.target.simulated:
        for name, array in outputs.items():
            session.call("opbook_describe", addresses[name], array.itemsize, False, True, False, data=name.encode())
    everywhere = addresses | session.upload({}, arguments)
    by_identity = {id(array): everywhere.get(name, array) for name, array in (outputs | dict(arguments)).items()}
    given = function.arguments(*outputs.values(), *arguments.values())
    return addresses, [by_identity[id(each)] if isinstance(each, np.ndarray) else each for each in given]


def _cost(session: Session, library: Library, function: Function, recipe: Recipe, sample_seed: int) -> Costed:
    module, arguments = session.load(library), arguments_of(recipe)
    addresses, words = _upload(session, function, recipe, arguments)
    session.start_trace(False)
    start_profile(session, library.cell, MOST_STEPS, sample_seed)
    session.call("opbook_await_inputs", session.stream)
    session.launch(module, function, recipe["dtype"], words, session.stream, _SECONDS)
    session.finish_call(_SECONDS)
    profile = replace(end_profile(session, library.cell), floor_us=recipe["limit_us"])
    faults = without_notes(session.take_faults()) + session.host_work(())
    if session.hides_loads:
        faults.append(Fault("wasted-work", UNCOUNTABLE))
    if faults or profile.is_cut_short:
        return Costed(profile, faults)
    arrays = [each for each in arguments.values() if isinstance(each, np.ndarray)]
    if recipe["sampled"]:
        costed = _from_a_sample(session, profile, recipe, addresses["out"])
    else:
        costed = _from_all(session, profile, recipe, addresses, sum(each.nbytes for each in arrays))
    return replace(costed, profile=costed.profile and costed.profile.with_at_least(recipe["flops"], recipe["unit"]))


def _from_all(session: Session, profile: Profile, recipe: Recipe, addresses: Mapping[str, int], given: int) -> Costed:
    """The result of a call in which every block ran. `given` is the bytes of the inputs."""
    layouts = {name: np.empty(math.prod(shape), dtype) for name, (shape, dtype) in recipe["outputs"].items()}
    outputs, faults = session.collect(addresses, layouts, _SECONDS), []
    moved = SECTOR * sum(each.run.dram_sectors for each in profile.launches)
    if moved + sum(each.nbytes for each in profile.transfers if each.kind == "copy") < given:
        faults.append(Fault("forbidden", "some of the inputs are never loaded"))
    if missing := sum(session.events().not_stored.values()):
        faults.append(Fault("unwritten", Message("no kernel stores {count:,} bytes of the result", count=missing)))
    return Costed(profile, faults, None, outputs)


def _from_a_sample(session: Session, profile: Profile, recipe: Recipe, address: int) -> Costed:
    """The result of a call in which a sample of the blocks ran."""
    shape, dtype = recipe["outputs"]["out"]
    elements, size = stored_by_a_sample(session, np.dtype(dtype).itemsize), math.prod(shape)
    if not len(elements):
        return Costed(profile, [Fault("unwritten", "the launches do far too little work to have made the result")])
    last = profile.launches[-1].run
    if prepares_too_much(profile, recipe):
        return Costed(replace(profile, is_cut_short=True), [])
    if len(twice := elements[1:][np.diff(elements) == 0]):
        return Costed(profile, [Fault("race", Message("two blocks store out[{at}]", at=int(twice[0])))])
    if (covered := len(elements) * last.blocks / last.blocks_run / size) < LEAST_COVERAGE:
        text = "going by a sample of the blocks, they store only {share:.0f}% of out"
        return Costed(profile, [Fault("unwritten", Message(text, share=100 * covered))])
    if recipe["causal"]:
        covered *= float((elements // (size // shape[0]) + 1).mean()) / ((shape[0] + 1) / 2)
    return Costed(profile.with_coverage(covered), [], elements, {"out": _download(session, address, elements, dtype)})


def _download(session: Session, address: int, elements: np.ndarray, dtype: str) -> np.ndarray:
    itemsize, parts = np.dtype(dtype).itemsize, []
    for near in np.split(elements, np.flatnonzero(np.diff(elements) * itemsize > 2**20) + 1):  # each call is slow
        first, last = int(near[0]), int(near[-1])
        parts.append(session.download(address + first * itemsize, last - first + 1, dtype)[near - first])
    return np.concatenate(parts)
