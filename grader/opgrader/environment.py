"""Adjustments to the process that a command runs in."""

import os
import sys
import sysconfig


def put_scripts_on_path() -> None:
    """As activating the environment would, which run.py and pipx do not do."""
    scripts, path = sysconfig.get_path("scripts"), os.environ.get("PATH", "")
    if path.split(os.pathsep)[0] != scripts:
        os.environ["PATH"] = scripts + os.pathsep + path


def skip_slow_imports() -> None:
    """jsonschema would spend over a second on a grammar for IRIs, which no notebook's schema uses."""
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
