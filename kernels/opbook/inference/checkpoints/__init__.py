"""Models as they are published: config.json and safetensors files, in a folder or on the Hugging Face Hub."""

from dataclasses import dataclass
from pathlib import Path

from opbook.inference.checkpoints.config import Config, read_config
from opbook.inference.checkpoints.hub import find_folder
from opbook.inference.checkpoints.weights import verify_weights


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    config: Config


def open_checkpoint(name: str | Path) -> Checkpoint:
    """A folder, or a Hub id to download. Raises CheckpointError unless the model is whole and can be run exactly."""
    folder = find_folder(name)
    config = read_config(folder)
    verify_weights(folder, config)
    return Checkpoint(folder, config)
