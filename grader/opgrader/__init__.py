"""The checker and grader. `check`, for notebooks, is the one public name; the rest is the command line."""

from opgrader.checking.live import check

__all__ = ["check"]
