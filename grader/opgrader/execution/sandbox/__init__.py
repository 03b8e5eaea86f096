"""Where submitted code runs: bubblewrap, or Landlock where bubblewrap cannot."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from opgrader.errors import UsageError
from opgrader.execution.sandbox import bubblewrap
from opgrader.execution.sandbox.view import View, environment, view_of
from opgrader.limits import Limits

KINDS = ("bubblewrap", "landlock")
_LAUNCH = Path(__file__).with_name("launch.py")


@dataclass(frozen=True)
class Sandbox:
    """What the grader asks for. The machine that runs the code works out the rest."""

    assignment: str | None = None  # only the solutions of those before it can be read
    hidden: tuple[Path, ...] = ()  # even if they lie among the system's files
    readable: tuple[Path, ...] = ()
    kinds: tuple[str, ...] = KINDS

    def kind(self) -> str:
        """The first that works here."""
        for kind in self.kinds:
            if not why_not(kind):
                return kind
        reasons = " ".join(f"{kind.capitalize()}: {why_not(kind)}." for kind in self.kinds)
        raise UsageError(
            f"There is no sandbox here, so submitted code would run with your user's rights. {reasons} On Linux, "
            "install bubblewrap. To go on without one, pass --no-sandbox, or put sandbox = false in a course's "
            "opbook.toml."
        )

    def command(self, command: Sequence[str], scratch: Path, limits: Limits, devices: Iterable[str]) -> list[str]:
        """It must be started in a session of its own. `scratch` is all that it can write to."""
        view = view_of(self.assignment, self.hidden, self.readable, devices)
        return _confined(self.kind(), view, command, scratch, limits)


@cache
def why_not(kind: str) -> str:
    if sys.platform != "linux":
        return "it needs Linux"
    if kind == "bubblewrap" and not shutil.which("bwrap"):
        return "bwrap is not installed"
    with tempfile.TemporaryDirectory(prefix="opbook-") as folder:
        scratch = Path(folder).resolve()
        command = _confined(kind, view_of(None, (), (), ()), [sys.executable, "-c", ""], scratch, Limits())
        tried = subprocess.run(
            command,
            cwd=scratch,
            env=environment(scratch),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            start_new_session=True,
        )
    return (tried.stderr.strip() or "it did not start").splitlines()[-1].rstrip(".") if tried.returncode else ""


def _confined(kind: str, view: View, command: Sequence[str], scratch: Path, limits: Limits) -> list[str]:
    policy: dict[str, object] = {"file_bytes": (limits.disk_mb + 1) << 20}
    if kind == "bubblewrap":
        command = [*bubblewrap.arguments(view, scratch), *command]
    else:
        policy["landlock"] = {"readable": view.readable, "hidden": view.hidden, "nodes": view.nodes, "scratch": scratch}
    return [sys.executable, "-P", str(_LAUNCH), json.dumps(policy, default=str), *command]
