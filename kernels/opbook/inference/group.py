"""Several simulated devices, and the links between them."""

import contextlib
import operator
from collections.abc import Sequence
from functools import partial

from opbook.core.errors import Fault
from opbook.core.messages import Message
from opbook.core.tensor import Tensor
from opbook.inference.memory import is_dense
from opbook.inference.ops import Call, Ops


class Group:
    """`devices` holds each one's `Ops`, which from now on refuses another's tensors. `sent` counts each one's bytes."""

    def __init__(self, devices: Sequence[Ops]) -> None:
        self._devices = devices = tuple(devices)
        if any(type(ops) is not Ops for ops in devices):
            raise TypeError(Message("a group takes a list of Ops, from make_ops"))
        if len({id(ops) for ops in devices}) != len(devices) or len({ops.dtype for ops in devices}) != 1:
            raise ValueError(Message("a group takes one or more Ops of one dtype, each from its own call of make_ops"))
        self.devices, self.sent = list(devices), [0] * len(devices)
        self._listening = contextlib.ExitStack()
        for rank, ops in enumerate(devices):
            ops.guard(refuse := partial(self._refuse_strangers, rank))
            self._listening.enter_context(ops.listening(refuse))  # for a download, which is no operator

    def rank_of(self, t: Tensor) -> int:
        """The number of the device that a tensor is on."""
        pool = getattr(t.storage, "pool", None) if type(t) is Tensor else None
        for rank, ops in enumerate(self._devices):
            if pool is ops.allocator:
                return rank
        raise TypeError(Message("this {type} is not a tensor on one of the group's devices", type=type(t).__name__))

    def send(self, t: Tensor, to: int) -> Tensor:
        """A copy of a contiguous tensor, on device `to`."""
        source, to = self.rank_of(t), operator.index(to)
        if not 0 <= to < len(self._devices):
            raise ValueError(
                Message("send: there is no device {to}. They are 0 to {last}", to=to, last=len(self._devices) - 1)
            )
        if not is_dense(t):
            raise ValueError(Message("send: t must be contiguous, but is {tensor}", tensor=str(t)))
        memory = self._devices[to].memory
        memory.write(copy := memory.empty(t.shape, t.dtype), values := self._devices[source].memory.read(t))
        values.fill(0)  # or the next np.empty would hold them
        if to != source:
            self.sent[source] += t.numel * t.dtype.itemsize
            self._devices[source].note(Call("send", (t,)))
        return copy

    def _refuse_strangers(self, rank: int, call: Call) -> None:
        for t in call.arguments:
            if isinstance(t, Tensor) and (owner := self.rank_of(t)) != rank:
                template = "device {rank} was given a tensor that is on device {owner}. group.send copies one across"
                raise Fault("device-memory", Message(template, rank=rank, owner=owner))
