"""A student's function as a syntax tree."""

import __future__

import ast
import builtins
import contextlib
import inspect
import linecache
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any

from opbook.core.errors import Fault
from opbook.core.messages import Text, verbatim

UNKNOWN: Any = object()


@dataclass(frozen=True)
class Site:
    """A place in a student's code."""

    line: int
    code: str
    expression: str = ""

    def fault(self, kind: str, message: Text) -> Fault:
        return Fault(kind, message, self.line, self.code)


class Source:
    """A function's tree, with its file's line numbers. Raises OSError when Python kept no source."""

    def __init__(self, function: FunctionType) -> None:
        self.function = function
        # inspect.getsourcelines would first search every imported module for one with this file name.
        filename, self._first = function.__code__.co_filename, function.__code__.co_firstlineno
        linecache.checkcache(filename)
        if not (rest := linecache.getlines(filename, function.__globals__)[self._first - 1 :]):
            raise OSError(verbatim(f"{function.__name__} has no source"))
        self._lines = inspect.getblock(rest)
        # Inside an `if`, an indented definition parses with no dedenting, which would break on strings.
        indented = self._lines[0][0].isspace()
        try:
            module = ast.parse("".join(["if 1:\n", *self._lines] if indented else self._lines))
        except SyntaxError as error:
            raise OSError(verbatim(f"{function.__name__} is part of a longer expression")) from error
        ast.increment_lineno(module, self._first - 1 - indented)
        definitions: list[Any] = [n for n in ast.walk(module) if isinstance(n, ast.FunctionDef | ast.Lambda)]
        if not definitions or getattr(definitions[0], "name", "<lambda>") != function.__code__.co_name:
            raise OSError(verbatim(f"{function.__name__} does not begin on a line of its own"))
        self.tree = definitions[0]
        self.tree.decorator_list = []
        for node in ast.walk(self.tree):  # those of a nested function would be evaluated
            if isinstance(node, ast.arg):
                node.annotation = None
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                node.returns = None
            elif isinstance(node, ast.AnnAssign):
                node.annotation = ast.copy_location(ast.Constant(None), node)
        self._locals = set(_local_names(function.__code__))

    @cached_property
    def fingerprint(self) -> tuple[str, int, str]:
        return self.function.__code__.co_filename, self._first, "".join(self._lines)

    @cached_property
    def shape(self) -> str:
        """The tree, without its comments, its layout or its place."""
        return ast.dump(self.tree)

    def site(self, line: int, expression: str = "") -> Site:
        return Site(line, self._lines[line - self._first].strip(), expression)

    def scope(self) -> dict[str, Any]:
        """The names outside the function, as they stand now."""
        names = dict(self.function.__globals__)
        for name, cell in zip(self.function.__code__.co_freevars, self.function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # not assigned yet
                names[name] = cell.cell_contents
        return names

    def resolve(self, node: ast.AST, scope: dict[str, Any]) -> Any:
        """What `name` or `module.name` stands for; UNKNOWN for a local or any other expression."""
        if isinstance(node, ast.Name) and node.id not in self._locals:
            return scope.get(node.id, getattr(builtins, node.id, UNKNOWN))
        if isinstance(node, ast.Attribute):
            owner = self.resolve(node.value, scope)
            if isinstance(owner, ModuleType):
                return getattr(owner, node.attr, UNKNOWN)
        return UNKNOWN

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree))

    @cached_property
    def _references(self) -> list[ast.Name | ast.Attribute]:
        return [node for node in self.nodes if isinstance(node, ast.Name | ast.Attribute)]

    def uses(self) -> Iterator[tuple[ast.expr, Any]]:
        """Each mention of something from outside the function, with its present value."""
        scope = self.scope()
        for node in self._references:
            if (value := self.resolve(node, scope)) is not UNKNOWN:
                yield node, value


class Rewriter(ast.NodeTransformer):
    """Makes a changed copy of a function. It keeps the file and lines, so errors and breakpoints work."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.scope = source.scope()
        self.tree = pickle.loads(pickle.dumps(source.tree))  # deepcopy takes five times as long
        self.filename = source.function.__code__.co_filename
        self._provided: dict[str, Any] = {}

    def resolve(self, node: ast.AST) -> Any:
        return self.source.resolve(node, self.scope)

    def site(self, node: ast.expr | ast.stmt, about: ast.expr | None = None) -> Site:
        return self.source.site(node.lineno, ast.unparse(about) if about else "")

    def provide(self, name: str, value: Any) -> ast.Name:
        """An expression for `value`. No student can type its name, so nothing is shadowed."""
        name = f"<{name}>"
        self._provided[name] = value
        return ast.Name(name, ast.Load())

    def call(self, name: str, function: Any, *arguments: ast.expr) -> ast.Call:
        return ast.Call(self.provide(name, function), list(arguments), [])

    def transform(self) -> None:
        self.tree.body = self.visit_all(self.tree.body)

    def rewrite(self) -> FunctionType:
        original, tree = self.source.function, self.tree
        self.transform()
        module = ast.fix_missing_locations(ast.Module([tree], []))
        # Taking the code object, and not running the `def`, leaves defaults and annotations unevaluated.
        constants = compile(module, self.filename, "exec", __future__.annotations.compiler_flag).co_consts
        code = next(c for c in constants if isinstance(c, CodeType) and c.co_name == tree.name)
        function = FunctionType(code, self.scope | self._provided, tree.name, original.__defaults__)
        function.__kwdefaults__ = original.__kwdefaults__
        return function

    def visit_all(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        block = ast.Module(statements, [])
        self.generic_visit(block)
        return block.body


def _local_names(code: CodeType) -> Iterator[str]:
    yield from code.co_varnames + code.co_cellvars
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _local_names(constant)
