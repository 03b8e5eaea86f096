"""Small seeded models, in the real file format."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from opbook.core.draws import Rng, normal, odd
from opbook.core.dtypes import DType
from opbook.inference.checkpoints.config import Config, Settings, parse_config
from opbook.inference.checkpoints.weights import EMBEDDING, HEAD, INDEX, SINGLE, weight_shapes

Weights = dict[str, np.ndarray]

# Of an embedding, and of what each half of a layer adds to it, so that neither hides the other. eps is set to match.
ROW_SIZE = 0.1


def llama(rng: Rng, **changes: Any) -> Settings:
    """The plainest model: no biases, no shared heads, and RoPE as transformers 4 spelt it."""
    return {
        "model_type": "llama",
        "num_hidden_layers": 2,
        "hidden_size": 16,
        "intermediate_size": odd(rng, 19, 29),
        "num_attention_heads": 2,
        "vocab_size": odd(rng, 37, 61),
        "max_position_embeddings": 64,
        "rms_norm_eps": round(ROW_SIZE**2 * rng.uniform(0.2, 0.5), 5),
        "rope_theta": float(rng.choice([20, 500])),
        "rope_scaling": None,
        "eos_token_id": None,
    } | changes


def qwen2(rng: Rng, **changes: Any) -> Settings:
    """Biases on q, k and v, grouped heads, tied embeddings, and RoPE as transformers 5 spells it."""
    settings = llama(rng, model_type="qwen2", hidden_size=24, num_attention_heads=6, num_key_value_heads=2)
    del settings["rope_scaling"]
    rope = {"rope_type": "default", "rope_theta": settings.pop("rope_theta")}
    return settings | {"rope_parameters": rope, "num_hidden_layers": 3, "tie_word_embeddings": True} | changes


def wide_heads(rng: Rng, **changes: Any) -> Settings:
    """A Llama whose heads do not add up to its hidden size, with a bias on every projection."""
    heads = {"hidden_size": 20, "num_attention_heads": 4, "num_key_value_heads": 1, "head_dim": 8}
    return llama(rng, **heads, attention_bias=True, mlp_bias=True) | changes


def qwen3(rng: Rng, **changes: Any) -> Settings:
    """Each head of q and k is normalised."""
    return qwen2(rng, model_type="qwen3", head_dim=8, num_hidden_layers=2) | changes


def llama3(rng: Rng, **changes: Any) -> Settings:
    """Scaled RoPE, with pairs that are slowed wholly, in part and not at all."""
    factors = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 32}
    return llama(rng, rope_theta=100.0, rope_scaling={"rope_type": "llama3"} | factors) | changes


def describe(settings: Settings) -> str:
    c = parse_config(settings)
    sizes = f"hidden={c.hidden} heads={c.heads} kv_heads={c.kv_heads} head_dim={c.head_dim}"
    return f"{settings['model_type']} {sizes}" + (" biases" if c.biased else "")


def draw_weights(rng: Rng, config: Config, dtype: DType) -> Weights:
    def draw(name: str, shape: tuple[int, ...]) -> np.ndarray:
        if name == "model.norm.weight":  # of either sign, or a tied model would only repeat its last token
            return normal(rng, shape, dtype)
        if name.endswith("norm.weight"):
            return normal(rng, shape, dtype, 0.4, mean=2.5)
        size = ROW_SIZE if "o_proj" in name or "down_proj" in name else 1.0
        if name.endswith("bias"):
            return normal(rng, shape, dtype, size / 2)
        return normal(rng, shape, dtype, ROW_SIZE if name == EMBEDDING else size / shape[1] ** 0.5)

    return {name: draw(name, shape) for name, shape in weight_shapes(config) if name != HEAD or not config.tied}


def save_tensors(path: Path, arrays: Weights, metadata: bool = True, backwards: bool = False) -> None:
    """Writes a safetensors file by hand, because the library is hidden from the task that reads one."""
    header: dict[str, Any] = {"__metadata__": {"format": "pt"}} if metadata else {}
    data = bytearray()
    for name, array in sorted(arrays.items(), key=lambda item: (-item[1].itemsize, item[0])):
        dtype = array.dtype.name.replace("float", "f").replace("int", "i").upper()
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": [len(data), len(data) + array.nbytes]}
        data += array.tobytes()
    text = json.dumps(dict(reversed(header.items())) if backwards else header, ensure_ascii=False).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def save_checkpoint(folder: Path, settings: Settings, weights: Weights, shards: int = 1) -> None:
    (folder / "config.json").write_text(json.dumps(settings), encoding="utf-8")
    files = [f"model-{n + 1:05}-of-{shards:05}.safetensors" for n in range(shards)] if shards > 1 else [SINGLE]
    places = {name: files[number % shards] for number, name in enumerate(weights)}
    for file in files:
        save_tensors(folder / file, {name: weights[name] for name in weights if places[name] == file})
    if shards > 1:
        (folder / INDEX).write_text(json.dumps({"metadata": {}, "weight_map": places}), encoding="utf-8")
