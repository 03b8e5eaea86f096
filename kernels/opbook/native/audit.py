"""Refuses an answer that would get past the sanitizer, from its preprocessed text and from its symbols."""

import ctypes
import os
import re
from pathlib import Path

from opbook.core.errors import Fault
from opbook.core.messages import Message
from opbook.native.cell import MAIN_FILE, Cell

_PACKAGE = Path(__file__).resolve().parents[1]
_MARKER = re.compile(r'^# (\d+) "(.*)".*', re.MULTILINE)
# With this directive, an answer could pass its code off as a system header's.
_LINE_DIRECTIVE = re.compile(r"(?:^|\*/)[ \t\0]*(?:#|%:)(?:[ \t\0]|/\*(?s:.*?)\*/)*+(?:line\b|\d)", re.MULTILINE)

# Looked for in system headers too, which an answer's macros can change. Each begins with a literal, which is quick.
_ANYWHERE = (
    r'no_sanitize\w*+(?!\("cfi"\))',
    r"disable_sanitizer\w*",
    r"naked(?<![^\W_]naked)_*(?=\s*[]),:])",
    r'section(?<![^\W_]section)_*(?=\s*\([\s(]*\w*")',
    r"address_space_*(?=\s*\()",
    r"__builtin_(?:_*mem(?!cmp|chr)|_*st[rp]n?c(?:py|at)|b(?:copy|zero))\w*",
    r"__builtin_va_arg\b",  # g++ makes its loads after it has put in the sanitizer's hooks
    # Headers give functions labels, which hold no instruction, and the symbols that they name are checked below.
    r'asm(?<![^\W_]asm)(?<![^\W_]_asm)(?:__)?\b(?![\s\w]*\((?:\s*"")*\s*(?:"(?!sys)\w+"\s*\)|[:)]))(?=[\s\w]*\()',
)
_IN_ITS_OWN_LINES = re.compile(
    r"#pragma\s+(?:GCC\s+(?:optimize|target)|clang\s+(?:attribute|optimize|section)|redefine_extname)"
    r'|\b_*optimize_*(?=\s*\([\s(]*(?:\w*"|\d))|\b_*(?:target|target_clones|ifunc)_*(?=\s*\([\s(]*\w*")'
    r"|\b__builtin_(?:_*mem|_*st[rp]|bcmp|ia32|aarch64|neon|setjmp|longjmp|apply|eh_|nontemporal|va_copy)\w*"
    r"|\b(?:__cxa_|_Unwind_|__gxx_|__tls_get|_Z[ndT])\w+|\b_*weakref_*\b"
    r"|\b_*musttail_*\b"
)

MATHS = r"""(?: a?(?:sin|cos|tan)h? | atan2 | sincos | exp(?:2|10|m1)? | log(?:2|10|1p|b)? | pow | sqrt | cbrt
          | hypot | [jy][01n] | erfc? | [lt]gamma | ceil | floor | trunc | l{0,2}(?:round|rint|abs|div) | nearbyint
          | remainder | remquo | f(?:mod|abs|max|min|dim|ma) | frexp | ldexp | modf | scalbl?n | ilogb | copysign
          | nextafter | nan | _*(?:isnan|isinf|finite|fpclassify|signbit) )[fl]?"""
# What an answer may take from the C and C++ libraries: nothing that reaches files, processes or the memory map.
_IMPORTS = re.compile(
    MATHS
    + r"""
      | v?(?:f|s|sn)?printf | f?puts | f?putc | putchar | fwrite | fflush | perror | stdout | stderr
      | (?:m|c|re|aligned_)alloc | posix_memalign | free | abort | exit | _exit | s?rand | qsort
      | str(?:len|n?cmp|r?chr) | memcmp | bcmp | memchr | time | clock | clock_gettime | gettimeofday
      | pthread_(?:once|mutex_\w+) | __pthread_key_create | __libc_single_threaded | __errno_location | __tls_get_addr
      | __assert_fail | __stack_chk_fail | __cxa_\w+ | __gxx_personality_v0 | _Unwind_Resume | __dynamic_cast
      | __once_proxy | __gmon_start__ | _ITM_\w+ | __(?:u?div|u?mod|mul|pow|float|fix|popcount)[a-z]+\d?
      | operator\ (?:new|delete).* | (?:typeinfo|vtable)\ for\ (?!std::|__gnu).*
      | (?!.*(?:filebuf|fstream|basic_file|filesystem|thread)).*\bstd::.*
      | opbook_check_(?:callee|load) | opbook_dynamic_shared | opbook_[a-z]+_malloc.*""",
    re.VERBOSE,
)
_HOOKS = re.compile(r"__(?:tsan|ubsan|wrap)_\w+|opbook::opbook_meter::note_.*")


def check_text(cell: Cell, preprocessed: str) -> None:
    """Raises a `forbidden` Fault. The headers that every cell is given are passed over."""
    for file, text in cell.files.items():
        if found := _LINE_DIRECTIVE.search(text) or _LINE_DIRECTIVE.search(re.sub(r"\\[ \t]*\n", "", text)):
            raise refusal(cell, "#line", file, found.string.count("\n", 0, found.end()) + 1)
    markers = list(_MARKER.finditer(preprocessed))
    first = [number for number, marker in enumerate(markers) if marker[2] == MAIN_FILE][1]
    markers = markers[first:]
    ends = [marker.start() for marker in markers[1:]] + [len(preprocessed)]
    stretches = [preprocessed[marker.end() : end] for marker, end in zip(markers, ends, strict=True)]
    for path in map(Path, {os.path.realpath(marker[2]) for marker in markers if "/" in marker[2].removeprefix("./")}):
        if path.is_relative_to(_PACKAGE) and "include" not in path.relative_to(_PACKAGE).parts:
            raise refusal(cell, path.name)

    is_own = [os.path.basename(marker[2]) in cell.files for marker in markers]
    own = [stretch if mine else "" for stretch, mine in zip(stretches, is_own, strict=True)]
    for texts, patterns in ((stretches, _ANYWHERE), (own, [_IN_ITS_OWN_LINES])):
        whole = "".join(texts)  # a word and its bracket may lie on either side of a marker
        if found := next(filter(None, (re.search(pattern, whole) for pattern in patterns)), None):
            number, at = 0, found.start()
            while at >= len(texts[number]):
                number, at = number + 1, at - len(texts[number])
            line = int(markers[number][1]) + texts[number].count("\n", 0, at) - 1
            raise refusal(cell, found[0], os.path.basename(markers[number][2]), line)


def check_symbols(cell: Cell, listing: str) -> None:
    """Raises a `forbidden` Fault. `listing` is what `nm -C` says of the built library."""
    for address, name, version in re.findall(r"^(\w*) +\S ([^@\n]+)(@.*)?$", listing, re.MULTILINE):
        if address:
            refused = bool(_HOOKS.fullmatch(name))
        else:  # a name that nothing defines is a plain mistake, which loading reports
            exists = version or name.startswith("opbook_") or hasattr(ctypes.CDLL(None), name)
            refused = bool(exists and not _IMPORTS.fullmatch(name))
        if refused:
            raise refusal(cell, name.partition("(")[0])


def handed_to_a_library(what: str) -> Message:
    return Message("{what} is not allowed here: it hands the work to a library", what=what)


def reserved_name(what: str) -> Message:
    problem = "{what} is not allowed here: it reaches past the simulator. If the name is your own, rename it"
    return Message(problem, what=what)


def refusal(cell: Cell, what: str, file: str = "", line: int = 0) -> Fault:
    message = Message("{what} is not allowed here: it reaches past the simulator", what=what)
    if file not in cell.files and (found := cell.find(rf"\b{re.escape(what)}\b", f".*{re.escape(what)}")):
        file, line, _ = found
    return cell.fault("forbidden", message, file, line) if file in cell.files else Fault("forbidden", message)
