"""Turns Numba's pages of type errors into a sentence and a line."""

import re

from opbook.errors import Fault
from opbook.source import Source

_HALF = r"(?<!array\()\b(b?f16)\b"
_STORE = r"setitem\(.*array\((b?f16)\b.*, (?:float|int|uint|bool|Literal)[^,]*\)$"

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
    (r"widen\(.*array", "f32() takes one element, not an array. Loop over the elements"),
    (r"narrow\(", "cast(array, value) takes the array that you store into, then one number"),
    (_HALF, "this {0} value was not widened. Read it with f32(...) before you compute or compare"),
    (r"[gs]etitem\(.*array\(.*\), (?:float|\w*Tuple\(.*float)", "an index is a float. Divide indices with //, not /"),
    (r"etitem\((?:float|int|uint)|cannot index array", "there are more indices than the array has axes"),
    (r"array\((b?f16)\b", "{0} arrays have no arithmetic. Loop over the elements, and read each with f32(...)"),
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
    # The first place named is the innermost: the helper's line comes before the line that calls it.
    for filename, line in re.findall(r'File "([^"]+)", line (\d+)', text) + _during(text):
        for source in sources:
            if source.covers(filename, int(line)):
                return source.site(int(line)).fault("compile", message)
    return Fault("compile", message)


def _during(text: str) -> list[tuple[str, str]]:
    return re.findall(r"During: .* at (.+) \((\d+)\)$", text, re.MULTILINE)


def _complaint(text: str) -> str:
    """The line that says what is wrong, without the candidates that Numba tried."""
    lines = [line.strip() for line in text.splitlines()]
    lines = [line for line in lines if line and not line.startswith("Failed in ")]
    if lines and lines[0].startswith("No implementation of function"):
        call = next((line for line in lines if line.startswith(">>> ")), "")
        return f"there is no {call.removeprefix('>>> ')}"
    return lines[0] if lines else ""
