"""Turns Numba's pages of type errors into a sentence and a line."""

import re
import traceback
from collections.abc import Iterator

from numba.core.ir import Loc

from opbook.core.errors import Fault
from opbook.core.source import Source

_HALF = r"(?<!array\()\b(b?f16)\b"
_STORE = r"setitem\(.*array\((b?f16)\b.*, (?:float|int|uint|bool|Literal)[^,]*\)$"

_WHOLE_ARRAYS = "16-bit arrays have no arithmetic. Loop over the elements, and read each with f32(...)"

# The first pattern found in Numba's complaint chooses the advice.
_ADVICE = [
    (r"name '(\w+)' is not defined", "the name {0} is not defined"),
    (
        r"Untyped global name '(\w+)'.*function",
        "{0} is a plain Python function. A kernel can call it if it has @kernel",
    ),
    (
        r"getitem\(none|Unknown attribute .* of type none",
        "this line uses an argument that is None here. Test it with `is None` first",
    ),
    (_STORE, "an {0} array holds only {0} values. Round the result as you store it: out[...] = cast(out, value)"),
    (
        r"setitem\(array\((?!b?f16)\w+.*, b?f16\)$",
        "a 16-bit value goes into an array of another type. Store an index as it is, and widen a value with f32(...)",
    ),
    (
        r"Cannot unify .*(?<!array\()\b(b?f16)\b.* for '(\w+)",
        "{1} is given an {0} value that was not widened. Use f32(...)",
    ),
    (r"name '(reversed)'", "{0} does not compile. Count down with range(n - 1, -1, -1)"),
    (r"attribute '(\w+)' of type Module\(<module '(\w+)'", "{1}.{0} does not compile. Write it as a loop"),
    (r"yield in a closure", "a generator expression does not compile. Write it as a loop"),
    (r"tuple length.*expected (\d+), got (\d+)", "this line unpacks {0} sizes, but the array has {1} axes"),
    (r"_index\(|etitem\((?:float|int|uint|b?f16)", "there are more indices than the array has axes"),
    (r"'NoneType' object has no attribute 'args'", _WHOLE_ARRAYS),
    (r"widen\(.*array", "f32() takes one element, not an array. Loop over the elements"),
    (r"narrow\(", "cast(array, value) takes the array that you store into, then one number"),
    (_HALF, "this {0} value was not widened. Read it with f32(...) before you compute or compare"),
    (r"[gs]etitem\(.*array\(.*\), (?:float|\w*Tuple\(.*float)", "an index is a float. Divide indices with //, not /"),
    (r"array\(b?f16\b", _WHOLE_ARRAYS),
    (r"setitem\(readonly|Cannot modify readonly", "a kernel cannot write to a global or read-only array"),
]


def compile_fault(error: Exception, sources: list[Source]) -> Fault:
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    complaint = _complaint(text)
    message = f"Numba cannot compile this: {complaint[:300] or type(error).__name__}"
    for pattern, advice in _ADVICE:
        if found := re.search(pattern, complaint):
            message = advice.format(*found.groups()).replace("an bf16", "a bf16")
            break
    for filename, line in _places(error, text):
        for source in sources:
            if source.covers(filename, line):
                return source.site(line).fault("compile", message)
    return Fault("compile", message)


def _places(error: Exception, text: str) -> Iterator[tuple[str, int]]:
    """Innermost first, so that a helper's line comes before the line that calls it."""
    for filename, line in re.findall(r"During: .* at (.+) \((\d+)\)$", text, re.MULTILINE):
        yield filename, int(line)
    # Some errors name no place, but were raised while Numba was working on something that has one.
    frames = reversed([frame for frame, _ in traceback.walk_tb(error.__traceback__)])
    for thing in [error, *(frame.f_locals.get(name) for frame in frames for name in ("inst", "self"))]:
        if isinstance(place := getattr(thing, "loc", None), Loc):
            yield place.filename, place.line


def _complaint(text: str) -> str:
    """The line that says what is wrong, without the candidates that Numba tried."""
    lines = [line.strip() for line in text.splitlines()]
    lines = [line for line in lines if line and not line.startswith("Failed in ")]
    if lines and lines[0].startswith("No implementation of function"):
        call = next((line for line in lines if line.startswith(">>> ")), "")
        return f"there is no {call.removeprefix('>>> ')}"
    return lines[0] if lines else ""
