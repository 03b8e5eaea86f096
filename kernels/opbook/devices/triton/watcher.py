"""What the simulator tells of its work, to a picture or a profile."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from opbook.devices.triton.grid import Grid
from opbook.devices.triton.memory import Access, Storage
from opbook.devices.triton.ttir import Operation

if TYPE_CHECKING:
    from opbook.devices.triton.compiler import Compiled


class Watcher:
    """The hooks, which do nothing here. The picture and the meter override them."""

    needs_machine_code = False  # of every kernel, for its registers
    most_trials = 1  # of `autotune`, for one launch

    def batches(self, kernel: "Compiled", grid: Grid, storages: Sequence[Storage], most: int) -> Iterator[np.ndarray]:
        """The numbers of the programs to run in a launch, in groups of at most so many."""
        return (np.arange(first, min(first + most, grid.size)) for first in range(0, grid.size, most))

    def ran(self, operation: Operation, programs: np.ndarray) -> None:
        """Called for each operation outside a reduction or a scan."""

    def ran_in_a_lane(self, operation: Operation) -> None:
        """Called for each operation within a reduction, a scan or `map_elementwise`."""

    def issued(self, operation: Operation, programs: np.ndarray, shape: Sequence[int], mask: np.ndarray | None) -> None:
        """Called for each operation on memory, with its mask, before any lane is checked."""

    def accessed(self, access: Access) -> bool:
        """Whether the simulator is to carry it out."""
        return True

    def passed_over(self, access: Access, values: np.ndarray) -> None:
        """Called for a store that was not carried out."""

    def copied(self, storage: Storage, nbytes: int, is_fill: bool) -> bool:
        """Whether the simulator is to carry out a launcher's copy, or its fill."""
        return True

    def trial(self, launch: Callable[[], None]) -> float:
        """Runs one of `autotune`'s trials, and gives its time."""
        launch()
        return 0


class Enough(Exception):
    """A watcher's way to end a batch of programs."""
