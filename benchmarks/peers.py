"""The engines that benchmarks/inference.py times. Each holds up to TEXTS texts, and decodes greedily."""

import tempfile
from pathlib import Path
from typing import Protocol

import numpy as np

from opbook import Checkpoint, Chunk, DType, bf16, f16, f32, stored_weights
from opbook.inference.checkpoints.weights import HEAD
from opgrader.notebooks.lessons import SERVING, solutions

TEXTS, ROOM = 8, 256  # and the tokens of each


class Engine(Protocol):
    def __init__(self, checkpoint: Checkpoint, dtype: DType, bits: int | None, threads: int) -> None: ...

    def restart(self) -> None: ...

    def feed(self, texts: list[list[int]]) -> list[int]:
        """Puts each text's tokens through the model, after those since `restart`. Returns the likeliest to follow."""


class Opbook:
    def __init__(self, checkpoint: Checkpoint, dtype: DType, bits: int | None, threads: int) -> None:
        blocks = TEXTS * ROOM // 16
        self.model = solutions(SERVING)["TunedModel"](
            checkpoint.config, stored_weights(checkpoint), blocks, dtype, bits
        )
        self.tables = np.arange(blocks).reshape(TEXTS, -1).tolist()

    def restart(self) -> None:
        self.length = 0

    def feed(self, texts: list[list[int]]) -> list[int]:
        chunks = [Chunk(tokens, self.length, table) for tokens, table in zip(texts, self.tables, strict=False)]
        self.length += len(texts[0])
        return self.model.forward(chunks).argmax(1).tolist()


class Transformers:
    def __init__(self, checkpoint: Checkpoint, dtype: DType, bits: int | None, threads: int) -> None:
        import torch
        import transformers

        torch.set_num_threads(threads)
        transformers.logging.disable_progress_bar()
        self.model = transformers.AutoModelForCausalLM.from_pretrained(checkpoint.folder, dtype=dtype.dtype.name)

    def restart(self) -> None:
        self.cache = None

    def feed(self, texts: list[list[int]]) -> list[int]:
        import torch

        with torch.inference_mode():
            out = self.model(torch.tensor(texts), cache=self.cache, use_cache=True, logits_to_keep=1)
        self.cache = out.cache
        return out.logits[:, -1].argmax(1).tolist()


class LlamaCpp:
    """Needs llama-cpp-python. It is called through its C interface, with its own defaults."""

    def __init__(self, checkpoint: Checkpoint, dtype: DType, bits: int | None, threads: int) -> None:
        import llama_cpp
        from llama_cpp._logger import set_verbose

        set_verbose(False)
        llama_cpp.llama_backend_init()
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            write_gguf(path := Path(scratch, "model.gguf"), checkpoint, dtype, bits)
            model = llama_cpp.llama_model_load_from_file(bytes(path), llama_cpp.llama_model_default_params())
        options = llama_cpp.llama_context_default_params()
        options.n_ctx, options.n_seq_max = TEXTS * ROOM, TEXTS
        options.n_threads = options.n_threads_batch = threads
        self.library, self.vocab = llama_cpp, checkpoint.config.vocab
        self.context = llama_cpp.llama_init_from_model(model, options)
        self.batch = llama_cpp.llama_batch_init(TEXTS * ROOM, 0, 1)

    def restart(self) -> None:
        self.library.llama_memory_clear(self.library.llama_get_memory(self.context), False)
        self.length = 0

    def feed(self, texts: list[list[int]]) -> list[int]:
        batch, count = self.batch, len(texts[0])
        for row, token in enumerate(token for tokens in texts for token in tokens):
            batch.token[row], batch.pos[row], batch.logits[row] = (
                token,
                self.length + row % count,
                (row + 1) % count == 0,
            )
            batch.n_seq_id[row], batch.seq_id[row][0] = 1, row // count
        batch.n_tokens, self.length = len(texts) * count, self.length + count
        if status := self.library.llama_decode(self.context, batch):
            raise RuntimeError(f"llama_decode gave {status}")
        rows = (self.library.llama_get_logits_ith(self.context, row) for row in range(count - 1, batch.n_tokens, count))
        return [int(np.ctypeslib.as_array(row, (self.vocab,)).argmax()) for row in rows]


def write_gguf(path: Path, checkpoint: Checkpoint, dtype: DType, bits: int | None) -> None:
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
    matrices = {8: kinds.Q8_0, 4: kinds.Q4_0, f32: kinds.F32, f16: kinds.F16, bf16: kinds.BF16}[bits or dtype]
    for name, array in stored_weights(checkpoint).items():
        if name != HEAD or not config.tied:
            kind = matrices if array.ndim > 1 else kinds.F32
            data = gguf.quantize(array.astype(f32), kind).view(np.uint8)
            writer.add_tensor(names.get_name(name, (".weight", ".bias")), data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
