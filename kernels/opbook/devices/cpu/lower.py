"""Rewrites a kernel into the function that Numba compiles."""

import ast
import copy
import math
from typing import Any

import numba
import numpy as np

from opbook.core.dtypes import DType, cast, f32
from opbook.core.messages import Message
from opbook.core.source import Rewriter, Site, Source
from opbook.devices.cpu import guards, sharing, tiles
from opbook.devices.cpu.definition import Definition, as_helper, is_prange
from opbook.devices.cpu.exp import exp
from opbook.devices.cpu.guards import FAST, SANITIZED
from opbook.devices.cpu.halves import narrow, widen
from opbook.devices.cpu.tile_code import TILE_OPERATIONS

# By identity, since a global may be unhashable.
COMPILED_AS = {id(f32): widen, id(cast): narrow, id(math.exp): exp}

# These make an array of any memory at all, so no check of its indices means anything.
_UNCHECKABLE = {id(f) for f in (np.lib.stride_tricks.as_strided, numba.carray, numba.farray)}
# With one of these, a kernel can tell an element's format without failing to compile.
_SHOW_FORMAT = {"dtype", "itemsize", "nbytes", "strides", "view", "ctypes", "tobytes", "frombuffer", "isinstance"}


class Lowering(Rewriter):
    """The caller binds `helpers`: each global name, with its kernel and whether that may start threads.

    The result's file name is its build. In place of a line, each node has the number of its site, counted from
    `first_site`, so the code does not depend on where the kernel was written.
    """

    def __init__(self, source: Source, build: str, threaded: bool, first_site: int, is_helper: bool) -> None:
        super().__init__(source)
        # Compiled code is kept for good, and must not keep every array of the notebook alive with it.
        needed = {"__name__", "__builtins__"} | {n.id for n in source.nodes if isinstance(n, ast.Name)}
        self.scope = {name: value for name, value in self.scope.items() if name in needed}
        self.filename = self.build = build
        self.threaded, self._first_site, self._is_helper = threaded, first_site, is_helper
        self.helpers: dict[str, tuple[Definition, bool]] = {}
        self.sites: list[Site] = []
        self.has_threads = False
        self._temporaries, self._helper_site, self._in_prange = 0, 0, False
        self._shared_names: set[str] = set()
        self._unsettled: set[str] = set()
        if build == SANITIZED:
            loops = [node for node in source.nodes if isinstance(node, ast.For) and self._is_prange_loop(node)]
            self._shared_names = {name for loop in loops for name in sharing.shared_names(source.tree, loop)}
            self._unsettled = sharing.unsettled_names(source.tree, loops)

    def transform(self) -> None:
        tree = self.tree
        for node in ast.walk(tree):
            if isinstance(node, ast.stmt | ast.expr | ast.arg | ast.keyword | ast.excepthandler | ast.pattern):
                self.sites.append(self.source.site(max(node.lineno, self.source.tree.lineno), _subject(node)))
                node.lineno = node.end_lineno = self._first_site + len(self.sites) - 1
                node.col_offset = node.end_col_offset = 0
        super().transform()
        tree.body[:0] = [_assign(_flag(name), ast.Constant(0)) for name in sorted(self._unsettled)]
        if self.build != FAST and self._is_helper and self._helper_site:
            tree.body.insert(0, ast.Expr(self._hook(guards.descend, self._helper_site)))

    def site(self, node: ast.expr | ast.stmt, about: ast.expr | None = None) -> Site:
        return self.sites[node.lineno - self._first_site]

    def visit_Call(self, node: ast.Call) -> ast.AST:
        callee = self.resolve(node.func)
        if id(callee) in COMPILED_AS:
            node.func = self.provide(ast.unparse(node.func), COMPILED_AS[id(callee)])
        elif id(callee) in TILE_OPERATIONS:
            if callee is tiles.tile and len(node.args) == 1:
                node.args.append(ast.copy_location(ast.Constant(None), node))
            sites: Any = tuple(argument.lineno for argument in node.args)
            node.args.append(ast.Constant(None if self.build == FAST else sites))
            node.func = self.provide(ast.unparse(node.func), TILE_OPERATIONS[id(callee)])
        elif isinstance(callee, DType):
            message = Message("in a kernel, round to {dtype} with cast(array, value)", dtype=callee.name)
            raise self.site(node).fault("compile", message)
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        value = self.resolve(node)
        if value is f32:  # as a dtype: np.zeros(n, f32)
            return self.provide("float32", np.float32)
        if is_prange(value):  # not the head of a loop that gets threads
            return self.provide("range", range)
        if helper := as_helper(value):
            name = self.provide(ast.unparse(node) + ("" if self.threaded else ", on one thread"), None)
            self.helpers[name.id] = helper, self.threaded
            self._helper_site = self._helper_site or node.lineno
            return name
        if id(value) in _UNCHECKABLE and self.build != FAST:
            message = Message("{name} can reach any memory, so only .fast allows it", name=ast.unparse(node))
            raise self.site(node).fault("compile", message)
        if isinstance(node, ast.Name) and node.id in self._unsettled and isinstance(node.ctx, ast.Load):
            return ast.Subscript(ast.Tuple([self._read(node), node], ast.Load()), ast.Constant(1), ast.Load())
        return self.generic_visit(node)

    visit_Attribute = visit_Name

    def visit_Assign(self, node: ast.Assign | ast.AugAssign | ast.AnnAssign) -> list[ast.stmt]:
        statements = [node, *self._settle(node)]
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name) and node.target.id in self._unsettled:
            statements.insert(0, ast.Expr(self._read(node.target)))
        self.generic_visit(node)
        return statements

    visit_AugAssign = visit_AnnAssign = visit_Assign

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, self._in_prange = self._in_prange, False  # its returns do not leave the loop around it
        self.generic_visit(node)
        self._in_prange = outer
        return node

    def visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        self.generic_visit(node)
        if self._in_prange and self.build == SANITIZED:
            return [ast.Expr(self._hook(guards.end_prange)), node]
        return [node]

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        self.generic_visit(node)
        if self.build == FAST:
            return [node]
        start = self._temporary()
        node.body.insert(0, ast.Expr(self._hook(guards.poll, node.lineno, _load(start))))
        return [_assign(start, self._hook(guards.loop_start)), node]

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        if not (self.threaded and self._is_prange_loop(node)):
            self.generic_visit(node)
            node.body[:0] = self._settle(node.target)
            return [node]
        assert isinstance(node.iter, ast.Call)
        private = sorted(sharing.private_names(node) & self._unsettled)
        bounds = [self.visit(bound) for bound in node.iter.args]
        # Threads inside threads abort the process under one of Numba's threading layers.
        self.threaded, self._in_prange = False, True
        node.body = [*self._settle(node.target), *self.visit_all(node.body)]
        self.threaded, self._in_prange = True, False
        node.orelse = self.visit_all(node.orelse)
        return self._sanitized(node, bounds, private) if self.build == SANITIZED else self._on_threads(node, bounds)

    def _on_threads(self, node: ast.For, bounds: list[ast.expr]) -> list[ast.stmt]:
        self.has_threads = True
        # Numba's own counter cannot take a step, and is unsigned, so `max(i, 0)` would be a float.
        counter, setup = self._temporary(), []
        value: ast.expr = self.call("intp", np.intp, _load(counter))
        if len(bounds) == 3:
            steps = self._temporary()
            setup = [_assign(steps, self.call("range", range, *bounds))]
            start, step = (ast.Attribute(_load(steps), a, ast.Load()) for a in ("start", "step"))
            value = ast.BinOp(start, ast.Add(), ast.BinOp(value, ast.Mult(), step))
            bounds = [self.call("len", len, _load(steps))]
        node.body.insert(0, ast.Assign([node.target], value))
        if self.build != FAST:
            node.body.insert(0, ast.Expr(self._hook(guards.poll, node.lineno, guards.PATIENCE)))
        node.target, node.iter = ast.Name(counter, ast.Store()), self.call("prange", numba.prange, *bounds)
        return [*setup, node]

    def _sanitized(self, node: ast.For, bounds: list[ast.expr], private: list[str]) -> list[ast.stmt]:
        """A serial loop that tells shadow memory which iteration is running."""
        # A flag holds 0 while its variable has a value. Otherwise it holds the site of the loop to blame, or -1.
        unset = [
            _assign(_flag(name), ast.Constant(node.lineno if name in self._shared_names else -1)) for name in private
        ]
        steps, counter = self._temporary(), self._temporary()
        begin = ast.Expr(self._hook(guards.begin_iteration, node.lineno, _load(counter)))
        node.body[:0] = [begin, *unset, ast.Assign([node.target], _load(counter))]
        node.target, node.iter = ast.Name(counter, ast.Store()), _load(steps)
        setup = [_assign(steps, self.call("range", range, *bounds)), ast.Expr(self._hook(guards.begin_prange))]
        if node.orelse:
            node.orelse.insert(0, ast.Expr(self._hook(guards.end_prange)))
        return [*setup, node, ast.Expr(self._hook(guards.end_prange)), *copy.deepcopy(unset)]

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        # The container is evaluated a second time, for its type, which must not repeat a call's work.
        has_call = any(isinstance(part, ast.Call) for part in ast.walk(node.value))
        self.generic_visit(node)
        if self.build == FAST and not (has_call or isinstance(node.slice, ast.Slice) or _is_literal(node.slice)):
            index = self._as_value(node.slice)
            node.slice = self.call("index", guards.trusted_index, copy.deepcopy(node.value), index)
        return node

    def _as_value(self, index: ast.expr) -> ast.expr:
        """`i, a:b` is valid only between brackets."""
        if isinstance(index, ast.Tuple):
            return ast.Tuple([self._as_value(part) for part in index.elts], ast.Load())
        if isinstance(index, ast.Slice):
            parts = [index.lower, index.upper] + ([index.step] if index.step else [])
            return self.call("slice", slice, *(part or ast.Constant(None) for part in parts))
        return index

    def _is_prange_loop(self, node: ast.AST) -> bool:
        return isinstance(node, ast.For) and isinstance(node.iter, ast.Call) and is_prange(self.resolve(node.iter.func))

    def sees_format(self) -> bool:
        """Whether the function could tell f32, f16 and bf16 apart."""
        nodes = self.source.nodes
        makers = [np.empty, np.zeros, np.empty_like, np.zeros_like]
        calls = [n for n in nodes if isinstance(n, ast.Call) and any(self.resolve(n.func) is f for f in makers)]
        harmless = {part for call in calls for part in (*call.args[1:], *(word.value for word in call.keywords))}
        return any(getattr(n, "attr", getattr(n, "id", "")) in _SHOW_FORMAT for n in nodes if n not in harmless)

    def _read(self, name: ast.Name) -> ast.expr:
        return self._hook(guards.read_variable, name.lineno, _load(_flag(name.id)))

    def _settle(self, node: ast.AST) -> list[ast.stmt]:
        return [_assign(_flag(name), ast.Constant(0)) for name in sorted(sharing.stored(node) & self._unsettled)]

    def _hook(self, hook: Any, first: int = 0, second: int | ast.expr = 0) -> ast.expr:
        second = ast.Constant(second) if isinstance(second, int) else second
        return self.call(hook.__name__, hook, ast.Constant(first), second)

    def _temporary(self) -> str:
        self._temporaries += 1
        return f"_opbook_{self._temporaries}"


def _subject(node: ast.AST) -> str:
    """The array or variable that a fault at this node is about."""
    match node:
        case ast.Subscript(subject) | ast.Call(ast.Attribute(subject, "fill")) | (ast.Name() as subject):
            return ast.unparse(subject)
    return ""


def _flag(name: str) -> str:
    return f"_opbook_unset_{name}"


def _load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def _assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _is_literal(node: ast.expr) -> bool:
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)
