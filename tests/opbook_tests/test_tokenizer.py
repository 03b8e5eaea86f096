"""The tokenizer agrees with transformers, which it does not import."""

import json
import subprocess
import sys

import pytest
import tokenizers
from transformers import PreTrainedTokenizerFast

from models import write_model
from opbook import CheckpointError, Tokenizer, open_checkpoint

TEMPLATE = """{{ bos_token }}
{% for message in messages %}
    {% if tools is not none %}{% break %}{% endif %}
    {% generation %}{{ message | tojson }}{{ eos_token }}{% endgeneration %}
{% endfor %}
{{ strftime_now("%Y") }}{% if add_generation_prompt %}<x>{% endif %}"""
FLAGS = {"lstrip": False, "rstrip": False, "normalized": False, "single_word": False}
NAMED = {"bos_token": "<s>", "eos_token": {"__type": "AddedToken", "content": "</s>", **FLAGS}, "pad_token": None}
ADDED = {"256": {"content": "<s>", "special": True, **FLAGS}, "257": {"content": "<x>", "special": False, **FLAGS}}


@pytest.mark.parametrize(
    ("settings", "older"),
    [
        (NAMED | {"chat_template": TEMPLATE, "added_tokens_decoder": ADDED, "add_bos_token": True}, {}),
        (NAMED | {"chat_template": [{"name": "default", "template": TEMPLATE}]}, {}),
        ({"chat_template": TEMPLATE}, {"bos_token": "<s>", "eos_token": "</s>", "additional_special_tokens": ["<x>"]}),
    ],
)
def test_as_transformers_does(tmp_path, settings, older):
    write_model(tmp_path, template="")
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    (tmp_path / "special_tokens_map.json").write_text(json.dumps(older))
    truncating = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    truncating.enable_truncation(4)
    truncating.save(str(tmp_path / "tokenizer.json"))
    ours, theirs = Tokenizer(open_checkpoint(tmp_path)), PreTrainedTokenizerFast.from_pretrained(tmp_path)
    text = "<s>a <b> , 你好<x></s>"
    assert ours.encode(text) == theirs.encode(text)
    tokens = ours.encode_chat([text])
    assert (
        tokens == theirs.apply_chat_template([{"role": "user", "content": text}], add_generation_prompt=True).input_ids
    )
    for special in (False, True):
        assert ours.decode(tokens, special=special) == theirs.decode(tokens, skip_special_tokens=not special)


@pytest.mark.parametrize("template", ["{{ raise_exception('no') }}", "{{ messages.__class__.__mro__ }}", "{% if %}"])
def test_a_template_that_fails_is_the_checkpoints_error(tmp_path, template):
    with pytest.raises(CheckpointError, match="cannot be applied"):
        Tokenizer(open_checkpoint(write_model(tmp_path, template=template))).encode_chat(["a"])


def test_it_imports_nothing_slow(tmp_path):
    code = (
        "import sys, opbook; opbook.Tokenizer(opbook.open_checkpoint(sys.argv[1])).encode_chat(['a'])\n"
        "assert not {'numba', 'torch', 'transformers'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code, write_model(tmp_path)], check=True)
