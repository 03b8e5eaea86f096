"""What a simulator has seen since its trace began."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Launch:
    blocks: int
    threads: int
    on_given_stream: bool


@dataclass(frozen=True)
class Events:
    launches: list[Launch]
    downloads: list[str]  # the inputs that were copied to the host
    regions: list[str]  # by their number in a trace
    given: list[bool]  # whether each is one of the check's own arrays, whatever its name
    # The evidence that the work was the device's, in bytes:
    loaded: dict[str, int]  # of each input, by kernels and by copies within the device
    not_stored: dict[str, int]  # of each output, those that no kernel, no copy of the device's data and no zeroing left

    @staticmethod
    def parse(text: str, given_stream: int) -> "Events":
        """From the lines that the engine's trace.cpp writes."""
        lines = [line.split("\t") for line in text.splitlines()]

        def rows(tag: str) -> list[list[str]]:
            return [line[1:] for line in lines if line[0] == tag]

        return Events(
            [Launch(int(blocks), int(threads), int(on) == given_stream) for blocks, threads, on in rows("launch")],
            [name for (name,) in rows("download")],
            [row[-1] for row in rows("region")],
            [row[0] == "1" for row in rows("region")],
            {name: int(count) for count, name in rows("loaded")},
            {name: int(count) for count, name in rows("not stored")},
        )
