import os
import sysconfig


def put_scripts_on_path() -> None:
    """As activating the environment would, which run.py and pipx do not do."""
    scripts, path = sysconfig.get_path("scripts"), os.environ.get("PATH", "")
    if path.split(os.pathsep)[0] != scripts:
        os.environ["PATH"] = scripts + os.pathsep + path
