"""What an answer may use. Its text is held against the rules before any of it runs."""

import ast
import builtins
import importlib.util
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from opbook.core.errors import Fault
from opbook.core.messages import Message, verbatim
from opbook.runners.program import UNPARSABLE, Guard, Program, Statement, bound_name, globals_in, tree_of

_PARTS = ("core", "ops", "native", "devices", "inference", "runners")
# These hold the references. They cannot be imported in a runner, nor read in the sandbox.
OUT_OF_REACH = ("opgrader", "torch", "transformers", "scipy", "jax", "cupy", "tensorflow")
# Of opbook, an answer has only the names that the package itself gives.
_NEVER = (*OUT_OF_REACH, "ctypes", "cffi", *(f"opbook.{part}" for part in _PARTS))

# Any other, such as __getattr__ or __annotations__, could steer a library's code.
_SPECIAL = verbatim("""
    init post_init new init_subclass class_getitem del call repr str format len iter next reversed getitem
    setitem delitem missing contains enter exit bool int float index hash eq ne lt le gt ge neg abs copy slots add sub
    mul truediv floordiv mod matmul and or xor radd rsub rmul iadd isub imul
""")
SPECIAL = frozenset(f"__{name}__" for name in _SPECIAL.split())
FIELD_WITH_A_PATH = re.compile(r"\{[^}:!]*[.\[]")

Origins = dict[str, set[str]]  # by name, the dotted paths that it was imported from


def is_reserved(name: str) -> bool:
    """Whether a name is reserved by Python, or by opbook, which adds variables to an answer as it is built."""
    return name.startswith("_opbook") or (name.startswith("__") and name.endswith("__") and name.strip("_") != "")


@dataclass(frozen=True)
class AllowList:
    """All that an answer can reach, if it is to be built from its text."""

    members: Mapping[str, frozenset[str]]  # by module
    built_ins: Mapping[str, Any]
    hidden_attributes: frozenset[str]  # of the objects that those lead to, besides the reserved ones
    substitutes: Mapping[str, ModuleType] = field(default_factory=dict)  # for a module that leads too far
    reads_annotations: bool = False  # as Triton's compiler does
    guard: Guard | None = None  # with one, modules and attributes are checked as they are used, and not in the text
    # Prepares the process before an answer is loaded. It is given the names that the task forbids.
    prepare: Callable[[Iterable[str]], None] = lambda _: None

    def hides(self, attribute: str) -> bool:
        return attribute in self.hidden_attributes or is_reserved(attribute)

    def allows(self, path: str) -> bool:
        module, _, rest = path.partition(".")
        member, *attributes = rest.split(".")
        if module not in self.members or not member.isidentifier():
            return False
        if any(map(self.hides, attributes)):
            return False
        if member in self.members[module]:
            return True
        # A name that the module lacks is a slip, which is reported when it is reached.
        return not member.startswith("_") and not self.hides(member) and _lacks(module, member)

    def import_module(self, name: str, _: Any = None, __: Any = None, wanted: Any = (), *___: Any) -> ModuleType:
        if name.startswith("numpy._"):  # as NumPy's own methods do, which then look in sys.modules
            importlib.import_module(name)
            return ModuleType(name)
        package, *inner = name.split(".")
        if package not in self.members or (inner and package not in self.substitutes):
            raise ImportError(Message("{name} is not allowed here", name=name))
        found = top = self.substitutes.get(package) or importlib.import_module(package)
        for part in inner:
            if not isinstance(found := vars(found).get(part), ModuleType):  # type: ignore[assignment]
                raise ImportError(Message("{name} is not allowed here", name=name))
        return found if wanted else top


def _lacks(module: str, member: str) -> bool:
    if module in OUT_OF_REACH:
        return False
    imported = importlib.import_module(module)
    is_package = hasattr(imported, "__path__")
    return not hasattr(imported, member) and not (is_package and importlib.util.find_spec(f"{module}.{member}"))


@dataclass(frozen=True)
class Rules:
    reason: str
    names: tuple[str, ...] = ()  # of methods and libraries' functions that are forbidden; "@" is the operator
    only: AllowList | None = None

    def check(self, program: Program) -> None:
        """Raises a `forbidden` Fault at the first line that breaks a rule."""
        imports = []
        for statements in program.values():
            trees = {(line, text): tree for line, text in statements if (tree := _parsed((line, text)))}
            assigned = {name for _, text in trees for name in globals_in(text).assigned}
            origins: Origins = defaultdict(set)
            for statement, tree in trees.items():
                for node, name, path in _imports(tree):
                    if path.partition(".")[0] not in program:
                        origins[name].add(path)
                        imports.append((statement, node, path))
            for statement, tree in trees.items():
                if breach := next(self._breaches(tree, statement[1], origins, assigned), None):
                    raise self._fault(statement, *breach)
        # After the uses, which are the better lines to show.
        for statement, node, path in imports:
            if self._forbids(path) and not (self.only and path in self.only.members):
                raise self._fault(statement, node, path)

    def _breaches(self, tree: ast.AST, text: str, origins: Origins, assigned: set[str]) -> Iterator[tuple[Any, str]]:
        names = globals_in(text)
        outer = names.read | names.deferred | {name for _, name, _ in _imports(tree)}
        stored = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        waiting, own_object = [tree], None if "self" in stored else "self"
        is_guarded = bool(self.only and self.only.guard)
        for node in waiting:
            root, *attributes = _dotted(node)
            if root in outer and root in origins and isinstance(node, ast.Name | ast.Attribute):
                paths = (".".join([origin, *attributes]) for origin in origins[root])
                changes_it = self.only and not is_guarded and attributes and not isinstance(node.ctx, ast.Load)
                if changes_it or any(map(self._forbids, paths)):
                    yield node, ast.unparse(node)
                continue
            match node:
                case ast.BinOp(op=ast.MatMult()) | ast.AugAssign(op=ast.MatMult()) if "@" in self.names:
                    yield node, "@"
                case ast.Attribute(ast.Constant(str(template)), "format") if not FIELD_WITH_A_PATH.search(template):
                    pass
                case ast.Attribute(owner, name) if self._forbids_attribute(name, _dotted(owner) == [own_object]):
                    yield node, ast.unparse(node)
                case ast.Name(name) if name in self.names and name in outer - assigned and hasattr(builtins, name):
                    yield node, name
                case ast.Name(name, ast.Load()) if self.only:
                    is_built_in = name in outer and name not in assigned and hasattr(builtins, name)
                    is_known = name in self.only.built_ins and not name.startswith("_")
                    is_exempt = name in ("__name__", "__debug__") or (is_guarded and name == "__import__")
                    if not is_exempt and (is_reserved(name) or (is_built_in and not is_known)):
                        yield node, name
                case _ if self.only:
                    yield from _reflection_in(node, is_guarded)
            inert = getattr(node, "annotation", None), getattr(node, "returns", None), *_only_tested_for(node)
            if self.only and self.only.reads_annotations:
                parts = (each for part in inert[:2] if part for each in ast.walk(part))
                named = ((each, getattr(each, "attr", None) or getattr(each, "id", "")) for each in parts)
                yield from ((each, name) for each, name in named if self.only.hides(name))
            waiting += [child for child in ast.iter_child_nodes(node) if child not in inert]

    def _forbids(self, path: str) -> bool:
        if any(part in self.names for part in path.split(".")[1:]):
            return True
        if self.only and not self.only.guard:
            return not self.only.allows(path)
        return any(f"{path}.".startswith(f"{module}.") for module in _NEVER)

    def _forbids_attribute(self, name: str, is_own: bool) -> bool:
        if self.only and not self.only.guard:
            return name in self.names or self.only.hides(name)
        return name in self.names and not is_own

    def _fault(self, statement: Statement, node: Any, what: str) -> Fault:
        message = Message("{what} is not allowed here: {reason}", what=what, reason=self.reason)
        return Fault("forbidden", message, node.lineno, statement[1].split("\n")[node.lineno - statement[0]].strip())


def _reflection_in(node: ast.AST, is_guarded: bool) -> Iterator[tuple[ast.AST, str]]:
    """The ways, other than a dot, to read an attribute or to make one that Python treats specially."""
    match node:
        case ast.AsyncFunctionDef():
            yield node, "async def"
        case ast.MatchClass() if not is_guarded and (node.patterns or node.kwd_attrs):
            yield node, ast.unparse(node)
        case ast.ClassDef() if not is_guarded:
            yield from ((each, ast.unparse(each)) for each in node.keywords)
            methods = {inner for each in node.body if isinstance(each, ast.FunctionDef) for inner in ast.walk(each)}
            # It would make a module an attribute, out of sight of the rules on modules.
            yield from ((each, ast.unparse(each)) for each, _, _ in _imports(node) if each not in methods)
    for bound in (getattr(node, part, None) for part in ("id", "name", "asname", "arg", "rest")):
        is_unchecked = bound == "__new__" and not isinstance(node, ast.FunctionDef)  # a guard is added to a `def`
        if isinstance(bound, str) and (
            (is_reserved(bound) and bound not in SPECIAL) or bound in ("isinstance", "getattr") or is_unchecked
        ):
            yield node, bound


def _only_tested_for(node: ast.AST) -> list[ast.AST]:
    """The `np.ndarray` of an `isinstance`. Called, it could make an array of any memory."""
    match node:
        case ast.Call(ast.Name("isinstance"), [ast.expr(), ast.Attribute(ast.Name(), "ndarray") as kind]):
            return [kind]
    return []


def _parsed(statement: Statement) -> ast.Module | None:
    """A statement's tree, or None if it cannot run."""
    try:
        return tree_of(statement)
    except UNPARSABLE:
        return None


def _imports(tree: ast.AST) -> Iterator[tuple[ast.stmt, str, str]]:
    """Each import, with the name that it binds and the dotted path of what that then is."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from ((node, bound_name(alias), f"{node.module}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Import):
            for alias in node.names:
                yield node, bound_name(alias), alias.name if alias.asname else bound_name(alias)


def _dotted(node: ast.AST) -> list[str]:
    """`a.b.c` as its names. The first is "" if the expression begins with anything else."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    return [node.id if isinstance(node, ast.Name) else "", *attributes]
