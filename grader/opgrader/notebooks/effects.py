"""What a statement changes through the notebook's own functions, as `fill(TABLE)` and `@register` do."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from opbook.runners.program import globals_in
from opgrader.notebooks.statements import at_once, mutated_by, root_of


@dataclass(frozen=True)
class _Function:
    parameters: list[str]
    mutated: set[str]  # of its parameters
    changed: set[str]  # of the global names
    uses: frozenset[str]
    gives_a_value: bool


class Effects:
    """Give it each statement in turn. A call that tries an answer out, for its value, changes nothing."""

    def __init__(self) -> None:
        self._functions: dict[str, _Function] = {}
        self._mutators: set[str] = set()  # the methods that change their object, and give no value

    def of(self, statement: ast.stmt) -> set[str]:
        names = mutated_by(statement, self._mutators)
        for node in at_once(statement):
            match node:
                case ast.Call(ast.Name(name), arguments) if function := self._functions.get(name):
                    given = zip(function.parameters, arguments, strict=False)
                    names |= {root_of(argument) for parameter, argument in given if parameter in function.mutated}
                    if not function.gives_a_value or _is_bare(node, statement):
                        names.update(self._changed_through(name))
                case ast.FunctionDef() | ast.ClassDef():
                    for decorator in node.decorator_list:
                        names.update(self._changed_through(root_of(getattr(decorator, "func", decorator))))
        self._learn(statement)
        return names - {""}

    def _learn(self, statement: ast.stmt) -> None:
        if isinstance(statement, ast.FunctionDef):
            self._functions[statement.name] = _described(statement)
        elif isinstance(statement, ast.ClassDef):
            methods = {each.name: _described(each) for each in statement.body if isinstance(each, ast.FunctionDef)}
            self._mutators |= {name for name, each in methods.items() if each.mutated and not each.gives_a_value}

    def _changed_through(self, name: str) -> Iterator[str]:
        waiting, seen = [name], {name}
        for each in waiting:
            if function := self._functions.get(each):
                yield from function.changed
                waiting += function.uses - seen
                seen |= function.uses


def _is_bare(call: ast.Call, statement: ast.stmt) -> bool:
    """Such as `fill(65536)`. It needs nothing but its function, so to run it costs an answer nothing."""
    is_whole = isinstance(statement, ast.Expr) and statement.value is call
    return is_whole and all(isinstance(each, ast.Constant) for each in (*call.args, *(k.value for k in call.keywords)))


@lru_cache(maxsize=1024)  # a text has one tree, however often it is read
def _described(function: ast.FunctionDef) -> _Function:
    nodes, parameters = list(ast.walk(function)), [each.arg for each in function.args.args]
    bodies = [line for node in nodes if isinstance(node, ast.FunctionDef) for line in node.body]
    mutated, uses = set().union(*map(mutated_by, bodies)), globals_in(ast.unparse(function)).deferred
    declared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    gives = any(isinstance(node, ast.Return) and node.value for node in nodes)
    return _Function(parameters, mutated & set(parameters), (mutated & uses) | declared, uses, gives)
