"""The spec of a launcher and its kernels. The cases, references and known mistakes are as on the CPU."""

import pkgutil
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from opbook.core.messages import Message, Text
from opbook.core.pictures import Picture
from opbook.devices import simulator_of
from opbook.native.compile import Target
from opbook.runners.request import Request
from opgrader.judging.formula import Formula
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case


def judge_launcher(formula: Formula, case: Case, observed: Any) -> Iterator[Finding]:
    if observed["downloaded"]:
        message = Message("{name} is copied to the host. The work is a kernel's", name=observed["downloaded"][0])
        yield Finding("forbidden", message)
    if not observed["launches"]:
        yield Finding("forbidden", "no kernel is launched. The work is a kernel's")
    yield from formula.judge(case, {"overrun": [], "modified": []} | observed)


def advising(by_kind: Mapping[str, Text], by_pattern: Mapping[str, Text]) -> Callable[[Finding], Text]:
    """For `Spec.advise`. The advice for a finding that matches comes before that for its kind."""

    def advise(finding: Finding) -> Text:
        said = (advice for pattern, advice in by_pattern.items() if re.search(pattern, finding.message))
        return next(said, by_kind.get(finding.kind, ""))

    return advise


def trace_of(request: Request) -> Any:
    return pkgutil.resolve_name(f"opbook.runners.{request.runner}").trace(request)


def draw_trace(request: Request) -> Picture:
    return Target(request.device).language.picture(trace_of(request), simulator_of(request.device))


def fills_a_warp(drawn: tuple[Case, ...]) -> Case:
    """The case to draw: large enough to fill a warp, and small enough to trace."""

    def distance(case: Case) -> tuple[bool, bool, float]:
        arrays = [a for a in case.inputs["arguments"].values() if isinstance(a, np.ndarray)]
        narrow = min(a.shape[-1] for a in arrays if a.dtype != np.int64) < 32
        return case.inputs["dtype"] != "f32", not case.inputs.get("counted"), narrow + case.size / 1e7

    return min(drawn, key=distance)
