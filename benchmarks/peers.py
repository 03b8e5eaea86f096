"""The engines that benchmarks/inference.py times. Each prefills a prompt, and then decodes greedily."""

import tempfile
from pathlib import Path
from typing import Protocol

import numpy as np

from opbook import Checkpoint, DType, Replay, bf16, f16, f32
from opbook.inference.checkpoints.weights import weight_files
from opgrader import make_ops
from opgrader.notebooks.lessons import INFERENCE, solutions

CAPACITY = 2048


class Engine(Protocol):
    def __init__(self, checkpoint: Checkpoint, dtype: DType, threads: int) -> None: ...

    def restart(self) -> None: ...

    def feed(self, tokens: list[int]) -> int:
        """Puts tokens through the model, after those since `restart`, and returns the likeliest to follow."""


class Opbook:
    def __init__(self, checkpoint: Checkpoint, dtype: DType, threads: int) -> None:
        lesson = solutions(INFERENCE)
        self.ops = make_ops(dtype, linear=lesson["tuned_linear"])
        self.model = Replay(lesson["Model"](self.ops, checkpoint.config, lesson["load_weights"](self.ops, checkpoint)))
        self.cache = lesson["KVCache"](self.ops, checkpoint.config, CAPACITY)

    def restart(self) -> None:
        self.cache.length = 0

    def feed(self, tokens: list[int]) -> int:
        return self.ops.argmax(self.model.forward(tokens, self.cache))


class Transformers:
    def __init__(self, checkpoint: Checkpoint, dtype: DType, threads: int) -> None:
        import torch
        import transformers

        torch.set_num_threads(threads)
        transformers.logging.disable_progress_bar()
        self.model = transformers.AutoModelForCausalLM.from_pretrained(checkpoint.folder, dtype=dtype.dtype.name)
        self.cache = None

    def restart(self) -> None:
        self.cache = None

    def feed(self, tokens: list[int]) -> int:
        import torch

        with torch.inference_mode():
            out = self.model(torch.tensor([tokens]), cache=self.cache, use_cache=True, logits_to_keep=1)
        self.cache = out.cache
        return int(out.logits[0, -1].argmax())


class LlamaCpp:
    """Needs llama-cpp-python, and gguf to convert the model."""

    def __init__(self, checkpoint: Checkpoint, dtype: DType, threads: int) -> None:
        import llama_cpp

        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            write_gguf(path := Path(scratch, "model.gguf"), checkpoint, dtype)
            options = {"n_ctx": CAPACITY, "n_threads": threads, "n_threads_batch": threads, "verbose": False}
            self.model = llama_cpp.Llama(str(path), **options)
        self.vocab, self.logits = checkpoint.config.vocab, llama_cpp.llama_get_logits_ith

    def restart(self) -> None:
        self.model.reset()

    def feed(self, tokens: list[int]) -> int:
        self.model.eval(tokens)
        return int(np.ctypeslib.as_array(self.logits(self.model.ctx, -1), (self.vocab,)).argmax())


def write_gguf(path: Path, checkpoint: Checkpoint, dtype: DType) -> None:
    """As llama.cpp's qwen2, which pairs RoPE's elements as the checkpoint does, and can do without biases."""
    import gguf

    config = checkpoint.config
    writer = gguf.GGUFWriter(path, "qwen2")
    writer.add_block_count(config.layers)
    writer.add_context_length(config.context)
    writer.add_embedding_length(config.hidden)
    writer.add_feed_forward_length(config.inner)
    writer.add_head_count(config.heads)
    writer.add_head_count_kv(config.kv_heads)
    writer.add_layer_norm_rms_eps(config.eps)
    writer.add_rope_freq_base(config.theta)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list([f"t{token}" for token in range(config.vocab)])
    writer.add_token_merges(["t 0"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.QWEN2, config.layers)
    kinds = gguf.GGMLQuantizationType
    for file in weight_files(checkpoint.folder):
        for name, array in solutions(INFERENCE)["read_safetensors"](file):
            stored = dtype if array.ndim > 1 else f32
            kind = {f32: kinds.F32, f16: kinds.F16, bf16: kinds.BF16}[stored]
            data = array.astype(f32).astype(stored).view(np.uint8)
            writer.add_tensor(names.get_name(name, (".weight", ".bias")), data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
