"""Edits that make a cell plain C++. No line changes its number."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from opbook.core.messages import Message, translatable
from opbook.native.cell import Cell, only_code

Edit = tuple[int, int, str]
Step = Callable[[str, int], Iterable[Edit]]  # given a file's text and its number

_AS_A_LAMBDA = "[=](auto... _arguments) { ", "(_arguments...); }"
_OPENERS = {")": "(", "]": "[", ">": "<", "}": "{"}


class Malformed(Exception):
    """An offset, and what is wrong there."""


def for_the_host(cell: Cell, unsupported: Mapping[str, tuple[str, str]], steps: Iterable[Step]) -> dict[str, str]:
    """The cell's files after these steps. `unsupported` is as in Language. Raises a `compile` Fault."""
    refuse_unsupported(cell, unsupported)
    files = {}
    for number, (name, text) in enumerate(cell.files.items()):
        try:
            for step in steps:
                text = edited(text, step(text, number))
        except Malformed as error:
            raise cell.fault("compile", error.args[1], name, text.count("\n", 0, error.args[0]) + 1) from None
        files[name] = text
    return files


def refuse_unsupported(cell: Cell, unsupported: Mapping[str, tuple[str, str]]) -> None:
    for feature, patterns in unsupported.items():
        if found := cell.find(*patterns):
            raise cell.fault("compile", not_supported(feature, found[2]), *found[:2])


def not_supported(feature: str, code: str) -> Message:
    return Message("unsupported: the simulator has no {feature} ({code})", feature=feature, code=code)


def edited(text: str, edits: Iterable[Edit]) -> str:
    pieces, done = [], 0
    for start, stop, new in sorted(edits):
        pieces += [text[done:start], new]
        done = max(done, stop)
    return "".join(pieces) + text[done:]


def launches(text: str, _: int) -> Iterator[Edit]:
    """Rewrites each <<<...>>>. The call moves into a generic lambda, so overloads and templates resolve as usual."""
    code = only_code(text)
    for opening in re.finditer(r"(?<!operator)(?<!<)<< ?<(?![< ]*<)", code):
        closing = re.compile(r">> ?>(?=[\s\\]*\()|;").search(code, opening.end())
        start = _start_of_callee(code, opening.start())
        if not closing or closing[0] == ";" or start == opening.start():
            raise Malformed(opening.start(), "a launch is written kernel<<<settings>>>(arguments)")
        name = re.findall(r"\w+", code[start : opening.start()].partition("<")[0]) or [translatable("a kernel")]
        arguments = code[closing.end() :].partition(";")[0]
        # Passed through `auto`, a braced list would have no type, and NULL would be an integer.
        before, after = ("", "") if re.search(r"[(,]\s*\{", arguments) else _AS_A_LAMBDA
        if before and (zeros := _zeros_among(arguments)):
            before, after = zeros
        yield start, start, f'::opbook::configure("{name[-1]}", {before}'
        yield *opening.span(), f"{after}, "
        yield *closing.span(), ")"
        for null in re.finditer(r"\b(?:NULL|__null)\b", arguments):
            yield closing.end() + null.start(), closing.end() + null.end(), "nullptr"


def _zeros_among(arguments: str) -> tuple[str, str] | None:
    """The two ends of a lambda that passes each literal 0 as it is, so that it can be a null pointer."""
    text, depth, parts = arguments.strip(), 0, [""]
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if not depth:
            break
        if depth == 1 and character == ",":
            parts.append("")
        elif depth == 1 and (character != "(" or parts != [""]):
            parts[-1] += character
    # A template's or a pack's commas could not be told from the call's.
    if "0" not in map(str.strip, parts) or any(re.search(r"<|\.\.\.|\\|__VA_ARGS__", part) for part in parts):
        return None
    passed = ["0" if part.strip() == "0" else f"_argument{number}" for number, part in enumerate(parts)]
    return f"[=]({', '.join(f'auto _argument{n}' for n in range(len(parts)))}) {{ ", f"({', '.join(passed)}); }}"


def _start_of_callee(code: str, end: int) -> int:
    """Walks back over something like `ops::kernel<T, 4>`, `table[i]` or `(*pointer)`."""
    at = len(code[:end].rstrip(" \t\n\\"))
    while at and code[at - 1] in ")]>":
        is_whole = code[at - 1] == ")"
        at = _opener(code, at - 1)
        if is_whole:
            return at
        at = len(code[:at].rstrip(" \t\n\\"))
    name = re.search(r"(?:::\s*)?(?:\w+\s*(?:::|##|\.|->)\s*)*\w+\Z", code[max(0, at - 300) : at])
    return at - len(name[0]) if name else end


def _opener(code: str, closer: int) -> int:
    open_now: list[str] = []
    for at in range(closer, -1, -1):
        character, in_brackets = code[at], bool(open_now) and open_now[-1] != "<"
        if character in _OPENERS and not (character == ">" and in_brackets):
            open_now.append(_OPENERS[character])
        elif open_now[-1:] == [character]:
            open_now.pop()
            if not open_now:
                return at
    raise Malformed(closer, Message("this {bracket} closes nothing", bracket=code[closer]))
