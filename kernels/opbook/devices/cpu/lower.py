"""Rewrites a kernel into the function that Numba compiles."""

import ast
import copy
import math

import numba
import numpy as np

from opbook.core.dtypes import DType, cast, f32
from opbook.core.source import Rewriter, Source
from opbook.devices.cpu import guards
from opbook.devices.cpu.exp import exp
from opbook.devices.cpu.halves import narrow, widen
from opbook.devices.cpu.indexing import indexes_memory
from opbook.devices.cpu.kernel import Kernel, as_kernel, is_prange

# By identity, since a global may be unhashable.
COMPILED_AS = {id(f32): widen, id(cast): narrow, id(math.exp): exp}


class Lowering(Rewriter):
    """The caller binds `helpers`: each global name, with its kernel and whether that may start threads."""

    def __init__(self, source: Source, checked: bool, threaded: bool) -> None:
        super().__init__(source)
        # Compiled code is kept for good, and must not keep every array of the notebook alive with it.
        needed = {"__name__", "__builtins__"} | {n.id for n in ast.walk(source.tree) if isinstance(n, ast.Name)}
        self.scope = {name: value for name, value in self.scope.items() if name in needed}
        self.checked, self.threaded = checked, threaded
        self.helpers: dict[str, tuple[Kernel, bool]] = {}
        self.has_threads = False
        self._temporaries = 0

    def visit_Call(self, node: ast.Call) -> ast.expr:
        callee = self.resolve(node.func)
        if id(callee) in COMPILED_AS:
            node.func = self.provide(ast.unparse(node.func), COMPILED_AS[id(callee)])
        elif isinstance(callee, DType):
            raise self.site(node).fault("compile", f"in a kernel, round to {callee} with cast(array, value)")
        self.generic_visit(node)
        if self.checked and (callee is np.empty or callee is np.empty_like):
            return ast.copy_location(self.call("spoil", guards.spoil, node), node)
        return node

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        value = self.resolve(node)
        if value is f32:  # as a dtype: np.zeros(n, f32)
            return self.provide("float32", np.float32)
        if is_prange(value):  # not the head of a loop that gets threads
            return self.provide("range", range)
        if helper := as_kernel(value):
            name = self.provide(ast.unparse(node) + ("" if self.threaded else ", on one thread"), None)
            self.helpers[name.id] = helper, self.threaded
            return name
        return self.generic_visit(node)

    visit_Attribute = visit_Name

    def visit_For(self, node: ast.For) -> ast.AST | list[ast.stmt]:
        head = node.iter
        if not (self.threaded and isinstance(head, ast.Call) and is_prange(self.resolve(head.func))):
            return self.generic_visit(node)
        # Threads inside threads abort the process under one of Numba's threading layers.
        self.threaded, self.has_threads = False, True
        body = self.visit_all(node.body)
        self.threaded = True
        # Numba's own counter cannot take a step, and is unsigned, so `max(i, 0)` would be a float.
        bounds, counter, setup = [self.visit(bound) for bound in head.args], self._temporary(), []
        value: ast.expr = self.call("intp", np.intp, ast.Name(counter, ast.Load()))
        if len(bounds) == 3:
            steps = self._temporary()
            setup = [_assign(ast.Name(steps, ast.Store()), self.call("range", range, *bounds), node)]
            start, step = (ast.Attribute(ast.Name(steps, ast.Load()), a, ast.Load()) for a in ("start", "step"))
            value = ast.BinOp(start, ast.Add(), ast.BinOp(value, ast.Mult(), step))
            bounds = [self.call("len", len, ast.Name(steps, ast.Load()))]
        node.body = [_assign(node.target, value, node), *body]
        node.target, node.iter = ast.Name(counter, ast.Store()), self.call("prange", numba.prange, *bounds)
        node.orelse = self.visit_all(node.orelse)
        return [*setup, node]

    def visit_While(self, node: ast.While) -> ast.AST:
        self.generic_visit(node)
        if self.checked:
            site = ast.Constant(guards.number(self.site(node)))
            stop = ast.UnaryOp(ast.Not(), self.call("may_continue", guards.may_continue, site))
            node.body.insert(0, ast.copy_location(ast.If(stop, [ast.Break()], []), node))
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        site = self.site(node, node.value)
        # The guard evaluates the container a second time, which must not repeat a helper's work.
        calls_helper = any(as_kernel(self.resolve(part)) for part in ast.walk(node.value))
        self.generic_visit(node)
        if calls_helper or not indexes_memory(node) or isinstance(node.slice, ast.Slice):
            return node
        literal = _is_literal(node.slice)
        arguments = copy.deepcopy(node.value), self._as_value(node.slice)
        if not self.checked:
            node.slice = node.slice if literal else self.call("index", guards.trusted_index, *arguments)
            return node
        guard = self.call("index", guards.checked_index, *arguments, ast.Constant(guards.number(site)))
        if literal and isinstance(node.ctx, ast.Load):
            # The container may be a tuple of mixed types, whose index has to stay a literal.
            both = ast.Tuple([guard, node], ast.Load())
            return ast.copy_location(ast.Subscript(both, ast.Constant(1), ast.Load()), node)
        node.slice = guard
        return node

    def _as_value(self, index: ast.expr) -> ast.expr:
        """`i, a:b` is valid only between brackets."""
        if isinstance(index, ast.Tuple):
            return ast.Tuple([self._as_value(part) for part in index.elts], ast.Load())
        if isinstance(index, ast.Slice):
            parts = [index.lower, index.upper] + ([index.step] if index.step else [])
            return self.call("slice", slice, *(part or ast.Constant(None) for part in parts))
        return index

    def _temporary(self) -> str:
        self._temporaries += 1
        return f"_opbook_{self._temporaries}"


def _assign(target: ast.expr, value: ast.expr, at: ast.AST) -> ast.stmt:
    return ast.copy_location(ast.Assign([target], value), at)


def _is_literal(node: ast.expr) -> bool:
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)
