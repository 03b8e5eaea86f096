"""Reads config.json, as any version of transformers writes it, and refuses a model that opbook would run wrongly."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from opbook.core.dtypes import DType, bf16, f16, f32
from opbook.core.errors import CheckpointError

Settings = dict[str, Any]

_MOST_JSON_BYTES = 16 << 20
_ARCHITECTURES = {"llama": "LlamaForCausalLM", "qwen2": "Qwen2ForCausalLM"}
# What transformers assumes for a setting that the file leaves out.
_DEFAULTS: dict[str, Settings] = {
    "llama": {"max_position_embeddings": 2048, "rms_norm_eps": 1e-6, "eos_token_id": 2},
    "qwen2": {
        "max_position_embeddings": 32768,
        "rms_norm_eps": 1e-6,
        "num_key_value_heads": 32,
        "use_sliding_window": False,
        "sliding_window": 4096,
        "max_window_layers": 28,
    },
}

ATTENTION = ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.o_proj")
MLP = ("mlp.gate_proj", "mlp.up_proj", "mlp.down_proj")


@dataclass(frozen=True)
class Config:
    """A model's sizes and settings, under the names that the lessons use."""

    layers: int
    hidden: int
    inner: int  # the width of gate and up
    heads: int
    kv_heads: int
    head_dim: int
    vocab: int
    context: int  # the number of positions that it was trained for
    eps: float
    theta: float
    tied: bool  # whether the embedding table can stand in for lm_head
    eos: tuple[int, ...]  # any of these ends a text
    dtype: DType  # the one that it was published in
    biased: tuple[str, ...] = field(default=(), repr=False)  # the projections that have a bias


def read_json(path: Path) -> Settings:
    if not path.is_file():
        raise CheckpointError(f"{path.parent} has no {path.name}.")
    if path.stat().st_size > _MOST_JSON_BYTES:
        raise CheckpointError(f"{path} is larger than {_MOST_JSON_BYTES >> 20} MB, so it is not a model's settings.")
    try:
        settings = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise CheckpointError(f"{path} is damaged or cut off: {error}.") from None
    if not isinstance(settings, dict):
        raise CheckpointError(f"{path} does not hold a JSON object.")
    return settings


def read_config(folder: Path) -> Config:
    settings = read_json(folder / "config.json")
    path = folder / "generation_config.json"
    if path.exists() and (eos := read_json(path).get("eos_token_id")) is not None:
        settings["eos_token_id"] = eos
    return parse_config(settings)


def parse_config(settings: Settings) -> Config:
    family = str(settings.get("model_type"))
    if family not in _ARCHITECTURES:
        raise CheckpointError(f"The architecture {family!r} is not supported. opbook runs llama and qwen2.")
    settings = _DEFAULTS[family] | settings
    try:
        config = _sizes(family, settings)
        if feature := next(_unsupported(family, settings, config), None):
            raise CheckpointError(f"This model uses {feature}, which opbook does not support.")
    except (AttributeError, TypeError) as error:
        raise CheckpointError(f"config.json has a setting of the wrong type: {error}.") from None
    if config.heads % config.kv_heads:
        raise CheckpointError(f"In config.json, {config.kv_heads} KV heads do not divide {config.heads} heads.")
    if config.head_dim % 2:
        raise CheckpointError(f"In config.json, heads have length {config.head_dim}. RoPE needs an even one.")
    return config


def _sizes(family: str, settings: Settings) -> Config:
    def number(key: str, kind: Any = int, fallback: Any = None, within: Settings = settings) -> Any:
        value = fallback if within.get(key) is None else within[key]
        if isinstance(value, bool) or not isinstance(value, kind) or not 0 < value < math.inf:
            wanted = "a whole number" if kind is int else "a number"
            raise CheckpointError(f"In config.json, {key} must be {wanted} above 0, but is {json.dumps(value)}.")
        return value

    def flag(key: str) -> bool:
        if not isinstance(value := settings.get(key) or False, bool):
            raise CheckpointError(f"In config.json, {key} must be true or false, but is {json.dumps(value)}.")
        return value

    eos = settings.get("eos_token_id")
    eos = [] if eos is None else eos if isinstance(eos, list) else [eos]
    if not all(type(token) is int for token in eos):
        raise CheckpointError(f"The model's eos_token_id must be a token id or a list of them, but is {eos}.")
    hidden, heads = number("hidden_size"), number("num_attention_heads")
    old_theta = number("rope_theta", int | float, 10000)
    published = settings.get("dtype") or settings.get("torch_dtype")
    biased: tuple[str, ...] = ATTENTION[:3]
    if family != "qwen2":
        biased = (ATTENTION if flag("attention_bias") else ()) + (MLP if flag("mlp_bias") else ())
    return Config(
        layers=number("num_hidden_layers"),
        hidden=hidden,
        inner=number("intermediate_size"),
        heads=heads,
        kv_heads=number("num_key_value_heads", fallback=heads),
        head_dim=number("head_dim", fallback=hidden // heads),
        vocab=number("vocab_size"),
        context=number("max_position_embeddings"),
        eps=float(number("rms_norm_eps", int | float)),
        theta=float(number("rope_theta", int | float, old_theta, _rope(settings))),
        tied=flag("tie_word_embeddings"),
        eos=tuple(eos),
        dtype={"float16": f16, "bfloat16": bf16}.get(str(published), f32),
        biased=biased,
    )


def _rope(settings: Settings) -> Settings:
    """RoPE's settings. Before transformers 5 they were `rope_scaling`, with `rope_theta` beside it."""
    return settings.get("rope_scaling") or settings.get("rope_parameters") or {}


def _unsupported(family: str, settings: Settings, config: Config) -> Iterator[str]:
    for name in settings.get("architectures") or []:
        if str(name).lower() != _ARCHITECTURES[family].lower():
            yield f"the architecture {name!r}"
    if quantised := settings.get("quantization_config") or settings.get("quantization"):
        yield f"quantised weights ({quantised.get('quant_method', 'quantization_config')})"
    if (activation := settings.get("hidden_act", "silu")) not in ("silu", "swish"):
        yield f"the activation {activation!r}"

    rope = _rope(settings)
    if (kind := rope.get("rope_type", rope.get("type", "default"))) != "default" or rope.get("factor", 1) != 1:
        yield f"scaled RoPE ({'a factor' if kind == 'default' else kind})"
    if any(isinstance(value, dict) for value in rope.values()):
        yield "RoPE settings for each kind of layer"
    if (rope.get("partial_rotary_factor") or settings.get("partial_rotary_factor") or 1) != 1:
        yield "partial RoPE (partial_rotary_factor)"
    yield from (f"another kind of RoPE ({key})" for key in ("rope_interleaved", "use_mrope") if settings.get(key))

    kinds, window = set(settings.get("layer_types") or []), settings.get("sliding_window")
    slides = "sliding_attention" in kinds if kinds else settings.get("max_window_layers", 0) < config.layers
    # A window as long as the context never hides a key.
    if slides and settings.get("use_sliding_window", True) and window and window < config.context:
        yield f"sliding-window attention (a window of {window})"
    yield from (f"layers of type {kind!r}" for kind in kinds - {"full_attention", "sliding_attention"})
