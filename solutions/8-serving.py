# %% introduction [markdown]
# # 8 · Serving
#
# `3-inference` ended with one conversation in 16 bits. A server has many at once, and each of its techniques cures one
# waste. In this notebook you see each waste, write its cure, and end with an engine that answers many requests at once.
#
# ```
#  requests ─▶ scheduler ─▶ one batch ─▶ model, on quantised weights ─▶ logits ─▶ a token for each request
#                  │                       │
#            prefix cache ─▶ blocks ─▶ paged KV cache
# ```
#
# **How to work.** As before: run the cells in order, replace each `raise NotImplementedError()`, and run the check.
# It helps to have read `2-ops` and `3-inference`, but you need no answer from them. Each task but the last is checked
# on parts that are known to be good. The checks count work, and never time it. The **Look** cells use SmolLM2, which
# is a download of 270 MB.

# %% setup
import hashlib
import math
import time
from collections import OrderedDict, deque

import numpy as np
from IPython.display import display

from opbook import (
    Chunk,
    ContextFull,
    Group,
    OutOfMemory,
    Request,
    Sampling,
    Tokenizer,
    bf16,
    cast,
    dot_operand,
    f16,
    f32,
    kernel,
    open_checkpoint,
    prange,
    show_blocks,
    show_rounding,
    show_schedule,
    stored_weights,
    tile,
    tile_dot,
    tile_fma,
    tile_registers,
    tile_store,
)
from opgrader import check, load_stage, make_ops

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def probabilities(logits, sampling):
    return load_stage("3-inference").probabilities(logits, sampling)


# %% serve-quantize-text [markdown]
# ## Task 1 · Block quantisation
#
# **The waste.** Decode reads every weight once for each token, and waits for memory. Most of those bits hardly
# matter: a weight can be rounded to one of 255 levels, or even 16. One scale for a whole matrix would let a single
# large weight spoil the rest, so each **block** of 32 weights in a row has a scale `d` of its own. These are the
# layouts of the GGUF files that llama.cpp reads:
#
# ```
# Q8_0, 34 bytes   │ d, as an f16 │ 32 codes, each an int8               │   weight = d * code
# Q4_0, 18 bytes   │ d, as an f16 │ 16 bytes, each with two 4-bit codes  │   weight = d * (code - 8)
# ```
#
# - **Q8_0.** `d` is the largest `abs(w)`, over 127. A code is `w / d`, rounded to the nearest, halves away from zero.
# - **Q4_0.** `d` is the `w` with the largest `abs`, sign and all, over **-8**. Of equals, take the first. A code is
#   `floor(w / d + 8.5)`, and at most 15.
# - Byte `j` of Q4_0 holds code `j` in its low four bits, and code `j + 16` in its high four.
# - Compute in f32, with `d` as it is **before** it is rounded to f16. Its bytes are little-endian, as usual.
# - In a block of zeros `d` is 0, and `w / d` counts as 0.
# - `weight` may be f32, f16 or bf16. Leave it and `blocks` unchanged. Write plain NumPy, with no kernel and no `gguf`.
#
# In Q4_0, a block that begins `4, -1.2, -4` and has nothing larger gets `d = -0.5`, and the codes `0, 10, 15`. Those
# stand for `4, -1, -3.5`.


# %% serve-quantize
def quantize(weight, bits):
    """weight: (n, k), where 32 divides k. bits: 8 or 4. Returns uint8: (n, k // 32, 34 or 18). About 14 lines."""
    # BEGIN SOLUTION
    w = weight.astype(np.float32).reshape(len(weight), -1, 32)
    largest = np.take_along_axis(w, np.abs(w).argmax(-1, keepdims=True), -1)
    d = np.abs(largest) / 127 if bits == 8 else largest / -8
    levels = w * np.divide(1, d, out=np.zeros_like(d), where=d != 0)
    if bits == 8:
        whole = np.trunc(levels)
        codes = (whole + np.trunc(2 * (levels - whole))).astype(np.int8).view(np.uint8)
    else:
        codes = np.minimum(levels + 8.5, 15).astype(np.uint8)
        codes = codes[..., :16] | codes[..., 16:] << 4
    return np.concatenate([d.astype(np.float16).view(np.uint8), codes], -1)
    # END SOLUTION


def dequantize(blocks):
    """blocks: uint8, (n, k // 32, 34 or 18). Returns f32: (n, k). About 6 lines."""
    # BEGIN SOLUTION
    d, codes = blocks[..., :2].view(np.float16).astype(np.float32), blocks[..., 2:]
    if blocks.shape[2] == 34:
        levels = codes.view(np.int8)
    else:
        levels = np.concatenate([codes & 15, codes >> 4], -1).astype(np.int8) - 8
    return (d * levels).reshape(len(blocks), -1)
    # END SOLUTION


# %% serve-quantize-check
check("serve.quantize")

# %% serve-quantize-hints [markdown]
# <details><summary>Hint 1</summary>
#
# Reshape to `(n, blocks, 32)`, and work on the last axis with `keepdims=True`. `astype` converts values, and `view`
# keeps the bytes: an f16 array of shape `(n, blocks, 1)`, viewed as `np.uint8`, has shape `(n, blocks, 2)`.
# </details>
# <details><summary>Hint 2</summary>
#
# `np.round` takes 2.5 to 2, which is not the rule here. `np.take_along_axis` fetches what `argmax` points at. And
# `np.uint8(3) - 8` is 251, so change the type before you subtract.
# </details>
#
# **Look.** Four blocks of a real matrix. One weight of the first stands out, and its whole block pays for it.

# %% demo-quantize
if check.passed("serve.quantize"):
    checkpoint = open_checkpoint(MODEL, extended=True)
    row = stored_weights(checkpoint)["model.layers.0.self_attn.q_proj.weight"][11:12, :128]
    display(show_rounding(row[0], {f"Q{bits}_0": dequantize(quantize(row, bits))[0] for bits in (8, 4)}))

# %% serve-linear-text [markdown]
# ## Task 2 · A linear layer on quantised weights
#
# **The waste.** Calling `dequantize` and then `linear` would write the whole matrix out and read it back, which moves
# more bytes than before. The weights must stay small until they are in a register.
#
# Write the kernel for `out = x @ weight.T + bias`. The blocks come in two arrays: `scales` holds each `d`, and `codes`
# the bytes that follow it. The last axis of `codes` has length 32 for Q8_0, and 16 for Q4_0. It is always `uint8`, so
# `np.int8(byte)` is what gives a Q8_0 code its sign. With `level` for `code` or `code - 8`:
#
# ```
# out[i, j] = bias[j] + sum over b of   scales[j, b] * (sum over c < 32 of   x[i, 32 * b + c] * level[j, b, c])
# ```
#
# The rules are those of `2-ops`: `out`, `x` and `bias` are all f32, f16 or bf16, sums are in f32, and `bias` may be
# `None`. `x` is not quantised. Scratch for a few rows of weights is fine, but none that holds a quarter of the matrix.


# %% serve-linear
@kernel
def quantized_linear(out, x, scales, codes, bias):
    """out: (m, n). x: (m, k). scales: (n, k // 32) f16. codes: (n, k // 32, 32 or 16) uint8. About 18 lines."""
    # BEGIN SOLUTION
    n, blocks, width = codes.shape
    for j in prange(n):
        row = np.empty(32 * blocks, np.float32)
        for b in range(blocks):
            d = f32(scales[j, b])
            for c in range(width):
                byte = codes[j, b, c]
                if width == 32:
                    row[32 * b + c] = d * f32(np.int8(byte))
                else:
                    row[32 * b + c] = d * (f32(byte & 15) - f32(8))
                    row[32 * b + c + 16] = d * (f32(byte >> 4) - f32(8))
        for i in range(x.shape[0]):
            total = f32(0)
            for p in range(x.shape[1]):
                total += f32(x[i, p]) * row[p]
            if bias is not None:
                total += f32(bias[j])
            out[i, j] = cast(out, total)
    # END SOLUTION


# %% serve-linear-check
check("serve.linear")

# %% serve-linear-hints [markdown]
# <details><summary>Hint</summary>
#
# Start from `linear`, with `prange` over `j`. In Q4_0, byte `c` of a block meets two elements of `x`, 16 apart.
# `byte & 15` and `byte >> 4` are its codes. A scale is an f16, so read it with `f32(...)`.
# </details>

# %% paging-text [markdown]
# ## Task 3 · Blocks
#
# **The waste.** The cache of `3-inference` takes room for the longest possible text at the start, since nobody knows
# how long a reply will be. Most replies are short.

# %% demo-paging
lengths = np.minimum(np.random.default_rng(0).lognormal(5.5, 0.8, 100).astype(int), 4096)
print(f"100 texts have {lengths.sum():,} tokens. The share of the cache that holds any:")
print(f"{lengths.sum() / (4096 * len(lengths)):4.0%} with room for 4096 each")
print(f"{lengths.sum() / (16 * np.ceil(lengths / 16)).sum():4.0%} with blocks of 16, handed out as each text grows")

# %% serve-blocks-text [markdown]
# So do as an operating system does with pages. One cache is cut into **blocks** of `block_size` tokens, which have
# nothing to do with those of Task 1. Each text has a **block table**: a list of the blocks that hold it, in order.
# A token's **slot** is its row in the whole cache.
#
# ```
# table [5, 2], block_size 4      position   0  1  2  3   4  5
#                                 slot      20 21 22 23   8  9
# ```
#
# Texts that begin alike can share blocks, so `references[block]` counts a block's owners. It is free at 0.
#
# - `available()` is the number of free blocks.
# - `grow(table, length)` appends free blocks to that list, each with one owner, until it has just enough for `length`
#   tokens. Any free block will do. A table never shrinks. If too few are free, raise `OutOfMemory`.
# - `share(table)` adds an owner to each block, and `release(table)` takes one away. Both leave the list as it is, and
#   raise `ValueError` if one of the blocks is free. No block is twice in one table.
# - A call that raises changes **nothing**.
#
# `slots` gives the slots of the positions from `start` up to `stop`, as a list.


# %% serve-blocks
class BlockAllocator:
    """About 20 lines in all."""

    def __init__(self, blocks, block_size):
        self.blocks, self.block_size = blocks, block_size
        self.references = [0] * blocks
        # BEGIN SOLUTION
        self.free = list(reversed(range(blocks)))
        # END SOLUTION

    def available(self):
        # BEGIN SOLUTION
        return len(self.free)
        # END SOLUTION

    def grow(self, table, length):
        # BEGIN SOLUTION
        needed = math.ceil(length / self.block_size) - len(table)
        if needed > len(self.free):
            raise OutOfMemory(f"{needed} blocks are needed, and {len(self.free)} are free")
        for _ in range(needed):
            table.append(self.free.pop())
            self.references[table[-1]] = 1
        # END SOLUTION

    def share(self, table):
        # BEGIN SOLUTION
        if not all(self.references[block] for block in table):
            raise ValueError("a free block cannot be shared")
        for block in table:
            self.references[block] += 1
        # END SOLUTION

    def release(self, table):
        # BEGIN SOLUTION
        if not all(self.references[block] for block in table):
            raise ValueError("a free block cannot be released")
        for block in table:
            self.references[block] -= 1
            if self.references[block] == 0:
                self.free.append(block)
        # END SOLUTION

    def match(self, tokens):
        """A new table, of blocks that hold the first tokens already. Task 7 will find some."""
        return []


def slots(table, start, stop, block_size):
    """Returns a list of stop - start ints. About 1 line."""
    # BEGIN SOLUTION
    return [table[at // block_size] * block_size + at % block_size for at in range(start, stop)]
    # END SOLUTION


# %% serve-blocks-check
check("serve.blocks")

# %% serve-blocks-hints [markdown]
# <details><summary>Hint</summary>
#
# Keep a list of the free blocks. In each method, find out first whether the whole call can succeed, and only then
# change anything. How many blocks do exactly 8 tokens need, in blocks of 4?
# </details>
#
# **Look.** Two texts grow in turn, so their blocks interleave. A third shares the first one's beginning.

# %% demo-blocks
if check.passed("serve.blocks"):
    pool, tables = BlockAllocator(12, 4), {"A": [], "B": []}
    for length in (3, 7, 12):
        pool.grow(tables["A"], length)
        pool.grow(tables["B"], length + 2)
    tables["C"] = tables["A"][:2]
    pool.share(tables["C"])
    pool.grow(tables["C"], 13)
    display(show_blocks(tables, pool.blocks))

# %% serve-attention-text [markdown]
# ## Task 4 · Attention over a ragged batch
#
# **The waste.** To batch a prompt of 100 tokens with seven texts that each have 1 new token, padding them all to one
# length would take 800 rows for 107. So lay the new tokens end to end, in a **ragged** batch. Only attention needs to
# know where a text begins.
#
# ```
# rows of q    a a a b c c        starts  = [0, 3, 4, 6]    text s has rows starts[s] up to starts[s + 1]
#                                 lengths = [3, 9, 6]       its tokens in the cache, the new ones included
# positions    0 1 2 8 4 5        tables[s]                 its blocks, and then -1s
# ```
#
# For each text, this is the `self_attention` of `2-ops`. Its queries are its **last** positions, and each sees the
# keys up to its own. Head `h` reads KV head `h // (heads // kv_heads)`, and the scores are multiplied by `scale`. The
# key of position `t` is `keys[tables[s, t // block_size], t % block_size]`, and its value is at the same place.
#
# - All other slots hold rubbish, even NaN, which a weight of 0 does not hide. Texts may share blocks.
# - A score can be any finite number, so no finite number can stand for minus infinity. Sums are in f32.
# - Read the cache where it lies. Scratch for scores is fine, but none that holds a quarter of a long text's keys.


# %% serve-attention
@kernel
def paged_attention(out, q, keys, values, tables, starts, lengths, scale):
    """About 24 lines.

    out and q:        (tokens, heads, d)
    keys and values:  (blocks, block_size, kv_heads, d)
    tables:           (texts, width) int64
    starts:           (texts + 1,) int64. Each text has at least one row
    lengths:          (texts,) int64
    """
    # BEGIN SOLUTION
    (tokens, heads, d), (_, size, kv_heads, _) = q.shape, keys.shape
    for job in prange(heads * tokens):
        h, i = job // tokens, job % tokens
        s = 0
        while starts[s + 1] <= i:
            s += 1
        shared, visible = h // (heads // kv_heads), lengths[s] - starts[s + 1] + i + 1
        scores, top = np.empty(visible, np.float32), f32(-math.inf)
        for t in range(visible):
            block, dot = tables[s, t // size], f32(0)
            for c in range(d):
                dot += f32(q[i, h, c]) * f32(keys[block, t % size, shared, c])
            scores[t] = dot * f32(scale)
            top = max(top, scores[t])
        mixed, total = np.zeros(d, np.float32), f32(0)
        for t in range(visible):
            block, weight = tables[s, t // size], math.exp(scores[t] - top)
            total += weight
            for c in range(d):
                mixed[c] += weight * f32(values[block, t % size, shared, c])
        for c in range(d):
            out[i, h, c] = cast(out, mixed[c] / total)
    # END SOLUTION


# %% serve-attention-check
check("serve.attention")

# %% serve-attention-hints [markdown]
# <details><summary>Hint</summary>
#
# For row `i` of text `s`, work out how many keys it sees: `lengths[s]` for the text's last row, and one less for each
# row before that. Loop over just those positions, once for the scores and their maximum, and once for the mix.
# </details>

# %% layer-text [markdown]
# ## Task 5 · A batched forward pass
#
# **The waste.** Eight texts that decode in turn read all the weights eight times. In one batch they read them once,
# and a prompt can ride along with them.
#
# Here is the layer of `3-inference`, with attention left to a function that it is given. It has also learned the two
# things that newer models need: Qwen3 normalises each head of `q` and `k`, and Llama 3.1 slows RoPE's slowest pairs.


# %% layer
def decoder_layer(ops, config, weights, layer, x, pos, attend):
    """x: (tokens, hidden). pos: (tokens,). attend(layer, q, k, v) returns a tensor like q."""
    tokens, prefix = x.shape[0], f"model.layers.{layer}."

    def norm(rows, name):
        return ops.rms_norm(rows, weights[f"{prefix}{name}.weight"], config.eps)

    def project(rows, name):
        return ops.linear(rows, weights[f"{prefix}{name}.weight"], weights.get(f"{prefix}{name}.bias"))

    def heads_of(rows, name, count):
        t = project(rows, f"self_attn.{name}_proj")
        if config.qk_norm and name != "v":
            t = norm(ops.view(t, (tokens * count, config.head_dim)), f"self_attn.{name}_norm")
        t = ops.view(t, (tokens, count, config.head_dim))
        return t if name == "v" else ops.rope(t, pos, config.theta, config.slowdowns)

    n = norm(x, "input_layernorm")
    a = attend(layer, heads_of(n, "q", config.heads), *(heads_of(n, name, config.kv_heads) for name in "kv"))
    h = ops.add(x, project(ops.view(a, (tokens, config.heads * config.head_dim)), "self_attn.o_proj"))
    n = norm(h, "post_attention_layernorm")
    return ops.add(h, project(ops.swiglu(project(n, "mlp.gate_proj"), project(n, "mlp.up_proj")), "mlp.down_proj"))


# %% serve-forward-text [markdown]
# `forward` takes a list of `Chunk`s, one for each text. A chunk has `tokens`, the position `start` of the first, the
# text's `table`, which has room for them already, and `logits`: how many of its **last** tokens need logits. That is
# usually 1, but 0 for the early part of a long prompt, and more in Task 8.
#
# ```
# x = embedding(all the chunks' tokens)                      model.embed_tokens.weight
# x = decoder_layer(x), for each layer in turn               attend: store k and v at their slots, then attention
# logits = linear(rms_norm(the rows that need logits))       model.norm.weight, lm_head.weight
# ```
#
# | Call | Does |
# |---|---|
# | `ops.upload(list)`, `ops.download(t)` | ints, or lists of one length, to the device; a tensor to NumPy |
# | `ops.embedding(ids, matrix)` | picks rows, of any matrix |
# | `ops.rms_norm(x, weight, config.eps)`, `ops.linear(x, weight)` | as before |
# | `ops.scatter(cache, slots, rows)` | copies `k` or `v` to those slots of a layer's `keys` or `values` |
# | `ops.paged_attention(q, keys, values, tables, starts, lengths, scale)` | Task 4. The scale is `head_dim ** -0.5` |
#
# Return a NumPy array with the rows that need logits, in order. If none does, its shape is `(0, config.vocab)`; `ops`
# takes no empty tensor. The whole batch goes through each of `config.layers` layers **once**, with no padding, and only
# those rows go through `lm_head`. Download nothing else, and leave the chunks as they are. You may use `slots`.
# Store `k` and `v` with `scatter`.


# %% serve-forward
class BatchedModel:
    def __init__(self, ops, config, weights, blocks, block_size):
        self.ops, self.config, self.weights = ops, config, weights
        self.blocks, self.block_size = blocks, block_size
        shape = (blocks, block_size, config.kv_heads, config.head_dim)
        self.keys = [ops.empty(shape) for _ in range(config.layers)]
        self.values = [ops.empty(shape) for _ in range(config.layers)]

    def forward(self, chunks):
        """chunks: a list, not empty. Returns f32: (the sum of their logits, vocab). About 26 lines."""
        # BEGIN SOLUTION
        ops, config, weights = self.ops, self.config, self.weights
        tokens, pos, places, starts, lengths, wanted = [], [], [], [0], [], []
        for chunk in chunks:
            stop = chunk.start + len(chunk.tokens)
            tokens += chunk.tokens
            pos += range(chunk.start, stop)
            places += slots(chunk.table, chunk.start, stop, self.block_size)
            starts.append(len(tokens))
            lengths.append(stop)
            wanted += range(len(tokens) - chunk.logits, len(tokens))
        width = max(len(chunk.table) for chunk in chunks)
        tables = [chunk.table + [-1] * (width - len(chunk.table)) for chunk in chunks]
        pos, places, tables, starts, lengths = map(ops.upload, (pos, places, tables, starts, lengths))

        def attend(layer, q, k, v):
            keys, values = self.keys[layer], self.values[layer]
            ops.scatter(keys, places, k)
            ops.scatter(values, places, v)
            return ops.paged_attention(q, keys, values, tables, starts, lengths, 1 / math.sqrt(config.head_dim))

        x = ops.embedding(ops.upload(tokens), weights["model.embed_tokens.weight"])
        for layer in range(config.layers):
            x = decoder_layer(ops, config, weights, layer, x, pos, attend)
        if not wanted:
            return np.empty((0, config.vocab), np.float32)
        rows = ops.rms_norm(ops.embedding(ops.upload(wanted), x), weights["model.norm.weight"], config.eps)
        return ops.download(ops.linear(rows, weights["lm_head.weight"]))
        # END SOLUTION


# %% serve-forward-check
check("serve.forward")

# %% serve-forward-hints [markdown]
# <details><summary>Hint</summary>
#
# One loop over the chunks fills six lists: tokens, positions, slots, `starts`, `lengths`, and the numbers of the rows
# that need logits. Pad **copies** of the tables with -1. Upload each list once, and define `attend` inside `forward`,
# where it can see them.
# </details>
#
# **Look.** Your kernels and your model, on 8-bit weights, with three texts in one batch. `ops.linear` takes what
# `ops.upload_blocks` makes, so the model does not know that its weights are quantised.


# %% upload-weights
def upload_weights(ops, checkpoint, bits=None):
    """With `bits`, every matrix of a linear layer is quantised, if blocks divide its rows."""
    weights = {}
    for name, array in stored_weights(checkpoint).items():
        if bits and array.ndim == 2 and array.shape[1] % 32 == 0 and "embed_tokens" not in name:
            weights[name] = ops.upload_blocks(quantize(array, bits))
        else:
            weights[name] = ops.upload(array)
    return weights


# %% demo-forward
if check.passed("serve.quantize", "serve.linear", "serve.blocks", "serve.attention", "serve.forward"):
    ops = make_ops(bf16, quantized_linear=quantized_linear, paged_attention=paged_attention)
    model = BatchedModel(ops, checkpoint.config, upload_weights(ops, checkpoint, 8), blocks=64, block_size=16)
    tokenizer, texts = Tokenizer(checkpoint), ["The capital of France is", "One, two, three,", "Water freezes at zero"]
    logits = model.forward([Chunk(tokenizer.encode(text), 0, [block]) for block, text in enumerate(texts)])
    for text, token in zip(texts, logits.argmax(1), strict=True):
        print(f"{text:28}▶ {tokenizer.decode([token])!r}")

# %% serve-schedule-text [markdown]
# ## Task 6 · The scheduler
#
# **The waste.** A batch that starts and ends together waits for its longest reply, while its other rows are empty and
# new requests queue. **Continuous batching** chooses the batch afresh at every step. A long prompt would hold up
# everyone's next token, so a step has a **budget** of tokens, and the prompt goes in pieces: **chunked prefill**.
#
# A `Request` has `tokens`, its prompt and then its reply so far; `computed`, how many of those the cache holds;
# its `table`; and `max_new_tokens`. Prefill and decode are then one thing: feed the tokens past `computed`.
#
# `schedule()` returns a list of `(request, count)`. It leaves advancing `computed` to the engine. Each count is all
# the tokens past `computed`, or what is left of the budget if that is less. It is never 0.
#
# 1. Go through `running`, oldest first. Grow each table to hold **all** of the request's `tokens`. While that raises
#    `OutOfMemory`, **preempt** the newest running request, which may be this one: release its blocks, empty its
#    table, set `computed` to 0, and put it at the **front** of `waiting`. It keeps its tokens, to be computed again.
# 2. While budget is left, admit the front of `waiting` to the end of `running`. Its table starts as
#    `pool.match(request.tokens)`, whose blocks count as computed, and grows to hold all of its tokens. If that raises
#    `OutOfMemory`, release the table, leave the request as it was, and stop: nobody overtakes.
#
# ```
# budget 4, and A has a prompt of 2, B of 7      the counts in four steps      A: 2 1 1 1      B: 2 3 2 1
# ```
#
# `add` puts a request at the end of `waiting`. It raises `ContextFull` instead if the tokens and `max_new_tokens`
# together are more than all the blocks hold, since that request could be preempted for ever. `remove` takes one out
# of whichever list has it, releases its blocks and empties its table. For a request in neither, it does nothing.


# %% serve-schedule
class Scheduler:
    """About 40 lines in all. `pool` is a BlockAllocator: use its blocks, block_size, match, grow and release."""

    def __init__(self, pool, budget):
        self.pool, self.budget = pool, budget
        self.waiting, self.running = deque(), []

    def add(self, request):
        # BEGIN SOLUTION
        longest, room = len(request.tokens) + request.max_new_tokens, self.pool.blocks * self.pool.block_size
        if longest > room:
            raise ContextFull(f"{longest} tokens do not fit in a cache of {room}")
        self.waiting.append(request)
        # END SOLUTION

    def remove(self, request):
        # BEGIN SOLUTION
        for queue in (self.running, self.waiting):
            if request in queue:
                queue.remove(request)
                self.pool.release(request.table)
                request.table = []
        # END SOLUTION

    def schedule(self):
        # BEGIN SOLUTION
        batch, left = [], self.budget
        while left and (len(batch) < len(self.running) or self.admit()):
            request = self.running[len(batch)]
            try:
                self.pool.grow(request.table, len(request.tokens))
            except OutOfMemory:
                newest = self.running[-1]
                self.remove(newest)
                newest.computed = 0
                self.waiting.appendleft(newest)
                continue
            count = min(len(request.tokens) - request.computed, left)
            batch.append((request, count))
            left -= count
        return batch

    def admit(self):
        """Whether the front of the queue could be started."""
        if not self.waiting:
            return False
        request = self.waiting[0]
        table = self.pool.match(request.tokens)
        cached = len(table) * self.pool.block_size
        try:
            self.pool.grow(table, len(request.tokens))
        except OutOfMemory:
            self.pool.release(table)
            return False
        request.table, request.computed = table, cached
        self.running.append(self.waiting.popleft())
        return True
        # END SOLUTION


# %% serve-schedule-check
check("serve.schedule")

# %% serve-schedule-hints [markdown]
# <details><summary>Hint 1</summary>
#
# Preempting shortens `running` while you go through it, so use an index and a `while` loop. The budget cannot run out
# in step 1 before the last request: only the newest can be in the middle of its prompt.
# </details>
# <details><summary>Hint 2</summary>
#
# In step 2, work on a table of your own, and give it to the request only once it has grown. Count the matched blocks
# before you grow it.
# </details>
#
# **Look.** Five requests share 12 blocks of 4 tokens, with a budget of 8. Find the prompt that goes in pieces, and the
# requests that are preempted. What happens with 20 blocks, or a budget of 32?

# %% demo-schedule
if check.passed("serve.blocks", "serve.schedule"):
    scheduler, names, steps = Scheduler(BlockAllocator(12, 4), budget=8), {}, []
    for name, prompt, new in [("A", 3, 14), ("B", 5, 4), ("C", 18, 10), ("D", 6, 9), ("E", 2, 5)]:
        scheduler.add(request := Request([0] * prompt, new))
        names[request] = name
    while batch := scheduler.schedule():
        steps.append({names[request]: (request.computed, count) for request, count in batch})
        for request, count in batch:  # as an engine would
            request.computed += count
            if request.computed == len(request.tokens):
                request.tokens.append(0)
            if len(request.reply) == request.max_new_tokens:
                scheduler.remove(request)
    display(show_schedule(steps))

# %% serve-prefix-text [markdown]
# ## Task 7 · A prefix cache
#
# **The waste.** A thousand requests begin with one system prompt, and each turn of a chat repeats all the turns before
# it. Their keys and values are the same every time. So keep full blocks after their request has gone, for as long as
# nobody needs the room. `PrefixCache` wraps an allocator, and takes its place as the scheduler's `pool`.
#
# A block's contents depend on its own tokens **and on all before them**. That prefix is its key.
#
# - `remember(tokens, table)` is told that the table's blocks hold these tokens. For each **full** block whose key is
#   new, the cache becomes one more owner. Where a key is known already, the block that it has stays.
# - `match(tokens)` returns a new table: the cached blocks for the beginning of `tokens`, up to the first that is
#   missing. Its caller becomes an owner of each. They never cover the **last** token, which must be fed for its logits.
# - `grow(table, length)` is the allocator's, but first **evicts** as many blocks as it is short of. It may evict only
#   those that nobody else owns, and takes the least recently used first. If even all of them are too few, it evicts
#   none, and raises `OutOfMemory`.
#
# A key is **used** when `match` returns its block, or `remember` comes across it. Within one call, a later block
# counts as used longer ago, since it is no good without those before it.
#
# ```
# block_size 2, after remember([1, 2, 3, 4, 5], [7, 8, 9])
# match([1, 2, 3, 4, 6]) is [7, 8]      match([1, 2, 3, 4]) is [7]      match([0, 0, 3, 4, 5]) is []
# ```


# %% serve-prefix
class PrefixCache:
    """About 32 lines in all."""

    def __init__(self, allocator):
        self.allocator, self.blocks, self.block_size = allocator, allocator.blocks, allocator.block_size
        # BEGIN SOLUTION
        self.cached = OrderedDict()  # from a key to its block, the least recently used first

    def keys(self, tokens):
        """Of each full block. A digest stands for the prefix, so that long texts do not have long keys."""
        keys, digest = [], hashlib.sha256()
        for stop in range(self.block_size, len(tokens) + 1, self.block_size):
            digest.update(np.array(tokens[stop - self.block_size : stop], np.int64))
            keys.append(digest.digest())
        return keys
        # END SOLUTION

    def release(self, table):
        self.allocator.release(table)

    def remember(self, tokens, table):
        # BEGIN SOLUTION
        for key, block in reversed(list(zip(self.keys(tokens), table, strict=False))):
            if key not in self.cached:
                self.allocator.share([block])
                self.cached[key] = block
            self.cached.move_to_end(key)
        # END SOLUTION

    def match(self, tokens):
        # BEGIN SOLUTION
        found = []
        for key in self.keys(tokens[:-1]):
            if key not in self.cached:
                break
            found.append(key)
        for key in reversed(found):
            self.cached.move_to_end(key)
        table = [self.cached[key] for key in found]
        self.allocator.share(table)
        return table
        # END SOLUTION

    def grow(self, table, length):
        # BEGIN SOLUTION
        short = math.ceil(length / self.block_size) - len(table) - self.allocator.available()
        if short > 0:
            idle = [key for key, block in self.cached.items() if self.allocator.references[block] == 1]
            if short <= len(idle):
                self.allocator.release([self.cached.pop(key) for key in idle[:short]])
        self.allocator.grow(table, length)
        # END SOLUTION


# %% serve-prefix-check
check("serve.prefix")

# %% serve-prefix-hints [markdown]
# <details><summary>Hint 1</summary>
#
# A tuple of all the tokens up to a block's end is a good key. An `OrderedDict` from keys to blocks keeps the order of
# use: `move_to_end(key)` marks one as the newest. Go through a call's keys backwards to do that.
# </details>
# <details><summary>Hint 2</summary>
#
# The allocator does the counting. To own a block is `allocator.share([block])`, to evict it is to release it and
# forget its key, and nobody else owns it if `allocator.references[block] == 1`.
# </details>

# %% serve-speculate-text [markdown]
# ## Task 8 · Speculative decoding
#
# **The waste.** With few requests, a step is still one read of the weights for very little arithmetic. Five tokens
# would cost hardly more than one, if only they were known. So **guess** them, feed them all, and keep those that the
# model agrees with. Done right, the text has exactly the model's own distribution.
#
# `lookup` drafts with no model, since a text often repeats itself. Find the **latest** earlier place where the last `n`
# tokens occur, and return up to `count` of the tokens that follow it there. That place may overlap the last `n`. If
# there is none, return `[]`. With `n = 2` and `count = 3`, `[5, 6, 7, 8, 5, 6]` gives `[7, 8, 5]`.
#
# `verify` judges a draft of `k` tokens, where `k` may be 0. Token `i` was drawn with the chances `q[i]`, by a small
# model or by `lookup`, which gives its token a chance of 1. The model's own chances there are `p[i]`. In order:
#
# 1. Accept the token `t` with chance `min(1, p[i, t] / q[i, t])`, and go on to the next.
# 2. At the first that is not accepted, draw one in its place from `max(p[i] - q[i], 0)`, rescaled to add up to 1. Stop.
# 3. If all are accepted, draw one more from `p[k]`.
#
# With `q = (0.8, 0.2)` and `p = (0.4, 0.6)`, token 0 is drafted 0.8 of the time and kept half of that, which makes
# 0.4. Otherwise, the result is token 1. Take all randomness from `rng`, and leave the arguments unchanged.


# %% serve-speculate
def lookup(tokens, n, count):
    """tokens: a list, which may be shorter than n. n and count: 1 or more. Returns a list. About 4 lines."""
    # BEGIN SOLUTION
    for stop in range(len(tokens) - 1, n - 1, -1):
        if tokens[stop - n : stop] == tokens[-n:]:
            return tokens[stop : stop + count]
    return []
    # END SOLUTION


def verify(draft, q, p, rng):
    """draft: a list of k. q: (k, vocab). p: (k + 1, vocab). Returns a list of 1 to k + 1 ints. About 6 lines."""
    # BEGIN SOLUTION
    for i, token in enumerate(draft):
        if rng.random() * q[i, token] >= p[i, token]:
            rest = np.maximum(p[i] - q[i], 0)
            return [*draft[:i], int(rng.choice(len(rest), p=rest / rest.sum()))]
    return [*draft, int(rng.choice(p.shape[1], p=p[-1]))]
    # END SOLUTION


# %% serve-speculate-check
check("serve.speculate")

# %% serve-speculate-hints [markdown]
# <details><summary>Hint</summary>
#
# `rng.random() < chance` is true with that chance, and `rng.choice(n, p=...)` draws an index. In `lookup`, the last
# `n` tokens always occur at the very end, and that place does not count.
# </details>
#
# **Look.** Tokens that were kept from a draft are in brackets. Forgetting the others costs nothing: the next chunk
# starts before them, and overwrites their slots.

# %% demo-speculate
if check.passed(
    "serve.quantize", "serve.linear", "serve.blocks", "serve.attention", "serve.forward", "serve.speculate"
):
    line = "    total += x[row, column] * weight[row, column] + bias[column]\n"
    text = tokenizer.encode(f"for row in first_half:\n{line}for row in second_half:\n{line[:14]}")
    prompt_length, computed, passes, rng = len(text), 0, 0, np.random.default_rng(0)
    while len(text) < prompt_length + 16:
        draft = lookup(text, 2, 4)
        logits = model.forward([Chunk(text[computed:] + draft, computed, list(range(8)), logits=len(draft) + 1)])
        p = np.array([probabilities(row, Sampling(temperature=0.1)) for row in logits])
        q = (np.arange(p.shape[1]) == np.array(draft)[:, None]).astype(float)
        *kept, last = verify(draft, q, p, rng)
        print(f"⟦{tokenizer.decode(kept)}⟧" if kept else "", tokenizer.decode([last]), sep="", end="")
        text += [*kept, last]
        computed, passes = len(text) - 1, passes + 1
    print(f"\n\n{len(text) - prompt_length} tokens in {passes} forward passes")

# %% serve-parallel-text [markdown]
# ## Task 9 · Tensor parallelism
#
# **The waste.** When a model is too large for one device, you could give each device some of the layers. But then
# all but one are idle for any one token. Instead, give each a part of **every** matrix. Here is the MLP:
#
# ```
# g = swiglu(linear(x, gate), linear(x, up))     gate, up: (inner, hidden)    each device makes some columns of g
# y = linear(g, down, bias)                      down: (hidden, inner)        and from those, a partial sum of all of y
# ```
#
# The first split is called **column parallel**, and the second **row parallel**. No device needs another's part of `g`.
# At the end, an **all-reduce** leaves the sum of the `n` partial results on every device.
#
# A `Group` has `devices`, a list of `n` simulated devices' `ops`. Each works only on its own tensors, and
# `group.send(t, rank)` returns a copy of `t` on that device. Download nothing.
#
# - `all_reduce` takes a tensor from each device, and returns a list with their sum on each. Leave the inputs as they
#   are. If each sent its whole tensor to all the others, traffic would grow with `n`. So cut the elements into `n`
#   pieces, add up each piece on a different device, and pass the sums round. **No device may send more than
#   `2 * (n - 1)` pieces** of at most `ceil(size / n)` elements. `size` is at least `n`, but `n` need not divide it.
# - `ParallelMLP` takes NumPy weights, and uploads to each device at most `ceil(inner / n)` of the `inner` units, and
#   `bias` if it needs it. `inner` is at least `n`. `forward` takes a copy of `x` on each device, and returns `y` on
#   each, with one all-reduce and no other traffic. It works out each unit once, and leaves `x` as it is.
#
# You have `ops.upload`, `linear`, `swiglu`, `add(a, b)`, `empty(shape)`, `copy(dst, src)`, `view(t, shape)` and
# `slice_dim(t, dim, start, stop)`, and `t.shape` and `t.numel`. `add` takes matrices. Every call needs tensors that
# are contiguous and not empty, so no piece may be empty, nor any device's share of the units.


# %% serve-parallel
def all_reduce(group, parts):
    """parts[rank]: (rows, hidden), on that device. Returns a list of new tensors like them. About 14 lines."""
    # BEGIN SOLUTION
    devices, n, size = group.devices, len(parts), parts[0].numel
    sums = [ops.empty(parts[0].shape) for ops in devices]

    def piece(rank, t, number):
        ops = devices[rank]
        return ops.slice_dim(ops.view(t, (size, 1)), 0, size * number // n, size * (number + 1) // n)

    for number in range(n):
        # A ring: each piece goes round once to be added up, and once more to be handed out.
        total = piece(number, parts[number], number)
        for hop in range(1, n):
            rank = (number + hop) % n
            total = devices[rank].add(group.send(total, rank), piece(rank, parts[rank], number))
        for hop in range(n):
            rank = (number - 1 + hop) % n
            total = group.send(total, rank) if hop else total
            devices[rank].copy(piece(rank, sums[rank], number), total)
    return sums
    # END SOLUTION


class ParallelMLP:
    """About 14 lines in all."""

    def __init__(self, group, gate, up, down, bias):
        """gate and up: (inner, hidden). down: (hidden, inner). bias: (hidden,)."""
        self.group = group
        # BEGIN SOLUTION
        self.shards, inner, n = [], len(gate), len(group.devices)
        for rank, ops in enumerate(group.devices):
            own = slice(inner * rank // n, inner * (rank + 1) // n)
            matrices = [ops.upload(matrix) for matrix in (gate[own], up[own], down[:, own])]
            self.shards.append((*matrices, ops.upload(bias) if rank == 0 else None))
        # END SOLUTION

    def forward(self, xs):
        """xs[rank]: (rows, hidden), on that device. Returns a list of tensors like them."""
        # BEGIN SOLUTION
        parts = []
        for ops, x, (gate, up, down, bias) in zip(self.group.devices, xs, self.shards, strict=True):
            parts.append(ops.linear(ops.swiglu(ops.linear(x, gate), ops.linear(x, up)), down, bias))
        return all_reduce(self.group, parts)
        # END SOLUTION


# %% serve-parallel-check
check("serve.parallel")

# %% serve-parallel-hints [markdown]
# <details><summary>Hint 1</summary>
#
# Viewed as `(size, 1)`, a tensor is a matrix whose slices along axis 0 are contiguous. Piece `j` can run from
# `size * j // n` to `size * (j + 1) // n`. The same bounds share out the inner units.
# </details>
# <details><summary>Hint 2</summary>
#
# Let device `j` collect piece `j` from the others, add them up, and send the sum back to each, where it is copied
# into a slice of the result. And if every device adds the bias, how often is it in the sum?
# </details>
#
# **Look.** With more devices, each holds less, but what it sends levels off. That is why this needs fast links, and
# stays within one machine.

# %% demo-parallel
if check.passed("serve.parallel"):
    rng = np.random.default_rng(0)
    gate, up, down = rng.standard_normal((3, 1536, 576)) / 24
    for n in (1, 2, 4, 8):
        group = Group([make_ops(bf16) for _ in range(n)])
        mlp = ParallelMLP(group, gate, up, down.T, np.zeros(576))
        held = max(ops.allocator.in_use for ops in group.devices)
        mlp.forward([ops.upload(np.ones((32, 576))) for ops in group.devices])
        print(
            f"{n} simulated: each holds {held / 1e6:3.1f} MB, and sends {max(group.sent) / 1e3:4.1f} kB for 32 tokens"
        )

# %% serve-engine-text [markdown]
# ## Task 10 · The engine
#
# Now put it together. `step()` does one step for everyone:
#
# 1. Ask the scheduler for a batch. If it is empty, return `[]`.
# 2. Make a `Chunk(tokens, start, table, logits)` of each request's next `count` tokens, and call the model **once**. A
#    request needs logits only if the chunk reaches the end of its `tokens`.
# 3. Advance each request's `computed`, and have `self.cache` remember the tokens that are computed.
# 4. Each request that got logits draws a token, by `sample(row, request)`, and appends it to its `tokens`. If that is
#    in `model.config.eos`, its `finish_reason` becomes `"stop"`. Otherwise, once `request.reply` has `max_new_tokens`,
#    it becomes `"length"`. A finished request leaves the scheduler at once.
# 5. Return the requests that got a token, in the batch's order.
#
# Each request has its own random generator, so its text does not depend on the rest of the batch. This check runs your
# answers to Tasks 3 to 7 together, against `transformers`.


# %% sample
def sample(logits, request):
    """logits: a NumPy array, (vocab,). Returns an int."""
    if request.sampling.temperature == 0:
        return int(logits.argmax())
    return int(request.rng.choice(len(logits), p=probabilities(logits, request.sampling)))


# %% serve-engine
class Engine:
    def __init__(self, model, budget):
        self.model = model
        self.cache = PrefixCache(BlockAllocator(model.blocks, model.block_size))
        self.scheduler = Scheduler(self.cache, budget)

    def add(self, request):
        if len(request.tokens) + request.max_new_tokens > self.model.config.context:
            raise ContextFull(f"the model's context is {self.model.config.context} tokens")
        self.scheduler.add(request)

    def cancel(self, request):
        self.scheduler.remove(request)

    def step(self):
        """Returns a list of requests. About 22 lines."""
        # BEGIN SOLUTION
        batch, chunks, advanced = self.scheduler.schedule(), [], []
        if not batch:
            return []
        for request, count in batch:
            start, stop = request.computed, request.computed + count
            chunks.append(Chunk(request.tokens[start:stop], start, request.table, int(stop == len(request.tokens))))
        rows, size = iter(self.model.forward(chunks)), self.model.block_size

        for (request, count), chunk in zip(batch, chunks, strict=True):
            request.computed += count
            if request.computed // size > chunk.start // size:  # a block has filled
                self.cache.remember(request.tokens[: request.computed], request.table)
            if chunk.logits:
                request.tokens.append(token := sample(next(rows), request))
                advanced.append(request)
                if token in self.model.config.eos:
                    request.finish_reason = "stop"
                elif len(request.reply) == request.max_new_tokens:
                    request.finish_reason = "length"
                if request.finish_reason:
                    self.scheduler.remove(request)
        return advanced
        # END SOLUTION


# %% serve-engine-check
check("serve.engine")

# %% serve-engine-hints [markdown]
# <details><summary>Hint</summary>
#
# The logits have no row for a request that is in the middle of its prompt, and it draws no token in this step.
# The token that was just drawn is not in the cache yet. And remember before you remove, while there is still a table.
# </details>
#
# **Look.** Three questions at once, on your engine. All begin with the same system prompt, so B and C skip their first
# block: they find it in the cache, where A left it.

# %% demo-engine
if check.passed("serve.quantize", "serve.linear", "serve.engine"):
    engine, names, steps = Engine(model, budget=32), {}, []
    questions = {0: "What is the capital of France?", 1: "Name three fruits.", 6: "What do bees make?"}

    def noted(schedule=engine.scheduler.schedule):
        batch = schedule()
        steps.append({names[request]: (request.computed, count) for request, count in batch})
        return batch

    engine.scheduler.schedule = noted
    for step in range(20):
        if step in questions:
            engine.add(request := Request(tokenizer.encode_chat([questions[step]]), 12))
            names[request] = "ABC"[len(names)]
        engine.step()
    display(show_schedule(steps))
    for request, name in names.items():
        print(f"{name}: {tokenizer.decode(request.reply)!r} ({request.finish_reason})")

# %% fast-text [markdown]
# ## Make it fast
#
# Nothing from here on is scored. It builds `TunedModel`, which has the `forward` of your `BatchedModel`, and is what
# `opbook serve` and `opbook chat` run when they are given no workbook. It is measured on your machine, so expect the
# figures to wobble.
#
# ### Step 1 · Register tiles
#
# In `3-inference` the compiler chose the vector instructions, with the lanes along the sum. It will not find the best
# ones, so the kernel language lets you ask. A **tile** is a block of sums that stays in registers, with the lanes along
# the **columns** of `out`, in **panels** of 16. A step multiplies a value from each row of `x` by 16 weights:
#
# ```
#                  weight[j, p]: 16 columns, side by side in memory
#     x[i, p]      + + + + + + + + + + + + + + + +
#     x[i + 1, p]  + + + + + + + + + + + + + + + +        sums = tile_dot(sums, x, i, weight, j, p)
# ```
#
# `tile(rows, panels)` makes one of zeros, `tile_fma(a, b, c)` is `a * b + c`, and `tile_store(out, i, j, sums)` writes
# one out. Registers cannot be indexed, so a tile's size must be a constant. To pass a size to a helper, pass a tile:
# `tile(other)` makes zeros like it. `tile_registers()` says how many panels of one row this processor's registers hold.
#
# `tile_dot` takes the best instruction that the processor has for the layout that it is given:
#
# | `weight[j, p]` | Its axes | Terms in a step | Instruction |
# |---|---|---|---|
# | `(16,)` of floats | column | 1 | a **fused multiply-add** |
# | `(16, 2)` of bf16 | column, term | 2 | a **bf16 dot product**, or a shift, a mask and two multiply-adds |
# | `(8, 16, 4)` of int8 | group, column, term | 32 | an **8-bit dot product**, which adds a group into each lane |
# | `(4, 16, 4)` of uint8 | the same | 32 | the same, on the two codes in each byte |
#
# So the weights are **packed** once, as they are loaded, into the order in which they will be read. For the 8-bit
# instructions `x` must be 8-bit too, so it is quantised on the way in. That adds an error which Task 2 does not have.
# The bf16 instruction wants `x` in bf16 likewise, and `dot_operand()` gives that dtype if the processor has it. A
# kernel is compiled for its arguments' types, so an empty array, `operand`, is enough to tell it which to use.
#
# Each sum adds its terms in one order, whatever tile it is in. That is **batch invariance**: a request gets the very
# same logits alone and in any company, and so the same text.


# %% tuned-product
ACROSS = 4 if tile_registers() >= 32 else 1  # the panels of a tile with six rows
JOB = max(2, ACROSS)  # and of one with fewer. Small jobs share out evenly among the threads


def pack(matrix, bias, dtype, bits):
    """Returns panels, their scales or None, and the bias. Zeros fill up the last job and the last block."""
    n, k = matrix.shape
    matrix = np.pad(matrix, ((0, -n % 64), (0, -k % 32)))
    panels, scales = len(matrix) // 16, None
    if bits:
        # In parts, or the temporaries would be many times the matrix.
        blocks = np.concatenate([quantize(part, bits) for part in np.split(matrix, range(512, n, 512))])
        scales = blocks[..., :2].view(np.float16).reshape(panels, 16, -1).transpose(0, 2, 1).copy()
        codes = blocks[..., 2:].view(np.int8 if bits == 8 else np.uint8)
        # A block's codes take 4 * bits bytes, in groups of four. The axes become panel, block, group, column, term.
        steps = codes.reshape(panels, 16, -1, bits, 4).transpose(0, 2, 3, 1, 4)
    else:
        matrix = matrix if matrix.dtype == dtype.dtype else matrix.astype(f32).astype(dtype)
        steps = (matrix.reshape(panels, 16, -1, 2) if dtype == bf16 else matrix.reshape(panels, 16, -1)).swapaxes(1, 2)
    weight = aligned(steps.shape, steps.dtype)
    weight[...] = steps
    return weight, scales, np.array(bias, f32)


def aligned(shape, dtype):
    """Zeros that begin on a cache line, so that no vector lies across two."""
    size = math.prod(shape) * dtype.itemsize
    room = np.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


@kernel
def multiply(shape, out, x, x_scales, i, weight, scales, j):
    sums = tile(shape)
    for p in range(weight.shape[1]):
        if scales is None:
            sums = tile_dot(sums, x, i, weight, j, p)
        else:
            whole = tile_dot(tile(shape), x, i, weight, j, p)
            # A step of one term, from zeros, is each row's scale times each column's.
            sums = tile_fma(whole, tile_dot(tile(shape), x_scales, i, scales, j, p), sums)
    tile_store(out, i, j, sums)


@kernel
def some_panels(out, x, x_scales, weight, scales, first):
    """A thread's job: all the rows, six at a time while they last, on a few panels that then stay in the cache."""
    m = len(x)
    for i in range(0, m - m % 6, 6):
        for j in range(first, first + JOB, ACROSS):
            multiply(tile(6, ACROSS), out, x, x_scales, i, weight, scales, j)
    for i in range(m - m % 6, m - m % 2, 2):
        multiply(tile(2, JOB), out, x, x_scales, i, weight, scales, first)
    if m % 2:
        multiply(tile(1, JOB), out, x, x_scales, m - 1, weight, scales, first)


@kernel
def to_int8(codes, x, i, b):
    """Quantises one block of a row, and returns its scale."""
    start, stop, top = 32 * b, min(32 * b + 32, x.shape[1]), f32(0)
    for c in range(start, stop):
        top = max(top, abs(x[i, c]))
    inverse = f32(127) / top if top > 1e-30 else f32(0)
    for c in range(start, stop):
        codes[i, c] = np.int32(np.rint(x[i, c] * inverse))
    return top / f32(127)


@kernel
def product(x, operand, weight, scales, bias):
    """x @ weight.T + bias, in f32 and with the padding's columns. tile_dot is given x in the dtype of `operand`."""
    m, blocks = len(x), (x.shape[1] + 31) // 32
    rows, x_scales = np.zeros((m, 32 * blocks), operand.dtype), np.empty((m, blocks), np.float32)
    for i in range(m):
        if scales is None:
            for c in range(x.shape[1]):
                rows[i, c] = cast(rows, x[i, c])
        else:
            for b in range(blocks):
                x_scales[i, b] = to_int8(rows, x, i, b)
    out = np.empty((m, 16 * len(weight)), np.float32)
    for job in prange(len(weight) // JOB):
        some_panels(out, rows, x_scales, weight, scales, JOB * job)
    for i in range(m):
        for j in range(len(bias)):
            out[i, j] += bias[j]
    return out


def operand_for(dtype, bits):
    return np.empty(0, np.int8 if bits else dot_operand() if dtype == bf16 else f32)


# %% demo-product
def best_seconds(function, *arguments):
    times = []
    while len(times) < 3 or sum(times[1:]) < 0.3:  # the first call compiles
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


if check.passed("serve.quantize"):
    rng, fast = np.random.default_rng(0), product.fast
    big, x = np.resize(rng.standard_normal(1009).astype(bf16), (131072, 576)), rng.standard_normal((128, 576), f32)
    for name, bits in [("bf16", None), ("Q4_0", 4)]:
        decode = best_seconds(fast, x[:1], operand_for(bf16, bits), *pack(big, [], bf16, bits))
        prefill = best_seconds(fast, x, operand_for(bf16, bits), *pack(big[:1536], [], bf16, bits))
        print(f"{name}  decode {big.size / decode / 1e9:5.1f} G weights/s", end="   ")
        print(f"prefill {2 * x.size * 1536 / prefill / 1e9:6.1f} GFLOP/s")

# %% tuned-attention-text [markdown]
# ### Step 2 · Attention is two more products
#
# With 16 tokens to a block, a block of keys is a panel, if it is stored with the tokens side by side. The heads that
# share a KV head are the rows of a tile, so a key is loaded once for all of them. Then the softmax's weights are `x`,
# and the values are the panels.


# %% tuned-attention
@kernel
def attend_four(out, q, i, first, count, keys, values, shared, table, visible):
    """One token's heads from `first`, on one KV head's cache. Of the tile's four rows, `count` are wanted."""
    d, blocks, lanes = q.shape[1], (visible + 15) // 16, 16 * count
    kv_heads, parts = keys.shape[1], values.shape[2]
    key_panels, value_panels = keys.reshape(-1, d, 16), values.reshape(-1, 16, 16)
    scores = np.empty((4 * blocks, 16), np.float32)
    for b in range(blocks):
        sums = tile(4, 1)
        for c in range(d):
            sums = tile_dot(sums, q, first, key_panels, table[b] * kv_heads + shared, c)
        tile_store(scores, 4 * b, 0, sums)
    scores[4 * blocks - 4 :, visible - 16 * (blocks - 1) :] = -math.inf

    # Each lane keeps a maximum and a sum of its own, so that these loops vectorise.
    flat, tops, totals = scores.reshape(blocks, 64), np.full(64, f32(-math.inf)), np.zeros(64, np.float32)
    for b in range(blocks):
        for t in range(lanes):
            tops[t] = flat[b, t] if flat[b, t] > tops[t] else tops[t]
    for h in range(count):
        top = tops[16 * h]
        for t in range(16 * h, 16 * h + 16):
            top = max(top, tops[t])
        for t in range(16 * h, 16 * h + 16):
            tops[t] = top
    for b in range(blocks):
        for t in range(lanes):
            flat[b, t] = math.exp(flat[b, t] - tops[t])
            totals[t] += flat[b, t]

    mixed = np.empty((4, 16 * parts), np.float32)
    for part in range(parts):
        sums = tile(4, 1)
        for b in range(blocks):
            for t in range(min(16, visible - 16 * b)):
                sums = tile_dot(sums, scores, 4 * b, value_panels, (table[b] * kv_heads + shared) * parts + part, t)
        tile_store(mixed, 0, part, sums)
    for h in range(count):
        total = f32(0)
        for t in range(16):
            total += totals[16 * h + t]
        for c in range(d):
            out[i, (first + h) * d + c] = mixed[h, c] / total


@kernel
def tuned_attention(q, keys, values, tables, pos):
    """q: (tokens, heads + 3, d), scaled already, with three heads of zeros for the last tile to run into."""
    tokens, heads, kv_heads = len(q), q.shape[1] - 3, keys.shape[1]
    group, out = heads // kv_heads, np.empty((tokens, heads * q.shape[2]), np.float32)
    for job in prange(kv_heads * tokens):
        shared, turn = job // tokens, job % tokens
        i = turn // 2 if turn % 2 else tokens - 1 - turn // 2  # each thread gets short rows as well as long ones
        for h in range(0, group, 4):
            attend_four(
                out, q[i], i, shared * group + h, min(4, group - h), keys, values, shared, tables[i], pos[i] + 1
            )
    return out


# %% tuned-model-text [markdown]
# ### Step 3 · Fusion
#
# In Q4_0 a token's weights are read in a few milliseconds, which is less than Python takes to call 500 operators. So a
# whole layer becomes one kernel. `q`, `k` and `v` are one product, and so are `gate` and `up`. Activations stay in f32.


# %% tuned-model
@kernel
def normalize(x, weight, eps):
    out = np.empty_like(x)
    for i in range(len(x)):
        total = f32(0)
        for c in range(x.shape[1]):
            total += x[i, c] * x[i, c]
        factor = f32(1 / math.sqrt(total / x.shape[1] + eps))
        for c in range(x.shape[1]):
            out[i, c] = x[i, c] * factor * weight[c]
    return out


@kernel
def place_heads(q, keys, values, qkv, i, slot, head_norms, turns, eps):
    """Turns one token's queries and keys, and stores its keys and values."""
    heads, d, kv_heads = q.shape[1] - 3, q.shape[2], keys.shape[1]
    half, scale, block, t = d // 2, f32(1 / math.sqrt(d)), slot // 16, slot % 16
    for h in range(heads + kv_heads):
        head = qkv[i, h * d : (h + 1) * d]
        if len(head_norms):
            head = normalize(head.reshape(1, d), head_norms[int(h >= heads)], eps)[0]
        for c in range(half):
            a, b, cos, sin = head[c], head[c + half], turns[i, 0, c], turns[i, 1, c]
            head[c], head[c + half] = a * cos - b * sin, b * cos + a * sin
        if h < heads:
            for c in range(d):
                q[i, h, c] = head[c] * scale
        else:
            for c in range(d):
                keys[block, h - heads, c, t] = cast(keys, head[c])
                values[block, h - heads, c // 16, t, c % 16] = cast(values, qkv[i, (h + kv_heads) * d + c])


@kernel
def add_to(x, y):
    for i in range(len(x)):
        for c in range(x.shape[1]):
            x[i, c] += y[i, c]


@kernel
def tuned_layer(x, batch, sizes, operand, norms, head_norms, qkv, o, gate_up, down, keys, values):
    (pos, tables, turns), (heads, inner, eps), tokens = batch, sizes, len(x)
    projected = product(normalize(x, norms[0], eps), operand, *qkv)
    q = np.zeros((tokens, heads + 3, keys.shape[2]), np.float32)
    for i in range(tokens):
        place_heads(q, keys, values, projected, i, tables[i, pos[i] // 16] * 16 + pos[i] % 16, head_norms, turns, eps)
    add_to(x, product(tuned_attention(q, keys, values, tables, pos), operand, *o))

    both, g = product(normalize(x, norms[1], eps), operand, *gate_up), np.empty((tokens, inner), np.float32)
    for i in range(tokens):
        for c in range(inner):
            g[i, c] = both[i, inner + c] * both[i, c] / (f32(1) + math.exp(-both[i, c]))
    add_to(x, product(g, operand, *down))


class TunedModel:
    block_size = 16

    def __init__(self, config, weights, blocks, dtype, bits=None):
        """weights: NumPy arrays by name. `dtype` is that of the cache, and of the matrices unless they have `bits`."""
        self.config, self.blocks, self.operand = config, blocks, operand_for(dtype, bits)
        d, names = config.head_dim, set(weights)
        self.rates = config.theta ** (-np.arange(0, d, 2) / d) / np.array(config.slowdowns or 1)

        def matrix(*parts):
            biases = [weights[f"{part}.bias"] for part in parts if f"{part}.bias" in names]
            rows = np.concatenate([weights[f"{part}.weight"] for part in parts])
            return pack(rows, np.concatenate(biases) if biases else [], dtype, bits)

        def vectors(*parts):
            return np.array([weights[f"{part}.weight"] for part in parts], f32)

        self.head, self.norm, self.layers = matrix("lm_head"), vectors("model.norm")[0], []
        self.embedding = weights["model.embed_tokens.weight"]
        for layer in (f"model.layers.{number}" for number in range(config.layers)):
            attention, mlp = f"{layer}.self_attn", f"{layer}.mlp"
            self.layers.append(
                (
                    vectors(f"{layer}.input_layernorm", f"{layer}.post_attention_layernorm"),
                    vectors(f"{attention}.q_norm", f"{attention}.k_norm") if config.qk_norm else np.empty((0, d), f32),
                    matrix(f"{attention}.q_proj", f"{attention}.k_proj", f"{attention}.v_proj"),
                    matrix(f"{attention}.o_proj"),
                    matrix(f"{mlp}.gate_proj", f"{mlp}.up_proj"),
                    matrix(f"{mlp}.down_proj"),
                    aligned((blocks, config.kv_heads, d, 16), dtype.dtype),
                    aligned((blocks, config.kv_heads, math.ceil(d / 16), 16, 16), dtype.dtype),
                )
            )
        self.run_layer, self.normalize, self.product = None, normalize.fast, product.fast

    def forward(self, chunks):
        config, counts = self.config, [len(chunk.tokens) for chunk in chunks]
        tokens = np.concatenate([chunk.tokens for chunk in chunks])
        pos = np.concatenate([chunk.start + np.arange(len(chunk.tokens)) for chunk in chunks])
        tables = np.full((len(chunks), max(len(chunk.table) for chunk in chunks)), -1)
        for row, chunk in zip(tables, chunks, strict=True):
            # The kernels check no index, so nothing stray may reach them.
            if chunk.start + len(chunk.tokens) > 16 * len(chunk.table) or min(chunk.start, *chunk.table) < 0:
                raise ValueError("a chunk's table has no room for its tokens")
            row[: len(chunk.table)] = chunk.table
        if tables.max() >= self.blocks:
            raise ValueError(f"there is no block {tables.max()}")
        angles = pos[:, None] * self.rates
        batch = pos, tables.repeat(counts, 0), np.stack([np.cos(angles), np.sin(angles)], 1).astype(f32)

        x = self.embedding[tokens].astype(f32)
        arguments = x, batch, (config.heads, config.inner, config.eps), self.operand
        # Every call has arguments of the same types, so `specialise` looks the machine code up only once.
        self.run_layer = self.run_layer or tuned_layer.fast.specialise(*arguments, *self.layers[0])
        for layer in self.layers:
            self.run_layer(*arguments, *layer)
        stops = np.cumsum(counts)
        wanted = [row for chunk, stop in zip(chunks, stops, strict=True) for row in range(stop - chunk.logits, stop)]
        logits = self.product(self.normalize(x[wanted], self.norm, config.eps), self.operand, *self.head)
        return logits[:, : config.vocab]


# %% demo-tuned
def tokens_a_second(model, requests):
    engine = Engine(model, budget=64)
    for first in range(requests):
        engine.add(Request([first + 100], 20, Sampling()))
    engine.step()  # which may compile
    start, count = time.perf_counter(), 0
    while advanced := engine.step():
        count += len(advanced)
    return count / (time.perf_counter() - start)


if check.passed("serve.quantize", "serve.linear", "serve.engine"):
    tuned = TunedModel(checkpoint.config, stored_weights(checkpoint), 64, bf16, bits=4)
    for name, one in [("yours, in Q8_0", model), ("tuned, in Q4_0", tuned)]:
        rates = [f"{tokens_a_second(one, requests):6.0f} tokens/s for {requests}" for requests in (1, 8)]
        print(f"{name:16}", *rates)

# %% closing [markdown]
# Save this notebook, and in a terminal opened from JupyterLab's launcher:
#
# ```sh
# opbook serve --workbook . --quantize q8
# ```
#
# That is your engine behind OpenAI's API. Open the address that it prints in several tabs, and watch the batch and the
# blocks as they all talk at once. Without `--workbook`, it runs the solutions on `TunedModel`. Ctrl-C stops it.

# %% demo-summary
check.summary("8-serving")
