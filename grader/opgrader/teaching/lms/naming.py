"""Whose each file of a download is, by the way that Canvas, Moodle or a person names them."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Literal

from opgrader.catalog import ASSIGNMENTS
from opgrader.teaching.lms.archive import Entry

PARTICIPANT = "Participant "

# NAME_[LATE_]USER_ATTACHMENT_FILE. Like Canvas, this takes the first number for the user's.
_CANVAS = re.compile(
    r"(?:(?P<name>(?!LATE_|anon_)[^A-Z\s.]*?)_)??(?:(?P<late>LATE|late)_)?"
    r"(?(name)(?P<number>\d+)|(?P<anonymous>anon_[A-Za-z0-9]+))_"
    r"(?:(?P<attachment>\d+)_(?P<file>.+)|(?P<page>(?:text|link)\.html))"
)
# NAME_PARTICIPANT_assignsubmission_PLUGIN, as a folder or before a file's name. Moodle takes _ out of names.
_MOODLE = re.compile(r"(?P<name>.*?)(?:_(?P<number>\d+))?_assignsubmission_[a-z0-9]+(?:_(?P<file>.*))?")
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]')
_MOST_BYTES = 200  # of a name: file systems allow 255


@dataclass(frozen=True)
class Owner:
    system: Literal["Canvas", "Moodle", ""]
    name: str
    number: str = ""

    @property
    def student(self) -> str:
        if not self.number:
            return safe_name(self.name)
        name = safe_name(re.sub(r"[\s,]+", "-", self.name)) if self.name else "student"
        return f"{name}_{self.number}"

    @property
    def lms_user_id(self) -> str:
        """As the first column of Moodle's grading worksheet has it, or the ID column of Canvas's gradebook."""
        return PARTICIPANT + self.number if self.system == "Moodle" and self.number else self.number


@dataclass
class Upload:
    owner: Owner
    entries: list[Entry] = field(default_factory=list)  # by the student's own names, the newest first
    attachments: list[int] = field(default_factory=list)
    marked_late: bool = False


@dataclass(frozen=True)
class _Claim:
    owner: Owner
    entry: Entry
    attachment: int = 0
    late: bool = False


def safe_name(name: str) -> str:
    short = _UNSAFE.sub("_", name).encode()[:_MOST_BYTES].decode(errors="ignore")
    return short.strip(" .") or "_"


def letters(name: str) -> str:
    """For comparing names, of which Moodle drops some punctuation in a download."""
    return "".join(c for c in unicodedata.normalize("NFKC", name).casefold() if unicodedata.category(c)[0] in "LMN")


def sort_out(entries: list[Entry], download_name: str) -> tuple[list[Upload], list[Entry]]:
    """Each student's upload, and the files that are nobody's."""
    entries = _unwrapped(entries, download_name)
    claim = _naming(entries) or _plain
    claims = [None if ".." in entry.parts else claim(entry) for entry in entries]
    uploads: dict[Owner, Upload] = {}
    for one in sorted(filter(None, claims), key=lambda one: -one.attachment):
        upload = uploads.setdefault(one.owner, Upload(one.owner))
        upload.entries.append(one.entry)
        upload.attachments.append(one.attachment)
        upload.marked_late |= one.late
    strays = [entry for entry, one in zip(entries, claims, strict=True) if not one]
    return sorted(uploads.values(), key=lambda upload: upload.owner.student), strays


def _unwrapped(entries: list[Entry], download_name: str) -> list[Entry]:
    """Without the one folder that holds everything, unless that may be a student's."""
    tops = {entry.parts[0] for entry in entries}
    if len(tops) != 1 or any(len(entry.parts) == 1 for entry in entries) or _naming(entries):
        return entries
    inner = [replace(entry, parts=entry.parts[1:]) for entry in entries]
    wrappers = {download_name.lower(), "submissions", "submitted", *ASSIGNMENTS}
    return _unwrapped(inner, "") if _naming(inner) or tops.pop().lower() in wrappers else entries


def _naming(entries: list[Entry]) -> Callable[[Entry], _Claim | None] | None:
    if any(map(_moodle, entries)):
        return _moodle
    # Among files that people named, one may look like Canvas's by chance.
    canvas = {entry.parts[0] for entry in entries if _canvas(entry)}
    others = {entry.parts[0] for entry in entries if _plain(entry)} - canvas
    return _canvas if canvas and len(canvas) >= len(others) else None


def _canvas(entry: Entry) -> _Claim | None:
    if not (match := _CANVAS.fullmatch(entry.parts[0])):
        return None
    owner = Owner("Canvas", match["anonymous"] or match["name"] or "", match["number"] or "")
    own = replace(entry, parts=(match["file"] or match["page"], *entry.parts[1:]))
    return _Claim(owner, own, int(match["attachment"] or 0), bool(match["late"]))


def _moodle(entry: Entry) -> _Claim | None:
    if not (match := _MOODLE.fullmatch(entry.parts[0])):
        return None
    parts = tuple(filter(None, (match["file"], *entry.parts[1:]))) or entry.parts
    return _Claim(Owner("Moodle", match["name"], match["number"] or ""), replace(entry, parts=parts))


def _plain(entry: Entry) -> _Claim | None:
    """STUDENT/..., STUDENT.ipynb or STUDENT.zip."""
    top = PurePosixPath(entry.parts[0])
    if len(entry.parts) > 1:
        name, entry = top.name, replace(entry, parts=entry.parts[1:])
    elif top.suffix.lower() in (".ipynb", ".zip"):
        name = top.stem
    else:
        return None
    return None if name.lower() in ASSIGNMENTS else _Claim(Owner("", name), entry)
