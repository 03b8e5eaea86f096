"""Known-good parts that are no lesson's solution. A runner is sent the text of those that its task needs."""

import numpy as np

from opbook import DType
from opbook.inference.ops import Ops
from opbook.ops import plain
from opbook.ops.plain import Array
from opbook.runners.serving_probes import numpy_ops
from opgrader.notebooks import lessons


def plain_ops(dtype: DType) -> Ops:
    """`Ops` on NumPy, for a script that is pasted into a notebook. A runner makes its own."""
    return numpy_ops(lessons.solutions(lessons.RUNTIME) | {"plain_attention": plain_attention}, dtype)


def plain_attention(
    q: Array, keys: Array, values: Array, tables: Array, starts: Array, lengths: Array, scale: float
) -> Array:
    parts = []
    for rows, table, length in zip(np.split(q, starts[1:-1]), tables, lengths, strict=True):
        blocks, places = np.divmod(np.arange(length), keys.shape[1])
        parts.append(plain.self_attention(rows, keys[table[blocks], places], values[table[blocks], places], scale))
    return np.concatenate(parts)
