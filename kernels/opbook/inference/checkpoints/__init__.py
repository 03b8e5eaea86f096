"""Models as they are published: config.json and safetensors files, in a folder or on the Hugging Face Hub."""

from dataclasses import dataclass
from pathlib import Path

from opbook.inference.checkpoints.config import Config, read_config
from opbook.inference.checkpoints.hub import find_folder
from opbook.inference.checkpoints.weights import StoredWeights, verify_weights


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    config: Config


def open_checkpoint(name: str | Path, *, extended: bool = False) -> Checkpoint:
    """A folder, or a Hub id to download. Raises CheckpointError unless the model is whole and can be run exactly.

    `extended` says that the caller's layer heeds `config.qk_norm` and `config.slowdowns`.
    """
    folder = find_folder(name, extended)
    config = read_config(folder, extended)
    verify_weights(folder, config)
    return Checkpoint(folder, config)


def stored_weights(checkpoint: Checkpoint) -> StoredWeights:
    """A mapping from names to NumPy arrays, each of which is read when it is asked for."""
    return StoredWeights(checkpoint.folder)
