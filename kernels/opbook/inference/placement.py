"""A port that is part done: some operators run on a device, and the rest on the host."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opbook.core.pictures import Picture
from opbook.inference.ops import Launcher, Ops, Port


@dataclass
class Usage:
    device: str
    calls: int = 0
    bytes_copied: int = 0  # between the host and the device


@dataclass(frozen=True)
class MixedPort(Port):
    usage: Mapping[str, Usage] = field(default_factory=dict)  # by operator


def partly_on(device: str, functions: Mapping[str, Callable[..., None]], host: Port) -> MixedPort:
    """Each of `functions` takes the host's arrays, and copies them across for itself."""
    usage = {op: Usage(device if op in functions else host.device) for op in host.launchers}

    def counted(op: str) -> Launcher:
        def launcher(*arguments: Any) -> Callable[..., Any]:
            function = functions.get(op) or host.launchers[op](*arguments)

            def call(*arrays: Any) -> Any:
                usage[op].calls += 1
                if op in functions:
                    usage[op].bytes_copied += sum(array.nbytes for array in arrays if isinstance(array, np.ndarray))
                return function(*arrays)

            return call

        return launcher

    return MixedPort(device, host.native_types, {op: counted(op) for op in usage}, usage=usage)


def show_placement(ops: Ops) -> Picture:
    """A table of what has run where, for operators that `make_ops` made for an Ascend device."""
    if not isinstance(ops.port, MixedPort):
        raise ValueError(f"every operator runs on {ops.device}, so there is no placement to show")
    usage = sorted(ops.port.usage.items(), key=lambda item: (item[1].device != ops.device, -item[1].calls))
    rows = [("Operator", "Ran on", "Calls", "Bytes copied across")]
    for op, used in usage:
        where = used.device + " (simulated)" * used.device.endswith("-sim")
        rows.append((op, where, f"{used.calls:,}", f"{used.bytes_copied:,}"))
    cells = [(("<td>{}</td>" if n else "<th>{}</th>") * 4).format(*row) for n, row in enumerate(rows)]
    text = "\n".join("{:<16}{:<28}{:>7}{:>22}".format(*row) for row in rows)
    return Picture(f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>", text)
