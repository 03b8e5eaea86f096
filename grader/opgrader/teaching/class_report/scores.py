"""The distribution of one assignment's final scores."""

import statistics
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Scores:
    points: Mapping[str, float]  # by student
    out_of: float
    unmarked: int  # how many still wait for a manual score

    @property
    def mean(self) -> float:
        return statistics.fmean(self.points.values())

    @property
    def median(self) -> float:
        return statistics.median(self.points.values())

    @property
    def histogram(self) -> list[int]:
        """Students in each tenth of the points, and then those with all of them."""
        tenths = Counter(min(int(round(10 * one / (self.out_of or 1), 6)), 10) for one in self.points.values())
        return [tenths[tenth] for tenth in range(11)]
