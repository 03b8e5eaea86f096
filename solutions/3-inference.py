# %% introduction [markdown]
# # 3 · A real model
#
# You have tensors, and you have kernels. In this notebook you put a published language model on top of them, talk
# to it, and then make it fast.
#
# ```
#  model.safetensors ─▶ weights                      ┌─────────── KV cache ───────────┐
#                                                    ▼                                │
#  text ─▶ token ids ─▶ embedding ─▶ decoder layer ─▶ ... ─▶ decoder layer ─▶ logits ─▶ sample ─▶ text
#              ▲                                                                          │
#              └──────────────────────────────── next token ──────────────────────────────┘
# ```
#
# **How to work.** As before: run the cells in order, replace each `raise NotImplementedError()`, and run the check.
# The checks use tiny random models, and compare you with the `transformers` library, which takes some seconds to
# import. Each task but the last is checked on parts that are known to be good, and none depends on your earlier
# notebooks.
#
# The **Look** cells run SmolLM2, a small model by Hugging Face. The first of them downloads it, which is 270 MB. To
# use another Llama or Qwen2 model, or a folder, assign to `MODEL` in a cell of your own.

# %% setup
import json
import math
import time
from collections import Counter
from pathlib import Path

import numpy as np
from IPython.display import display

from opbook import (
    CheckpointError,
    ContextFull,
    Replay,
    Sampling,
    Tokenizer,
    bf16,
    cast,
    f16,
    f32,
    kernel,
    open_checkpoint,
    prange,
    show_attention,
    show_roofline,
)
from opgrader import check, make_ops

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GREEDY = Sampling()
STORED_AS = {"F32": f32, "F16": f16, "BF16": bf16}

# %% ops-text [markdown]
# ## All that a model knows of the hardware
#
# Your model will do everything through one object, `ops`, which ties the last two notebooks together. Each of its
# operators checks the shapes, takes an output from the caching allocator, and asks the dispatcher for the kernel. So
# the model never names a chip or a dtype, and will run unchanged on any device that has rows in the dispatch table.
#
# | Call | Gives |
# |---|---|
# | `ops.upload(array_or_list)` | a new tensor on the device: int64 for integers, and otherwise rounded to `ops.dtype` |
# | `ops.download(t)` | a NumPy array, in f32 or int64 |
# | `ops.empty(shape)` | a new tensor that holds rubbish |
# | `ops.view(t, shape)`, `ops.slice_dim(t, dim, start, stop)` | views, as in `1-runtime`. There is no `-1` for a size |
# | `ops.copy(dst, src)` | nothing: it writes into `dst`, with `rearrange` |
# | `ops.embedding(ids, weight)`, `ops.rms_norm(x, weight, eps)` | a new tensor. All shapes are those of `2-ops` |
# | `ops.linear(x, weight, bias=None)`, `ops.rope(x, pos, theta)` | a new tensor |
# | `ops.self_attention(q, k, v, scale)`, `ops.swiglu(gate, up)`, `ops.add(a, b)` | a new tensor |
# | `ops.argmax(vals)` | a Python `int` |
#
# A tensor has `.shape`, but no `len` and no `[...]`. Its memory goes back to the allocator when you drop it.

# %% demo-ops
ops = make_ops(bf16)
x = ops.upload([[1.0, 2.0, 3.0]])
y = ops.linear(x, ops.upload([[1.0, 0.0, 1.0], [0.0, 2.0, 0.1]]))
print(y)
print(ops.download(y))

# %% model-safetensors-text [markdown]
# ## Task 1 · Reading safetensors
#
# A trained model is published as a folder, the **checkpoint**. Its weights are in a format so plain that reading it
# cannot run any code, which is why it is called safetensors.
#
# ```
# ┌─────────┬────────────────────────────────────────────────────────────────────────┬─────────────────────┐
# │ 8 bytes │ N bytes of JSON                                                        │ the data            │
# │ N       │ {"w": {"dtype": "F16", "shape": [2, 3], "data_offsets": [8, 20]}, ...} │ .. 12 bytes of w .. │
# └─────────┴────────────────────────────────────────────────────────────────────────┴─────────────────────┘
# ```
#
# N is a little-endian integer. The two offsets are where a tensor's bytes start and stop, counted **from the start
# of the data**. Entries come in any order, a shape may be `[]`, and an entry named `__metadata__` is not a tensor.
#
# Write a generator that yields `(name, array)` for each tensor, in any order, in the dtype that it was stored in.
# `STORED_AS` maps the header's dtypes to ours. Do not use the `safetensors` library.
#
# Downloads get interrupted. If the file is shorter than it claims to be, wherever it stops, or a tensor has a dtype
# that is not in `STORED_AS`, raise `CheckpointError` with the file's name in the message.


# %% model-safetensors
def read_safetensors(path):
    """path: a pathlib.Path. Yields (name, NumPy array). About 16 lines."""
    # BEGIN SOLUTION
    size = Path(path).stat().st_size
    with open(path, "rb") as file:
        data_start = 8 + int.from_bytes(file.read(8), "little")
        if data_start > size:
            raise CheckpointError(f"{path} is cut off within its header")
        header = json.loads(file.read(data_start - 8))
        header.pop("__metadata__", None)
        # The largest come first, so that their copies on the host are gone before memory fills up.
        for name, entry in sorted(header.items(), key=lambda item: -math.prod(item[1]["shape"])):
            start, stop = entry["data_offsets"]
            if entry["dtype"] not in STORED_AS:
                raise CheckpointError(f"{name} in {path} is {entry['dtype']}, which is not supported")
            if data_start + stop > size:
                raise CheckpointError(f"{path} is cut off before the end of {name}")
            file.seek(data_start + start)
            yield name, np.frombuffer(file.read(stop - start), STORED_AS[entry["dtype"]]).reshape(entry["shape"])
    # END SOLUTION


# %% model-safetensors-check
check("model.safetensors")

# %% model-safetensors-hints [markdown]
# <details><summary>Hint 1</summary>
#
# Your tools are `file.read(n)`, `file.seek(position)`, `int.from_bytes(data, "little")`, `json.loads` and
# `np.frombuffer(data, dtype)`. Read one tensor at a time: the whole file may be half of your memory.
# </details>
# <details><summary>Hint 2</summary>
#
# `file.read(n)` does not complain when fewer than `n` bytes are left, and in a damaged file N can be astronomical.
# So compare with `path.stat().st_size` before you read.
# </details>
#
# **Look.** `open_checkpoint` fetches a model, and reads its `config.json` into a `Config`, whose fields you will
# need from here on. It refuses what this notebook's model would get wrong, such as other architectures. Where are
# most of the numbers?

# %% demo-checkpoint
if check.passed("model.safetensors"):
    checkpoint = open_checkpoint(MODEL)
    print(checkpoint.config, end="\n\n")
    for path in sorted(checkpoint.folder.glob("*.safetensors")):
        for name, array in read_safetensors(path):
            if ".layers." not in name or ".layers.0." in name:
                print(f"{name:50}{array.shape!s:16}{array.size:12,}")

# %% model-load-text [markdown]
# ## Task 2 · Loading the weights
#
# Return a dictionary from each weight's name to a tensor on the device. `checkpoint.folder` is a `Path`, and
# `checkpoint.config` a `Config`. The files have been verified already. Their dtype need not be `ops.dtype`.
#
# - A small model has one file, `model.safetensors`. If that is absent, the model is in **shards**, and
#   `model.safetensors.index.json` says which file holds which weight. Read each shard once. The folder may hold
#   other safetensors files too, which are not yours: do not open them.
#
#   ```
#   {"weight_map": {"lm_head.weight": "model-00002-of-00002.safetensors", ...}}
#   ```
#
# - A model begins by looking tokens up in `model.embed_tokens.weight`, and ends by scoring them with
#   `lm_head.weight`. The two have one shape, and small models save space by using one matrix for both. They are then
#   called **tied**, and the files need no `lm_head.weight`. If they have none, enter the embedding's tensor under
#   that name too: the same tensor, not a copy.


# %% model-load
def load_weights(ops, checkpoint):
    """Returns {name: tensor}. About 9 lines."""
    # BEGIN SOLUTION
    folder, files = checkpoint.folder, ["model.safetensors"]
    if not (folder / files[0]).exists():
        index = json.loads((folder / "model.safetensors.index.json").read_bytes())
        files = sorted(set(index["weight_map"].values()))
    weights = {name: ops.upload(array) for file in files for name, array in read_safetensors(folder / file)}
    weights.setdefault("lm_head.weight", weights["model.embed_tokens.weight"])
    return weights
    # END SOLUTION


# %% model-load-check
check("model.load")

# %% model-load-hints [markdown]
# <details><summary>Hint</summary>
#
# First work out a list of file names, with no repeats. After that, one file and many are the same loop.
# </details>

# %% waste-text [markdown]
# ## The wasted work
#
# The little model at the end of `2-ops` worked through the whole text again for each new letter. Attention needs a
# key and a value for every earlier token, so that seems unavoidable. But a token sees only what came before it, so
# its row **never changes** when more tokens follow. Below is one attention, run on a text as it grows.

# %% demo-waste
ops, rng = make_ops(f32), np.random.default_rng(0)
text = rng.standard_normal((6, 1, 4))
for length in range(1, 7):
    rows = ops.upload(text[:length])
    first_column = ops.download(ops.self_attention(rows, rows, rows, 0.5))[:, 0, 0]
    print(f"step {length}:", *(f"{value:7.3f}" for value in first_column), " ◀ only this one is new")

prompt, new = 100, 500
print(f"\nRows computed for {new} tokens after a prompt of {prompt}: {sum(range(prompt, prompt + new)):,}")
print(f"Rows that were new: {prompt + new - 1}")

# %% model-cache-text [markdown]
# ## Task 3 · The KV cache
#
# So keep each layer's keys and values, and put only new tokens through the model. Growing a tensor would copy it at
# every step, so allocate all the room **once**: two tensors for each of `config.layers` layers, each of shape
# `(capacity, config.kv_heads, config.head_dim)`.
#
# ```
#  row   0   1   2   3   4   5   6   7        capacity 8, length 3, and n = 2 new rows
#      │ k │ k │ k │new│new│ . │ . │ . │
#      └───── returned ────┘
# ```
#
# - `append(layer, k, v)` copies `n` new rows to that layer's rows `length` onward. It returns `(keys, values)`:
#   **views** of all that layer's rows up to and including the new ones. It allocates nothing, and moves no old row.
# - If the rows do not fit, it raises `ContextFull` and writes nothing.
# - It leaves `length` alone. Every layer must write to the same rows, so it is the model that adds `n` to `length`,
#   after the last layer. Anyone may also **lower** `length`, to forget the tokens past it.


# %% model-cache
class KVCache:
    """About 12 lines in all."""

    def __init__(self, ops, config, capacity):
        self.ops = ops
        self.capacity = capacity
        self.length = 0
        # BEGIN SOLUTION
        shape = (capacity, config.kv_heads, config.head_dim)
        self.layers = [(ops.empty(shape), ops.empty(shape)) for _ in range(config.layers)]
        # END SOLUTION

    def append(self, layer, k, v):
        """k and v: (n, kv_heads, head_dim). Returns keys and values: (length + n, kv_heads, head_dim)."""
        # BEGIN SOLUTION
        ops, start, stop = self.ops, self.length, self.length + k.shape[0]
        if stop > self.capacity:
            raise ContextFull(f"{stop} tokens do not fit in a cache of {self.capacity}")
        keys, values = self.layers[layer]
        ops.copy(ops.slice_dim(keys, 0, start, stop), k)
        ops.copy(ops.slice_dim(values, 0, start, stop), v)
        return ops.slice_dim(keys, 0, 0, stop), ops.slice_dim(values, 0, 0, stop)
        # END SOLUTION


# %% model-cache-check
check("model.cache")

# %% model-cache-hints [markdown]
# <details><summary>Hint</summary>
#
# A slice is a view, so copying into a slice writes into the cache. You need two slices of each tensor: one to write
# to, and one to return. Beware of `[tensor] * layers`, which is one tensor many times.
# </details>
#
# **Look.** The cache buys time with memory. This is why heads share their keys and values.

# %% demo-cache
if check.passed("model.cache"):
    config, ops = open_checkpoint(MODEL).config, make_ops(bf16)
    cache = KVCache(ops, config, capacity=1024)
    megabytes = ops.allocator.in_use / 1e6
    print(f"1024 tokens take {megabytes:.0f} MB, and all {config.context} would take", end=" ")
    print(f"{megabytes * config.context / 1024:.0f} MB. With a KV head for each head,", end=" ")
    print(f"it would be {config.heads // config.kv_heads} times that.")

# %% cache-picture-text [markdown]
# Here is your cache at work: a prompt of four tokens, and then three more, one at a time. Each value is a row of an
# identity matrix, so attention gives back its own weights. The rows make one triangle, as if the whole text had gone
# in at once, but each call brings only the orange keys.

# %% demo-cache-picture
if check.passed("model.cache"):
    config, ops, rng = open_checkpoint(MODEL).config, make_ops(f32), np.random.default_rng(0)
    cache, calls = KVCache(ops, config, capacity=10), []
    for n in (4, 1, 1, 1):
        q, k = map(ops.upload, rng.standard_normal((2, n, config.kv_heads, config.head_dim)))
        v = np.eye(config.head_dim)[cache.length : cache.length + n, None].repeat(config.kv_heads, axis=1)
        keys, values = cache.append(0, k, ops.upload(v))
        cache.length += n
        calls.append(ops.download(ops.self_attention(q, keys, values, 0.1))[:, 0, : cache.length])
    display(show_attention(*calls, capacity=cache.capacity))

# %% model-layer-text [markdown]
# ## Task 4 · The decoder layer
#
# This is the block from `2-ops` again, with a checkpoint's weights and with the cache. The weights of layer 3 are
# named `model.layers.3.NAME.weight`. Each `linear` here is called a **projection**, and any may also have a
# `model.layers.3.NAME.bias`: in Qwen2 three of them do, and in Llama usually none. That is the only difference
# between the two families.
#
# ```
#                                                          NAME
# n = rms_norm(x)                                          input_layernorm
# q = rope(linear(n))        as (seq, heads, head_dim)     self_attn.q_proj
# k = rope(linear(n))        as (seq, kv_heads, head_dim)  self_attn.k_proj
# v = linear(n)              as (seq, kv_heads, head_dim)  self_attn.v_proj
# k, v = cache.append(layer, k, v)       unless cache is None
# a = self_attention(q, k, v)            as (seq, heads * head_dim)
# h = add(x, linear(a))                                    self_attn.o_proj
#
# n = rms_norm(h)                                          post_attention_layernorm
# g = swiglu(linear(n), linear(n))                         mlp.gate_proj, mlp.up_proj
# return add(h, linear(g))                                 mlp.down_proj
# ```
#
# `config` has `heads`, `kv_heads`, `head_dim`, `eps` and `theta`, and the scale is `1 / sqrt(head_dim)`.
# `heads * head_dim` need not equal `hidden`. The data stays on the device: do not download. If the result is wrong,
# the check names the first operator that differs from `transformers`, and what you gave it.


# %% model-layer
def decoder_layer(ops, config, weights, layer, x, pos, cache):
    """x: (seq, hidden). pos: (seq,) int64. Returns a new tensor like x. About 20 lines."""
    # BEGIN SOLUTION
    seq, prefix = x.shape[0], f"model.layers.{layer}."

    def norm(rows, name):
        return ops.rms_norm(rows, weights[f"{prefix}{name}.weight"], config.eps)

    def project(rows, name):
        return ops.linear(rows, weights[f"{prefix}{name}.weight"], weights.get(f"{prefix}{name}.bias"))

    n = norm(x, "input_layernorm")
    q = ops.view(project(n, "self_attn.q_proj"), (seq, config.heads, config.head_dim))
    k = ops.view(project(n, "self_attn.k_proj"), (seq, config.kv_heads, config.head_dim))
    v = ops.view(project(n, "self_attn.v_proj"), (seq, config.kv_heads, config.head_dim))
    q, k = ops.rope(q, pos, config.theta), ops.rope(k, pos, config.theta)
    if cache is not None:
        k, v = cache.append(layer, k, v)
    a = ops.self_attention(q, k, v, 1 / math.sqrt(config.head_dim))
    h = ops.add(x, project(ops.view(a, (seq, config.heads * config.head_dim)), "self_attn.o_proj"))

    n = norm(h, "post_attention_layernorm")
    g = ops.swiglu(project(n, "mlp.gate_proj"), project(n, "mlp.up_proj"))
    return ops.add(h, project(g, "mlp.down_proj"))
    # END SOLUTION


# %% model-layer-check
check("model.layer")

# %% model-layer-hints [markdown]
# <details><summary>Hint 1</summary>
#
# Write a helper for the seven projections, which takes the rows and a NAME. `weights.get(name)` is `None` when there
# is no such weight, and that is just what `ops.linear` wants for no bias.
# </details>
# <details><summary>Hint 2</summary>
#
# Keys go into the cache after RoPE. A token's position never changes, so its key is turned once and for all.
# </details>

# %% model-forward-text [markdown]
# ## Task 5 · The forward pass
#
# Now the whole model. It takes token ids, and gives **logits**: a score for each token of the vocabulary, as the one
# to come next.
#
# ```
# x = embedding(tokens)                          model.embed_tokens.weight
# x = decoder_layer(x), for each layer in turn
# logits = linear(rms_norm(last row of x))       model.norm.weight, lm_head.weight
# ```
#
# - `tokens` is a list of **new** tokens. They follow the `cache.length` tokens that the cache holds, and so do their
#   positions. With no cache, the positions start at 0.
# - As in a layer, all of the arithmetic is done on the device, in `__init__` too. `forward` downloads nothing.
# - After the last layer, advance `cache.length`. The model itself remembers nothing from one call to the next.
# - Only the last row predicts anything new, and `lm_head` is the largest matrix of all, so give it only that row.
# - A model has been trained on positions below `config.context`. Past that it writes nonsense, so raise
#   `ContextFull` instead. A call that fails leaves `cache.length` as it was.
#
# With 5 tokens in the cache, `forward([7, 9], cache)` uses positions 5 and 6, and leaves `cache.length` at 7.


# %% model-forward
class Model:
    def __init__(self, ops, config, weights):
        self.ops = ops
        self.config = config
        self.weights = weights

    def forward(self, tokens, cache=None):
        """tokens: a list of ints. Returns a tensor on the device: (vocab,). About 15 lines."""
        # BEGIN SOLUTION
        ops, config, weights = self.ops, self.config, self.weights
        start = 0 if cache is None else cache.length
        stop = start + len(tokens)
        if stop > config.context:
            raise ContextFull(f"{stop} tokens are more than the model's context of {config.context}")

        x = ops.embedding(ops.upload(tokens), weights["model.embed_tokens.weight"])
        pos = ops.upload(np.arange(start, stop))
        for layer in range(config.layers):
            x = decoder_layer(ops, config, weights, layer, x, pos, cache)
        if cache is not None:
            cache.length = stop

        last = ops.rms_norm(ops.slice_dim(x, 0, len(tokens) - 1, len(tokens)), weights["model.norm.weight"], config.eps)
        return ops.view(ops.linear(last, weights["lm_head.weight"]), (config.vocab,))
        # END SOLUTION


# %% model-forward-check
check("model.forward")

# %% model-forward-hints [markdown]
# <details><summary>Hint</summary>
#
# Both the ids and the positions must be uploaded, once each. `ops.slice_dim` gives the last row with shape
# `(1, hidden)`, which suits the two operators that follow, and then `ops.view` turns `(1, vocab)` into `(vocab,)`.
# </details>
#
# **Look.** Your model's first words. A **tokenizer** cuts text into the pieces that the ids stand for. Try a
# sentence of your own.

# %% demo-forward
if check.passed("model.safetensors", "model.load", "model.layer", "model.forward"):
    checkpoint, ops = open_checkpoint(MODEL), make_ops(bf16)
    model, tokenizer = Model(ops, checkpoint.config, load_weights(ops, checkpoint)), Tokenizer(checkpoint)

    tokens = tokenizer.encode("The Eiffel Tower stands in the city of")
    print([tokenizer.decode([token]) for token in tokens], end="\n\n")
    logits = ops.download(model.forward(tokens))
    for token in np.argsort(-logits)[:5]:
        print(f"{logits[token]:6.2f}  {tokenizer.decode([token])!r}")

# %% model-sample-text [markdown]
# ## Task 6 · Sampling
#
# Always taking the highest logit is called **greedy**, and it tends to repeat itself. So we draw at random, but keep
# clear of the thousands of unlikely tokens. `probabilities` applies three fields of a `Sampling`, in this order:
#
# 1. **`temperature`**, here above 0. Take the softmax of `logits / temperature`. Logits can be in the hundreds, some
#    can be `-inf`, and the temperature can be tiny.
# 2. **`top_k`**. Keep the `top_k` likeliest, and rescale so that they add up to 1. If it is 0, or more than there
#    are, keep all.
# 3. **`top_p`**. Keep the likeliest until their total reaches `top_p`, **including** the one that takes it there.
#    Rescale again. If it is 1, keep all: rounding can take a running total to 1 too soon.
#
# ```
# softmax      0.10   0.50   0.15   0.25
# top_k=3      0      0.556  0.167  0.278
# top_p=0.8    0      0.667  0      0.333       0.556 is short of 0.8, and 0.556 + 0.278 is not
# ```
#
# Leave `logits` unchanged. A total that equals `top_p` has reached it. Of equal logits at a cut, any may be kept;
# `top_k` may also keep them all.
#
# `sample` chooses one token. At temperature 0 that is `ops.argmax`, and only one number leaves the device. Otherwise,
# download the logits and draw from their probabilities. Take all randomness from `rng`, a NumPy `Generator`, so that
# a seed can repeat a text.


# %% model-sample
def probabilities(logits, sampling):
    """logits: a NumPy array, (vocab,). Returns one of the same shape that adds up to 1. About 10 lines."""
    # BEGIN SOLUTION
    kept = np.argsort(-logits)[: sampling.top_k or None]
    shares = np.exp((logits[kept].astype(np.float64) - logits.max()) / sampling.temperature)
    totals = np.cumsum(shares)
    count = np.searchsorted(totals, sampling.top_p * totals[-1]) + 1 if sampling.top_p < 1 else len(kept)
    result = np.zeros(len(logits))
    result[kept[:count]] = shares[:count] / totals[count - 1]
    return result
    # END SOLUTION


def sample(ops, logits, sampling, rng):
    """logits: a tensor on the device, (vocab,). Returns an int. About 4 lines."""
    # BEGIN SOLUTION
    if sampling.temperature == 0:
        return ops.argmax(logits)
    chances = probabilities(ops.download(logits), sampling)
    return int(rng.choice(len(chances), p=chances))
    # END SOLUTION


# %% model-sample-check
check("model.sample")

# %% model-sample-hints [markdown]
# <details><summary>Hint 1</summary>
#
# `np.argsort(-logits)` lists the ids from the likeliest down. In that order, each cut keeps a prefix. At the end, put
# what is left back at its ids, in an array of zeros. As in attention, subtract the largest logit before `exp`.
# </details>
# <details><summary>Hint 2</summary>
#
# For `top_p`, `np.cumsum` gives the running total. A token stays if the total **before** it is short of `top_p`, so
# the first always stays. `rng.choice(n, p=...)` draws an index.
# </details>
#
# **Look.** What each setting does to a real distribution.

# %% demo-sample
if check.passed("model.safetensors", "model.load", "model.layer", "model.forward", "model.sample"):
    logits = ops.download(model.forward(tokenizer.encode("My favourite animal is the")))
    likeliest = np.argsort(-logits)[:5]
    print(" " * 30, *(f"{tokenizer.decode([token]):>9}" for token in likeliest), "  the rest   tokens left")
    for settings in [(1.0, 0, 1.0), (0.4, 0, 1.0), (2.0, 0, 1.0), (1.0, 3, 1.0), (1.0, 0, 0.7)]:
        p = probabilities(logits, Sampling(*settings))
        shares = [*p[likeliest], abs(1 - p[likeliest].sum())]
        label = "T={} top_k={} top_p={}".format(*settings)
        print(f"{label:30}", *(f"{share:9.1%}" for share in shares), f"{np.count_nonzero(p):14,}")

# %% model-generate-text [markdown]
# ## Task 7 · Generation
#
# Writing has two phases. **Prefill** puts the whole prompt through the model in one call, which fills the cache.
# **Decode** then feeds back one token at a time. No token goes through twice.
#
# ```
# forward([5, 6, 7]) ─▶ 8      forward([8]) ─▶ 9      forward([9]) ─▶ 2
# ```
#
# Write a generator that yields each token as soon as it is chosen, so that a reader need not wait. It stops when:
#
# - it has yielded `max_new_tokens`, which may be 0;
# - it has yielded any of the ids in `model.config.eos`, the **end of sequence**. In the prompt they mean nothing;
# - or the cache is full, so that the latest token cannot be fed. You may yield that token or not. This is a clean
#   stop, and no error. Only a prompt that does not fit raises `ContextFull`.
#
# If `cache` is `None`, make a new one, with just enough room for the prompt and the new tokens, or
# `model.config.context` rows if that is less. A cache that you are given is within that limit too, and the prompt
# follows what it holds.
# Make one `np.random.default_rng(sampling.seed)` for the whole call, and choose each token with `sample`. Leave
# `prompt` as it is.


# %% model-generate
def generate(model, prompt, max_new_tokens, sampling=GREEDY, cache=None):
    """prompt: a list of ints, not empty. Yields ints. About 11 lines."""
    # BEGIN SOLUTION
    if cache is None:
        cache = KVCache(model.ops, model.config, min(len(prompt) + max_new_tokens, model.config.context))
    rng = np.random.default_rng(sampling.seed)
    fresh = prompt
    for _ in range(max_new_tokens):
        token = sample(model.ops, model.forward(fresh, cache), sampling, rng)
        yield token
        if token in model.config.eos or cache.length == cache.capacity:
            return
        fresh = [token]
    # END SOLUTION


# %% model-generate-check
check("model.generate")

# %% model-generate-hints [markdown]
# <details><summary>Hint</summary>
#
# One loop serves both phases, if a variable holds "the tokens that the model has not seen yet". What is it at first,
# and what is it afterwards? Then the first new token needs no special case.
# </details>
#
# **Look.** The waste, on the clock. With no cache, every token costs at least as much as the first.

# %% demo-generate
the_model = "model.safetensors", "model.load", "model.cache", "model.layer", "model.forward"
if check.passed(*the_model, "model.sample", "model.generate"):
    prompt = tokenizer.encode("Once upon a time, there was a little robot who wanted to learn to count. " * 8)
    list(generate(model, prompt, 2))  # the first run compiles
    story, times = [], [time.perf_counter()]
    for token in generate(model, prompt, 20):
        story.append(token)
        times.append(time.perf_counter())
    model.forward(prompt + story)
    times.append(time.perf_counter())
    first, *later, uncached = np.diff(times) * 1000
    print(f"prefill of {len(prompt)} tokens {first:8.0f} ms")
    print(f"one more, with the cache {np.median(later):5.0f} ms\none more, without it {uncached:9.0f} ms")

# %% model-chat-text [markdown]
# ## Task 8 · A conversation
#
# A chat model only ever continues a text. At each turn, the whole exchange so far is laid out as one prompt, which
# mostly repeats the last. The cache already holds that part. Reusing it is called **prefix caching**, and it is why a
# long chat does not keep you waiting longer at each turn.
#
# ```
# in the cache    1 5 6 2 7 8
# tokens          1 5 6 2 9 4 3       keep 4 rows, and prefill [9, 4, 3]
# ```
#
# `reply` is given all the tokens, and yields what `generate` would for them on an empty cache. It keeps the longest
# prefix that they share with what is in the cache, its own earlier replies included, and forgets the rest. Take care:
#
# - Logits come only from a forward pass, so at least one token must be fed, even if all are in the cache.
# - The last token of a reply was chosen, but never fed. And a reader may stop a reply halfway.
# - A prompt that does not fit raises `ContextFull`, and the conversation can go on after that.
#
# This check runs all of your answers together, from files on disk to tokens.


# %% model-chat
class Conversation:
    """About 10 lines in all."""

    def __init__(self, model, capacity):
        self.model = model
        self.cache = KVCache(model.ops, model.config, capacity)
        # BEGIN SOLUTION
        self.history = []  # the cache holds its first cache.length tokens
        # END SOLUTION

    def reply(self, tokens, max_new_tokens, sampling=GREEDY):
        """tokens: a list of ints, not empty, which is left as it is. Yields ints."""
        # BEGIN SOLUTION
        shared, most = 0, min(self.cache.length, len(tokens) - 1)
        while shared < most and self.history[shared] == tokens[shared]:
            shared += 1
        self.cache.length, self.history = shared, list(tokens)
        for token in generate(self.model, tokens[shared:], max_new_tokens, sampling, self.cache):
            self.history.append(token)
            yield token
        # END SOLUTION


# %% model-chat-check
check("model.chat")

# %% model-chat-hints [markdown]
# <details><summary>Hint</summary>
#
# Keep a list of the last prompt and of what you have yielded since. However the reply ended, `cache.length` says how
# many of those were really fed. Forgetting is one assignment, and `generate` does the rest.
# </details>

# %% stack-text [markdown]
# ## Your own stack
#
# So far, `ops` has been made of known-good parts. The next cell reads your **saved** `1-runtime` and `2-ops`
# notebooks, from the folders beside this one, and runs a tiny model on your answers alone, from the allocator up. If
# that goes wrong, it tries each answer among good parts, to find the one at fault. It earns no points, and if it does
# not pass, the cells below carry on with the good parts.

# %% demo-stack
workbook = ".." if check.stack("..") else None

# %% talk-text [markdown]
# Now talk to it. The **chat template** wraps each turn in the markers that the model was trained on. Change the
# questions, or try `Sampling(temperature=0.8, top_p=0.9)`. A model this small is fluent, and often wrong.

# %% demo-talk
if check.passed("model.chat"):
    checkpoint, ops = open_checkpoint(MODEL), make_ops(bf16, workbook)
    model, tokenizer = Model(ops, checkpoint.config, load_weights(ops, checkpoint)), Tokenizer(checkpoint)
    conversation, turns = Conversation(model, capacity=1024), []
    print(tokenizer.decode(tokenizer.encode_chat(["Hello!"]), special=True), "-" * 40, sep="")

    for question in ["What is the capital of France?", "And which river flows through it?"]:
        print(f"\n> {question}")
        turns += [question, ""]
        for piece in tokenizer.stream(conversation.reply(tokenizer.encode_chat(turns[:-1]), 48, GREEDY)):
            print(piece, end="", flush=True)
            turns[-1] += piece
        print()

# %% fast-text [markdown]
# ## Make it fast
#
# Nothing from here on is scored. It is all measured on your machine, so close other busy programs, and expect the
# figures to wobble.
#
# First ask what is possible. `linear` does one multiply and one add for each weight and each row of `x`.
#
# - In **decode** there is one row. Every weight is fetched from memory, used once, and dropped. The limit is **memory
#   bandwidth**: at 20 GB/s, 270 MB of weights allow 74 tokens a second, however clever the arithmetic.
# - In **prefill** there are a hundred rows or more, and a weight that was fetched once serves them all. The limit is
#   **arithmetic**.
#
# So every step below is measured twice.

# %% demo-measure
rng = np.random.default_rng(0)
big = np.resize(rng.standard_normal(1009).astype(bf16), (131072, 576))  # 151 MB: too large for the CPU's caches
rows = rng.standard_normal((128, 576)).astype(bf16)
steps = {}


def best_seconds(function, *arguments):
    times = []
    while len(times) < 3 or sum(times[1:]) < 0.3:  # the first call compiles
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def measure(name, linear):
    decode = best_seconds(linear, np.empty((1, len(big)), bf16), rows[:1], big, None)
    prefill = best_seconds(linear, np.empty((128, 1536), bf16), rows, big[:1536], None)
    steps[name] = big.nbytes / decode / 1e9, 2 * 128 * 1536 * 576 / prefill / 1e9
    for step, (bandwidth, arithmetic) in steps.items():
        print(f"{step:20} decode {bandwidth:5.1f} GB/s     prefill {arithmetic:6.1f} GFLOP/s")


@kernel
def naive_linear(out, x, weight, bias):
    for i in range(x.shape[0]):
        for j in range(weight.shape[0]):
            total = f32(0)
            for p in range(x.shape[1]):
                total += f32(x[i, p]) * f32(weight[j, p])
            out[i, j] = cast(out, total)


measure("naive", naive_linear)

# %% threads-text [markdown]
# ### Step 1 · Threads
#
# Decode has a single `i`, so the threads must share out `j`. With `j` outermost, a row of weights also stays in the
# CPU's cache while all the rows of `x` pass by. Expect at most a factor of your number of cores.


# %% demo-threads
@kernel
def threaded_linear(out, x, weight, bias):
    for j in prange(weight.shape[0]):
        for i in range(x.shape[0]):
            total = f32(0)
            for p in range(x.shape[1]):
                total += f32(x[i, p]) * f32(weight[j, p])
            out[i, j] = cast(out, total)


measure("threads", threaded_linear)

# %% lanes-text [markdown]
# ### Step 2 · Vector lanes
#
# A core's registers have 4, 8 or 16 **lanes**, and one instruction works on all of them. The compiler will use them
# for a loop that walks through memory in order and has no branch. An index check is a branch, so this step is the same
# kernel without the checks. `.fast` may also add in any order, so that each lane can keep a sum of its own. Try
# `total = 0.0` in `threaded_linear`, and run both cells again: in f64, half as many lanes fit.

# %% demo-lanes
measure("vector lanes", threaded_linear.fast)

# %% blocking-text [markdown]
# ### Step 3 · Register blocking
#
# Decode is now near its limit, but prefill is not. Each multiply still waits for two loads and two widenings. The
# cure is to work on a **block** of outputs at once, with the sums held in registers:
#
# ```
#                 w0  w1  w2  w3
#           a     +   +   +   +         7 loads feed 12 multiplies,
#           b     +   +   +   +         where before 2 loads fed 1
#           c     +   +   +   +
# ```
#
# Why 3 by 4? Twelve sums, three values of `x` and one weight fill the 16 vector registers of a common x86 core. Two
# more things help. `x` is widened once, ahead of the loops. And the four rows of weights are taken a quarter of the
# matrix apart, so that each thread reads four long, unbroken streams, which memory delivers faster than one.


# %% tuned-linear
@kernel
def three_by_four(x, i, weight, j0, j1, j2, j3):
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = f32(0)
    for p in range(x.shape[1]):
        a, b, c = x[i, p], x[i + 1, p], x[i + 2, p]
        w = f32(weight[j0, p])
        a0, b0, c0 = a0 + a * w, b0 + b * w, c0 + c * w
        w = f32(weight[j1, p])
        a1, b1, c1 = a1 + a * w, b1 + b * w, c1 + c * w
        w = f32(weight[j2, p])
        a2, b2, c2 = a2 + a * w, b2 + b * w, c2 + c * w
        w = f32(weight[j3, p])
        a3, b3, c3 = a3 + a * w, b3 + b * w, c3 + c * w
    return (a0, a1, a2, a3), (b0, b1, b2, b3), (c0, c1, c2, c3)


@kernel
def one_by_four(x, i, weight, j0, j1, j2, j3):
    a0 = a1 = a2 = a3 = f32(0)
    for p in range(x.shape[1]):
        a = f32(x[i, p])
        a0, a1 = a0 + a * f32(weight[j0, p]), a1 + a * f32(weight[j1, p])
        a2, a3 = a2 + a * f32(weight[j2, p]), a3 + a * f32(weight[j3, p])
    return a0, a1, a2, a3


@kernel
def store_four(out, i, first, step, sums, bias):
    for number in range(4):
        j, total = first + number * step, sums[number]
        if j < out.shape[1]:
            if bias is not None:
                total += f32(bias[j])
            out[i, j] = cast(out, total)


@kernel
def tuned_linear(out, x, weight, bias):
    (m, n), k = out.shape, x.shape[1]
    in_threes = m - m % 3
    wide = np.empty((in_threes, k), np.float32)
    for i in range(in_threes):
        for p in range(k):
            wide[i, p] = f32(x[i, p])
    step = (n + 3) // 4
    for j in prange(step):
        # Past the edge, the last row is used again, and its sum is not stored.
        j1, j2, j3 = min(j + step, n - 1), min(j + 2 * step, n - 1), min(j + 3 * step, n - 1)
        for i in range(0, in_threes, 3):
            block = three_by_four(wide, i, weight, j, j1, j2, j3)
            for row in range(3):
                store_four(out, i + row, j, step, block[row], bias)
        for i in range(in_threes, m):
            store_four(out, i, j, step, one_by_four(x, i, weight, j, j1, j2, j3), bias)


# %% demo-blocking
measure("register blocking", tuned_linear.fast)

# %% replay-text [markdown]
# ### Step 4 · Call overhead
#
# The kernel is fast now, and the model is still well short of the limit. One token takes about 500 operator calls,
# and for each of them Python checks shapes, allocates, makes views and looks up a kernel, while the memory sits idle.
#
# But every decode step makes the **same** calls. Only three things differ: the token, the position, and how far the
# slices of the cache reach. So plan once, and replay. `Replay(model)` records three steps of your model, sees which
# arguments move with the position, and from then on adjusts just those and launches the kernels straight from a list.
# On a GPU, the same idea is called a CUDA graph. A recording cannot see an `if` that would go the other way at a later
# position, so `same_steps=True` is your promise that there is none.

# %% demo-replay
if check.passed("model.chat"):
    model = conversation = None  # let go of the weights above, before loading them again
    checkpoint, ops = open_checkpoint(MODEL), make_ops(bf16, workbook, linear=tuned_linear)
    model = Model(ops, checkpoint.config, load_weights(ops, checkpoint))
    cache, calls = KVCache(ops, model.config, capacity=64), []
    with ops.listening(calls.append):
        model.forward([1], cache)
    print("One step:", *(f"{count} {op}" for op, count in Counter(call.op for call in calls).items()), sep="  ")

    def decode_step(runner):
        cache.length = 1
        runner.forward([1], cache)

    weight_bytes = sum(t.numel * t.dtype.itemsize for name, t in model.weights.items() if "embed" not in name)
    for name, runner in [("as written", model), ("replayed", Replay(model, same_steps=True))]:
        seconds = best_seconds(decode_step, runner)
        print(f"{name:12}{1 / seconds:6.1f} tokens/s, which is {weight_bytes / seconds / 1e9:4.1f} GB/s of weights")

# %% roofline-text [markdown]
# ### The roofline
#
# One picture shows how far any kernel is from what the machine can do. Across is its **arithmetic intensity**: the
# operations that it does for each byte that it must move. Up is its speed. The sloping roof is the memory's
# bandwidth, the flat one is the speed of a tuned matrix product, and both are measured here and now.
#
# A kernel on the slope can go faster only by moving fewer bytes, which is why weights are stored in 16 bits, or in 4.
# A kernel far below the roof is waiting for something else, and is worth your time. The dots are your kernels from
# `2-ops` if your own stack passed, and otherwise the known-good ones.

# %% demo-roofline
show_roofline(make_ops(bf16, workbook))

# %% closing [markdown]
# Take what you have learned back to your `linear` in `2-ops`, save it, run the cells from **Your own stack** again,
# and watch its dots climb. Then save this notebook too, and in a terminal opened from JupyterLab's launcher:
#
# ```sh
# opbook chat --workbook .
# ```
#
# Every line of that model is yours, from the allocator to the sampler. Ctrl-C leaves.

# %% demo-summary
check.summary("3-inference")
