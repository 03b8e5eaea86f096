"""Small checkpoints and workbooks, on disk."""

import nbformat
import numpy as np
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from opbook import f32
from opbook.inference.checkpoints.config import parse_config
from opbook.runners import small
from opgrader import catalog
from opgrader.catalog import ASSIGNMENTS, TASKS
from opgrader.notebooks import lessons

TEMPLATE = "{% for m in messages %}{{ m.role[0] }}:{{ m.content }};{% endfor %}a:"


def write_model(folder, kind=small.qwen2, dtype=f32, shards=1, template=TEMPLATE, **changes):
    """Its tokenizer has a token for each byte."""
    folder.mkdir(parents=True, exist_ok=True)
    settings = kind(rng := np.random.default_rng(0), **{"vocab_size": 256} | changes)
    weights = small.draw_weights(rng, parse_config(settings), dtype)
    small.save_checkpoint(folder, settings, weights, shards)
    tokenizer = Tokenizer(models.BPE({c: n for n, c in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer.save(str(folder / "tokenizer.json"))
    if template:
        (folder / "chat_template.jinja").write_text(template, encoding="utf-8")
    return folder


def write_workbook(folder, answers=None, lesson=catalog.solved):
    for assignment, tasks in ASSIGNMENTS.items():
        own = {task: source for task, source in (answers or {}).items() if TASKS[task] in tasks}
        (path := lessons.notebook_in(folder, assignment)).parent.mkdir(parents=True)
        nbformat.write(lessons.with_answers(lesson(assignment), own), path)
    return folder


def transformers_greedy(folder, prompt, count):
    """In f32, with no regard to EOS."""
    import torch
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(folder, dtype="float32")
    model.generation_config.eos_token_id = None
    ids = torch.tensor([prompt])
    text = model.generate(ids, attention_mask=torch.ones_like(ids), max_new_tokens=count, do_sample=False)
    return text[0, len(prompt) :].tolist()
