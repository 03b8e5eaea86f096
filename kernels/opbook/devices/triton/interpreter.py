"""Runs a launch. A batch of programs goes through the IR together, and parts only where their branches differ."""

import math
import re
import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from opbook.core.errors import Fault
from opbook.core.messages import Message, translatable
from opbook.devices.triton import arithmetic, blocks
from opbook.devices.triton.grid import Grid
from opbook.devices.triton.loads import Loads
from opbook.devices.triton.ttir import Block, Module, Operation, Region, symbol_in
from opbook.devices.triton.undefined import Undefined
from opbook.devices.triton.values import Value, merged, stored_as, unsigned, whole
from opbook.devices.triton.watcher import Watcher

Values = list[Value]
Step = Callable[["Frame", Values], Values]  # a part of a loop

_ENDS = {"scf.yield", "scf.condition", "tt.return", "tt.reduce.return", "tt.scan.return", "tt.map_elementwise.return"}
_NO_EFFECT = {"gpu.barrier", "ttg.barrier", "ttg.local_barrier", "llvm.intr.assume"}
_MOST_PRINTED = 8  # programs of a batch


class Frame(dict[str, Value]):
    """The values of some programs, by name. Those from outside are taken from the enclosing frame when first used."""

    def __init__(self, programs: np.ndarray, outer: "Frame | None" = None, chosen: np.ndarray | None = None) -> None:
        self.programs, self._outer, self._chosen = programs, outer, chosen
        self.is_lanes: bool = outer is not None and outer.is_lanes  # whether each "program" is a lane of a reduction

    def __missing__(self, name: str) -> Value:
        assert self._outer is not None, name
        value = self[name] = self._outer[name] if self._chosen is None else self._outer[name].of(self._chosen)
        return value

    def part(self, chosen: np.ndarray | None = None) -> "Frame":
        return Frame(self.programs if chosen is None else self.programs[chosen], self, chosen)


class Interpreter:
    def __init__(
        self,
        module: Module,
        grid: Grid,
        undefined: Undefined,
        watcher: Watcher,
        deadline: float,
        translate: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        """`deadline` is in processor time. `translate` takes the integers that a kernel makes pointers of."""
        self._module, self._grid, self._watcher = module, grid, watcher
        self._deadline, self._translate = deadline, translate
        self._loads = Loads(module, grid, undefined, watcher)
        self._constants: dict[Operation, Values] = {}

    def run(self, programs: np.ndarray, arguments: Values) -> None:
        self._require_time(self._module.entry, programs)
        self._loads.races.start_programs()
        with np.errstate(all="ignore"):
            self._region(self._module.entry.regions[0], Frame(programs), arguments)

    def _region(self, region: Region, frame: Frame, arguments: Sequence[Value], block: Block | None = None) -> Values:
        """Returns the operands of the operation that ends it."""
        block = block or region[0]
        frame.update(zip(block.arguments, arguments, strict=True))
        for operation in block.operations:
            operands = [frame[name] for name in operation.operands]
            if operation.name in _ENDS:
                return operands
            if operation.name.startswith("cf."):
                return self._jump(operation, region, frame)
            if frame.is_lanes:
                self._watcher.ran_in_a_lane(operation)
            else:
                self._watcher.ran(operation, frame.programs)
            try:
                frame.update(zip(operation.results, self._perform(operation, frame, operands), strict=True))
            except (ArithmeticError, AssertionError, LookupError, TypeError, ValueError) as error:
                raise operation.unsupported(Message("this form of {name}", name=operation.name)) from error
        return []

    def _perform(self, operation: Operation, frame: Frame, operands: Values) -> Values:
        name = operation.name
        if function := blocks.OPERATIONS.get(name):
            return function(operation, *operands)
        if function := self._loads.operations.get(name):
            return function(operation, frame.programs, *operands)
        match name:
            case "arith.constant":
                if operation not in self._constants:
                    self._constants[operation] = [arithmetic.compute(operation, [])]
                return self._constants[operation]
            case "tt.get_program_id":
                return [Value(self._grid.ids(frame.programs, "xyz".index(operation.words[0])).astype(np.int32))]
            case "tt.get_num_programs":
                return [Value(np.array([self._grid.shape["xyz".index(operation.words[0])]], np.int32))]
            case "tt.int_to_ptr":
                return [Value(self._translate(operands[0].data), operands[0].undefined)]
            case "scf.if":
                regions = [*operation.regions, [Block()]][:2]
                ways = [partial(self._region, region, arguments=[]) for region in regions]
                return self._branch(operation, frame, operands[0], *ways)
            case "scf.for":
                return self._for(operation, frame, *operands)
            case "scf.while":
                test, body = (partial(self._region, region) for region in operation.regions)
                watched = self._unless_stuck(operation, test) if self._module.synchronises else test
                return self._loop(operation, frame, operands, watched, body)
            case "tt.call":
                self._require_time(operation, frame.programs)
                return self._region(self._module.functions[symbol_in(operation)].regions[0], frame.part(), operands)
            case "tt.reduce":
                return blocks.reduction(operation, operands, partial(self._lane_by_lane, operation, frame))
            case "tt.scan":
                return blocks.scan(operation, operands, partial(self._lane_by_lane, operation, frame))
            case "tt.map_elementwise" if operation.attribute("pack") == "1":
                shape = operation.types[0].shape
                return self._lane_by_lane(operation, frame, [v.moved(partial(whole, shape=shape)) for v in operands])
            case "tt.print":
                return self._print(operation, frame, operands)
            case "tt.assert" if not operands[0].data.all():
                program = self._grid.name(frame.programs[np.argwhere(~operands[0].data)[0][0]])
                text = "in program {program}, an assertion fails: {text}"
                raise operation.fault("exception", Message(text, program=program, text=operation.strings[0]))
            case "arith.xori" if operation in self._module.swaps:
                source, axis = self._module.swaps[operation]
                return [frame[source].moved(partial(np.flip, axis=1 + axis))]
            case _ if name in _NO_EFFECT or name == "tt.assert":
                return []
        return [arithmetic.compute(operation, operands)]

    def _branch(self, operation: Operation, frame: Frame, condition: Value, *ways: Callable[[Frame], Values]) -> Values:
        self._loads.require_defined(condition.undefined, frame.programs, translatable("condition"), operation)
        if (is_true := condition.data.all()) or not condition.data.any():
            return ways[0 if is_true else 1](frame.part())
        places = np.flatnonzero(condition.data), np.flatnonzero(~condition.data)
        parts = [(chosen, way(frame.part(chosen))) for chosen, way in zip(places, ways, strict=True)]
        return merged(parts, len(frame.programs))

    def _jump(self, operation: Operation, region: Region, frame: Frame) -> Values:
        """Follows a branch between blocks. Only an early `return` makes one, so none goes backwards."""

        def follow(label: str, passed: str, frame: Frame) -> Values:
            block = next(block for block in region if block.label == label)
            return self._region(region, frame, [frame[name] for name in re.findall(r"%[\w$.#-]+", passed)], block)

        ways = [partial(follow, label, passed) for label, passed in re.findall(r"(\^\w+)([^^]*)", operation.text)]
        if operation.name == "cf.br":
            return ways[0](frame)
        return self._branch(operation, frame, frame[operation.operands[0]], *ways)

    def _for(self, operation: Operation, frame: Frame, start: Value, *rest: Value) -> Values:
        as_counted = unsigned if operation.words[0] == "unsigned" else np.asarray
        for bound in (start, *rest[:2]):
            self._loads.require_defined(bound.undefined, frame.programs, "bound of the loop", operation)

        def test(_: Frame, state: Values) -> Values:
            return [Value(as_counted(state[0].data) < as_counted(state[1].data)), *state]

        def body(inner: Frame, state: Values) -> Values:
            counter, stop, step, *carried = state
            carried = self._region(operation.regions[0], inner, [counter, *carried])
            return [Value(counter.data + step.data), stop, step, *carried]

        return self._loop(operation, frame, [start, *rest], test, body)[3:]

    def _loop(self, operation: Operation, frame: Frame, state: Values, test: Step, body: Step) -> Values:
        """`test` gives whether to go on, and then the values for `body`, which are also the results."""
        inner, places = frame.part(), np.arange(len(frame.programs))
        finished: list[tuple[np.ndarray, Values]] = []
        while True:
            self._require_time(operation, inner.programs)
            goes_on, *state = test(inner, state)
            self._loads.require_defined(goes_on.undefined, inner.programs, translatable("condition"), operation)
            if not goes_on.data.any():
                return merged([*finished, (places, state)], len(frame.programs))
            if not goes_on.data.all():
                finished.append((places[~goes_on.data], [value.of(~goes_on.data) for value in state]))
                places, state = places[goes_on.data], [value.of(goes_on.data) for value in state]
                inner = frame.part(places)
            state = body(inner, state)

    def _unless_stuck(self, operation: Operation, test: Step) -> Step:
        """A program that runs alone is stuck if a turn of its loop changes neither its values nor memory."""
        last: object = None

        def watched(frame: Frame, state: Values) -> Values:
            nonlocal last
            before, last = last, (self._loads.changes, [value.data.tobytes() for value in state])
            if before == last:
                raise self._stuck(operation, frame.programs[0])
            return test(frame, state)

        return watched

    def _stuck(self, operation: Operation, program: int) -> Fault:
        text = "program {program} waits here for ever: the other programs have ended"
        if is_early := program < self._grid.size - 1:
            text = (
                "program {program} waits here for another. Those before it have ended, and the simulator starts "
                "no later one until it ends"
            )
        return operation.fault(
            "unsupported" if is_early else "timeout", Message(text, program=self._grid.name(program))
        )

    def _lane_by_lane(self, operation: Operation, frame: Frame, values: Sequence[Value]) -> Values:
        """Runs an operation's region on each lane. A lane is taken for a program, so that the region may branch."""
        shape = (len(frame.programs), *values[0].data.shape[1:])
        lanes = frame.part(np.arange(shape[0]).repeat(math.prod(shape[1:])))
        lanes.is_lanes = True
        flat = [value.moved(lambda array: np.broadcast_to(array, shape).reshape(-1)) for value in values]
        results = self._region(operation.regions[0], lanes, flat)
        return [value.moved(lambda array: whole(array, (), math.prod(shape)).reshape(shape)) for value in results]

    def _print(self, operation: Operation, frame: Frame, operands: Values) -> Values:
        arrays, signs = [], operation.attribute("isSigned").split(", ")
        for value, kind, sign in zip(operands, operation.types, signs, strict=False):
            array = whole(value.data, kind.shape, len(frame.programs))[:_MOST_PRINTED]
            if operation.attribute("hex") == "true":
                bits = unsigned(array.astype(stored_as(kind.element)))
                array = np.char.mod(f"0x%0{2 * bits.itemsize}x", bits)
            arrays.append(unsigned(array) if sign == "0" and array.dtype.kind == "i" else array)
        for program, *shown in zip(frame.programs[:_MOST_PRINTED], *arrays, strict=True):
            print("program", self._grid.name(program), operation.strings[0].strip(), *shown)
        return []

    def _require_time(self, operation: Operation, programs: np.ndarray) -> None:
        if time.process_time() > self._deadline:
            text = "program {program} was still running when the time for one case ran out"
            raise operation.fault("timeout", Message(text, program=self._grid.name(programs[0])))
