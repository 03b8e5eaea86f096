"""A view as bubblewrap's options: new namespaces, an empty root, and then what may be seen."""

import shutil
from pathlib import Path

from opgrader.execution.sandbox.view import View


def arguments(view: View, scratch: Path) -> list[str]:
    options = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    options += ["--proc", "/proc", "--dev", "/dev"]
    # To root, even with no capabilities, these are the whole machine's settings.
    for name in ("/proc/sys", "/proc/sysrq-trigger"):
        options += ["--ro-bind-try", name, name]
    for path in (Path("/tmp"), Path("/dev/shm")):
        (scratch / path.name).mkdir(exist_ok=True)
        options += ["--bind", str(scratch / path.name), str(path)]

    shown: dict[Path, bool] = {}
    sealed = ["/dev", "/"]
    for path, readable in sorted([*((path, True) for path in view.readable), *_aliases(view)]):
        already = next((shown[parent] for parent in path.parents if parent in shown), False)
        if readable == already:
            continue
        shown[path] = readable
        if readable:
            options += ["--ro-bind", str(path), str(path)]
        elif path.is_dir():
            options += ["--tmpfs", str(path)]
            sealed.append(str(path))
        else:
            options += ["--ro-bind", "/dev/null", str(path)]
    for node in view.nodes:
        options += ["--dev-bind", str(node), str(node)]
    options += ["--bind", str(scratch), str(scratch)]
    return [*options, *(word for folder in sealed for word in ("--remount-ro", folder))]


def _aliases(view: View) -> set[tuple[Path, bool]]:
    """A folder that is mounted under a link's name, as /lib is, shows its contents a second time."""
    mounted = [path for path in view.readable if not any(parent in view.readable for parent in path.parents)]
    return {
        (path / hidden.relative_to(real), False)
        for path, real in zip(mounted, map(Path.resolve, mounted), strict=True)
        for hidden in view.hidden
        if hidden.parts[: len(real.parts)] == real.parts  # is_relative_to would take milliseconds of each run
    }
