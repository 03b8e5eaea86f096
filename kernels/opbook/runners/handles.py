"""Floats that stand for other floats. Code that holds them can move them about, but cannot compute with them."""

import numpy as np

# The bits of the first handle. Its neighbours look like ordinary data, and none of them is a round number.
_FIRST = int(np.float32(0.3126).view(np.int32))


class Handles:
    def __init__(self) -> None:
        self._values = np.empty(0, np.float32)

    def __len__(self) -> int:
        return len(self._values)

    def of(self, values: np.ndarray) -> np.ndarray:
        """A new handle for each value."""
        first = _FIRST + len(self)
        self._values = np.append(self._values, values.astype(np.float32))
        return np.arange(first, first + values.size, dtype=np.int32).view(np.float32).reshape(values.shape)

    def values_of(self, handles: np.ndarray) -> np.ndarray:
        """A copy, with values in place of handles. Any other number, such as a zero, stands for itself."""
        values = np.array(handles)
        if values.dtype.kind == "f":
            numbers = values.astype(np.float32).view(np.int32).astype(np.int64) - _FIRST
            is_handle = (numbers >= 0) & (numbers < len(self))
            values[is_handle] = self._values[numbers[is_handle]]
        return values
