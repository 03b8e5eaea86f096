"""A Python answer as text: the top-level statements that it needs, which are run one at a time."""

import __future__

import ast
import builtins
import hashlib
import linecache
import re
import symtable
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from types import ModuleType
from typing import Any

from opbook.core.errors import Fault
from opbook.core.messages import Message
from opbook.runners.outcomes import as_fault

Namespace = dict[str, Any]
Statement = tuple[int, str]  # its first line in its cell or file, and its text
Program = Mapping[str, Sequence[Statement]]  # by module: MAIN, and the files beside the notebook
Guard = Callable[[ast.Module], ast.Module]

MAIN = "__main__"
UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_RUN_AT_ONCE = ("listcomp", "setcomp", "dictcomp", "genexpr")


@dataclass(frozen=True)
class Globals:
    """The global names in a statement. Annotations do not count: they are never evaluated."""

    assigned: frozenset[str]
    read: frozenset[str]  # when the statement runs
    deferred: frozenset[str]  # read when a function that it defines is called


@lru_cache(maxsize=1024)
def globals_in(text: str) -> Globals:
    top = symtable.symtable(f"from __future__ import annotations as _\n{text}", "<string>", "exec")
    read, deferred = set[str](), set[str]()

    def visit(table: symtable.SymbolTable, at_once: bool) -> None:
        for symbol in table.get_symbols():
            # In a class, a name that is assigned is looked for among the globals until then.
            is_read = symbol.is_referenced() and (symbol.is_global() or table.get_type() == "class")
            if is_read or (table is not top and symbol.is_declared_global()):  # `+=` is no reference
                (read if at_once else deferred).add(symbol.get_name())
        for inner in table.get_children():
            visit(inner, at_once and (inner.get_type() == "class" or inner.get_name() in _RUN_AT_ONCE))

    visit(top, True)
    assigned = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()} - {"_"}
    return Globals(frozenset(assigned), frozenset(read), frozenset(deferred))


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def tree_of(statement: Statement, filename: str = "<string>") -> ast.Module:
    """A statement's tree, which is both what the rules read and what runs. An outer `njit` loses its signature."""
    tree = ast.parse("\n" * (statement[0] - 1) + statement[1], filename)
    compile(tree, filename, "exec", __future__.annotations.compiler_flag)  # it refuses more than the parser does
    globals_in(statement[1])
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    # A kernel's body is read again from its text, so the rules must see all of it.
    nested = {inner for function in functions for line in function.body for inner in ast.walk(line)}
    for function in set(functions) - nested:
        for decorator in function.decorator_list:
            if isinstance(decorator, ast.Call) and ast.unparse(decorator.func).rpartition(".")[2] in ("njit", "jit"):
                decorator.args = []
    return tree


def execute(statement: Statement, namespace: Namespace, guard: Guard | None = None) -> Fault | None:
    """Runs a statement, and gives what went wrong, if anything."""
    source = "\n" * (statement[0] - 1) + statement[1] + "\n"
    # As in IPython, the file's name follows the content, and a kernel finds its source under it. That must be
    # the very text that the rules have read, line for line as the compiler counts them.
    filename = f"<cell {hashlib.sha256(source.encode()).hexdigest()}>"
    linecache.cache[filename] = (len(source), None, [f"{line}\n" for line in re.split("\r\n?|\n", source)], filename)
    try:
        tree = _WithoutUnusedImports().visit(tree_of(statement, filename))
        code = compile(guard(tree) if guard else tree, filename, "exec", __future__.annotations.compiler_flag)
    except UNPARSABLE as error:
        message = Message("{error}: {text}", error=type(error).__name__, text=getattr(error, "msg", str(error)))
        return Fault("compile", message, getattr(error, "lineno", None), (getattr(error, "text", "") or "").strip())
    try:
        exec(code, namespace)
    except (Exception, SystemExit) as error:
        return as_fault(error)
    return None


class _WithoutUnusedImports(ast.NodeTransformer):
    """A function's import of a package that is missing here must not fail it, if nothing uses the name."""

    _used: set[str] | None = None

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, names = self._used, {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        self._used = None if any(isinstance(each, ast.Global) for each in ast.walk(node)) else names
        self.generic_visit(node)
        self._used = outer
        return node

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> ast.AST:
        if self._used is not None:
            node.names = [alias for alias in node.names if bound_name(alias) in self._used]
        return node if node.names else ast.copy_location(ast.Pass(), node)

    visit_ImportFrom = visit_Import


class Loader:
    """Runs a program's modules as they are imported. A statement that fails is noted, and the rest go on."""

    def __init__(
        self, program: Program, built_ins: Mapping[str, Any] = vars(builtins), guard: Guard | None = None
    ) -> None:
        self._guard = guard
        self.faults: list[Fault] = []
        self._program, self._import_library = program, built_ins["__import__"]
        self._built_ins = {**built_ins, "__import__": self._import}
        self._modules: dict[str, ModuleType] = {}

    def run(self, module: str = MAIN, **names: Any) -> Namespace:
        namespace = {"__name__": MAIN, "__builtins__": self._built_ins, **names}
        self.faults += filter(None, (execute(statement, namespace, self._guard) for statement in self._program[module]))
        return namespace

    def _import(self, name: str, *details: Any, **more: Any) -> ModuleType:
        if name not in self._program:
            return self._import_library(name, *details, **more)
        if name not in self._modules:
            # Under its own name, `from name import part` would also find a loaded package's submodule.
            self._modules[name] = ModuleType(f"<{name}>")
            # Less its own imports of modules, or `helpers.np` would be a way round the rules on `np`.
            exported = {key: value for key, value in self.run(name).items() if not isinstance(value, ModuleType)}
            vars(self._modules[name]).update({key: value for key, value in exported.items() if key[:2] != "__"})
        return self._modules[name]
