"""Huawei's Ascend NPUs, programmed in Ascend C. All three are simulated."""

from opbook.devices import simulator
from opbook.devices.ascend.chips import CHIPS
from opbook.devices.ascend.language import ASCEND_C

DEVICES = [simulator(device, chip.description, ASCEND_C) for device, chip in CHIPS.items()]
