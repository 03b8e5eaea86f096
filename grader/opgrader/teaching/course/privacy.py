"""Keeps a course's seed, solutions and scores from the other users of the machine."""

import contextlib
import os
import stat
from pathlib import Path

from opgrader.teaching.course.settings import FILE

FOLDER, EXTENSIONS, DROPPED = ".opbook", "extensions.json", "dropped"
SECRET = (FILE, "source", "gradebook.db", "autograded", "replaced", "report.html", FOLDER, EXTENSIONS, DROPPED)


def close_to_others(root: Path, shared: bool, *more: str) -> None:
    """Closes each secret that everyone can reach. Any other has a mode that someone chose, and is left as it is.

    The group keeps its rights if the course is `shared`, or if they were given on purpose.
    """
    for path in (root / name for name in (*SECRET, *more) if os.name == "posix"):
        with contextlib.suppress(FileNotFoundError, PermissionError):  # only its owner can close it
            if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o007:
                path.chmod(mode & ~0o007 if shared or _is_given_to_group(path) else mode & ~0o077)


def private_mode(root: Path) -> int:
    """The mode of a new secret folder: the group may use it if the group may read the seed."""
    return 0o770 if (root / FILE).stat().st_mode & stat.S_IRGRP else 0o700


def write_private(root: Path, path: Path, text: str) -> None:
    """Writes a file that holds some of the course's secrets."""
    path.touch(private_mode(root) & 0o666)
    if path.is_file():  # and not a terminal, say
        with contextlib.suppress(PermissionError):
            path.chmod(path.stat().st_mode & private_mode(root))
    path.write_text(text, encoding="utf-8")


def _is_given_to_group(path: Path) -> bool:
    """By `chmod g+w`, by `chgrp`, by an access control list, or by a folder that passes its group on."""
    import pwd  # Windows has none

    facts = path.stat()
    if facts.st_mode & (stat.S_IWGRP | stat.S_IWOTH) == stat.S_IWGRP:
        return True
    with contextlib.suppress(KeyError):  # a container's user may have no entry
        if facts.st_gid != pwd.getpwuid(facts.st_uid).pw_gid:
            return True
    with contextlib.suppress(OSError, AttributeError):
        return bool(os.getxattr(path, "system.posix_acl_access"))
    return bool(path.parent.stat().st_mode & stat.S_ISGID)
