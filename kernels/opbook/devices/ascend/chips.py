"""What the simulator knows of each chip. Which types an instruction takes follows from `arch`."""

from dataclasses import dataclass

from opbook.core.messages import Message, Text

MODELS = SIMD, REGBASE, SIMT = "SIMD", "RegBase", "SIMT"


@dataclass(frozen=True)
class Chip:
    name: str
    product: str  # whose count of cores is used
    arch: int
    npu_arch: int  # this and the next are the vendor compiler's numbers for it
    cce_aicore: int
    cores: int
    buffer_kib: int
    remark: str

    @property
    def models(self) -> tuple[str, ...]:
        return MODELS if self.arch >= 35 else MODELS[:1]

    def why_not(self, model: str) -> Text:
        if model in self.models:
            return ""
        lack = "the {chip} (arch{arch}) has no {model}. Its programming models are: {models}"
        return Message(lack, chip=self.name, arch=self.arch, model=model, models=", ".join(self.models))

    @property
    def description(self) -> str:
        sizes = f"{self.cores} cores, each with {self.buffer_kib} KiB of Unified Buffer"
        return f"as Ascend {self.product}: {sizes}; {self.remark}"


CHIPS = {
    "ascend910b-sim": Chip("910B", "910B3", 22, 2201, 220, 40, 192, "bf16 is computed through float"),
    "ascend950-sim": Chip("950", "950PR", 35, 3510, 310, 56, 248, "bf16 can be added and multiplied; RegBase and SIMT"),
    "ascend310p-sim": Chip("310P", "310P3", 20, 2002, 200, 8, 256, "no bf16, and no DataCopyPad"),
}
