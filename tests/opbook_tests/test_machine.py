import subprocess
import sys

import pytest

from opbook import HOST, Fault, Machine, OutOfMemory, Pointer, Tensor, f16, show_layout
from opgrader.tasks.runtime.stand_ins import PlainRuntime


@pytest.mark.parametrize("slow", ["torch", "numba", "nbgrader", "rfc3987_syntax"])
def test_importing_leaves_out_what_is_slow(slow):
    code = f"import sys, opbook, opgrader.cli, opbook.runners.main; sys.exit(bool(sys.modules.get({slow!r})))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_device_memory_is_reached_only_by_copying():
    machine = Machine()
    host, device = machine.host, machine.devices[1]
    here, there = host.reserve(4), device.reserve(4)
    host.write(here, b"abcd")
    device.upload(there, here, 4)
    device.move(there, there + 1, 3)
    device.download(here, there, 4)
    assert host.read(here, 4) == b"bcdd"
    for touch in (lambda: device.read(there, 4), lambda: device.write(there, b"x")):
        with pytest.raises(Fault, match="device-memory"):
            touch()


@pytest.mark.parametrize(("skip", "nbytes"), [(0, 9), (8, 1), (-1, 1), (1, -1)])
def test_an_access_must_lie_in_one_block(skip, nbytes):
    host = Machine().host
    address, _ = host.reserve(8), host.reserve(8)
    with pytest.raises(Fault, match="out-of-bounds"):
        host.read(address + skip, nbytes)


def test_a_released_block_stays_dead():
    device = Machine(device_bytes=8).devices[0]
    address = device.reserve(8)
    with pytest.raises(OutOfMemory):
        device.reserve(1)
    device.release(address)
    assert device.reserve(8) != address
    with pytest.raises(Fault, match="invalid-free"):
        device.release(address)


def test_a_pointer_in_place_of_an_address_is_explained():
    with pytest.raises(TypeError, match=r"pointer\.address"):
        Machine().host.read(Pointer(HOST, 0), 1)


def test_a_tensor_frees_its_memory_with_its_last_view():
    runtime = PlainRuntime(Machine())
    row = Tensor(Tensor.empty(runtime, (2, 3), f16, 1).storage, 3, (3,), (1,))
    assert (runtime.machine.devices[1].used, runtime.get_device()) == (12, 0)
    assert "[3 4 5]" in repr(show_layout(row))
    del row
    assert runtime.machine.devices[1].used == 0
