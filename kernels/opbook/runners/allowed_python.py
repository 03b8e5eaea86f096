"""The allow-list of scripts and models: ordinary Python, less the ways into the process that records it.

What is not listed is refused only where it is used, so a leftover that never runs costs nothing.
"""

import abc
import builtins
import contextlib
import copy
import dataclasses
import enum
import functools
import importlib
import re
import struct
import sys
import typing
from collections.abc import Callable, Iterable
from functools import cache
from types import FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

import opbook
from opbook import Kernel
from opbook.core.messages import Message, verbatim
from opbook.runners import guards, raw_memory
from opbook.runners.add_guards import guarded
from opbook.runners.allowed import NUMBA, SAFE_BUILT_INS, SUBSTITUTES, substitute, words
from opbook.runners.rules import SPECIAL, AllowList, is_reserved

# By module, the names that are left out: they run text, read attributes, or give an array any strides.
_ALL_BUT = dict.fromkeys(
    words("""array bisect cmath collections.abc datetime decimal errno fractions glob hashlib heapq io
        itertools json math ml_dtypes mmap numbers numpy.linalg numpy.random os.path pathlib pprint queue
        random re statistics struct textwrap time uuid zlib"""),
    "",
) | {
    "collections": "UserString",
    "contextlib": "redirect_stderr redirect_stdout",
    "numpy": "genfromtxt info load show_config show_runtime test",
    "opbook": verbatim("Replay simulate_triton stored_weights"),
    "operator": "",
    "string": "Formatter",
    "typing": "ForwardRef dataclass_transform get_args get_origin get_type_hints",
    "weakref": "proxy",
}
_ONLY = {
    "abc": "ABC abstractmethod",
    "concurrent": "",
    "concurrent.futures": "ThreadPoolExecutor as_completed",
    "dataclasses": "InitVar KW_ONLY MISSING asdict astuple field fields is_dataclass replace",
    "enum": "Enum Flag IntEnum IntFlag StrEnum auto unique",
    "functools": "cache cached_property cmp_to_key lru_cache partial reduce total_ordering",
    "gc": "collect",
    "numpy.lib": "",
    "numpy.lib.stride_tricks": "sliding_window_view",
    "numpy.testing": "assert_allclose assert_almost_equal assert_array_equal assert_equal",
    "os": "O_RDONLY PathLike SEEK_CUR SEEK_END SEEK_SET close cpu_count fspath fstat listdir open pread read scandir "
    "sep stat walk",
    "sys": "byteorder float_info getsizeof maxsize platform version_info",
    "threading": "Condition Event Lock RLock Thread",
    "traceback": "format_exc print_exc",
    "warnings": "catch_warnings filterwarnings simplefilter",
}
_OF_ANY_CLASS = words("""
    __module__ __qualname__ __doc__ __annotations__ __classcell__ __classdictcell__ __orig_bases__ __firstlineno__
    __static_attributes__
""")
_RECONSTRUCT = vars(copy)["_reconstruct"]
_MORE_BUILT_INS = words("Ellipsis NotImplemented ascii dir id issubclass open super")


def _is_an_import() -> bool:
    """For a `__getattr__`. Any other attribute that an answer reads is read by the guard."""
    return sys._getframe(2).f_globals.get("__name__") == "__main__"


class _Refused:
    """What is not listed. It can be imported, and any use of it is refused."""

    def __init__(self, name: str) -> None:
        self.__name = name

    def __mro_entries__(self, _: Any) -> Any:
        guards.refuse(self.__name)

    def __getattr__(self, name: str) -> Any:
        path = f"{self.__name}.{name}"
        return _Refused(path) if _is_an_import() and not name.startswith("_") else guards.refuse(path)

    def __call__(self, *_: Any, **__: Any) -> Any:
        guards.refuse(self.__name)


class _Printer:
    """A stream or a logger."""

    def write(self, text: str) -> None:
        print(text, end="")

    def flush(self, *_: Any, **__: Any) -> None:
        pass

    def info(self, *values: Any, **_: Any) -> None:
        print(*values)

    debug = warning = error = exception = info
    setLevel = addHandler = flush


class _Namespace:
    """Without reserved names: NumPy would take an `__array_interface__` for the address of an array."""

    def __init__(self, given: Any = (), /, **more: Any) -> None:
        for name, value in dict(given, **more).items():
            _setattr(self, name, value)


class _Abstract(abc.ABCMeta):
    def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any], **options: Any) -> "_Abstract":
        members = {each: _as_a_member(each, value) for each, value in {**members, "__module__": "__main__"}.items()}
        return abc.ABCMeta(name, bases, members, **options)  # type: ignore[return-value]

    def __init_subclass__(cls) -> None:
        guards.refuse("a metaclass")


def _as_a_member(name: str, value: Any) -> Any:
    """For a class that is made from a dict, whose names the rules on text have not seen."""
    if type(name) is not str or (is_reserved(name) and name not in SPECIAL | _OF_ANY_CLASS):
        guards.refuse(str(name))
    return guards.making_its_own(value) if name == "__new__" else value


class _AnyMemoryview(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, memoryview)

    def __getattr__(cls, name: str) -> Any:
        return guards.refuse(name) if name.startswith("_") else getattr(memoryview, name)


class _Memoryview(metaclass=_AnyMemoryview):
    def __new__(cls, buffer: Any) -> Any:
        return raw_memory.on_numbers(memoryview)(buffer)


def _getattr(owner: Any, name: str, *default: Any) -> Any:
    try:
        return guards.read(owner, name)
    except AttributeError:
        if default:
            return default[0]
        raise


def _setattr(owner: Any, name: str, value: Any) -> None:
    setattr(guards.changeable(owner, name), name, value)


def _attrgetter(*paths: str) -> Callable[[Any], Any]:
    def get(owner: Any) -> Any:
        found = tuple(functools.reduce(guards.read, str.split(path, "."), owner) for path in paths)
        return found if len(found) > 1 else found[0]

    return get


def _wraps(original: Any) -> Callable[[Any], Any]:
    def wrap(function: Any) -> Any:
        for name in ("__name__", "__qualname__", "__doc__"):
            _setattr(function, name, _getattr(original, name, name))
        return function

    return wrap


def _dataclass(cls: Any = None, **options: Any) -> Any:
    """Only of a class of the answer's, since the names of its fields are run as code."""
    if cls is None:
        return functools.partial(_dataclass, **options)
    annotations = vars(cls).get("__annotations__", {}) if guards.is_own(cls) else [None]
    if any(type(name) is not str or not name.isidentifier() or is_reserved(name) for name in annotations):
        raise TypeError(Message("dataclass takes a plain class"))
    marks = {"ClassVar": typing.ClassVar, "InitVar": dataclasses.InitVar, "KW_ONLY": dataclasses.KW_ONLY}
    for name, text in annotations.items():  # type: ignore[union-attr]
        annotations[name] = marks.get(re.split(r"\W", re.sub(r"^\w+\.", "", str(text)))[0], text)
    written = set(vars(cls))
    made = dataclasses.dataclass(cls, **options)
    for name in SPECIAL.intersection(vars(made)) - written:
        if isinstance(method := vars(made)[name], FunctionType):
            setattr(made, name, _only_on_own_objects(method))
    return made


def _only_on_own_objects(method: Callable[..., Any]) -> Callable[..., Any]:
    """A method that `dataclass` writes has no guards. On another object, it would read or set any attribute."""

    def checked(self: Any, /, *given: Any, **named: Any) -> Any:
        if not guards.is_own(type(self)):
            guards.refuse(method.__qualname__)
        return method(self, *given, **named)

    return checked


def _own_members() -> dict[str, dict[str, Any]]:
    printer, shown = _Printer(), SAFE_BUILT_INS["display"]
    logger = {name: getattr(printer, name) for name in ("debug", "info", "warning", "error", "exception")}
    return {
        "abc": {"ABCMeta": _Abstract},
        "copy": {"copy": copy.copy, "deepcopy": lambda value: copy.deepcopy(value)},  # a memo would hold its parts
        "dataclasses": {"dataclass": _dataclass},
        "functools": {"wraps": _wraps},
        "IPython": {},
        "IPython.display": {"display": shown},
        "logging": logger
        | {"getLogger": lambda *_: printer, "basicConfig": printer.flush}
        | dict.fromkeys(["DEBUG", "INFO", "WARNING", "ERROR"], 0),
        "numba": {name: each for name, each in vars(NUMBA).items() if not name.startswith("_")},
        "numpy": {each.__name__: raw_memory.on_numbers(each) for each in (np.frombuffer, np.memmap)},
        "numpy.typing": {"ArrayLike": object, "DTypeLike": object, "NDArray": guards.ndarray},
        "opbook": {name: printer.flush for name in opbook.__all__ if name.startswith("show_")},
        "operator": {
            "attrgetter": _attrgetter,
            "methodcaller": lambda name, *given, **named: lambda owner: guards.read(owner, name)(*given, **named),
        },
        "os": {"environ": {}, "getenv": lambda _, default=None: default},
        "struct": {"pack_into": raw_memory.on_numbers(struct.pack_into)},
        "sys": {"stdout": printer, "stderr": printer, "setrecursionlimit": printer.flush},
        "tqdm": {"tqdm": lambda items, *_, **__: items},
        "types": {"SimpleNamespace": _Namespace, "MappingProxyType": MappingProxyType},
        "warnings": {"warn": SUBSTITUTES["warnings"].warn},
    }


_OWN = _own_members()


@cache
def _module(name: str) -> Any:
    if name not in {*_ALL_BUT, *_ONLY, *_OWN}:
        return _Refused(name)
    members: dict[str, Any] = {}
    if name in _ONLY:
        members = {member: getattr(importlib.import_module(name), member, None) for member in _ONLY[name].split()}
    elif name in _ALL_BUT:
        real = vars(importlib.import_module(name))
        for member in (real.keys() & real.get("__all__", real)) - words(_ALL_BUT[name]):
            with contextlib.suppress(guards.Refusal):
                members[member] = guards.admitted(real[member])
    members = {member: each for member, each in members.items() if not member.startswith("_")} | _OWN.get(name, {})
    members |= {member: _Refused(member) for member in guards.forbidden & members.keys()}  # a star import takes all

    def other(member: str) -> Any:
        """A slip in a name that the real module lacks is told as Python tells it."""
        real = sys.modules.get(name)
        if member.startswith("_") or (real and member not in dir(real) and f"{name}.{member}" not in _ALL_BUT | _ONLY):
            raise AttributeError(verbatim(f"module {name!r} has no attribute {member!r}"))  # as Python does
        if isinstance(found := _module(f"{name}.{member}"), _Refused) and not _is_an_import():
            guards.refuse(f"{name}.{member}")
        return found

    return substitute(name, **members, __getattr__=other)


def _import(name: str, _: Any = None, __: Any = None, wanted: Any = (), *___: Any) -> Any:
    if name.startswith("numpy._"):  # as NumPy's own methods do, which then look in sys.modules
        importlib.import_module(name)
        return ModuleType(f"<{name}>")
    return _module(name if wanted else name.partition(".")[0])


def _add_member(self: Any, name: str, value: Any, original: Any = enum._EnumDict.__setitem__) -> None:
    """An enum can be made from a dict, whose special names become its class's."""
    is_from_a_dict = sys._getframe(1).f_globals is vars(enum)
    original(self, name, _as_a_member(name, value) if is_from_a_dict else value)


def _reconstruct(model: Any, memo: Any, make: Any, arguments: Any, state: Any = None, *items: Any) -> Any:
    """`copy` sets the attributes of what `make` gives, so that must be like the object that is being copied."""

    def checked(*given: Any) -> Any:
        if type(made := make(*given)) is not type(model) and state is not None:
            guards.refuse("copy")
        return made

    return _RECONSTRUCT(model, memo, checked, arguments, state, *items)


def _update_wrapper(
    wrapper: Any,
    wrapped: Any,
    assigned: Any = functools.WRAPPER_ASSIGNMENTS,
    updated: Any = functools.WRAPPER_UPDATES,
    original: Any = functools.update_wrapper,
) -> Any:
    """Libraries' decorators call this. It would copy the hidden attributes of a class or a kernel to the wrapper."""
    return original(wrapper, wrapped, assigned, () if isinstance(wrapped, type | Kernel) else updated)


def _prepare(forbidden: Iterable[str]) -> None:
    """Installs the guards. That cannot be undone, so it is only for a runner's own process."""
    guards.install(forbidden)
    _module.cache_clear()
    sys.addaudithook(raw_memory.refuse_memory_files)
    functools.update_wrapper = _update_wrapper
    vars(copy)["_reconstruct"] = _reconstruct
    enum._EnumDict.__setitem__ = _add_member  # type: ignore[method-assign]


def _built_ins() -> dict[str, Any]:
    real = {name: each for name, each in vars(builtins).items() if not name.startswith("_")}
    errors = {name: each for name, each in real.items() if isinstance(each, type) and issubclass(each, BaseException)}
    own = {
        "__import__": _import,
        "getattr": _getattr,
        "setattr": _setattr,
        "delattr": lambda owner, name: delattr(guards.changeable(owner, name), name),
        "memoryview": _Memoryview,
        "vars": lambda owner: guards.read(owner, "__dict__"),
    }
    more = {name: real[name] for name in _MORE_BUILT_INS}
    return {name: _Refused(name) for name in real} | SAFE_BUILT_INS | errors | more | own | guards.BUILT_INS


PYTHON = AllowList({}, _built_ins(), frozenset(), guard=guarded, prepare=_prepare)
