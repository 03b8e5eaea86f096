"""A cell's magics, as IPython reads them. Nothing else in opbook looks for a %."""

import ast
from dataclasses import dataclass
from functools import lru_cache

from opbook.native.cell import tidy
from opbook.runners.program import UNPARSABLE

# These run their body as the cell would run without them.
_TRANSPARENT = ("time", "capture", "prun")


@dataclass(frozen=True)
class Code:
    """A cell, less any magics such as `%%time` that only wrap it."""

    body: str  # with a blank line for each that was taken off, so that lines count as JupyterLab shows them
    magic: str = ""
    options: str = ""


@lru_cache(maxsize=1024)
def unwrap(source: str, most: int = 2 * len(_TRANSPARENT)) -> Code:
    if not (tidied := tidy(source)).lstrip().startswith("%%"):
        return Code(source)
    try:
        _, (name, options, body) = call_of(ast.parse(to_python(tidied)).body[0])
    except (*UNPARSABLE, IndexError):
        return Code(source)
    body = "\n" * (blank_lines(tidied) + 1) + body
    return unwrap(body, most - 1) if most and name in _TRANSPARENT else Code(body, name.lower(), options)


def to_python(text: str) -> str:
    """With each magic and shell command as the call that IPython makes of it. Lines keep their numbers."""
    from IPython.core.inputtransformer2 import TransformerManager

    return "\n" * blank_lines(text) + TransformerManager().transform_cell(text)


def call_of(statement: ast.stmt) -> tuple[str, list[str]]:
    """For a statement that `to_python` made of a magic, the shell's method and its arguments. Otherwise ""."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), arguments)):
            return method, [str(each.value) for each in arguments if isinstance(each, ast.Constant)]
    return "", []


def blank_lines(text: str) -> int:
    """How many there are at the start. IPython drops them before it counts lines."""
    return text[: len(text) - len(text.lstrip())].count("\n")
