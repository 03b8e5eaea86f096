"""Runs compilers, and keeps what they make, so that nothing is built twice."""

import contextlib
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

from opbook.core.errors import DeviceError

SERVER = Path(__file__).parent / "cpp"
COMPILE_SECONDS = 120

_HOW_TO_GET_ONE = (
    "Install g++ or clang++: `sudo apt install g++` on Debian or Ubuntu, `sudo dnf install gcc-c++` on Fedora, "
    "`xcode-select --install` on macOS. To choose one, set CXX."
)


class Refused(Exception):
    """A compiler's complaints."""


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    version: str
    variables: tuple[tuple[str, str], ...] = ()  # for it, and for what it builds

    @staticmethod
    def at(command: Sequence[str], variables: Mapping[str, str] | None = None) -> "Compiler":
        asked = subprocess.run([*command, "--version"], capture_output=True, text=True, errors="replace")
        return Compiler(tuple(command), asked.stdout, tuple((variables or {}).items()))

    @property
    def is_clang(self) -> bool:
        return "clang" in self.version

    def run(self, folder: Path, *arguments: str | Path) -> None:
        with subprocess.Popen(
            [*self.command, *arguments],
            cwd=folder,
            env=os.environ | dict(self.variables) | {"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as process:
            try:
                said = process.communicate(timeout=COMPILE_SECONDS)[0].decode(errors="replace")
            except subprocess.TimeoutExpired:
                raise Refused(f"error: the compiler was still running after {COMPILE_SECONDS} s") from None
            finally:
                if process.poll() is None:  # the driver has children
                    for each in [*psutil.Process(process.pid).children(recursive=True), process]:
                        with contextlib.suppress(psutil.NoSuchProcess):
                            each.kill()
        if process.returncode:
            raise Refused(said)


def host_compiler() -> Compiler:
    if sys.platform == "win32":
        raise DeviceError("C++ cells do not run on Windows itself. Install WSL, and run opbook and g++ inside it.")
    return _host_compiler(os.environ.get("CXX", ""), os.environ.get("PATH", ""))


@cache
def _host_compiler(chosen: str, path: str) -> Compiler:
    for name, *options in [shlex.split(chosen)] if chosen.strip() else [["g++"], ["clang++"], ["c++"]]:
        if found := shutil.which(name, path=path):
            return Compiler.at([found, *options])
    problem = f"CXX is {chosen}, which cannot be found" if chosen.strip() else "This machine has no C++ compiler"
    raise DeviceError(f"{problem}. {_HOW_TO_GET_ONE}")


@cache
def digest_of(*folders: Path) -> str:
    files = sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in (".h", ".cpp"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
