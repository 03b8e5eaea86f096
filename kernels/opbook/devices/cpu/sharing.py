"""Which variables a `prange` loop cannot hand from one iteration to another."""

import ast
from collections import Counter
from typing import Any


def private_names(loop: ast.For) -> set[str]:
    """Those that its body assigns, other than running totals, which Numba combines across threads."""
    nodes = [node for statement in loop.body for node in ast.walk(statement)]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    mentions = Counter(name.id for name in names)
    mentions.subtract(name for node in nodes for name in _total_mentions(node))
    assigned = {name for statement in loop.body for name in stored(statement)}
    return {name for name in assigned - stored(loop.target) if mentions[name]}


def shared_names(function: ast.AST, loop: ast.For) -> set[str]:
    """The loop's private names that the rest of the function also uses."""
    inside = set(ast.walk(loop))
    nodes = [node for node in ast.walk(function) if isinstance(node, ast.Name | ast.arg) and node not in inside]
    return private_names(loop) & {node.id if isinstance(node, ast.Name) else node.arg for node in nodes}


def stored(node: ast.AST) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store)}


def unsettled_names(function: Any, loops: list[ast.For]) -> set[str]:
    """The private names of `loops` that some path may read before its own iteration has assigned them."""
    private = {loop: private_names(loop) for loop in loops}
    unsettled: set[str] = set()

    def read(node: ast.AST, assigned: set[str]) -> None:
        names = [name for name in ast.walk(node) if isinstance(name, ast.Name)]
        unsettled.update(
            {n.id for n in names if isinstance(n.ctx, ast.Load) or isinstance(node, ast.AugAssign)} - assigned
        )

    def follow(block: list[ast.stmt], assigned: set[str]) -> set[str]:
        for node in block:
            if isinstance(node, ast.If):
                read(node.test, assigned)
                assigned = follow(node.body, assigned) & follow(node.orelse, assigned)
            elif isinstance(node, ast.For | ast.While):
                assigned = assigned.difference(*(private[loop] for loop in ast.walk(node) if loop in private))
                read(node.iter if isinstance(node, ast.For) else node.test, assigned)
                follow(node.body, assigned | (stored(node.target) if isinstance(node, ast.For) else set()))
                follow(node.orelse, assigned)
            else:
                read(node, assigned)
                assigned = assigned | stored(node)
        return assigned

    follow(function.body, {argument.arg for argument in function.args.args})
    # A name that is bound in the middle of an expression is left to the tracer.
    inner = [stored(node.target) for node in ast.walk(function) if isinstance(node, ast.comprehension | ast.NamedExpr)]
    return unsettled.difference(*inner) & {name for names in private.values() for name in names}


def _total_mentions(node: ast.AST) -> list[str]:
    """Each mention of `t` in `t += x`, `t = t + x` or `t = max(t, x)`."""
    match node:
        case ast.AugAssign(ast.Name(name), ast.Add() | ast.Sub() | ast.Mult() | ast.Div()):
            return [name]
        case ast.Assign([ast.Name(name)], ast.BinOp(left, ast.Add() | ast.Mult(), right)):
            operands = [left, right]
        case ast.Assign([ast.Name(name)], ast.BinOp(left, ast.Sub() | ast.Div(), _)):
            operands = [left]
        case ast.Assign([ast.Name(name)], ast.Call(ast.Name("max" | "min"), operands)):
            pass
        case _:
            return []
    return [name, name] if any(isinstance(o, ast.Name) and o.id == name for o in operands) else []
