"""Builds a cell, and the process that runs it: for a simulator with the host's compiler, or with a vendor's."""

import platform
import re
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from opbook.core.cache import cached
from opbook.core.errors import DeviceError, Fault
from opbook.devices import all_devices
from opbook.native.build import SERVER, Compiler, Refused, digest_of, host_compiler
from opbook.native.cell import MAIN_FILE, Cell
from opbook.native.diagnostics import GLUE_FILE, Library, compile_fault
from opbook.native.functions import Function
from opbook.native.language import Language
from opbook.native.rewrite import for_the_host
from opbook.native.toolchain import Toolchain
from opbook.native.worker import ANCHOR

# A fortified longjmp refuses to change stacks.
_COMMON = ("-std=c++17", "-w", "-U_FORTIFY_SOURCE", "-fno-strict-aliasing", "-I", str(SERVER / "include"))
_CELL = ("-fPIC", "-fvisibility=hidden", "-g1", "-gdwarf-4", "-fwrapv", "-fno-math-errno", "-ffp-contract=off")
_SANITIZE = "-fsanitize=thread,alignment,bounds,return"
# Each at the level at which it reports the accesses that the source makes.
_CHECKED_GCC = ("-Og", _SANITIZE, "--param=tsan-instrument-func-entry-exit=0", "-fstack-clash-protection")
_CHECKED_CLANG = (
    "-O0",
    _SANITIZE,
    "-mllvm",
    "-tsan-instrument-read-before-write",
    "-fno-sanitize-thread-func-entry-exit",
    "-fstack-clash-protection",
)
_INTERCEPTED = ("memcpy", "memmove", "memset")

_IN_PLAIN_WORDS = {
    r"\.(?:h|cuh|[hc]pp)(?:: No such file|' file not found)": "{}. If it is a cell of this notebook, run that first",
}

_GLUE = f"""
#include <stdint.h>
union opbook_word {{ int64_t integer; double real; void* pointer; }};
#define OPBOOK_CALL(name) extern "C" __attribute__((visibility("default"))) int64_t name(const opbook_word* words)
OPBOOK_CALL({ANCHOR}) {{ return OPBOOK_LAST_ERROR; }}"""


@dataclass(frozen=True)
class Target:
    """`checked` is for a simulator, and turns on the sanitizer."""

    device: str
    checked: bool = True

    @property
    def simulated(self) -> bool:
        return all_devices()[self.device].simulated

    @property
    def language(self) -> Language:
        language = all_devices()[self.device].language
        assert language
        return language

    @property
    def toolchain(self) -> Toolchain:
        toolchain = all_devices()[self.device].toolchain
        assert toolchain
        return toolchain

    @property
    def compiler(self) -> Compiler:
        return host_compiler() if self.simulated else self.toolchain.find()[0]


def build(cell: Cell, functions: Sequence[Function], target: Target, dtypes: Sequence[str] = ()) -> Library:
    """With an entry for each function, in these dtypes or all. Raises a `compile` Fault."""
    built = _build(cell, tuple(functions), target, tuple(dtypes), target.compiler)
    if isinstance(built, Fault):
        raise Fault(*built.args)
    return built


def build_all(jobs: Sequence[tuple[Cell, Sequence[Function], Target]]) -> list[Library]:
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda job: build(*job), jobs))


@lru_cache(maxsize=256)
def _build(
    cell: Cell, functions: tuple[Function, ...], target: Target, dtypes: tuple[str, ...], compiler: Compiler
) -> Library | Fault:
    language = target.language
    calls = [f.glue(dtype, language.native_types) for f in functions for dtype in dtypes or f.dtypes]
    glue = "\n".join([f'\n#line 1 "{GLUE_FILE}"', language.glue, _GLUE, *calls, ""])
    try:
        return Library((_for_simulator if target.simulated else _for_hardware)(cell, glue, target), cell)
    except Refused as refused:
        fault = compile_fault(cell, str(refused), "; ".join(map(str, functions)))
        said = _IN_PLAIN_WORDS | dict(language.plain_words)
        plain = next((text for pattern, text in said.items() if re.search(pattern, fault.message)), "{}")
        message = plain.format(re.sub(r"\bopbook::(?:[a-z]+::)?", "", fault.message)).replace("?. ", "? ")
        return Fault(fault.kind, message, fault.line, fault.code)
    except Fault as fault:
        return fault


def simulator_flags(compiler: Compiler, checked: bool) -> list[str]:
    """Those that every cell is built with, whatever its language."""
    return [*_COMMON, *_CELL, *((_CHECKED_CLANG if compiler.is_clang else _CHECKED_GCC) if checked else ["-O2"])]


def _for_simulator(cell: Cell, glue: str, target: Target) -> Path:
    compiler, language = target.compiler, target.language
    files, include = for_the_host(cell, language.unsupported, language.steps), language.folder / "include"
    files[MAIN_FILE] += "\n" + glue
    flags = simulator_flags(compiler, target.checked)
    flags += ["-I", str(include), "-include", language.header, *language.flags(cell, target)]
    if sys.platform == "darwin":
        linking = ["-undefined", "dynamic_lookup"]
    else:
        linking = [f"-Wl,--wrap={name}" for name in _INTERCEPTED if target.checked]

    def make(folder: Path) -> None:
        compiler.run(folder, *flags, "-x", "c++", "-c", MAIN_FILE, "-o", "cell.o")
        # Apart, so that the sanitizers' own libraries are not linked.
        compiler.run(folder, "-shared", *linking, "cell.o", "-o", "built")

    built = cached((compiler, flags, digest_of(include, SERVER / "include")), files, make)
    language.check_text(cell, target.device)
    return built


def _for_hardware(cell: Cell, glue: str, target: Target) -> Path:
    files = cell.files | {MAIN_FILE: f"{cell.text}\n{glue}"}
    return _with_toolchain(target, files, ["-shared"])


def _with_toolchain(target: Target, files: dict[str, str], arguments: list[str]) -> Path:
    """`files` has the device code as MAIN_FILE."""
    toolchain = target.toolchain
    compiler, home = toolchain.find()
    flags = ["-std=c++17", "-O3", "-include", toolchain.renamed(target.language.header), *toolchain.flags]
    flags += [*arguments, *toolchain.language, MAIN_FILE, *toolchain.libraries, "-ldl", "-o", "built"]
    command = [flag.format(home=home) for flag in flags]
    # A home folder may be shared by machines with different cards.
    key = compiler, command, platform.node()
    renamed = {name: toolchain.renamed(text) for name, text in files.items()}
    return cached(key, renamed, lambda folder: compiler.run(folder, *command))


def build_server(target: Target) -> Path:
    sources, own = [SERVER / "server.cpp", SERVER / "calls.cpp"], target.language.folder
    try:
        if not target.simulated:
            paths = {"server.cpp": sources[0], "server.h": SERVER / "server.h", MAIN_FILE: sources[1]}
            files = {name: path.read_text(encoding="utf-8") for name, path in paths.items()}
            return _with_toolchain(target, files, ["server.cpp"])
        # As one file: the headers are read once, and the sanitizer's hooks are inlined across the parts.
        engine = sorted((SERVER / "engine").glob("*.cpp"), key=lambda path: (path.name != "threads.cpp", path))
        parts = [*engine, *sources, *sorted(own.glob("simulator/*.cpp"))]
        whole = {"all.cpp": "".join(f'#include "{path}"\n' for path in parts)}
        command = [*_COMMON, "-I", str(SERVER), "-I", str(own / "include"), "-O2", "-ffp-contract=off", "-rdynamic"]
        command += ["all.cpp", "-ldl", "-o", "built"]
        compiler = target.compiler
        return cached((compiler, command, digest_of(own, SERVER)), whole, lambda folder: compiler.run(folder, *command))
    except Refused as refused:
        why = compile_fault(Cell(""), str(refused)).message
        raise DeviceError(f"{target.compiler.command[0]} cannot build {target.device}'s runtime: {why}") from None
