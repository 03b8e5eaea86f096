"""Whose each file of a download is, by the way that Canvas, Moodle or a person names them."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Literal

from opgrader.catalog import ASSIGNMENTS
from opgrader.teaching.lms.archive import Entry

PARTICIPANT = "Participant "

# NAME_[LATE_]USER_ATTACHMENT_FILE, from after the name. A name or a file may have numbers of its own.
_CANVAS = re.compile(
    r"(?:(?P<late>LATE|late)_)?(?P<number>\d+)_(?:(?P<attachment>\d+)_(?P<file>.+)|(?:text|link)\.html)"
)
_CANVAS_NAME = re.compile(r"(?!anon_)[^A-Z\s.]*")
_ANONYMOUS = re.compile(
    r"(?:(?P<late>LATE|late)_)?(?P<name>anon_[A-Za-z0-9]+)_(?:(?P<attachment>\d+)_(?P<file>.+)|(?:text|link)\.html)"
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
    rivals: tuple[Owner, ...] = ()  # whose else its name could say that it is


@dataclass(frozen=True)
class Roster:
    """What settles a Canvas name that can be read in two ways."""

    names: Mapping[str, str] = field(default_factory=dict)  # by Canvas's number
    is_whole: bool = False  # so nobody else is in the course
    students: Collection[str] = ()  # the gradebook's ids

    def fitting(self, owners: list[Owner]) -> list[Owner]:
        if self.is_whole:
            owners = [owner for owner in owners if owner.number in self.names] or owners
        # Canvas writes the last name first, and a roster may not.
        named = [
            o for o in owners if o.name and sorted(letters(o.name)) == sorted(letters(self.names.get(o.number, "")))
        ]
        return named or [owner for owner in owners if owner.student in self.students] or owners


@dataclass(frozen=True)
class _Claim:
    owner: Owner
    entry: Entry
    attachment: int = 0
    late: bool = False
    rivals: tuple[Owner, ...] = ()


def safe_name(name: str) -> str:
    short = _UNSAFE.sub("_", name).encode()[:_MOST_BYTES].decode(errors="ignore")
    return short.strip(" .") or "_"


def letters(name: str) -> str:
    """For comparing names, of which Moodle drops some punctuation in a download."""
    return "".join(c for c in unicodedata.normalize("NFKC", name).casefold() if unicodedata.category(c)[0] in "LMN")


def sort_out(
    entries: list[Entry], download_name: str, roster: Roster, own: Collection[str] = ()
) -> tuple[list[Upload], list[Entry]]:
    """Each student's upload, and the files that are nobody's. `own` are the course's assignments and notebooks."""
    not_students = {name.lower() for name in (*ASSIGNMENTS, *own)}
    entries = _unwrapped(entries, download_name, not_students)
    system = _system_of(entries)
    claims = [None if ".." in entry.parts else _claim(entry, system, roster) for entry in entries]
    claims = [
        None if one and not one.owner.system and one.owner.name.lower() in not_students else one for one in claims
    ]
    sure = {one.owner for one in claims if one and not one.rivals}
    uploads: dict[Owner, Upload] = {}
    for one in sorted(filter(None, claims), key=lambda one: -one.attachment):
        upload = uploads.setdefault(one.owner, Upload(one.owner, rivals=() if one.owner in sure else one.rivals))
        upload.entries.append(one.entry)
        upload.attachments.append(one.attachment)
        upload.marked_late |= one.late
    strays = [entry for entry, one in zip(entries, claims, strict=True) if not one]
    return sorted(uploads.values(), key=lambda upload: upload.owner.student), strays


def _unwrapped(entries: list[Entry], download_name: str, wrappers: set[str]) -> list[Entry]:
    """Without the one folder that holds everything, unless that may be a student's."""
    tops = {entry.parts[0] for entry in entries}
    if len(tops) != 1 or any(len(entry.parts) == 1 for entry in entries) or _system_of(entries):
        return entries
    inner = [replace(entry, parts=entry.parts[1:]) for entry in entries]
    is_wrapper = _system_of(inner) or tops.pop().lower() in {
        download_name.lower(),
        "submissions",
        "submitted",
        *wrappers,
    }
    return _unwrapped(inner, "", wrappers) if is_wrapper else entries


def _system_of(entries: list[Entry]) -> str:
    """The one that names most of the owners, or "". Among files that people named, one may look like its by chance."""
    owners: dict[str, set[Owner]] = {"Canvas": set(), "Moodle": set(), "": set()}
    for entry in entries:
        if claim := _moodle(entry) or next(_canvas(entry), None) or _plain(entry):
            owners[claim.owner.system].add(claim.owner)
    return max(owners, key=lambda system: len(owners[system])) if any(owners.values()) else ""


def _claim(entry: Entry, system: str, roster: Roster) -> _Claim | None:
    if claim := _moodle(entry):
        return claim
    if system != "Canvas":
        return None if system else _plain(entry)
    claims = {claim.owner: claim for claim in _canvas(entry)}
    if not (owners := roster.fitting(list(claims))):
        return None
    return replace(claims[owners[0]], rivals=tuple(owners[1:]))


def _canvas(entry: Entry) -> Iterator[_Claim]:
    """Each way to read its name, with the shortest owner first."""
    top = entry.parts[0]
    readings = [(Owner("Canvas", match["name"]), match)] if (match := _ANONYMOUS.fullmatch(top)) else []
    for end in (found.start() for found in re.finditer("_", top)):
        if _CANVAS_NAME.fullmatch(top, 0, end) and (match := _CANVAS.fullmatch(top, end + 1)):
            readings.append((Owner("Canvas", top[:end], match["number"]), match))
            if match["late"]:  # it can only stand after the name
                break
    for owner, match in readings:
        own = replace(entry, parts=(match["file"] or top.rpartition("_")[2], *entry.parts[1:]))
        yield _Claim(owner, own, int(match["attachment"] or 0), bool(match["late"]))


def _moodle(entry: Entry) -> _Claim | None:
    if not (match := _MOODLE.fullmatch(entry.parts[0])):
        return None
    if any("_assignsubmission_" in claim.entry.parts[0] for claim in _canvas(entry)):
        return None  # those words come after Canvas's own, so they are the student's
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
