"""Plugs the simulator into Triton's runtime, which still binds the arguments, specialises kernels and autotunes."""

import contextlib
import math
import operator
import sys
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

from triton.compiler import ASTSource
from triton.runtime import Autotuner, JITFunction, driver
from triton.tools.tensor_descriptor import TensorDescriptor

from opbook.core import watchdog
from opbook.core.errors import Fault
from opbook.core.messages import Message
from opbook.devices.cuda import timing
from opbook.devices.triton.compiler import A100, SHARED_BYTES, Compiled, Unfit
from opbook.devices.triton.device_tensors import Device, Tensor
from opbook.devices.triton.gpu import Gpu
from opbook.devices.triton.grid import Grid
from opbook.devices.triton.host_tensors import HostTensors
from opbook.devices.triton.meter import TooMuch

_PROPERTIES = {
    "multiprocessor_count": timing.MULTIPROCESSORS,
    "max_num_regs": timing.REGISTERS,
    "max_shared_mem": SHARED_BYTES,
    "warpSize": timing.LANES,
}
# These name files, or another chip.
_FIXED_OPTIONS = ("arch", "extern_libs", "ir_override", "ptx_options", "ptx_version", "warp_size")


def _torch_device() -> Any:
    torch = sys.modules.get("torch")
    return torch.device("cpu") if torch and not Gpu.is_in_use() else Device()


def _no_timing(*_: Any, **__: Any) -> None:
    raise RuntimeError(Message("the simulator has no clock. check.profile gives a modelled time"))


DRIVER = SimpleNamespace(
    get_current_target=lambda: A100,
    get_current_device=lambda: "nvidia-sim",
    get_current_stream=lambda _: 0,
    get_active_torch_device=_torch_device,
    get_device_interface=_no_timing,
    utils=SimpleNamespace(get_device_properties=lambda _: dict(_PROPERTIES)),
)


class Launchable:
    """What a launch returns, in the place of Triton's CompiledKernel."""

    function = packed_metadata = None

    def __init__(self, kernel: Compiled, is_first: bool) -> None:
        """`is_first` among those with its dtypes: only that is built to machine code, which is ten times as slow."""
        self._kernel, self._is_first = kernel, is_first

    n_regs = property(lambda self: self._kernel.machine_code.registers)
    n_spills = property(lambda self: self._kernel.machine_code.spilled_bytes // 4)

    @property
    def asm(self) -> dict[str, str]:
        return {"ttir": self._kernel.text, "ptx": self._kernel.machine_code.ptx}

    @property
    def metadata(self) -> SimpleNamespace:
        own = {name: getattr(self._kernel.options, name) for name in ("num_warps", "num_stages")}
        return SimpleNamespace(name=self._kernel.name, shared=self._kernel.layout.shared_bytes, **own)

    def __getitem__(self, grid: Any) -> Callable[..., None]:
        return partial(self._launch, (*grid, 1, 1)[:3])

    def _init_handles(self) -> None:
        with watchdog.excused():
            self._kernel.require_fit()
            if self._is_first or Gpu.current().watcher.needs_machine_code:
                _ = self._kernel.machine_code

    def launch_metadata(self, *_: Any) -> None:
        return None

    def run(self, *given: Any) -> None:
        self._launch(given[:3], *given[9:])

    def _launch(self, shape: Any, *given: Any) -> None:
        self._init_handles()
        gpu, host, arguments, storages = Gpu.current(), HostTensors(), [], []
        for name, value in _flattened(self._kernel.source.signature, given):
            if isinstance(value, Tensor):
                value._storage.name = value._storage.name or name
                storages.append(value._storage)
                value = value.data_ptr()
            elif hasattr(value, "data_ptr") and Gpu.is_in_use():
                raise TypeError(Message("{name} is not a tensor", name=name))
            elif hasattr(value, "data_ptr"):
                value = host.address_of(value, name)
            arguments.append(value)
        x, y, z = map(_programs, shape)
        try:
            with watchdog.excused():
                gpu.launch(
                    self._kernel, Grid((x, y, z)), arguments, [*storages, *host.storages.values()], host.translate
                )
            if host.storages:
                gpu.undefined.require_results()
        except Exception as error:
            gpu.fault = gpu.fault or error
            raise


def _programs(size: Any) -> int:
    if not hasattr(size, "__index__"):
        text = "a grid holds integers, and this one has {size}. triton.cdiv divides and rounds up"
        raise Fault("launch", Message(text, size=repr(size)))
    return operator.index(size)


def _flattened(signature: dict[str, Any], given: Any) -> Iterator[tuple[str, Any]]:
    """The parameters of the compiled function, each with its name."""
    for (name, kind), value in zip(signature.items(), given, strict=True):
        if isinstance(kind, tuple):
            yield from _flattened({f"{name}[{at}]": each for at, each in enumerate(kind)}, value)
        elif isinstance(value, TensorDescriptor):
            sizes = [*value.shape, *value.strides]
            parts = [value.base, *sizes, value.padding == "nan", value.round_f32_to_tf32, *sizes]
            yield from ((name, each) for each in parts)
        elif kind != "constexpr":
            yield name, value


def _compile(self: Any, key: Any, signature: Any, device: Any, constants: Any, options: Any, attrs: Any, _: Any) -> Any:
    kernels, usual = self.device_caches[device][0], self.device_caches[device][3].parse_options({})
    for name in _FIXED_OPTIONS:
        if Gpu.is_in_use() and getattr(options, name) != getattr(usual, name):
            raise Fault("forbidden", Message("a check does not take the option {name}", name=name))
    for name, value in vars(options).items():
        if type(value) not in (int, bool, str, tuple, type(None)):  # the time model takes them on trust
            raise TypeError(
                Message("{name} must be a plain value, and is of type {type}", name=name, type=type(value).__name__)
            )
    with watchdog.excused():
        _ = self.cache_key  # which notes the global values that it uses
        kernel = Compiled(ASTSource(self, signature, constants, attrs), options)

    def pointers(kernel: Compiled) -> set[str]:
        return {kind for kind in kernel.module.parameters if "ptr" in kind}

    built = [each._kernel for each in kernels.values() if "machine_code" in vars(each._kernel)]
    kernels[key] = Launchable(kernel, all(pointers(each) != pointers(kernel) for each in built))
    return kernels[key]


def _tune(self: Any, *arguments: Any, **named: Any) -> Any:
    """A card may choose any configuration, so nothing is kept from one call to the next, and they take turns."""
    self.cache.clear()
    self.cache_results, self.tried = False, 0
    return _ORIGINALS[Autotuner, "run"](self, *arguments, **named)


def _prune(self: Any, named: Any) -> Any:
    configs = _ORIGINALS[Autotuner, "prune_configs"](self, named)
    first = Gpu.current().turn % len(configs)
    return [*configs[first:], *configs[:first]]


def _try(self: Any, *arguments: Any, config: Any, **named: Any) -> list[float]:
    """As on a card, a trial runs on the launch's own tensors, so a kernel that adds to them must ask for a reset."""
    gpu = Gpu.current()

    def bench(call: Callable[[], None], **_: Any) -> list[float]:
        earlier, us = gpu.fault, gpu.watcher.trial(call)
        if isinstance(gpu.fault, TooMuch):  # it was only a trial, and has been undone
            gpu.fault = earlier
        return [us]

    if self.tried >= gpu.watcher.most_trials:
        return [math.inf]
    self.do_bench = bench
    try:
        times = _ORIGINALS[Autotuner, "_bench"](self, *arguments, config=config, **named)
    except Unfit:
        return [math.inf]
    finally:
        del self.do_bench
    self.tried += 1
    return times


_REPLACEMENTS = {
    (JITFunction, "_do_compile"): _compile,
    (Autotuner, "run"): _tune,
    (Autotuner, "prune_configs"): _prune,
    (Autotuner, "_bench"): _try,
}
_ORIGINALS = {(owner, name): getattr(owner, name) for owner, name in _REPLACEMENTS}


def activate() -> None:
    driver.set_active(DRIVER)
    for (owner, name), replacement in _REPLACEMENTS.items():
        setattr(owner, name, replacement)


@contextlib.contextmanager
def simulating() -> Iterator[None]:
    """Uses the simulator's driver inside it, in a process that may otherwise use a card."""
    before, methods = driver._active, {(owner, name): getattr(owner, name) for owner, name in _REPLACEMENTS}
    activate()
    try:
        yield
    finally:
        driver.set_active(before)
        for (owner, name), method in methods.items():
            setattr(owner, name, method)
