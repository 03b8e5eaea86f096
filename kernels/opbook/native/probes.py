"""Adds to an answer's assembly for x86-64 the checks and counts that the compiler's own hooks leave out."""

import os
import re
from functools import cache

from opbook.core.messages import verbatim
from opbook.native.assembly import LINE

_MULTIPLYING = re.compile(
    r"""\t(?: (?:mul|div)(?P<width>[sp][sd]) | fi?(?:mul|div)\w* | (?P<integer>imul[wlq]?(?=\t[^$]))
    | callq?(?=\t(?:\*|(?:fma[fl]?|__(?:mul|div|powi)[a-z]+[23])\b))
    | (?P<maths>callq?)(?=\t(?: pow | exp(?:2|10|m1)? | log(?:2|10|1p)? | ldexp | scalbl?n | a?(?:sin|cos|tan)h? | atan2
        | (?:__wrap_)?(?:sincos|remquo) | hypot | cbrt | erfc? | [lt]gamma | [jy][01n]
        | fmod | remainder )[fl]?\b) )\s""",
    re.VERBOSE,
)
# It keeps the flags, the registers, and the 128 bytes below the stack pointer.
_COUNTING = (
    "\tleaq -128(%rsp), %rsp; pushq %rax; pushq %rcx; movq _ZN6opbook7profile10multipliedE@GOTPCREL(%rip), %rax; "
    "movq (%rax), %rcx; leaq {}(%rcx), %rcx; movq %rcx, (%rax); popq %rcx; popq %rax; leaq 128(%rsp), %rsp"
)
_ON_MEMORY = re.compile(
    r"\t(?!lea|nop|prefetch)(?P<op>[a-z]\w*)\t(?P<before>[^#(]*?)"
    r"(?<![^\t *])(?P<offset>[^\s(*%,]*)\((?P<base>%\w+)?(?P<index>,[^)]*)?\)(?P<after>,?)"
)
_ONLY_STORES = re.compile(r"mov|set|f[i]?st|fnst|p?extr|stmx|pop")  # if the memory is its last operand
_SIZES = {
    r"movz?b|movsb[wlq]|.*[^us]b$": 1,
    r"movz?w|movsw[lq]|.*w$": 2,
    r"movslq|movd$|cvtss|(?!cvt).*ss$|.*l$|f\w*s$": 4,
    r"mov[hl]p|cvt|.*sd$|(?!p).*q$": 8,
    r".*p[sd]$|movdq|p": 16,
}
_CHECKING = verbatim(
    "\tleaq -128(%rsp), %rsp; pushq %rdi; leaq {}, %rdi; pushq {}; call opbook_check_load@PLT; popq %rdi; "
    "leaq 128(%rsp), %rsp"
)


def checking_loads(assembly: str) -> str:
    """Code in which the engine's unhooked.cpp sees each load whose address is worked out as it runs."""
    lines, has_frame = [], False
    for line in assembly.split("\n"):
        if line.startswith(("\t.cfi_startproc", "\t.cfi_def_cfa_register")):
            has_frame = "register" in line
        elif re.match(r"\trep[ ;\t]+movs", line):
            lines.append(_CHECKING.format("(%rsi)", "%rcx"))
        elif "(" in line and (found := _ON_MEMORY.match(line)):
            is_load = found["after"] or not _ONLY_STORES.match(found["op"])
            is_fixed = found["base"] in ("%rip", "%rsp") or (has_frame and found["base"] == "%rbp")
            if is_load and (found["index"] or not is_fixed):
                offset = f"136+{found['offset'] or 0}" if found["base"] == "%rsp" else found["offset"]
                address = f"{offset}({found['base'] or ''}{found['index'] or ''})"
                lines.append(_CHECKING.format(address, f"${_size_of(found['op'])}"))
        lines.append(line)
    return "\n".join(lines)


@cache
def _size_of(instruction: str) -> int:
    return next((size for pattern, size in _SIZES.items() if re.match(pattern, instruction)), 1)


def counting_multiplications(assembly: str) -> str:
    """Code for x86-64 that adds to the profiler's `multiplied`, at each instruction or call that may multiply.

    Integers count only in a library, since elsewhere they are metered or make addresses. A maths function
    counts as one, since a product can be made from powers or logarithms.
    """
    files: dict[str, str] = {}
    lines, file = [], ""
    for line in assembly.split("\n"):
        if line.startswith("\t.") and (found := LINE.match(line)):
            if found["file"]:
                files[found["file"].partition(" ")[0]] = os.path.join(*re.findall('"(.*?)"', line))
            elif found["loc"] or found["edge"]:
                file = files.get(line.split()[1], "") if found["loc"] else ""
        elif found := _MULTIPLYING.match(line):
            only_scales = file.endswith("/include/opbook_floats.h")
            only_scales |= bool(found["maths"]) and file.endswith("/include/opbook_ptx_floats.h")
            if re.search(r"/(?:c\+\+|opbook_libcu)/", file) if found["integer"] else not only_scales:
                lines.append(_COUNTING.format({"ps": 4, "pd": 2}.get(found["width"], 1)))
        lines.append(line)
    return "\n".join(lines)


def checking_callees(assembly: str) -> str:
    """Code for x86-64 in which the engine's callees.cpp sees the target of each call through a pointer."""
    check = r"\tpushq \1; call opbook_check_callee@PLT\n\g<0>"
    return re.sub(r"(?m)^\t(?:notrack\s+)?callq?\s+\*(?!.*@(?i:tls))([^#\n]+)", check, assembly)
