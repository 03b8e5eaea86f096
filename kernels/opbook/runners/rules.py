"""Finds an answer that hands its work to a library, by reading it and the helpers that it names."""

import ast
from collections.abc import Container, Iterator
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

from opbook.core.errors import Fault
from opbook.core.source import Source
from opbook.devices.cpu.kernel import as_kernel

_ALWAYS = (
    "torch",
    "transformers",
    "scipy",
    "jax",
    "cupy",
    "tensorflow",
    "ctypes",
    "cffi",
    "opgrader",
    "opbook.core.standins",
)


@dataclass(frozen=True)
class Rules:
    modules: tuple[str, ...] = ()
    names: tuple[str, ...] = ()  # of methods, and of NumPy's and Numba's functions; "@" is the operator
    reason: str = "the work is yours to do"

    def check(self, answer: Any, replaced: Container[str] = ()) -> None:
        """Raises a `forbidden` Fault at the first line that breaks a rule. `replaced` names code that will not run."""
        for owner in answer.__mro__ if isinstance(answer, type) else [answer]:
            if self._bans(_module_of(owner)):
                raise Fault("forbidden", f"{_module_of(owner)} is not allowed here: {self.reason}")
        waiting, seen = list(_functions(answer)), set()
        while waiting:
            function = waiting.pop(0)
            if function in seen:
                continue
            seen.add(function)
            try:
                source = Source(function)
            except OSError:  # generated code, such as a dataclass's methods
                continue
            for node, what in self._breaches(source):
                raise source.site(node.lineno).fault("forbidden", f"{what} is not allowed here: {self.reason}")
            for use, value in source.uses():
                if ast.unparse(use) in replaced:
                    continue
                own = (f for f in _functions(value) if f.__globals__ is function.__globals__ or as_kernel(value))
                waiting.extend(own)

    def _breaches(self, source: Source) -> Iterator[tuple[ast.expr | ast.stmt, str]]:
        for node in ast.walk(source.tree):
            match node:
                case ast.BinOp(op=ast.MatMult()) | ast.AugAssign(op=ast.MatMult()) if "@" in self.names:
                    yield node, "the @ operator"
                case ast.Attribute(attr=name) if name in self.names:
                    yield node, ast.unparse(node)
                case ast.Import(aliases) if any(self._bans(alias.name) for alias in aliases):
                    yield node, "this import"
                case ast.ImportFrom(module, aliases) if any(self._bans(f"{module}.{a.name}") for a in aliases):
                    yield node, "this import"
        for use, value in source.uses():
            module = _module_of(value)
            renamed = module.startswith(("numpy", "numba")) and getattr(value, "__name__", "") in self.names
            if renamed or self._bans(module):
                yield use, ast.unparse(use)

    def _bans(self, module: str) -> bool:
        return any(f"{module}.".startswith(f"{banned}.") for banned in _ALWAYS + self.modules)


def _module_of(value: Any) -> str:
    if isinstance(value, ModuleType):
        return value.__name__
    return str(getattr(value, "__module__", None) or type(value).__module__)


def _functions(value: Any) -> Iterator[FunctionType]:
    """The code behind a function, a kernel or a class."""
    if kernel := as_kernel(value):
        yield kernel.function
    elif isinstance(value, type):
        for owner in value.__mro__:
            for member in vars(owner).values():
                member = member.fget if isinstance(member, property) else member
                if not isinstance(member, type):
                    yield from _functions(member)
    elif isinstance(value, FunctionType):
        yield value
    if not isinstance(value, ModuleType | type) and (wrapped := getattr(value, "__wrapped__", None)):
        yield from _functions(wrapped)
