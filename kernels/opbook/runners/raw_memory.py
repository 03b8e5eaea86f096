"""Keeps a script from the plain ways to write its own process's memory, which would undo every guard."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from opbook.core.errors import Fault
from opbook.core.messages import Message

# The methods that write to any buffer.
ON_BUFFERS = ("pack_into", "readinto", "readinto1")


def require_numbers(*values: Any) -> None:
    """Refuses an array of objects. As a buffer, it is their addresses."""
    if any(isinstance(each, np.ndarray | np.generic) and _dtype_of(each).hasobject for each in values):
        raise Fault("forbidden", "an array of Python objects cannot be used as a buffer, or made from one")


def _dtype_of(value: Any) -> Any:
    """Whatever a subclass says."""
    return vars(np.ndarray if isinstance(value, np.ndarray) else np.generic)["dtype"].__get__(value)


def on_numbers(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, made to refuse an array of objects as an argument or as its result."""

    def checked(*given: Any, **named: Any) -> Any:
        require_numbers(*given, *named.values())
        require_numbers(result := function(*given, **named))
        return result

    return checked


def refuse_memory_files(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook. On Linux, a process's memory is a file, to which a link could give another name."""
    is_opened = event == "open" and not isinstance(arguments[0], int)
    if event == "os.symlink" or (is_opened and os.path.basename(os.fsdecode(arguments[0])) == "mem"):
        raise Fault("forbidden", Message("{name} is not allowed here", name=str(arguments[0])))
