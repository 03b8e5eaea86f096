"""Builds a cell, and the process that runs it: for a simulator with the host's compiler, or with a vendor's."""

import platform
import shutil
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

from opbook.core.cache import cached, path_of
from opbook.core.errors import DeviceError, Fault
from opbook.core.messages import Message
from opbook.native import audit
from opbook.native.build import COMPILE_SECONDS, SERVER, Compiler, Overdue, Refused, digest_of
from opbook.native.cell import MAIN_FILE, Cell
from opbook.native.diagnostics import GLUE_FILE, Library, compile_fault
from opbook.native.functions import Function
from opbook.native.hidden_loads import hides_loads
from opbook.native.rewrite import for_the_host
from opbook.native.target import Target
from opbook.native.worker import ANCHOR

# A fortified longjmp refuses to change stacks.
_COMMON = ("-std=c++17", "-w", "-U_FORTIFY_SOURCE", "-fno-strict-aliasing", "-I", str(SERVER / "include"))
_CELL = ("-fPIC", "-fvisibility=hidden", "-g1", "-gdwarf-4", "-fwrapv", "-fno-math-errno", "-ffp-contract=off")
_SECTIONS = ("-ffunction-sections", "-fdata-sections")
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
_STORING = [name + kind for name in ("modf", "frexp", "remquo", "sincos") for kind in ("f", "", "l")]
_INTERCEPTED = ("memcpy", "memmove", "memset", *_STORING)
# g++ would expand these in place, where no hook sees them.
_NOT_BUILT_IN = (*_INTERCEPTED, "mempcpy", "bcopy", "bzero", "memcmp", "bcmp", "strcpy", "strncpy", "stpcpy", "stpncpy")
# With the first, only what an entry can reach is imported. With the rest, its table of imports cannot be written.
_LINKING = ("-Wl,--gc-sections", "-Wl,-z,now", "-Wl,-z,relro")

_IN_PLAIN_WORDS = {
    r"\.(?:h|cuh|[hc]pp)(?:: No such file|' file not found)": "{error} If it is a cell of this notebook, "
    "run that first",
    r"'(?:float|double)'.* to binary 'operator\^'": "{error} ^ is exclusive or. For a square, write x * x",
}

_GLUE = f"""
#include <stdint.h>
union opbook_word {{ int64_t integer; double real; void* pointer; }};
#define OPBOOK_CALL(name) extern "C" __attribute__((visibility("default"))) int64_t name(const opbook_word* words)
OPBOOK_CALL({ANCHOR}) {{ return OPBOOK_LAST_ERROR; }}"""


def build(cell: Cell, functions: Sequence[Function], target: Target, dtypes: Sequence[str] = ()) -> Library:
    """With an entry for each function, in these dtypes or all. Raises a `compile` or a `forbidden` Fault."""
    built = _build(cell, tuple(functions), target, tuple(dtypes), target.compiler)
    if isinstance(built, Fault):
        raise Fault(*built.args)
    return built


def build_all(jobs: Sequence[tuple[Cell, Sequence[Function], Target]]) -> list[Library]:
    """The first target's server is built meanwhile, since a session comes next."""
    with ThreadPoolExecutor(4) as pool:
        if jobs:
            pool.submit(prebuilt, jobs[0][2])  # any error is met again when the session starts
        return list(pool.map(lambda job: build(*job), jobs))


@lru_cache(maxsize=256)
def _build(
    cell: Cell, functions: tuple[Function, ...], target: Target, dtypes: tuple[str, ...], compiler: Compiler
) -> Library | Fault:
    language = target.language
    calls = [f.glue(dtype, language.native_types) for f in functions for dtype in dtypes or f.dtypes]
    glue = "\n".join([f'\n#line 1 "{GLUE_FILE}"', language.glue, _GLUE, *calls, ""])
    try:
        if not target.simulated:
            return Library(_for_hardware(cell, glue, target), cell)
        is_answer = target.checked and not target.debugged and any(function.is_audited for function in functions)
        return Library(_for_simulator(cell, glue, target, is_answer), cell)
    except Overdue:
        return Fault("compile", Message("the compiler was still running after {seconds} s", seconds=COMPILE_SECONDS))
    except Refused as refused:
        plain_words = _IN_PLAIN_WORDS | dict(language.plain_words)
        return compile_fault(cell, str(refused), "; ".join(map(str, functions)), plain_words)
    except Fault as fault:
        return fault


def _simulator_flags(target: Target) -> list[str]:
    """Those that every cell of the target is built with, and its precompiled header too."""
    flags = [*_COMMON, *_CELL, *_SECTIONS, "-I", str(target.language.folder / "include")]
    if not target.checked:
        return [*flags, "-O2"]
    if target.compiler.is_clang or target.compiler.release >= 12:
        # A variable that is given no value would often hold 0, and pass.
        flags.append("-ftrivial-auto-var-init=pattern")
    if target.compiler.is_clang:
        return [*flags, *_CHECKED_CLANG]
    return [*flags, *_CHECKED_GCC, *(f"-fno-builtin-{name}" for name in _NOT_BUILT_IN)]


def _headers_key(target: Target) -> tuple[object, ...]:
    return target.compiler, _simulator_flags(target), digest_of(target.language.folder / "include", SERVER / "include")


def _for_simulator(cell: Cell, glue: str, target: Target, is_answer: bool) -> Path:
    compiler, language = target.compiler, target.language
    files = for_the_host(cell, language.unsupported, language.steps)
    files[MAIN_FILE] += "\n" + glue
    own = language.flags(cell, target.device, target.checked)
    if target.debugged:
        own += ["-O0", "-g3", "-DOPBOOK_DEBUGGED"]
    flags = [*_simulator_flags(target), "-include", language.header, *own]
    if target.checked:
        flags += ["-include", "opbook_builtins.h"]
    if sys.platform == "darwin":
        linking = ["-undefined", "dynamic_lookup"]
    else:
        linking = [*_LINKING, *(f"-Wl,--wrap={name}" for name in _INTERCEPTED if target.checked)]

    def make(folder: Path) -> None:
        # A macro given to the compiler would come too late for a header that has been compiled already.
        header = [] if any(flag.startswith("-D") for flag in own) else _use_precompiled(target, folder)
        source = ["-x", "c++", MAIN_FILE]
        if is_answer:
            keeping_header = [] if compiler.is_clang else ["-fpch-preprocess"]
            compiler.run(folder, *flags, *keeping_header, "-E", *source, "-o", "cell.ii")
            audit.check_text(cell, (folder / "cell.ii").read_text(encoding="utf-8", errors="replace"))
            if not compiler.is_clang:  # clang++ would have to read its precompiled header all over again
                source = ["-fdump-tree-optimized-lineno=cell.tree", "cell.ii"]
        compiler.run(folder, *header, *flags, "-c", *source, "-o", "cell.o")
        tree = folder / "cell.tree"
        hides = tree.exists() and hides_loads(tree.read_text(encoding="utf-8", errors="replace"))
        marks = ["-Wl,--defsym=opbook_hides_loads=1"] if hides and sys.platform == "linux" else []
        # Apart, so that the sanitizers' own libraries are not linked.
        compiler.run(folder, "-shared", *linking, *marks, "cell.o", "-o", "built")
        if is_answer and sys.platform == "linux":
            audit.check_symbols(cell, Compiler((shutil.which("nm") or "llvm-nm",), "").run(folder, "-C", "built"))

    built = cached((*_headers_key(target), flags, linking, is_answer), files, make)
    language.check_text(cell, target.device)
    return built


def _use_precompiled(target: Target, folder: Path) -> list[str]:
    """The flags for a build in `folder`. No cell waits for the header to be compiled: `prebuilt` does that."""
    if not (header := path_of(_headers_key(target), {})).exists():
        return []
    if target.compiler.is_clang:
        return ["-include-pch", str(header)]
    # g++ looks for this name, and passes over a file that does not suit its flags.
    (folder / f"{target.language.header}.gch").symlink_to(header)
    return []


def _for_hardware(cell: Cell, glue: str, target: Target) -> Path:
    files = cell.files | {MAIN_FILE: f"{cell.text}\n{glue}"}
    return _with_toolchain(target, files, ["-shared"])


def _with_toolchain(target: Target, files: dict[str, str], arguments: list[str]) -> Path:
    """`files` has the device code as MAIN_FILE."""
    toolchain = target.toolchain
    assert toolchain
    compiler, home = toolchain.find()
    flags = ["-std=c++17", "-O3", "-include", toolchain.renamed(target.language.header), *toolchain.flags]
    flags += [*arguments, *toolchain.language, MAIN_FILE, *toolchain.libraries, "-ldl", "-o", "built"]
    command = [flag.format(home=home) for flag in flags]
    # A home folder may be shared by machines with different cards.
    key = compiler, command, platform.node()
    renamed = {name: toolchain.renamed(text) for name, text in files.items()}
    return cached(key, renamed, lambda folder: compiler.run(folder, *command))


def prebuilt(target: Target) -> list[Path]:
    """What opbook alone builds for a target, each directly in the cache folder: the server, then any header."""
    try:
        if not (target.simulated and target.checked):
            return [_server(target)]
        with ThreadPoolExecutor(1) as pool:
            header = pool.submit(_precompiled, target)
            return [_server(target), header.result()]
    except Refused as refused:
        why = compile_fault(Cell(""), str(refused), "", {}).message
        raise DeviceError(f"{target.compiler.command[0]} cannot build {target.device}'s runtime: {why}") from None


def _precompiled(target: Target) -> Path:
    compiler, header = target.compiler, target.language.folder / "include" / target.language.header
    flags = [*_simulator_flags(target), *(["-Xclang", "-fno-pch-timestamp"] if compiler.is_clang else [])]
    flags += ["-x", "c++-header", str(header), "-o", "built"]
    return cached(_headers_key(target), {}, lambda folder: compiler.run(folder, *flags))


def _server(target: Target) -> Path:
    sources, own = [SERVER / "server.cpp", SERVER / "calls.cpp"], target.language.folder
    if not target.simulated:
        paths = {"server.cpp": sources[0], "server.h": SERVER / "server.h", MAIN_FILE: sources[1]}
        files = {name: path.read_text(encoding="utf-8") for name, path in paths.items()}
        return _with_toolchain(target, files, ["server.cpp"])
    # As one file: the headers are read once, and the sanitizer's hooks are inlined across the parts.
    engine = sorted((SERVER / "engine").glob("*.cpp"), key=lambda path: (path.name != "threads.cpp", path))
    parts = [*engine, *sources, *sorted(own.glob("simulator/*.cpp"))]
    whole = {"all.cpp": "".join(f'#include "{path}"\n' for path in parts)}
    command = [*_COMMON, "-I", str(SERVER), "-I", str(own / "include"), "-O2", "-ffp-contract=off", "-rdynamic"]
    command += ["-fvisibility=hidden", "all.cpp", "-ldl", "-o", "built"]
    command += ["-g"] * target.debugged  # for the types of threadIdx and its kin
    compiler = target.compiler
    return cached((compiler, command, digest_of(own, SERVER)), whole, lambda folder: compiler.run(folder, *command))
