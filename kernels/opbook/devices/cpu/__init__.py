"""This machine's processor, programmed in Python that Numba compiles."""

import os
import platform

from opbook.devices import Device


def _describe() -> str:
    return f"{platform.machine()}, {os.cpu_count()} logical cores; kernels are compiled by Numba"


DEVICES = [Device("cpu", simulated=False, describe=_describe)]
