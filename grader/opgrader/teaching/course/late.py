"""A course's late policy, from its opbook.toml."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from opgrader.errors import UsageError

# Each with its largest value.
LATE_SETTINGS = {"late_share_per_day": 1, "late_grace_minutes": 1e6, "late_cutoff_days": 1e4}
_DAY = 24 * 60 * 60


@dataclass(frozen=True)
class LatePolicy:
    share_per_day: float = 0
    grace_minutes: float = 0
    cutoff_days: float = math.inf

    def penalty(self, points: float, seconds_late: float) -> float:
        """Days count from the due date, and not from the end of the grace."""
        if seconds_late <= 60 * self.grace_minutes:
            return 0
        if seconds_late > _DAY * self.cutoff_days:
            return points
        return points * min(self.share_per_day * math.ceil(seconds_late / _DAY), 1)

    def __str__(self) -> str:
        parts = [f"{100 * self.share_per_day:g}% for each day begun"]
        parts += [f"nothing within {self.grace_minutes:g} minutes"] * bool(self.grace_minutes)
        parts += [f"everything after {self.cutoff_days:g} days"] * math.isfinite(self.cutoff_days)
        return ", ".join(parts)


def late_policy_in(settings: Mapping[str, Any], file: str) -> LatePolicy | None:
    stated = {name: settings[name] for name in LATE_SETTINGS if name in settings}
    for name, value in stated.items():
        if type(value) not in (int, float) or not 0 <= value <= LATE_SETTINGS[name]:
            example = " Write 10% as 0.1." if name == "late_share_per_day" else ""
            raise UsageError(f"{file}: {name} must be a number from 0 to {LATE_SETTINGS[name]:,.0f}.{example}")
    return LatePolicy(**{name.removeprefix("late_"): value for name, value in stated.items()}) if stated else None
