"""The task course.leaky. Students get this file with the notebook, so that `check` works for them."""

import torch

POINTS = 3  # as `check` shows them. The gradebook takes the check cell's


def inputs(rng):
    """The arguments after `out`, for each case. Draw them from rng, so that the course's seed changes them."""
    for rows, d in [(1, 1), (2, 7), (5, int(rng.integers(30, 70)))]:
        yield {"x": rng.normal(size=(rows, d)), "slope": rng.uniform(0.1, 0.4)}


def reference(x, slope):
    """The right `out`. Arrays arrive as torch tensors of float64."""
    return torch.where(x > 0, x, slope * x)


def error(x, slope):
    """The most by which computing in f32 can miss, for each element: here, a few roundings."""
    return 4 * 2**-24 * x.abs()


# When an answer's output is one of these, the check gives that hint.
MISTAKES = {
    "negative values become 0. Multiply them by slope.": lambda x, slope: x.clamp(min=0),
    "positive values are multiplied by slope too.": lambda x, slope: slope * x,
}
