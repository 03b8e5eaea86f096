"""Compiles a kernel with the helpers that it calls, once for each version of their source."""

import ast
import warnings
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from functools import partial
from types import FunctionType
from typing import Any

from opbook.core import progress
from opbook.core.errors import Fault
from opbook.core.messages import Message, tr
from opbook.core.source import Site
from opbook.devices.cpu import runtime, store
from opbook.devices.cpu.arguments import AnyFormat, kind_of, numba_type
from opbook.devices.cpu.definition import Definition, as_helper, is_prange
from opbook.devices.cpu.diagnose import compile_fault
from opbook.devices.cpu.guards import CHECKED, FAST, SANITIZED
from opbook.devices.cpu.lower import COMPILED_AS, Lowering
from opbook.devices.cpu.pipeline import compile_for, jit

# It is set during a check, whose builds are sanitized: serial, with races found.
seconds_allowed: ContextVar[float | None] = ContextVar("seconds_allowed", default=None)

# A CompileResult for each text, build and signature, or None if that signature does not compile.
_results: dict[Hashable, Any] = {}


class Program:
    """One build of a kernel, with a specialisation for each kind of arguments."""

    def __init__(self, kernel: Definition, text: store.Text, build: str, threaded: bool) -> None:
        self._kernel, self._text, self._build, self._threaded = kernel, text, build, threaded
        self._sites: list[Site] = []
        self._first_sites: dict[FunctionType, int] = {}
        self._lowerings: list[Lowering] = []
        self._dispatchers: dict[tuple[FunctionType, bool, bool], Any] = {}
        self._entries: dict[Hashable, Any] = {}
        self._for_formats: dict[Hashable, Any] = {}
        self._dispatcher(kernel, threaded, from_python=True)
        self._catches = any(isinstance(node, ast.Try) for low in self._lowerings for node in low.source.nodes)
        self._any_format = (
            build == SANITIZED and text.portable and not any(low.sees_format() for low in self._lowerings)
        )

    def __call__(self, *args: Any) -> Any:
        if self._build == FAST:
            return self.specialise(*args)(*args)
        if self._any_format and (words := AnyFormat(args)).is_possible and (entry := self._for_any_format(words)):
            runtime.variable("opbook_format")[0] = words.format
            run = partial(words.call, entry)
        else:
            run = partial(self.specialise(*args), *args)
        with runtime.raising_faults(self._sites, args, seconds_allowed.get(), self._catches):
            try:
                return run()
            except NotImplementedError:
                if self._build != SANITIZED:
                    raise
                raise Fault("unanswered", Message("{name} is not written yet", name=self._kernel.__name__)) from None

    def specialise(self, *args: Any) -> Any:
        """The machine code for arguments like these. It trusts its caller to pass only such."""
        key = tuple(map(kind_of, args))
        if key not in self._entries:
            signature = tuple(map(numba_type, self._kernel.bind(*args)))
            try:
                self._entries[key] = self._result(signature, partial(self.compile, signature)).entry_point
            except Fault as fault:
                self._entries[key] = fault
        entry = self._entries[key]
        if isinstance(entry, Fault):
            raise Fault(*entry.args)
        return entry

    def _for_any_format(self, words: AnyFormat) -> Any:
        """The machine code that serves f32, f16 and bf16 alike, if the kernel treats them alike."""

        def attempt() -> Any:
            try:
                return self.compile(signature)
            except Fault:  # each format's own build will say why, if it fails too
                return None

        if (key := words.kinds()) not in self._for_formats:
            result = self._result(signature := words.signature(), attempt)
            self._for_formats[key] = result and result.entry_point
        return self._for_formats[key]

    def _result(self, signature: tuple[Any, ...], build: Callable[[], Any]) -> Any:
        key = self._text.digest, self._build, self._threaded, signature
        if key not in _results:
            if self._build != FAST:
                runtime.load()
            with progress.interruptible():
                _results[key] = store.kept((*key[:-1], str(signature)), build) if self._text.portable else build()
            progress.step("running your answer")
        return _results[key]

    def compile(self, signature: tuple[Any, ...]) -> Any:
        progress.step(Message("compiling {name}", name=self._kernel.__name__))
        try:
            return compile_for(self._dispatcher(self._kernel, self._threaded, from_python=True), signature)
        except Exception as error:
            fault = compile_fault(error, self._build, self._sites)
        if not any(lowering.has_threads for lowering in self._lowerings):
            raise fault
        try:
            result = compile_for(self._dispatcher(self._kernel, threaded=False, from_python=True), signature)
        except Exception as error:
            raise compile_fault(error, self._build, self._sites) from None
        # Some right loops are beyond Numba's analysis of threads, and must still run.
        warnings.warn(tr("{name} runs on one thread. {why}", name=self._kernel.__name__, why=fault.text), stacklevel=2)
        result.metadata[store.NOT_KEPT] = True  # so that each process is warned
        return result

    def _dispatcher(self, kernel: Definition, threaded: bool, from_python: bool = False) -> Any:
        key = kernel.function, threaded, from_python
        if key in self._dispatchers:
            return self._dispatchers[key]
        if kernel.source:
            # Each function's sites are numbered once, so that cached code and this process agree on them.
            first = self._first_sites.setdefault(kernel.function, len(self._sites) + 1)
            lowering = Lowering(kernel.source, self._build, threaded, first, is_helper=not from_python)
            function, helpers, threads = lowering.rewrite(), lowering.helpers, lowering.has_threads
            self._sites[first - 1 : first - 1 + len(lowering.sites)] = lowering.sites
            self._lowerings.append(lowering)
        elif self._build == SANITIZED:
            template = "the source of {name} cannot be read, so it cannot be checked. Write it as a plain def"
            raise Fault("forbidden", Message(template, name=kernel.__name__))
        else:
            function, helpers, threads = *_without_source(kernel.function), False
        # The entry's symbol must differ from that of any other cached code.
        function.__qualname__ = f"{kernel.__name__}_{self._build[1]}{self._threaded:d}{self._text.digest}"
        self._dispatchers[key] = jit(function, threads, from_python, not kernel.source and self._build != FAST)
        # Bound last, so that a kernel can call itself.
        function.__globals__.update({name: self._dispatcher(*helper) for name, helper in helpers.items()})
        return self._dispatchers[key]


def _without_source(function: FunctionType) -> tuple[FunctionType, dict[str, tuple[Definition, bool]]]:
    """With no tree to rewrite, a kernel runs on one thread under Numba's own bounds check."""
    used = {name: value for name, value in function.__globals__.items() if name in function.__code__.co_names}
    names = {name: range if is_prange(value) else COMPILED_AS.get(id(value), value) for name, value in used.items()}
    helpers = {name: (helper, False) for name, value in used.items() if (helper := as_helper(value))}
    return FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__), helpers


_programs: dict[Hashable, Program] = {}


def program(kernel: Definition, checked: bool, threaded: bool = True) -> Program:
    """A kernel's Program. It is cached by the source, since running a cell again makes a new Kernel."""
    build = CHECKED if checked else FAST
    if checked and seconds_allowed.get() is not None:
        build = SANITIZED
    text = store.Text(kernel)
    key = text.digest, *text.places, build, threaded
    if key not in _programs:
        _programs[key] = Program(kernel, text, build, threaded)
    return _programs[key]
