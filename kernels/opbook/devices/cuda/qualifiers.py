"""A missing __global__ or __device__, which nvcc refuses and the host's compiler cannot see.

This reads the text, so wherever it is unsure it says nothing: a right answer must never be refused.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from opbook.core.messages import Message
from opbook.native.cell import MAIN_FILE, Cell, only_code

# The device has its own versions of these, whatever the cell defines for the host.
_BUILT_IN = re.compile(rf"__\w+|(?:{'|'.join(dir(math))}|min|max|abs|rsqrt|fmin|fmax|fma|round|half)f?")
_LAUNCHED = "{name} is launched, so its definition must begin with __global__"
_CALLED = "{name} is called on the device, so its definition must begin with __device__"


@dataclass(frozen=True)
class _Definition:
    name: str
    head: str  # from the end of the last statement to the body
    body: str
    start: int  # of the body


def check_qualifiers(cell: Cell) -> None:
    """Raises a `compile` Fault."""
    everything, code = "\n".join(map(only_code, cell.files.values())), only_code(cell.text)
    macros = " ".join(re.findall(r"^\s*#\s*define\b.*", everything.replace("\\\n", ""), re.MULTILINE))
    if re.search(r"__(?:global|device)__", macros) or re.search(r"^\s*#\s*if", code, re.MULTILINE):
        return
    definitions = list(_definitions(code))
    for name in dict.fromkeys(each.name for each in definitions):
        heads = " ".join(re.findall(rf"[^;{{}}]*\b{name}\s*(?:<[^;{{}}]*>\s*)?\(", everything))
        if re.search(r"\b(?:__global__|constexpr)\b", heads) or _BUILT_IN.fullmatch(name):
            continue
        if launch := re.search(rf"(?<![\w.>:]){name}\s*(?:<[^;<>]*>\s*)?<<<", code):
            _refuse(cell, launch.start(), Message(_LAUNCHED, name=name))
        for caller in definitions if "__device__" not in heads else ():
            if (at := _first_call(name, caller)) is not None:
                _refuse(cell, at, Message(_CALLED, name=name))


def _definitions(code: str) -> Iterator[_Definition]:
    """The functions that are in no class or namespace."""
    code = re.sub(r"^[ \t]*#(?:\\\n|.)*", lambda directive: " " * len(directive[0]), code, flags=re.MULTILINE)
    depth = head_start = body_start = 0
    for mark in re.finditer(r"[;{}]", code):
        if mark[0] == "{" and not depth:
            body_start = mark.start()
        depth += (mark[0] == "{") - (mark[0] == "}")
        if not depth:
            head = code[head_start:body_start]
            if mark[0] == "}" and (name := re.search(r"[\s*&]([A-Za-z]\w*)\s*\([^()]*\)\s*\Z", head)):
                yield _Definition(name[1], head, code[body_start : mark.start()], body_start)
            head_start = mark.end()


def _first_call(name: str, caller: _Definition) -> int | None:
    """Where device code calls it, if the name is used there for nothing else."""
    if "__host__" in caller.head or not re.search(r"__(?:global|device)__", caller.head):
        return None
    call = rf"(?:[-+*/%<|=(,;{{}})?\[!]|&&|\s:|\breturn|\belse)\s*\b({name})\s*(?:<[\w\s,]*>\s*)?\("
    calls, uses = list(re.finditer(call, caller.body)), re.findall(rf"\b{name}\b", caller.head + caller.body)
    unevaluated = re.search(r"\bdecltype\b|\bif\s+constexpr\b", caller.body)
    return caller.start + calls[0].start(1) if calls and len(calls) == len(uses) and not unevaluated else None


def _refuse(cell: Cell, at: int, message: Message) -> None:
    raise cell.fault("compile", message, MAIN_FILE, cell.text.count("\n", 0, at) + 1)
