"""A course's cache of verdicts and builds, by the digests of answers. Only the grader reads and writes it."""

import contextlib
import hashlib
import shutil
import tempfile
from pathlib import Path
from typing import Any

from opbook.runners import wire


def digest_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


class Verdicts:
    """Whatever cannot be read or written only costs a run."""

    def __init__(self, root: Path, settings: str) -> None:
        """`settings` is a digest of all that decides a verdict besides the answer, its task and its device."""
        self._folder = root / settings

    def get(self, key: str) -> Any:
        with contextlib.suppress(OSError, ValueError):
            return wire.unpack((self._folder / key).read_bytes(), trusted=True)

    def put(self, key: str, value: Any) -> None:
        with contextlib.suppress(OSError):
            if not self._folder.exists():  # those of earlier settings are of no more use
                shutil.rmtree(self._folder.parent, ignore_errors=True)
                self._folder.mkdir(parents=True)
            with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
                (part := Path(scratch, key)).write_bytes(wire.pack(value))
                part.replace(self._folder / key)
