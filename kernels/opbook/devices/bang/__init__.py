"""Cambricon's MLU, programmed in BANG C. It is simulated."""

from opbook.devices import simulator
from opbook.devices.bang.language import BANG_C, CLUSTERS, CORES_A_CLUSTER, DEVICE, NRAM_KIB

_CORES = f"{CLUSTERS * CORES_A_CLUSTER} cores (unconfirmed), each with {NRAM_KIB} KiB of usable NRAM"
DEVICES = [simulator(DEVICE, f"as Cambricon MLU590: {_CORES}", BANG_C)]
