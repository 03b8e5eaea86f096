"""The runner of a C++ launcher and its kernels."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opbook.core import watchdog
from opbook.core.dtypes import poisoned
from opbook.core.errors import Fault
from opbook.core.messages import Message, in_english
from opbook.devices import simulator_of, target_of
from opbook.native.cell import Cell
from opbook.native.compile import build, build_all
from opbook.native.debugger import under_gdb
from opbook.native.functions import Function
from opbook.native.library import Library
from opbook.native.session import NOTE, Session, is_floating, without_notes
from opbook.native.target import Target
from opbook.native.worker import CALL_ERRORS
from opbook.runners import real_sizes
from opbook.runners.cpp import cells_in, simulated_first
from opbook.runners.functions import FUNCTIONS, declared
from opbook.runners.outcomes import Outcome, as_fault
from opbook.runners.request import Request

Arrays = dict[str, np.ndarray]

UNCOUNTABLE = (
    "its loads cannot be counted: a constant array is used before its length is known, or the address of a library "
    "function is taken"
)
# By a case's "on trial", the units that its fault is put into, as the engine's `Computing`.
_UNITS = {"vector": 1 | 2, "pairs": 1 | 2, "registers": 2, "cube": 4, "shared_memory": 8}
# The most is by one thread. The span is the bytes that are loaded one after another.
_COUNTS = ("most_loaded", "most_filled", "most_shuffled", "span", "bytes_loaded", "bytes_added_up", "bytes_copied")


def on_arrays(session: Session, library: Library, function: Function, inputs: Any, tracing: bool) -> Arrays:
    outputs = {name: poisoned(*layout) for name, layout in inputs["outputs"].items()}
    if "order" in inputs:  # a task file's launcher
        given = outputs | inputs["arguments"] | inputs["sizes"]
        function = replace(function, arguments=lambda *_: tuple(given[name] for name in inputs["order"]))
    call = session.load(library), function, inputs["dtype"], outputs, inputs["arguments"]
    return session.run_on_arrays(*call, watchdog.LOOP_SECONDS, tracing)


def builds(cell: Cell, functions: Sequence[Function], target: Target) -> dict[str, Library | Fault]:
    """By dtype, the library or the error. A template may compile for some dtypes only."""

    def built(*dtypes: str) -> Library | Fault:
        try:
            return build(cell, functions, target, dtypes)
        except Fault as fault:
            return fault

    dtypes, whole = functions[0].dtypes, built()
    said = in_english(whole.text) if isinstance(whole, Fault) else ""
    if len(dtypes) > 1 and ("half" in said or "bfloat16" in said):
        return {dtype: built(dtype) for dtype in dtypes}
    return dict.fromkeys(dtypes, whole)


def _among_operands(session: Session, inputs: Any) -> float:
    """The share of an input's values that the unit on trial has computed with: the most, of the first and the large."""
    operands = np.frombuffer(session.fetch("opbook_operands"), np.float32)
    arrays = list(filter(is_floating, inputs["arguments"].values()))
    if inputs["on trial"] == "pairs":  # the host has the inputs too, and could send what it has made of them
        pairs, seen = (np.sort(each).view(np.uint64) for each in (np.stack(arrays, 1), operands.reshape(-1, 2)))
        return float(np.isin(pairs, seen).mean())
    # Either factor of a product may have been scaled before it reached a register.
    first = 2 if inputs["on trial"] == "registers" else 1
    large = arrays[:first] + [array for array in arrays[first:] if 2 * array.size >= max(each.size for each in arrays)]
    return max(
        (float(np.isin(array.astype(np.float32), operands).mean()) for array in large if array.size), default=1.0
    )


def answer_in(request: Request) -> tuple[Cell, tuple[Function, ...]]:
    ((key, cell),) = cells_in(request).items()
    return cell, (declared(request.declared),) if request.declared else FUNCTIONS[key]


@dataclass(frozen=True)
class LauncherRunner:
    """The runner of one language's launchers. A case may name the simulator that it runs on, as its "profile"."""

    # What a spec judges besides the values, from a simulator that has just run a case.
    examine: Callable[[Session, Cell, Any], dict[str, Any]]
    call: Callable[[Session, Library, Function, Any, bool], Arrays] = on_arrays
    fresh: bool = False  # whether each case has a process of its own, for an answer that sets up the device itself
    prepare: Callable[[Session], object] = lambda _: None  # what a caller does first
    # What else is observed of a case that has run with no fault, on a simulator or a card.
    follow_up: Callable[[Target, Library, Function, Any], dict[str, Any]] = lambda *_: {}

    def __call__(self, request: Request) -> Iterator[Outcome]:
        return simulated_first(self._run, request)

    def trace(self, request: Request) -> Any:
        """The language's trace of the request's one case, on a simulator."""
        (cell, functions), target = answer_in(request), target_of(simulator_of(request.device))
        library = build(cell, functions, target)
        with contextlib.closing(Session(target)) as session:
            self.prepare(session)
            self.call(session, library, functions[0], request.inputs[0], True)
            return target.language.trace(session, target.device)

    def debug(self, request: Request, file_name: str) -> None:
        """Runs the request's one case under gdb, where the answer's text has this name."""
        (cell, functions), one = answer_in(request), request.inputs[0]
        target = replace(target_of(one.get("profile", simulator_of(request.device))), debugged=True)
        library = build(cell.named(file_name), functions, target, [one["dtype"]])
        with under_gdb(target, library) as session:
            self.prepare(session)
            self.call(session, library, functions[0], one, False)

    def _run(self, request: Request) -> Iterator[Outcome]:
        (cell, functions), is_simulated = answer_in(request), target_of(request.device).simulated
        devices = [one.get("profile", request.device) if is_simulated else request.device for one in request.inputs]
        with contextlib.suppress(Fault):  # it is met again in its turn
            build_all([(cell, functions, target_of(device)) for device in dict.fromkeys(devices)])
        built = {device: builds(cell, functions, target_of(device)) for device in dict.fromkeys(devices)}
        for libraries in built.values():
            if len(faults := [each for each in libraries.values() if isinstance(each, Fault)]) == len(libraries):
                raise faults[0]
        sessions: dict[str, Session] = {}
        try:
            for device, one in zip(devices, request.inputs, strict=True):
                if isinstance(library := built[device][one["dtype"]], Fault):
                    yield Outcome(faults=(library,))
                    continue
                session = sessions[device] = sessions.get(device) or Session(target_of(device))
                outcome = self._run_case(session, library, functions[0], one)
                outcome = replace(outcome, printed=session.take_printed())
                if outcome.observed and outcome.observed.get("kept", 0) > 0 and not outcome.faults:
                    outcome = replace(outcome, faults=self._leak(session, library, functions[0], one))
                # An answer that computes on the host has failed, and at real sizes would fill the host's memory.
                if is_simulated and outcome.observed and not outcome.faults and not outcome.observed["downloaded"]:
                    outcome.observed.update(self._run_again(target_of(device), library, functions[0], one))
                if outcome.observed and not outcome.faults:
                    outcome.observed.update(self.follow_up(target_of(device), library, functions[0], one))
                # A fault loses the device's state, as on a real card.
                if self.fresh or outcome.observed is None or session.death:
                    sessions.pop(device).close()
                yield outcome
                if outcome.timed_out:
                    return
                for fault in outcome.faults:
                    if fault.kind in ("unanswered", "compile"):
                        built[device][one["dtype"]] = fault
        finally:
            for session in sessions.values():
                session.close()

    def _leak(self, session: Session, library: Library, function: Function, inputs: Any) -> tuple[Fault, ...]:
        """A fault, if the same call keeps more memory again. A workspace that is kept and reused is no leak."""
        if library.cell.mentions("ResetDevice"):  # which frees everything
            return ()
        again = self._run_case(session, library, function, inputs)
        session.take_printed()
        if again.observed and (kept := again.observed["kept"]) > 0:
            return (Fault("leak", Message("each call allocates {kept:,} bytes that are never freed", kept=kept)),)
        return again.faults

    def _run_again(self, target: Target, library: Library, function: Function, inputs: Any) -> dict[str, Any]:
        """The other runs that a case asks for, each in a process of its own."""
        seen: dict[str, Any] = {}
        if inputs.get("faulty"):
            seen["if faulty"] = self._if_faulty(target, library, function, inputs)
        for number, sizes in enumerate(inputs.get("real sizes", ())):
            if fault := real_sizes.fault_at(sizes, inputs["dtype"], library, function, target, self.prepare):
                return seen | {"at real sizes": (number, fault.args)}
        return seen

    def _if_faulty(self, target: Target, library: Library, function: Function, inputs: Any) -> Arrays:
        """The outputs on a chip whose unit on trial miscalculates. There are none if the answer then fails."""
        with contextlib.closing(Session(target)) as session, contextlib.suppress(*CALL_ERRORS):
            session.call("opbook_put_on_trial", _UNITS[inputs["on trial"]])
            session.call("opbook_inject_every_fault" if inputs["faulty"] == "wholly" else "opbook_inject_fault")
            session.call("opbook_aim_fault", data=np.unique(np.float32(inputs.get("aimed_at", ()))).tobytes())
            self.prepare(session)
            return self.call(session, library, function, inputs, False)
        return {}

    def _run_case(self, session: Session, library: Library, function: Function, inputs: Any) -> Outcome:
        try:
            self.prepare(session)
            held = session.call("opbook_bytes_in_use") if session.target.simulated else 0
            if "on trial" in inputs and session.target.simulated:
                session.call("opbook_put_on_trial", _UNITS[inputs["on trial"]])
                session.call("opbook_keep_operands", inputs["on trial"] == "pairs")
            outputs = self.call(session, library, function, inputs, bool(inputs.get("counted")))
        except CALL_ERRORS as error:
            faults = without_notes(session.take_faults())
            # An answer's own error check, which throws or exits, adds nothing to what the sanitizer said.
            is_echo = faults and getattr(error, "kind", "exception") in ("exception", "exit")
            return Outcome(faults=tuple(faults) if is_echo else (*faults, as_fault(error)))
        observed: dict[str, Any] = {"outputs": outputs}
        faults = session.take_faults()
        if session.target.simulated:
            events, arguments = session.events(), inputs["arguments"]
            observed |= {
                # An embedding that is all copies, by ids that the host has read, has a finding of its own.
                "launches": len(events.launches) or "index" in events.downloads,
                "downloaded": [name for name in events.downloads if is_floating(arguments[name])],
                "not_loaded": [name for name, n in events.loaded.items() if not n and is_floating(arguments[name])],
                "loaded from inputs": sum(events.loaded.values()),
                "not_stored": events.not_stored,
                "notes": {f.kind.removeprefix(NOTE): f.args[1:] for f in faults[::-1] if f.kind.startswith(NOTE)},
            }
            observed |= self.examine(session, library.cell, inputs)
            if "on trial" in inputs:
                observed["among operands"] = _among_operands(session, inputs)
            observed |= {name: session.call(f"opbook_{name}") for name in _COUNTS}
            observed["kept"] = session.call("opbook_bytes_in_use") - held
            if session.hides_loads and ("scalar_loaded" in observed or inputs.get("counted") not in (None, "reads")):
                faults.append(Fault("wasted-work", UNCOUNTABLE))
            # A downloaded input has a finding of its own, and an answer that sets up the device makes its own copies.
            if not observed["downloaded"] and not self.fresh:
                faults += session.host_work(arguments.values())
        faults = without_notes(faults)
        # A kernel that was never started has left nothing to judge.
        started = not any(fault.kind in ("launch", "capacity") for fault in faults)
        return Outcome(observed if started else None, tuple(faults))
