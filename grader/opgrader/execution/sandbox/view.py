"""The files and variables that submitted code is given. Whatever is not listed here is out of its reach."""

import contextlib
import os
import site
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import opbook
from opbook.core import cache
from opbook.core.errors import DeviceError
from opbook.devices import all_devices
from opbook.native.build import host_compiler
from opgrader.environment import DATA

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/sys", "/nix/store")
_IN_ETC = (
    *("alternatives", "debian_version", "fonts", "group", "ld.so.cache", "localtime", "mime.types"),
    *("nsswitch.conf", "os-release", "passwd"),
)
_VARIABLES = ("PATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "CXX", "CPATH", "LIBRARY_PATH")
_SOURCE_ROOT = Path(opbook.__file__).parents[1]  # an import lists it


@dataclass(frozen=True)
class View:
    """Where a readable path and a hidden one lie within each other, the inner one decides."""

    readable: tuple[Path, ...]
    hidden: tuple[Path, ...]
    nodes: tuple[Path, ...]  # of a real card


def view_of(hidden: Iterable[Path], readable: Iterable[Path], devices: Iterable[str], packages: Iterable[str]) -> View:
    readable = list(readable)
    toolchains = [toolchain for device in devices if (toolchain := all_devices()[device].toolchain)]
    libraries = [*map(Path, (*site.getsitepackages([sys.prefix, sys.base_prefix]), site.getusersitepackages()))]
    libraries += [*_listed_in("PYTHONPATH"), *_homes_of_dependencies()]
    software = [Path(sys.prefix), Path(sys.base_prefix), *libraries, *_listed_in("LD_LIBRARY_PATH"), *_compiler_home()]
    software += [toolchain.find()[1] for toolchain in toolchains]
    shown = [*map(Path, _SYSTEM), *(Path("/etc", name) for name in _IN_ETC), _SOURCE_ROOT, *readable]
    shown += [path for path in software if not Path.home().is_relative_to(path)]
    # The grader, with the solutions, history and test answers of a checkout, and every copy of the packages.
    unseen = [*hidden, Path(__file__).parents[2], *(DATA / name for name in ("solutions", "tests", ".git"))]
    libraries += [*_system_libraries(), *(found for path in readable for found in _libraries_in(path))]
    unseen += [library / name for library in libraries for name in packages]
    nodes = [node for toolchain in toolchains for pattern in toolchain.nodes for node in Path("/dev").glob(pattern)]
    concealed = {path.resolve() for path in unseen if path.exists()}
    # Programs name a path as it was given, and its links must lead somewhere.
    spellings = {each for path in shown if path.exists() for each in (path.absolute(), path.resolve())}
    visible = [path for path in spellings if path.resolve() not in concealed]
    return View(tuple(sorted(visible)), tuple(sorted(concealed)), tuple(sorted(set(nodes))))


def environment(scratch: Path) -> dict[str, str]:
    """None of the grader's own variables, which may hold a token, but for those that find compilers and cards."""
    homes = {name for device in all_devices().values() if device.toolchain for name in device.toolchain.homes}
    wanted = {*_VARIABLES, *homes, *(name for name in os.environ if name.endswith("_VISIBLE_DEVICES"))}
    return {name: os.environ[name] for name in wanted if name in os.environ} | {
        "HOME": str(scratch),
        cache.VARIABLE: str(scratch / "cache"),
        "PYTHONPATH": os.pathsep.join(map(str, _listed_in("PYTHONPATH"))),
        "PYTHONUSERBASE": site.getuserbase(),
        "PIP_NO_INDEX": "1",  # or `!pip install` would keep trying for a while
    }


def _system_libraries() -> list[Path]:
    """Those of other Pythons, whose PyTorch would do as well."""
    return [found for root in ("/usr", "/usr/local") for found in _libraries_in(Path(root))]


def _libraries_in(path: Path) -> list[Path]:
    """Where packages could lie, in a folder that may be an environment or a part of one."""
    patterns = ("lib*/python3*/*-packages", "python3*/*-packages", "*-packages")
    return [path, *(found for pattern in patterns for found in path.glob(pattern))]


def _homes_of_dependencies() -> list[Path]:
    """A .pth file can put them outside the environment."""
    return [Path(entry) for entry in sys.path if Path(entry).is_absolute() and Path(entry).name.endswith("-packages")]


def _listed_in(variable: str) -> list[Path]:
    return [Path(entry).absolute() for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _compiler_home() -> Iterator[Path]:
    with contextlib.suppress(DeviceError):
        compiler = Path(host_compiler().command[0])
        for path in (compiler, compiler.resolve()):
            yield path.parents[1] if path.parent.name == "bin" else path
