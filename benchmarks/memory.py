"""The peak memory of `opbook chat` on a random Qwen2 of the size of DeepSeek-R1-Distill-Qwen-1.5B. For Linux."""

import json
import math
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from opbook import bf16, open_checkpoint
from opbook.inference.checkpoints.config import parse_config
from opbook.inference.checkpoints.weights import SINGLE, weight_shapes
from opbook.runners.small import save_checkpoint
from opgrader.commands.chat import SMALL_MODEL

SETTINGS = {
    "model_type": "qwen2",
    "num_hidden_layers": 28,
    "hidden_size": 1536,
    "num_attention_heads": 12,
    "num_key_value_heads": 2,
    "intermediate_size": 8960,
    "vocab_size": 151936,
    "max_position_embeddings": 131072,
    "tie_word_embeddings": False,
    "torch_dtype": "bfloat16",
}


def write_model(folder: Path) -> None:
    """It borrows the small model's tokenizer."""
    noise = np.random.default_rng(0).standard_normal(10_000_019, np.float32)
    ones, small = (1 + noise / 10).astype(bf16), (noise / 50).astype(bf16)
    shapes = weight_shapes(parse_config(SETTINGS))
    weights = {
        name: np.resize((ones if "norm" in name else small)[: math.prod(shape)], shape) for name, shape in shapes
    }
    save_checkpoint(folder, SETTINGS, weights)
    for path in open_checkpoint(SMALL_MODEL).folder.glob("tokenizer*"):
        shutil.copyfile(path, folder / path.name)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child's peak starts from its parent's.
        writer = multiprocessing.get_context("spawn").Process(target=write_model, args=(Path(folder),))
        writer.start()
        writer.join()
        size = Path(folder, SINGLE).stat().st_size
        options = ["--model", folder, "--prompt", "Count with me: one, two, three. " * 60, "--max-new-tokens", "32"]
        chat = subprocess.Popen([sys.executable, "-m", "opgrader", "chat", "--json", *options], stdout=subprocess.PIPE)
        reply = json.load(chat.stdout)
        peak = os.wait4(chat.pid, 0)[2].ru_maxrss * 1024
    print(f"The file has {size / 1e9:.2f} GB. The peak is {peak / 1e9:.2f} GB: {(peak - size) / 1e9:.2f} GB more.")
    prefill = f"Prefill of {len(reply['prompt_tokens'])}: {reply['prefill_tokens_per_s']:.0f} tokens/s"
    print(f"{prefill}. Decode of {len(reply['tokens']) - 1}: {reply['decode_tokens_per_s']:.1f} tokens/s.")


if __name__ == "__main__":
    main()
