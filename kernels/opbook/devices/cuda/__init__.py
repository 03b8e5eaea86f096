"""GPUs that are programmed in CUDA C++: one simulator with a profile for each platform, and the real cards."""

from functools import partial

from opbook.devices import SIM, Device, simulator, target_of
from opbook.devices.cuda.language import CUDA
from opbook.devices.cuda.platforms import KIB, PLATFORMS, Platform
from opbook.native.session import find_card


def _describe_simulator(platform: Platform) -> str:
    p = platform.profile
    limits = f"{p.lanes} lanes, {p.threads_per_block} threads and {p.shared_bytes // KIB} KiB shared a block"
    doubt = f" (unconfirmed: {p.unconfirmed})" if p.unconfirmed else ""
    return f"as {platform.title}: {limits}{doubt}"


def _why_no_card(name: str) -> str:
    why = find_card(target_of(name))[1]
    return why and f"{name} is real hardware, and {why}. {name}{SIM} simulates it."


def _devices(platform: Platform) -> list[Device]:
    name, why_not = platform.name, partial(_why_no_card, platform.name)
    return [
        simulator(name + SIM, _describe_simulator(platform), CUDA),
        Device(
            name, False, lambda: "".join(find_card(target_of(name))), why_not, platform.tried, CUDA, platform.toolchain
        ),
    ]


DEVICES = [device for platform in PLATFORMS.values() for device in _devices(platform)]
