"""A task whose answer is a launcher and its kernels. The cases, references and known mistakes are as on the CPU."""

import contextlib
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from opbook.core import watchdog
from opbook.core.dtypes import poisoned
from opbook.core.errors import Fault
from opbook.core.pictures import Picture
from opbook.devices import all_devices, simulator_of
from opbook.native.cell import Cell, Cells
from opbook.native.compile import Target, build, build_all
from opbook.native.diagnostics import Library
from opbook.native.session import NOTE, Session, without_notes
from opbook.runners.outcomes import Outcome, as_fault
from opgrader.judging.formula import KernelTask
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case
from opgrader.tasks.native.cell_task import CellTask

_SECONDS_IN_ALL = 120


@dataclass(frozen=True, kw_only=True, eq=False)
class LauncherTask(CellTask, KernelTask):
    # For a finding that matches, in place of the advice for its kind.
    advice_by_pattern: ClassVar[Mapping[str, str]] = {}
    # Whether each case has a process of its own, for an answer that sets up the device for itself.
    fresh: ClassVar[bool] = False

    def compile(self, cells: Cells, device: str) -> None:
        if fault := next(iter(self._builds(self.answer_in(cells), Target(device))[1].values()), None):
            raise fault

    def run_on(self, device: str, cells: Cells, inputs: list[Any]) -> Iterator[Outcome]:
        target, deadline = Target(device), time.monotonic() + _SECONDS_IN_ALL
        libraries, hopeless = self._builds(self.answer_in(cells), target)
        if not libraries:
            raise next(iter(hopeless.values()))
        session = None
        try:
            for one in inputs:
                if (dtype := one["dtype"]) in hopeless:
                    yield Outcome(faults=(hopeless[dtype],))
                    continue
                session = session or Session(target)
                outcome = self._run_case(session, libraries[dtype], one)
                print(session.take_printed(), end="")
                if self.fresh or outcome.observed is None:  # a fault loses the device's state, as on a real card
                    session.close()
                    session = None
                if time.monotonic() > deadline:
                    outcome = Outcome(faults=(Fault("timeout", f"the cases took more than {_SECONDS_IN_ALL} s"),))
                yield outcome
                for fault in outcome.faults:
                    if fault.kind == "timeout":
                        return
                    if fault.kind in ("unanswered", "compile"):
                        hopeless[dtype] = fault
        finally:
            if session:
                session.close()

    def examine(self, session: Session, cell: Cell, inputs: Any) -> dict[str, Any]:
        """What a subclass judges besides the values, from a simulator that has just run the case."""
        return {}

    def advise(self, finding: Finding) -> str:
        said = (advice for pattern, advice in self.advice_by_pattern.items() if re.search(pattern, finding.message))
        return next(said, super().advise(finding))

    def judge(self, case: Case, observed: Any) -> Iterator[Finding]:
        if observed["downloaded"]:
            yield Finding("forbidden", f"{observed['downloaded'][0]} is copied to the host. The work is a kernel's")
        if not observed["launches"]:
            yield Finding("forbidden", "no kernel is launched. The work is a kernel's")
        yield from KernelTask.judge(self, case, {"overrun": [], "modified": []} | observed)

    def picture(self, cells: Cells, inputs: Any, device: str) -> Picture:
        return self.language.picture(self.traced(cells, inputs, device), simulator_of(device))

    def traced(self, cells: Cells, inputs: Any, device: str) -> Any:
        library = build(self.answer_in(cells), self.functions, target := Target(simulator_of(device)))
        session = Session(target)
        try:
            self.call(session, library, inputs, tracing=True)
            return self.language.trace(session)
        finally:
            session.close()

    def case_to_draw(self, drawn: tuple[Case, ...]) -> Case:
        """Large enough to fill a warp, and small enough to trace."""

        def distance(case: Case) -> tuple[bool, bool, float]:
            arrays = [a for a in case.inputs["arguments"].values() if isinstance(a, np.ndarray)]
            narrow = min(a.shape[-1] for a in arrays if a.dtype != np.int64) < 32
            return case.inputs["dtype"] != "f32", not case.inputs.get("counted"), narrow + case.size / 1e7

        return min(drawn, key=distance)

    def _builds(self, cell: Cell, target: Target) -> tuple[dict[str, Library], dict[str, Fault]]:
        """By dtype, the libraries and the errors. A template may compile for some dtypes only."""
        dtypes = self.functions[0].dtypes
        try:
            return dict.fromkeys(dtypes, build(cell, self.functions, target)), {}
        except Fault as fault:
            if len(dtypes) == 1 or not any(name in fault.message for name in ("half", "bfloat16")):
                return {}, dict.fromkeys(dtypes, fault)
        libraries, faults = {}, {}
        for dtype in dtypes:
            try:
                libraries[dtype] = build(cell, self.functions, target, [dtype])
            except Fault as fault:
                faults[dtype] = fault
        return libraries, faults

    def call(self, session: Session, library: Library, inputs: Any, tracing: bool) -> dict[str, np.ndarray]:
        outputs = {name: poisoned(*layout) for name, layout in inputs["outputs"].items()}
        call = session.load(library), self.functions[0], inputs["dtype"], outputs, inputs["arguments"]
        return session.run_on_arrays(*call, watchdog.LOOP_SECONDS, tracing)

    def _run_case(self, session: Session, library: Library, inputs: Any) -> Outcome:
        try:
            observed: dict[str, Any] = {"outputs": self.call(session, library, inputs, bool(inputs.get("counted")))}
        except (Fault, ValueError, MemoryError) as error:
            faults = without_notes(session.take_faults())
            # An answer's own error check, which throws or exits, adds nothing to what the sanitizer said.
            is_echo = faults and getattr(error, "kind", "exception") in ("exception", "exit")
            return Outcome(faults=(*faults, *[as_fault(error)] * (not is_echo)))
        faults = session.take_faults()
        if session.target.simulated:
            events, arguments = session.events(), inputs["arguments"]
            observed |= self.examine(session, library.cell, inputs) | {
                # An embedding can be all copies, by ids that the host has read.
                "launches": len(events.launches) or "index" in events.downloads,
                "downloaded": [name for name in events.downloads if arguments[name].dtype.kind != "i"],
                "faulted": bool(without_notes(faults)),
                "notes": {f.kind.removeprefix(NOTE): f.args[1:] for f in faults[::-1] if f.kind.startswith(NOTE)},
            }
        faults = without_notes(faults)
        # A kernel that was never started has left nothing to judge.
        started = not any(fault.kind in ("launch", "capacity") for fault in faults)
        return Outcome(observed if started else None, tuple(faults))


@dataclass(frozen=True, kw_only=True, eq=False)
class EachProfileTask(LauncherTask):
    """A case may name the simulator that it runs on, as its "profile"."""

    def run_on(self, device: str, cells: Cells, inputs: list[Any]) -> Iterator[Outcome]:
        if not all_devices()[device].simulated:
            yield from super().run_on(device, cells, inputs)
            return
        runs: dict[str, Iterator[Outcome]] = {}
        profiles = [one.get("profile", device) for one in inputs]
        for profile in dict.fromkeys(profiles):
            own = [one for one, its in zip(inputs, profiles, strict=True) if its == profile]
            runs[profile] = super().run_on(profile, cells, own)
        with contextlib.suppress(Fault):  # it is raised again in its turn
            build_all([(self.answer_in(cells), self.functions, Target(profile)) for profile in runs])
        for profile in profiles:
            yield (outcome := next(runs[profile]))
            if any(fault.kind == "timeout" for fault in outcome.faults):
                return
