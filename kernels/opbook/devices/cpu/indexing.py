"""What the compiled checks and the tracer agree on about indices."""

import ast

from opbook.core.errors import Fault
from opbook.core.source import Site


def indexes_memory(node: ast.Subscript) -> bool:
    """`x.shape[-1]` is ordinary Python."""
    return not (isinstance(node.value, ast.Attribute) and node.value.attr in ("shape", "strides"))


def bad_index(site: Site, axis: int, index: int, size: int) -> Fault:
    message = f"index {index} is outside axis {axis} of {site.expression}, which has length {size}"
    if index < 0:
        message += ". In a kernel a negative index does not count from the end"
    return site.fault("out-of-bounds", message)
