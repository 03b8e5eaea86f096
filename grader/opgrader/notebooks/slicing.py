"""The statements that an answer depends on: a backward slice of all that a notebook or a file has run."""

import ast
import builtins
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from opbook.core.errors import Fault
from opgrader.notebooks.statements import Statement, at_once, mutated_by, root_of, statements_in

_MOST_STEPS = 200_000


class Module:
    """Statements, in the order in which they were run."""

    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self._writers: dict[str, list[int]] = defaultdict(list)  # by name, the statements that set or change it
        self._functions: dict[str, ast.FunctionDef] = {}
        self._starred: list[Statement] = []

    @property
    def names(self) -> list[str]:
        return [name for name, writers in self._writers.items() if writers]

    def add(self, statement: Statement) -> None:
        match statement.node:
            case ast.ImportFrom(names=[ast.alias("*")]):
                self._starred.append(statement)
            case ast.FunctionDef(name) as function:
                self._functions[name] = function
            case ast.stmt() as node if effects := set(self._changed_by_calls(node)) - statement.sets:
                statement = replace(statement, changes=statement.changes | effects)
        for name in statement.sets | statement.changes:
            self._writers[name].append(len(self.statements))
        self.statements.append(statement)

    def slice(self, names: Iterable[str], replaced: Collection[str] = ()) -> list[Statement]:
        """What gives these names their last values. Nothing is taken for the names that are `replaced`."""
        end, kept, seen, unbound = len(self.statements), set(), set(), set()
        # A name, where its value is taken, and when the functions that it leads to are called.
        waiting = [(name, end, end) for name in names]
        for steps, need in enumerate(waiting):
            if steps > _MOST_STEPS:
                raise Fault("limit", "the answer depends on too many statements to be read")
            if need in seen or need[0] in replaced:
                continue
            seen.add(need)
            name, place, called = need
            if not (earlier := bisect_left(self._writers[name], place)):
                unbound.add(name)
                continue
            kept.add(at := self._writers[name][earlier - 1])
            statement = self.statements[at]
            waiting += [(each, called, called) for each in statement.defers]
            waiting += [(each, at, when) for each in statement.reads for when in (at, called)]
            if name not in statement.sets:
                waiting.append((name, at, called))
        return [*self._from_stars(unbound - set(dir(builtins))), *(self.statements[at] for at in sorted(kept))]

    def _from_stars(self, names: set[str]) -> Iterator[Statement]:
        """Each name by itself, so that the rules see what `import *` brings. Those that a module lacks just fail."""
        for star in self._starred:
            for name in sorted(names):
                yield from statements_in("\n" * (star.line - 1) + star.text.replace("*", name))

    def _changed_by_calls(self, node: ast.stmt) -> Iterator[str]:
        """As in `fill(TABLE)` and `build_tables()`. A call that only tries an answer out changes nothing."""
        for call in at_once(node):
            if isinstance(call, ast.Call) and (function := self._functions.get(getattr(call.func, "id", ""))):
                mutated = set().union(*map(mutated_by, function.body))
                given = dict(zip([each.arg for each in function.args.args], call.args, strict=False))
                yield from (root_of(argument) for name, argument in given.items() if name in mutated)
                declared = [name for each in ast.walk(function) if isinstance(each, ast.Global) for name in each.names]
                if isinstance(node, ast.Expr) and not call.args:
                    yield from (*mutated, *declared)
