"""From a compiler's complaints, or from addresses in compiled code, to the student's line."""

import os
import re
import shutil
import subprocess
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from opbook.core.errors import Fault
from opbook.native.cell import Cell, only_code

GLUE_FILE = "opbook-call"  # what the compiler is told that our calls of the answer are called

# As g++ and clang++ write a place, and as nvcc does.
_PLACE = re.compile(r"^(?:\./)?([^\s:()]+)(?::(\d+)(?::\d+)?|\((\d+)\)):")
_ERROR = re.compile(r"\b(?:fatal |catastrophic )?error(?: #[\w-]+)?: (.*)|(undefined reference .*)")


def compile_fault(cell: Cell, complaints: str, call: str = "") -> Fault:
    """The first error. `call` says what the check calls, for when that is what does not compile."""
    lines = complaints.splitlines()
    errors = [(number, found) for number, line in enumerate(lines) if (found := _ERROR.search(line))]
    if not errors:
        return Fault("compile", f"the compiler failed: {complaints.strip()[-500:]}")
    first, message = errors[0][0], errors[0][1][1] or errors[0][1][2]
    if lines[first].startswith(GLUE_FILE):
        return Fault("compile", f"the answer must define {call}. The compiler says: {message}")
    # An error inside a header: g++ lists the calls that led there before it, and clang++ after it.
    context = [line for line in lines[:first] if "required" in line] + lines[first + 1 :]
    for line in [lines[first], *context]:
        if (place := _PLACE.match(line)) and place[1] in cell.files:
            fault = cell.fault("compile", message, place[1], int(place[2] or place[3]))
            return Fault("compile", fault.message + _odd_character(fault.code), fault.line, fault.code)
    return Fault("compile", message)


def _odd_character(code: str) -> str:
    """A curly quote or a full-width semicolon looks almost right."""
    odd = [c for c in only_code(code) if not c.isascii() and not c.isalnum()]
    return (
        f". The line has {odd[0]}, a {unicodedata.name(odd[0], 'character').lower()}: type it in ASCII" if odd else ""
    )


@dataclass(frozen=True)
class Library:
    """A compiled cell."""

    path: Path
    cell: Cell

    def places(self, return_offsets: tuple[int, ...]) -> list[tuple[str, int]]:
        """The student's files and lines on a stack, innermost first."""
        size = self.path.stat().st_size
        places = _places(self.path, tuple(offset - 1 for offset in return_offsets if 0 < offset < size))
        return [place for place in places if place[0] in self.cell.files and place[1]]


@lru_cache(maxsize=1024)
def _places(path: Path, offsets: tuple[int, ...]) -> list[tuple[str, int]]:
    tool = shutil.which("addr2line") or shutil.which("llvm-addr2line")
    if not tool or not offsets:
        return []
    said = subprocess.run([tool, "-i", "-e", path, *map(hex, offsets)], capture_output=True, errors="replace").stdout
    return [(os.path.basename(file), int(line)) for file, line in re.findall(r"^(.*):(\d+)\b", said, re.MULTILINE)]
