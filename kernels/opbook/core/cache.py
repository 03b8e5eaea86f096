"""Compiled code on disk, so that nothing is built twice. Each build is one file, named by a digest of its source."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from platformdirs import user_cache_path

from opbook.core import progress

VARIABLE = "OPBOOK_CACHE"
_MOST_KEPT = 2000


def folder() -> Path:
    """The user's own. In the sandbox, it is one that lasts for a single run."""
    path = Path(os.environ.get(VARIABLE) or user_cache_path("opbook"))
    path.mkdir(parents=True, exist_ok=True)
    return path


def cached(key: Iterable[object], files: Mapping[str, str], make: Callable[[Path], None]) -> Path:
    """The file `built` that `make` leaves in a folder that holds `files`."""
    root = folder()
    path = root / hashlib.sha256(repr((*key, files)).encode()).hexdigest()[:32]
    with contextlib.suppress(FileNotFoundError):
        os.utime(path)
        if path.exists():  # under Landlock, utime does nothing and reports no error
            return path
    progress.step("compiling")
    with tempfile.TemporaryDirectory(prefix=".", dir=root) as scratch:
        for name, text in files.items():
            Path(scratch, name).write_text(text, encoding="utf-8")
        make(Path(scratch))
        Path(scratch, "built").replace(path)
    _prune(root)
    return path


def _prune(root: Path) -> None:
    kept = [path for path in root.iterdir() if not path.name.startswith(".")]
    if len(kept) > _MOST_KEPT:
        with contextlib.suppress(FileNotFoundError):  # another process may be pruning too
            for path in sorted(kept, key=os.path.getmtime)[: _MOST_KEPT // 2]:
                path.unlink()
