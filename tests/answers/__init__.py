"""Wrong answers, and right answers written other ways, for every task."""

from answers import ops_right, ops_wrong, runtime_right, runtime_wrong

RIGHT = [*runtime_right.ANSWERS, *ops_right.ANSWERS]
WRONG = [*runtime_wrong.ANSWERS, *ops_wrong.ANSWERS]
