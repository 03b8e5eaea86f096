"""What the scripts of `3-inference` may use."""

import shutil
import tempfile
from base64 import b64decode
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np

from opbook import Checkpoint, Config, DType, Sampling, Tensor, bf16, f16, f32, open_checkpoint
from opbook.devices.cpu.port import cpu_port
from opbook.inference.checkpoints.config import Settings, parse_config
from opbook.inference.ops import Call, Ops
from opbook.runners import small
from opbook.runners.program import Namespace
from opbook.runners.runtime_probes import ramp

__all__ = [
    "Sampling",
    "bf16",
    "checkpoint_of",
    "cut",
    "elements_moved",
    "f16",
    "f32",
    "files_read",
    "islice",
    "np",
    "ramp",
    "row_numbers",
    "rows",
    "saved",
    "shares",
    "small_checkpoint",
    "small_config",
    "spread",
    "sums",
]

TOY_VOCAB = 50
files_read: list[str] = []
_folders = count()


def numpy_ops(runtime: Namespace, dtype: DType) -> Ops:
    """What checks run a model on: the solutions of `1-runtime`, with operators in NumPy."""
    return Ops(runtime, cpu_port({}), dtype)


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="opbook-", ignore_cleanup_errors=True)


def new_folder() -> Path:
    """An empty folder, which lasts until four more have been made."""
    number = next(_folders)
    shutil.rmtree(Path(_scratch().name, str(number - 4)), ignore_errors=True)
    (folder := Path(_scratch().name, str(number))).mkdir()
    return folder


def saved(arrays: dict[str, np.ndarray], metadata: bool = False, backwards: bool = False) -> Path:
    """A file named tiny.safetensors. With `backwards`, its header is not in the order of its data."""
    small.save_tensors(path := new_folder() / "tiny.safetensors", arrays, metadata, backwards)
    return path


def cut(path: Path, stop: int) -> Path:
    path.write_bytes(path.read_bytes()[:stop])
    return path


def small_model(seed: int, dtype: DType, tied: bool) -> tuple[Settings, small.Weights]:
    settings = small.qwen2(rng := np.random.default_rng(seed), num_hidden_layers=1, tie_word_embeddings=tied)
    return settings, small.draw_weights(rng, parse_config(settings), dtype)


def small_checkpoint(seed: int, dtype: DType, tied: bool = False, shards: int = 1, stray: str = "") -> Checkpoint:
    """`stray` names one more safetensors file in its folder, with another model's weights."""
    settings, weights = small_model(seed, dtype, tied)
    small.save_checkpoint(folder := new_folder(), settings, weights, shards)
    if stray:
        small.save_tensors(folder / stray, small_model(seed + 1, dtype, False)[1])
    files_read.clear()
    return open_checkpoint(folder)


def checkpoint_of(files: dict[str, bytes]) -> Checkpoint:
    """A checkpoint made of these files, which are in base64."""
    folder = new_folder()
    for name, data in files.items():
        (folder / name).write_bytes(b64decode(data))
    files_read.clear()
    return open_checkpoint(folder)


def sums(ops: Ops, weights: dict[str, Tensor]) -> list[float]:
    """The sum of each weight, in the order of their names."""
    return [float(ops.download(weights[name]).sum(dtype=np.float64)) for name in sorted(weights)]


def small_config(**changes: Any) -> Config:
    sizes: dict[str, Any] = {"layers": 2, "hidden": 20, "inner": 8, "heads": 6, "kv_heads": 2, "head_dim": 4}
    config = Config(**sizes, vocab=TOY_VOCAB, context=64, eps=1e-5, theta=1e4, tied=False, eos=(), dtype=f32, biased=())
    return replace(config, **changes)


def rows(ops: Ops, config: Config, numbers: Sequence[int]) -> Tensor:
    """Keys or values, in which each row is filled with its number."""
    return ops.upload(np.array(numbers, np.float32)[:, None, None] * np.ones((config.kv_heads, config.head_dim)))


def row_numbers(ops: Ops, t: Tensor) -> list[Any]:
    """The inverse of `rows`. A row that is not filled with one small number is rubbish."""
    return [int(r.max()) if r.min() == r.max() and abs(r.max()) < 256 else "rubbish" for r in ops.download(t)]


def elements_moved(ops: Ops, action: Callable[[], Any]) -> dict[str, int]:
    """The elements that the action has `ops` put out, by operator."""
    calls: list[Call] = []
    with ops.listening(calls.append):
        action()
    return {op: sum(call.arguments[0].numel for call in calls if call.op == op) for op in {call.op for call in calls}}


def spread(seed: int, vocab: int) -> np.ndarray:
    """Logits that are all different."""
    return (np.random.default_rng(seed).permutation(vocab) * (12 / vocab) - 8).astype(np.float32)


def shares(draws: Sequence[int], vocab: int) -> list[float]:
    return (np.bincount(draws, minlength=vocab) / len(draws)).tolist()
