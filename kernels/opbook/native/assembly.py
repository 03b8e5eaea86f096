"""Reads a compiler's assembly as a graph of symbols, and edits it. Both g++ and clang++ write the same syntax."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

PREFIX = "_" if sys.platform == "darwin" else ""  # of every symbol
INDIRECT = "*"  # what a call through a pointer uses

_NAME = r"(?!\.?L[\w.$]*\b(?<=\d)|\.L|l_\.)[A-Za-z_$\x80-\U0010ffff][\w.$]*"
LINE = re.compile(
    rf"""^(?: (?P<label>{_NAME}):
    | \t\.loc\s(?P<loc>\d+\ \d+)
    | \t(?:callq?|bl)\s+(?P<call>{_NAME})
    | \t(?:callq?\s+\*|blr\s)(?P<indirect>)
    | \t\w+\s[^\n\#"]*?(?<![\w.$@%])(?P<rip>{_NAME})(?:@\w+)?(?:[-+]\d+)?\(%rip\)
    | \tadrp\s+\w+,\s*(?::\w+:)?(?P<page>{_NAME})
    | \t\.(?:quad|xword)\s+(?P<word>{_NAME})
    | \t\.(?:p2)?align\s+(?P<align>\d+)
    | \t\.(?:globl|weak|weak_definition)\s+(?P<linkage>{_NAME})
    | \t\.size\s+(?P<size>{_NAME},\s*\d+)
    | \t?\.(?:l?comm\s+|zerofill\s+\w+,\w+,)(?P<common>{_NAME},\d+,\d+)
    | \t?\.set\s+(?P<alias>{_NAME},\s*{_NAME})
    | \t\.file\s+(?P<file>\d+\ ".*")
    | \t\.cfi_(?P<edge>startproc|endproc) )""",
    re.MULTILINE | re.VERBOSE,
)
_DEFINING = re.compile(r"\S+:|\t?\.(?:globl|weak\w*|hidden|private_extern|local|type|size|l?comm|zerofill|section)\s")
_TOKEN = re.compile(r"(?<![\w.$%@])(?<!^\t)[A-Za-z_$][\w.$]*")
_TEXT = ("\t.string", "\t.asci", "\t.file", "\t.loc\t", "\t.loc ")


@dataclass(frozen=True)
class Use:
    symbol: str
    is_call: bool
    file: Path
    line: int


@dataclass
class Symbol:
    name: str
    alignment: int = 0  # as the assembly gives it, in bytes or as a power of two
    size: int = 0  # of a variable
    is_function: bool = False
    is_exported: bool = False
    is_weak: bool = False  # as an inline function or a template is
    instructions: int = 0
    lines: list[tuple[Path, int]] = field(default_factory=list)  # of a function. The first is its start
    uses: list[Use] = field(default_factory=list)


def symbols_in(assembly: str, folder: Path) -> dict[str, Symbol]:
    """The symbols that the assembly defines, by name. It was compiled in `folder`."""
    symbols: dict[str, Symbol] = {}
    files: dict[str, Path] = {}
    linkage: dict[str, bool] = {}
    sizes: dict[str, int] = {}
    aliases: list[list[str]] = []
    current, alignment, start, place = Symbol(""), 0, -1, (folder, 0)
    for found in LINE.finditer(assembly):
        kind = found.lastgroup or ""
        value = found[kind]
        if kind == "loc":
            number, line = value.split()
            current.lines.append(place := (files.get(number, folder), int(line)))
        elif kind in ("call", "rip", "page", "indirect") or (kind == "word" and not current.is_function):
            current.uses.append(Use(value.removeprefix(PREFIX) or INDIRECT, kind in ("call", "indirect"), *place))
        elif kind == "align":
            alignment = max(alignment, int(value))
        elif kind == "edge":
            current.is_function, start = True, found.start() if value == "startproc" else start
            current.instructions = len(re.findall(r"\n\t[a-z]", assembly[start : found.start()]))
        elif kind == "label":
            current, alignment = Symbol(value.removeprefix(PREFIX), alignment), 0
            symbols[current.name] = current
        elif kind == "file":
            files[value.partition(" ")[0]] = Path(os.path.normpath(folder.joinpath(*re.findall('"(.*?)"', value))))
        elif kind != "word":
            name, *rest = (part.strip().removeprefix(PREFIX) for part in value.split(","))
            if kind == "linkage":
                linkage[name] = "weak" in found[0].split()[0]
            elif kind == "alias":
                aliases.append([name, *rest])
            elif kind == "common":
                symbols[name] = Symbol(name, int(rest[1]), int(rest[0]))
            else:
                sizes[name] = int(rest[0])
    for name, symbol in symbols.items():
        symbol.is_exported, symbol.is_weak = name in linkage, linkage.get(name, False)
        symbol.size = sizes.get(name, symbol.size)
    return symbols | {name: symbols[target] for name, target in aliases if target in symbols}


def renamed(assembly: str, in_definitions: Mapping[str, str], in_uses: Mapping[str, str]) -> str:
    def rename(line: str) -> str:
        if line.startswith(_TEXT):
            return line
        names = in_definitions if _DEFINING.match(line) else in_uses
        return _TOKEN.sub(lambda token: PREFIX + new if (new := names.get(token[0][len(PREFIX) :])) else token[0], line)

    return "\n".join(map(rename, assembly.split("\n")))


def table(name: str, rows: list[tuple[str, int, int, str]]) -> str:
    """An exported array of a symbol's address, two numbers and a string in each row. A null address ends it."""
    words = "".join(f"\t.quad {PREFIX}{row[0]}, {row[1]}, {row[2]}, {name}.{n}\n" for n, row in enumerate(rows))
    strings = "".join(f'{name}.{n}:\n\t.asciz "{row[3]}"\n' for n, row in enumerate(rows))
    return f"\n\t.data\n\t.p2align 3\n\t.globl {PREFIX}{name}\n{PREFIX}{name}:\n{words}\t.quad 0\n{strings}"
