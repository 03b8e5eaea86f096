"""Which variables a `prange` loop cannot hand from one iteration to another."""

import ast
from collections import Counter


def private_names(loop: ast.For) -> set[str]:
    """Those that its body assigns, other than running totals, which Numba combines across threads."""
    nodes = [node for statement in loop.body for node in ast.walk(statement)]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    mentions = Counter(name.id for name in names)
    mentions.subtract(name for node in nodes for name in _total_mentions(node))
    assigned = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    counters = {node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)}
    return {name for name in assigned - counters if mentions[name]}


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
