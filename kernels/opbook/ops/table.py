"""The operators, each declared once: its arrays with their axes, its numbers, and the sizes of its C++ launcher."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Array:
    """An array argument. Within a call, axes of one name have one length."""

    name: str
    axes: str
    integer: bool = False  # int64, and not the call's dtype
    optional: bool = False


@dataclass(frozen=True)
class Operator:
    """A kernel takes the outputs, the inputs and the scalars, in that order.

    A C++ launcher takes `sizes` before the scalars. Each is an axis, `name=axis`, or `name=*` for all the elements of
    the first output.
    """

    name: str
    outputs: tuple[Array, ...]
    inputs: tuple[Array, ...]
    sizes: str
    scalars: tuple[str, ...] = ()

    @property
    def arguments(self) -> tuple[str, ...]:
        """The names of all but the outputs."""
        return *(array.name for array in self.inputs), *self.scalars

    @property
    def size_names(self) -> list[str]:
        return [size.partition("=")[0] for size in self.sizes.split()]

    def launcher_arguments(self, *given: Any) -> tuple[Any, ...]:
        """A kernel's arguments, with the launcher's sizes put in."""
        arrays = self.outputs + self.inputs
        lengths = {"*": given[0].size}
        for array, value in zip(arrays, given, strict=False):
            if value is not None:
                lengths |= zip(array.axes.split(), value.shape, strict=False)
        sizes = [lengths[size.rpartition("=")[2]] for size in self.sizes.split()]
        return *given[: len(arrays)], *sizes, *map(float, given[len(arrays) :])


def _out(axes: str) -> tuple[Array]:
    return (Array("out", axes),)


OPERATORS = {
    operator.name: operator
    for operator in (
        Operator("add", _out("seq d"), (Array("a", "seq d"), Array("b", "seq d")), "n=*"),
        Operator(
            "embedding", _out("seq d"), (Array("index", "seq", integer=True), Array("weight", "vocab d")), "n=seq d"
        ),
        Operator("swiglu", _out("seq d"), (Array("gate", "seq d"), Array("up", "seq d")), "n=*"),
        Operator(
            "rope",
            _out("seq heads d"),
            (Array("x", "seq heads d"), Array("pos", "seq", integer=True)),
            "seq heads d",
            ("theta",),
        ),
        Operator(
            "argmax", (Array("max_idx", "one", integer=True), Array("max_val", "one")), (Array("vals", "n"),), "n"
        ),
        Operator("rms_norm", _out("seq d"), (Array("x", "seq d"), Array("weight", "d")), "rows=seq d", ("eps",)),
        Operator(
            "linear",
            _out("seq n"),
            (Array("x", "seq k"), Array("weight", "n k"), Array("bias", "n", optional=True)),
            "m=seq n k",
        ),
        Operator(
            "self_attention",
            _out("q_len heads dv"),
            (Array("q", "q_len heads d"), Array("k", "kv_len kv_heads d"), Array("v", "kv_len kv_heads dv")),
            "q_len kv_len heads kv_heads d dv",
            ("scale",),
        ),
    )
}
