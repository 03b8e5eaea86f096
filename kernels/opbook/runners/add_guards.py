"""Rewrites a script or a model, so that each attribute that it reads or sets goes through `guards`."""

import ast
import itertools

from opbook.runners.rules import is_reserved


def guarded(tree: ast.Module) -> ast.Module:
    return ast.fix_missing_locations(_Guarded().visit(tree))


class _Guarded(ast.NodeTransformer):
    def __init__(self) -> None:
        self._above: list[list[ast.stmt]] = []  # for each `match` that is open
        self._numbers = itertools.count()

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if node.attr.startswith("__") and not is_reserved(node.attr):  # Python puts its class's name before it
            return node
        if isinstance(node.ctx, ast.Load):
            return ast.copy_location(_call("_opbook_read", node.value, ast.Constant(node.attr)), node)
        node.value = _call("_opbook_changeable", node.value, ast.Constant(node.attr))
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self.generic_visit(node)
        if node.name == "__new__":
            node.decorator_list.insert(0, ast.Name("_opbook_new", ast.Load()))
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        """An annotation is kept as text, which `dataclass` reads."""
        annotation, node.annotation = node.annotation, ast.Constant(None)
        self.generic_visit(node)
        node.annotation = annotation
        return node

    def visit_Match(self, node: ast.Match) -> list[ast.AST]:
        """A pattern can hold no call. So what it names is read above it, and its classes check what it takes."""
        self._above.append([])
        self.generic_visit(node)
        return [*self._above.pop(), node]

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.AST:
        node.value = self._read_above(self.visit(node.value))
        return node

    def visit_MatchMapping(self, node: ast.MatchMapping) -> ast.AST:
        self.generic_visit(node)
        node.keys = list(map(self._read_above, node.keys))
        return node

    def visit_MatchClass(self, node: ast.MatchClass) -> ast.AST:
        self.generic_visit(node)
        taken = [ast.Constant(len(node.patterns)), *map(ast.Constant, node.kwd_attrs)]
        node.cls = self._read_above(_call("_opbook_pattern", node.cls, *taken))
        return node

    def _read_above(self, value: ast.expr) -> ast.expr:
        if not isinstance(value, ast.Call):
            return value
        name = f"_opbook_{next(self._numbers)}"
        self._above[-1].append(ast.Assign([ast.Name(name, ast.Store())], _call("_opbook_slice", value)))
        return ast.Attribute(ast.Name(name, ast.Load()), "stop", ast.Load())


def _call(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function, ast.Load()), list(arguments), [])
