"""Checks each attribute that a script or a model reads or sets, since its text cannot show whose that is."""

import sys
import typing
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from types import (
    AsyncGeneratorType,
    CodeType,
    CoroutineType,
    FrameType,
    FunctionType,
    GeneratorType,
    GenericAlias,
    MappingProxyType,
    MethodType,
    ModuleType,
    TracebackType,
)
from typing import Any, NoReturn, TypeVar

import numpy as np

from opbook import Checkpoint, Group, Kernel, Machine, Pointer, Tensor
from opbook.core.errors import Fault
from opbook.core.machine import Memory
from opbook.core.messages import Message, Text
from opbook.inference.memory import Block
from opbook.inference.ops import Ops
from opbook.runners import raw_memory, templates
from opbook.runners.rules import SPECIAL, is_reserved

T = TypeVar("T")

# By class, the public attributes that are opbook's alone, as all of its private ones are.
_INNER: dict[type, tuple[str, ...]] = {
    Ops: ("allocator", "guard", "listening", "memory", "note", "port", "retire"),
    Block: ("elements", "pool", "runtime"),
    **dict.fromkeys([Checkpoint, Group, Machine, Memory], ()),
}
_OF_A_KERNEL = ("python", "source")  # which would run its text unguarded
_READABLE = SPECIAL | {"__name__", "__qualname__", "__doc__", "__module__", "__cause__", "__context__", "__version__"}
# Called on an object that exists, these would rewrite or free it. The last gives NumPy's own class of arrays.
_MAKING = ("__init__", "__post_init__", "__new__", "__del__", "__class_getitem__")
_OF_A_NAMED_TUPLE = ("_asdict", "_fields", "_make", "_replace")
_MATCH_THEMSELVES = (bool, bytearray, bytes, dict, float, frozenset, int, list, set, str, tuple)  # as in `int(n)`
_ALIASES = (GenericAlias, typing._BaseGenericAlias)  # type: ignore[attr-defined]
_OF_AN_IMITATION = ({"storage", "strides"}, {"device", "address"})
_INSIDES = (FrameType, CodeType, TracebackType)
_TO_RAW_MEMORY = ("cffi", "ctypes", "attrname")  # the last, of a cached_property, could give an object any special name

forbidden: set[str] = set()  # by the task. Its text is read for them too, but that does not show a `getattr`


class Refusal(Fault, AttributeError):
    """An AttributeError too, for a library that asks an object what it has."""


def refuse(name: Text) -> NoReturn:
    raise Refusal("forbidden", Message("{name} is not allowed here: the work is yours to do", name=name))


def sealed(*inner: str) -> Callable[[type[T]], type[T]]:
    """Decorates a class that an answer is given, to hide these attributes and its private ones."""

    def seal(cls: type[T]) -> type[T]:
        _INNER[cls] = inner
        return cls

    return seal


def install(names: Iterable[str] = ()) -> None:
    """From now on, not even a library reads opbook's inner attributes for an answer."""
    forbidden.update(names)

    def guard(inner: tuple[str, ...]) -> Callable[[Any, str], Any]:
        def get(self: Any, name: str) -> Any:
            if name in inner or (name[0] == "_" and name != "__class__"):
                _require_opbook(name)
            return object.__getattribute__(self, name)

        return get

    def only_for_opbook(method: Callable[..., Any], name: str) -> Callable[..., Any]:
        def checked(*given: Any, **named: Any) -> Any:
            _require_opbook(name)
            return method(*given, **named)

        return checked

    for holder in (Ops, Block):  # a library's `type(value)(...)` would make one out of the answer's parts
        holder.__init__ = only_for_opbook(holder.__init__, holder.__name__)  # type: ignore[method-assign]
    for cls, inner in _INNER.items():
        cls.__getattribute__ = guard(inner)  # type: ignore[method-assign, assignment]
    for cls in (*_INNER, Kernel):
        cls.__init_subclass__ = classmethod(_no_subclass)  # type: ignore[method-assign, assignment]
    Kernel.python = only_for_opbook(Kernel.python, "python")  # type: ignore[method-assign]


def _require_opbook(name: str) -> None:
    """Refuses `name`, unless it is opbook's own code that has called the caller."""
    caller = sys._getframe(2).f_globals.get("__name__", "")
    if caller.partition(".")[0] != "opbook" or caller == __name__:
        refuse(name)


def _no_subclass(cls: type) -> None:
    """It could put objects of its own in the place of the inner ones."""
    base = next(each for each in cls.__mro__ if each in (*_INNER, Kernel))
    refuse(Message("a subclass of {name}", name=base.__name__))


def is_own(cls: Any) -> bool:
    """Whether this is a class that the answer has defined."""
    return isinstance(cls, type) and cls.__module__ == "__main__"


def require_genuine(value: Any) -> None:
    """Refuses an imitation of a tensor or a pointer, which could tell a script one thing and then another."""
    passes_for_one = isinstance(value, Tensor | Pointer) or (
        is_own(type(value)) and any(names <= set(dir(value)) for names in _OF_AN_IMITATION)
    )
    if passes_for_one and (own := next(filter(is_own, map(type, _parts_of(value))), None)):
        refuse(Message("your own class {name}, as a tensor, a pointer or a part of one,", name=own.__name__))


def _parts_of(value: Any) -> list[Any]:
    if isinstance(value, Tensor):
        return [value, value.offset, *value.shape, *value.strides, value.storage, *_parts_of(value.storage.pointer)]
    return [value, value.device, value.address] if isinstance(value, Pointer) else [value]


def read(owner: Any, name: str) -> Any:
    """What a dot means in an answer."""
    if type(name) is not str:
        raise TypeError(Message("an attribute's name is a string"))
    while isinstance(owner, (MethodType, *_ALIASES)) and not is_reserved(name):  # these pass a read on
        owner = owner.__func__ if type(owner) is MethodType else owner.__origin__
    admitted(owner)
    if name == "__class__":
        return type_of(owner)
    if name == "__dict__" and is_own(type(owner)) and not isinstance(owner, tuple(_INNER)):
        return MappingProxyType(vars(owner))
    if name == "__setattr__" and owner is object:  # as a frozen dataclass needs
        return _set_frozen
    if name == "fast" and type(owner) is Kernel:  # which would check no index
        return owner
    if _is_hidden(owner, name):
        refuse(name)
    value = admitted(getattr(owner, name))
    if name in _MAKING and not is_own(_class_behind(owner)):
        return _only_on_its_own(name, value) if isinstance(owner, type) else refuse(name)
    if name == "data":
        raw_memory.require_numbers(owner)
    if name in forbidden and not _is_defined_by_the_answer(owner, name):
        refuse(name)
    if isinstance(owner, type):
        value = _only_for_instances(owner, name, value)
    elif type(value) is list and isinstance(owner, tuple(_INNER)):  # such as a log, which is a check's evidence
        value = value.copy()
    if name in raw_memory.ON_BUFFERS and not isinstance(owner, ModuleType) and callable(value):
        return raw_memory.on_numbers(value)
    return templates.reading_with(read, value) if name in templates.METHODS else value


def _is_defined_by_the_answer(owner: Any, name: str) -> bool:
    cls = owner if isinstance(owner, type) else type(owner)
    home = next((each for each in cls.__mro__ if name in vars(each)), None)
    return is_own(home) if home else is_own(cls) and name in getattr(owner, "__dict__", ())


def _set_frozen(owner: Any, name: str, value: Any) -> None:
    if not is_own(type(owner)):
        refuse(Message("setting {name}", name=str(name)))
    object.__setattr__(changeable(owner, name), name, value)


def _only_on_its_own(name: str, method: Any) -> Callable[..., Any]:
    return lambda first, /, *given, **named: (
        method(first, *given, **named) if is_own(first) or is_own(type(first)) else refuse(name)
    )


def making_its_own(new: Callable[..., Any]) -> Callable[..., Any]:
    """An answer's `__new__`. Libraries such as `copy` and `enum` set attributes of whatever that returns."""

    def checked(*given: Any, **named: Any) -> Any:
        cls = type(made := new(*given, **named))
        if not is_own(cls) and not any(cls is each for each in _MATCH_THEMSELVES):  # those have no attributes to set
            refuse("a __new__ that gives an object of a class that is not yours")
        return made

    return checked


def _is_opbooks(cls: type) -> bool:
    return cls.__module__.partition(".")[0] == "opbook"


def _only_for_instances(cls: type, name: str, value: Any) -> Any:
    """A class's attribute. One of opbook's methods, on an object of the answer's, would hand it what is hidden."""
    home = next((each for each in cls.__mro__ if name in vars(each)), object)
    if not _is_opbooks(home) or not isinstance(vars(home)[name], FunctionType | property | cached_property):
        return value
    if not isinstance(value, FunctionType):
        refuse(name)
    return lambda self, /, *given, **named: (
        value(self, *given, **named) if issubclass(type(self), home) else refuse(name)
    )


@cache
def _names_in(cls: type) -> frozenset[str]:
    """The attributes and global names that a class's own methods mention."""
    methods = [getattr(each, "fget", each) for home in cls.__mro__ for each in vars(home).values()]
    return frozenset(name for each in methods if isinstance(each, FunctionType) for name in each.__code__.co_names)


def _class_behind(owner: Any) -> type:
    return owner.__self_class__ if type(owner) is super else type(owner)  # type: ignore[attr-defined]


def _is_hidden(owner: Any, name: str) -> bool:
    cls = owner if isinstance(owner, type) else _class_behind(owner)
    if any(issubclass(cls, each) and (name in inner or name[0] == "_") for each, inner in _INNER.items()):
        return name != "__name__"
    if is_reserved(name):
        return name not in _READABLE
    if name.startswith("_"):
        homes = [each for each in cls.__mro__ if name in vars(each)]
        if homes:
            return not is_own(homes[0]) and name not in _OF_A_NAMED_TUPLE
        # An answer may keep notes of its own on one of opbook's objects, such as a request.
        return not is_own(cls) and (not _is_opbooks(cls) or cls is Kernel or name in _names_in(cls))
    if name == "obj":  # whatever lacked the attribute, which may be one of a library's own objects
        return issubclass(cls, AttributeError)
    if isinstance(owner, GeneratorType | CoroutineType | AsyncGeneratorType):
        return name not in ("close", "send", "throw")
    return (name in _TO_RAW_MEMORY and not is_own(cls)) or (cls is Kernel and name in _OF_A_KERNEL) or name == "mro"


def admitted(value: Any) -> Any:
    """A value as an answer may have it: never a real module, a frame, or a class that makes classes or raw arrays."""
    if isinstance(value, type):
        if issubclass(value, np.ndarray):
            return ndarray
        if value is type:
            refuse("type")
        if value is Ops or value is Block:  # one that the answer made would be given a tensor's elements
            return object
    elif isinstance(value, _INSIDES) or (isinstance(value, ModuleType) and not value.__name__.startswith("<")):
        refuse(getattr(value, "__name__", type(value).__name__))
    return value


def changeable(owner: Any, name: str) -> Any:
    """`owner`, if the answer may set this attribute of it."""
    cls = type(owner)
    is_code = cls is FunctionType and owner.__globals__.get("__name__") != "__main__"
    is_shared = is_code or isinstance(owner, ModuleType) or (isinstance(owner, type) and not is_own(owner))
    lays_out = isinstance(owner, np.ndarray) and (name == "strides" or (name == "shape" and "reshape" in forbidden))
    if is_shared or lays_out or isinstance(owner, (*_INNER, Kernel)):
        refuse(Message("setting {name}", name=str(name)))
    if type(name) is not str or name in ("__module__", "__class__", "__new__") or _is_hidden(owner, name):
        refuse(Message("setting {name}", name=str(name)))
    return owner


class _AnyArray(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, np.ndarray)

    def __getitem__(cls, _: Any) -> type:
        return cls

    def __getattr__(cls, name: str) -> Any:
        return refuse(name) if name.startswith("_") or name in ("strides", "ctypes") else getattr(np.ndarray, name)


class ndarray(metaclass=_AnyArray):
    """NumPy's, but that it takes no strides: with them, NumPy would do the work of `1-runtime`."""

    def __new__(cls, *given: Any, **named: Any) -> Any:
        if any(strides is not None for strides in (*given[4:5], named.get("strides"))):
            refuse("an array with strides of its own")
        has_a_buffer = any(buffer is not None for buffer in (*given[2:3], named.get("buffer")))
        return (raw_memory.on_numbers(np.ndarray) if has_a_buffer else np.ndarray)(*given, **named)


def type_of(value: Any) -> type:
    is_code = isinstance(value, (type, FunctionType, ModuleType, *_INSIDES))
    return object if is_code or issubclass(cls := type(value), type) else admitted(cls)


def _for_a_pattern(cls: type, positional: int, *keywords: str) -> type:
    """Stands for a class in a pattern, and refuses what a dot could not read."""
    if not keywords and (not positional or any(cls is each for each in _MATCH_THEMSELVES)):
        return cls
    fields = tuple(getattr(cls, "__match_args__", ()))

    def is_instance(_: type, subject: Any) -> bool:
        if not isinstance(subject, cls):
            return False
        for name in (*fields[:positional], *keywords):
            # Python binds the real attribute, so it must be one that `read` gives as it is.
            if is_reserved(name) or isinstance(subject, (str, type, super, Kernel, *_INNER)):
                refuse(name)
            if hasattr(subject, name) and callable(value := read(subject, name)) and value != getattr(subject, name):
                refuse(name)
        return True

    return type("Pattern", (type,), {"__instancecheck__": is_instance})("Pattern", (), {"__match_args__": fields})


BUILT_INS: dict[str, Any] = {"_opbook_changeable": changeable, "_opbook_read": read, "type": type_of}
BUILT_INS |= {"_opbook_new": making_its_own, "_opbook_pattern": _for_a_pattern}
BUILT_INS |= {"_opbook_slice": slice}  # a slice gives a value a dotted name
