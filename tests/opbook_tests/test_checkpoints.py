import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

from models import write_model
from opbook import CheckpointError, Tokenizer, open_checkpoint
from opbook.inference.checkpoints.config import parse_config
from opbook.runners import small

QWEN2 = small.qwen2(np.random.default_rng(0))
LLAMA = small.llama(np.random.default_rng(0))


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        (LLAMA | {"model_type": "gpt2"}, "gpt2"),
        (LLAMA | {"architectures": ["LlamaForSequenceClassification"]}, "LlamaForSequenceClassification"),
        (LLAMA | {"quantization_config": {"quant_method": "awq"}}, r"quantised weights \(awq"),
        (LLAMA | {"hidden_act": "gelu"}, "gelu"),
        (LLAMA | {"rope_scaling": {"rope_type": "llama3", "factor": 8.0}}, "low_freq_factor"),
        (LLAMA | {"rope_scaling": {"type": "linear", "factor": 2.0}}, r"scaled RoPE \(linear"),
        (QWEN2 | {"rope_parameters": {"rope_type": "yarn", "rope_theta": 1e6}}, r"scaled RoPE \(yarn"),
        (LLAMA | {"partial_rotary_factor": 0.5}, "partial RoPE"),
        (QWEN2 | {"use_sliding_window": True, "sliding_window": 8, "max_window_layers": 1}, "sliding-window"),
        (LLAMA | {"num_key_value_heads": 3}, "do not divide"),
        (LLAMA | {"hidden_size": "16"}, "hidden_size"),
        (LLAMA | {"eos_token_id": "</s>"}, "eos_token_id"),
    ],
)
def test_what_would_run_wrongly_is_refused_by_name(settings, named):
    with pytest.raises(CheckpointError, match=named):
        parse_config(settings)


@pytest.mark.parametrize(("kind", "named"), [(small.qwen3, "Qwen3"), (small.llama3, "RoPE")])
def test_a_newer_model_opens_only_for_code_that_says_it_can_run_it(tmp_path, kind, named):
    with pytest.raises(CheckpointError, match=f"(?i){named}.*extended=True"):
        open_checkpoint(write_model(tmp_path, kind))
    config = open_checkpoint(tmp_path, extended=True).config
    assert config.qk_norm or max(config.slowdowns) > 1


def test_a_window_that_is_not_in_use_is_accepted():
    unused = {"use_sliding_window": False, "sliding_window": 8, "max_window_layers": 1, "use_mrope": False}
    assert parse_config(QWEN2 | unused) == parse_config(QWEN2)


def test_both_spellings_of_rope_give_one_config():
    old = {key: value for key, value in QWEN2.items() if key != "rope_parameters"}
    theta = QWEN2["rope_parameters"]["rope_theta"]
    assert parse_config(old | {"rope_theta": theta, "rope_scaling": None}) == parse_config(QWEN2)
    assert parse_config(QWEN2).theta == theta != 10000


KEYS = [*QWEN2, *LLAMA, "head_dim", "architectures", "layer_types", "sliding_window", "quantization_config", "dtype"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 9) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=3,
)


@given(st.sampled_from([QWEN2, LLAMA]), st.sampled_from(KEYS), VALUES)
def test_any_setting_gives_a_usable_config_or_a_clear_error(settings, key, value):
    try:
        config = parse_config(settings | {key: value})
    except CheckpointError:
        return
    assert config.heads % config.kv_heads == config.head_dim % 2 == 0 and min(config.eps, config.theta) > 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_as_an_editor_saves_it(tmp_path, encoding):
    path = write_model(tmp_path / "模型 1") / "config.json"
    clean = open_checkpoint(path.parent).config
    path.write_text(json.dumps(json.loads(path.read_bytes()), indent=2), encoding=encoding, newline="\r\n")
    assert open_checkpoint(str(path.parent)).config == clean


def test_the_generation_config_has_the_last_word_on_eos(tmp_path):
    (write_model(tmp_path, eos_token_id=1) / "generation_config.json").write_text('{"eos_token_id": [4, 5]}')
    assert open_checkpoint(tmp_path).config.eos == (4, 5)


@pytest.mark.parametrize("damage", ["missing", "cut off", "empty"])
@pytest.mark.parametrize("name", ["config.json", "model.safetensors.index.json", "model-00002-of-00002.safetensors"])
def test_a_damaged_file_is_named(tmp_path, name, damage):
    path = write_model(tmp_path, shards=2) / name
    path.write_bytes(path.read_bytes()[: -2 if damage == "cut off" else 0])
    if damage == "missing":
        path.unlink()
    with pytest.raises(CheckpointError, match=name):
        open_checkpoint(tmp_path)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"model.norm.weight": None}, "lack model.norm.weight"),
        ({"model.norm.weight": np.ones(5, np.float32)}, r"shape \(5,\)"),
        ({"model.norm.weight": np.ones(24, np.int8)}, "no quantised"),
        ({"model.layers.0.self_attn.q_norm.weight": np.ones(4, np.float32)}, "q_norm"),
    ],
)
def test_weights_must_fit_the_config(tmp_path, change, named):
    path = write_model(tmp_path) / "model.safetensors"
    save_file({name: array.copy() for name, array in (load_file(path) | change).items() if array is not None}, path)
    with pytest.raises(CheckpointError, match=named):
        open_checkpoint(tmp_path)


@pytest.mark.parametrize(("name", "says"), [(" ", "empty"), ("./no/such", "no folder"), (__file__, "is a file")])
def test_a_name_that_is_no_model(name, says):
    with pytest.raises(CheckpointError, match=says):
        open_checkpoint(name)


def test_streamed_text_never_splits_a_character(tmp_path):
    tokenizer = Tokenizer(open_checkpoint(write_model(tmp_path)))
    tokens = tokenizer.encode("a 你好")
    assert len(tokens) == 8 and list(tokenizer.stream(tokens)) == ["a", " ", "你", "好"]
    assert "".join(tokenizer.stream(tokens[:-1])) == "a 你\ufffd"


def test_the_tokenizer_file_rules_whatever_class_is_named(tmp_path):
    """As in DeepSeek's distilled models, which name Llama's class for a tokenizer of Qwen's kind."""
    (write_model(tmp_path) / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizerFast"}')
    tokenizer = Tokenizer(open_checkpoint(tmp_path))
    assert tokenizer.decode(tokenizer.encode_chat(["a b", "c", "d e"])) == "u:a b;a:c;u:d e;a:"
