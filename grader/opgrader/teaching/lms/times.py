"""When each student submitted, from a table that the instructor gives. No download says so itself."""

import re
import unicodedata
import warnings
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser  # type: ignore[import-untyped]

from opgrader.errors import UsageError
from opgrader.teaching.lms.naming import PARTICIPANT, Owner, letters
from opgrader.teaching.lms.sheet import read_sheet, tidy

_WHO = ("identifier", "student", "student_id", "user_id")
_WHEN = ("last modified (submission)", "timestamp", "submitted_at")
_EXPECTED = "It needs the columns student and timestamp, or to be Moodle's grading worksheet in English."
_EXAMPLE = "Write it as 2030-01-31 23:59."


@dataclass(frozen=True)
class Time:
    line: int
    who: str
    utc: datetime | None  # with no zone attached, as in nbgrader
    name: str = ""
    email: str = ""

    def is_for(self, owner: Owner, student: str) -> bool:
        if self.who.startswith(tidy(PARTICIPANT) + " "):
            # A team's folder has the team's number, which may also be some participant's.
            return self.who == tidy(owner.lms_user_id) and letters(self.name) in letters(owner.name)
        return self.who in (tidy(student), tidy(owner.student), owner.number)


def find_zone(name: str) -> ZoneInfo:
    # EST and the like are listed too, but never change to summer time.
    zones = {zone.lower(): zone for zone in available_timezones() if "/" in zone or zone == "UTC"}
    if zone := zones.get(name.strip().lower()):
        return ZoneInfo(zone)
    raise UsageError(f"There is no time zone {name!r}. Give a name such as Asia/Shanghai, America/New_York or UTC.")


def read_times(path: Path, zone: ZoneInfo | None) -> list[Time]:
    sheet = read_sheet(path, lambda titles: bool(titles & {*_WHO} and titles & {*_WHEN}), _EXPECTED)
    who, when = sheet.column(*_WHO), sheet.column(*_WHEN)
    name, email = sheet.column("full name"), sheet.column("email address", "email")
    times = []
    for row in sheet.rows:
        try:
            utc = None if row[when] in ("", "-") else to_utc(row[when], zone)
        except UsageError as error:
            raise UsageError(f"{path.name}, line {row.line}: {row[when]!r} {error}") from None
        if row[who]:
            times.append(Time(row.line, tidy(row[who]), utc, row[name], row[email]))
        elif utc:
            raise UsageError(f"{path.name}, line {row.line}: there is a time, but no student.")
    return times


def to_utc(text: str, zone: ZoneInfo | None) -> datetime:
    moment = _parse(text)
    if moment.tzinfo is None:
        if zone is None:
            raise UsageError("has no time zone. Give one, such as --timezone Asia/Shanghai.")
        moment = moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise UsageError(f"falls in the hour when clocks change in {zone}. Add its offset, such as -05:00.")
    return moment.astimezone(UTC).replace(tzinfo=None)


def _parse(text: str) -> datetime:
    text = unicodedata.normalize("NFKC", text)
    text = re.sub(r"(\d+)年 ?(\d+)月 ?(\d+)日(?: ?星期.)?", r"\1-\2-\3 ", text)
    text = re.sub(r"(?:UTC|GMT)(?=[+-])", "", text)  # dateutil takes UTC+8 for eight hours behind
    if (abbreviation := re.search(r"\b(?!UTC|GMT|[AP]M\b)[A-Z]{2,5}$", text)) is not None:
        raise UsageError(f"has the zone {abbreviation[0]}, which can mean several. Remove it, and give --timezone.")
    # Whatever the text leaves open comes out differently in the two readings.
    year_first = bool(re.match(r"\d{4}", text))
    try:
        with warnings.catch_warnings(action="error"):
            one = parser.parse(text, default=datetime(2000, 1, 1, 0, 0))
            other = parser.parse(text, default=datetime(2004, 3, 3, 1, 1), dayfirst=not year_first)
        one.utcoffset()
    except (ValueError, OverflowError, Warning):
        raise UsageError(f"is not a date and time. {_EXAMPLE}") from None
    if one.time() != other.time():
        raise UsageError(f"has no time of day. {_EXAMPLE}")
    if one != other or not 2000 <= one.year < 3000 or str(one.year) not in text:
        raise UsageError(f"does not make clear its year, month and day. {_EXAMPLE}")
    return one
