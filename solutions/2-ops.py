# %% introduction [markdown]
# # 2 · The operators
#
# A language model is made of very few kinds of arithmetic. In this notebook you write each of them as a
# **kernel**: a function of plain loops over arrays, which is compiled to machine code. At the end you wire them
# into a transformer block.
#
# ```
# token ids ─▶ embedding ─▶ block ─▶ ... ─▶ block ─▶ rms_norm ─▶ linear ─▶ argmax ─▶ next token
#
# block:  x ─┬─▶ rms_norm ─▶ linear ─▶ rope ─▶ self_attention ─▶ linear ─▶ add ─▶ h
#            └──────────────────────────────────────────────────────────────┘
#         h ─┬─▶ rms_norm ─▶ linear ─▶ swiglu ─▶ linear ─▶ add ─▶ out
#            └──────────────────────────────────────────────┘
# ```
#
# **How to work.** Run the cells in order, with Shift+Enter. In each task, replace `raise NotImplementedError()`
# with your code, run that cell, and run the check under it. A check takes a few seconds, most of it compiling.
# You may add cells of your own for helpers, anywhere above the check that needs them. Nothing here depends on your
# answers to `1-runtime`.

# %% setup
import math
import time

import numpy as np
from IPython.display import display

from opbook import Fault, bf16, cast, f16, f32, kernel, prange, show_attention
from opgrader import check

# %% ops-add-text [markdown]
# ## A worked example: add
#
# Read this kernel closely. Every other one has the same five features.
#
# 1. **`@kernel`** has the function compiled, by Numba, the first time that it meets each dtype. Loops that would
#    take Python a minute take milliseconds.
# 2. **The caller brings the output.** An operator returns nothing. It stores into every element of `out`, which
#    holds rubbish at first, and it leaves its inputs as they are.
# 3. **`prange`** is `range` with a promise: no iteration touches memory that another one writes. The iterations
#    are then shared among the CPU's threads. Use it on one outer loop, or not at all.
# 4. **`f32(...)`** widens each element as you read it. Arrays come in f32, f16 or bf16, and the 16-bit formats are
#    only for storage: they have no arithmetic here. Once it is widened, compute in f32, or in f64,
#    which is Python's own `float`.
# 5. **`cast(out, ...)`** rounds the result to `out`'s dtype, once, as you store it.


# %% ops-add
@kernel
def add(out, a, b):
    """out, a and b: (rows, d)."""
    for i in prange(a.shape[0]):
        for j in range(a.shape[1]):
            out[i, j] = cast(out, f32(a[i, j]) + f32(b[i, j]))


# %% ops-add-check
check("ops.add")

# %% language-text [markdown]
# A kernel takes NumPy arrays, so you can call one yourself. In f16, the numbers after 2048 go up in twos.

# %% demo-add
a = np.array([[1.5, 2048, 2048]], f16)
b = np.array([[0.25, 1, 3]], f16)
out = np.zeros((1, 3), f16)
add(out, a, b)
out.tolist()

# %% rules-text [markdown]
# ### What a kernel may use
#
# Numbers, `if`, `for`, `while`, `len`, `min`, `max`, slices, functions such as `math.exp`, scratch arrays such as
# `np.zeros(n, np.float32)`, and helpers of your own that have `@kernel`; those may return a value. Not all of Python
# compiles: there are no generators, and no `reversed`. When in doubt, write a loop.
#
# A kernel may not hand its work to a library, with `@`, `np.dot`, `np.argmax` or PyTorch.
# Indices run from 0 to the length less one. **A negative index is an error**: it does not count from the end.
#
# ### What a check does
#
# It runs your kernel on dozens of shapes, from a single element to rows of over 4096, with values large and small,
# and compares the results with a computation in f64. The error that it allows is what f32 arithmetic and the final
# rounding can explain, so any order of adding passes, and a sum that is kept in 16 bits does not. Each dtype earns a
# third of the points. Speed earns none.
#
# ### When a kernel goes wrong
#
# The kernel below has a classic bug. All of its iterations share one scratch array, so two threads can overwrite
# each other's rows. That is a **race**. Compiled, it gives the right answer on most runs, which is what makes races
# hard. `.python(...)` runs any kernel as plain Python and watches every access; the checks do the same.
#
# Run the cell, and mend the kernel by moving one line. Then try `d - j` as the index, to see a bad index reported.


# %% demo-race
@kernel
def reverse_rows(out, x):
    rows, d = x.shape
    scratch = np.zeros(d, np.float32)
    for i in prange(rows):
        for j in range(d):
            scratch[j] = f32(x[i, j])
        for j in range(d):
            out[i, j] = cast(out, scratch[d - 1 - j])


x = np.arange(6, dtype=f32).reshape(2, 3)
out = np.zeros_like(x)
try:
    reverse_rows.python(out, x)
    print(out)
except Fault as fault:
    print(fault)

# %% debugger-text [markdown]
# A variable can race too. If the iterations of a `prange` assign a variable, each must set it before using it.
# The exception is a running total, `total += ...`, that is read only after the loop.
#
# ### Stepping through a kernel
#
# A debugger cannot see into machine code, but it can follow `.python(...)`, and `print` works there as usual.
#
# 1. Click the bug icon at the top right of the notebook. Line numbers appear.
# 2. In the cell that defines the kernel, click just left of a line number. A dot marks the breakpoint.
# 3. Run that cell again, then a cell that calls `.python(...)`, like the one below.
# 4. Execution stops at the dot. The panel on the right shows `i`, `j` and the arrays. F10 runs one line, and F9
#    continues. Turn the debugger off when you are done.
#
# After a failed check, `check.inputs(...)` gives you the very case that it reported, and `check.expected(...)`
# gives the right answer for it.

# %% demo-debugger
a, b = check.inputs("ops.add")
expected = check.expected("ops.add")
out = np.zeros_like(expected)
add.python(out, a, b)
out - expected

# %% ops-embedding-text [markdown]
# ## Task 1 · embedding
#
# Text reaches a model as **token ids**: integers that stand for words or pieces of words. The model's first step
# is to look each one up in a table, which holds a learned row of `d` numbers for every token in the vocabulary.
#
# $$\text{out}[i, j] = \text{weight}[\text{index}[i],\ j]$$
#
# ```
# weight = [[1, 2],      index = [2, 0, 2]      out = [[5, 6],
#           [3, 4],                                    [1, 2],
#           [5, 6]]                                    [5, 6]]
# ```
#
# Ids may repeat. The caller has made sure that each is a row of the table. They are integers, so do not widen them.


# %% ops-embedding
@kernel
def embedding(out, index, weight):
    """out: (n, d). index: (n,) int64. weight: (vocab, d). About 4 lines."""
    # BEGIN SOLUTION
    for i in prange(out.shape[0]):
        row = index[i]
        for j in range(out.shape[1]):
            out[i, j] = weight[row, j]
    # END SOLUTION


# %% ops-embedding-check
check("ops.embedding")

# %% ops-embedding-hints [markdown]
# <details><summary>Hint</summary>
#
# Loop over the elements of the output, as `add` does, and ask where each one comes from. A plain copy computes
# nothing, so it needs neither `f32` nor `cast`.
# </details>

# %% ops-argmax-text [markdown]
# ## Task 2 · argmax
#
# A model's last step gives a score to every token in the vocabulary. The simplest way to choose the next token is
# to take the highest. This is your first **reduction**: many values go in, and one comes out.
#
# Store the largest value in `max_val[0]`, and its index in `max_idx[0]`. **If several are equal, the first wins.**
# Ties are common in 16 bits, and two machines that break them differently will write different text.
#
# ```
# vals = [-3, -1, -7, -1]      max_idx = [1]      max_val = [-1]
# ```
#
# There is at least one value. All may be negative, by any amount, and some or all may be `-inf`. None is NaN.
# `-0.0` and `0.0` are equal.


# %% ops-argmax
@kernel
def argmax(max_idx, max_val, vals):
    """max_idx: (1,) int64. max_val: (1,). vals: (n,). About 7 lines."""
    # BEGIN SOLUTION
    # Threads find the maximum of each chunk, and one thread then searches the first chunk that has the best.
    n, chunk = vals.shape[0], 4096
    peaks = np.empty((n + chunk - 1) // chunk, np.float32)
    for c in prange(len(peaks)):
        peak = f32(-math.inf)
        for i in range(c * chunk, min(n, (c + 1) * chunk)):
            peak = max(peak, f32(vals[i]))
        peaks[c] = peak
    best, at = peaks[0], 0
    for c in range(1, len(peaks)):
        if peaks[c] > best:
            best, at = peaks[c], c * chunk
    while f32(vals[at]) < best:
        at += 1
    max_idx[0] = at
    max_val[0] = vals[at]
    # END SOLUTION


# %% ops-argmax-check
check("ops.argmax")

# %% ops-argmax-hints [markdown]
# <details><summary>Hint 1</summary>
#
# Keep the best value so far, and its index. What can you start from that no input can make wrong?
# </details>
# <details><summary>Hint 2</summary>
#
# Each step depends on the one before, so this loop is a `range`. To use threads, you would give each a chunk of
# its own, and compare the chunks' winners afterwards. That is optional.
# </details>

# %% ops-swiglu-text [markdown]
# ## Task 3 · swiglu
#
# A stack of matrix products is no cleverer than a single one. Something has to bend in between, and in the Llama
# and Qwen families of models, that is SwiGLU. One array, `gate`, decides how much of another, `up`, gets through.
# Element by element, with $\sigma$ for the **sigmoid**:
#
# $$\text{out} = \text{up} \cdot \text{gate} \cdot \sigma(\text{gate}) \qquad \sigma(g) = \frac{1}{1 + e^{-g}}$$
#
# | gate | up | sigmoid(gate) | out |
# |---|---|---|---|
# | 0 | 5 | 0.5 | 0 |
# | 2 | 5 | 0.881 | 8.81 |
# | -1000 | 5 | 0 | 0 |
#
# A gate can be in the thousands, of either sign, and the result must not be NaN. In a kernel, `math.exp` raises no
# error when it overflows. It gives infinity.


# %% ops-swiglu
@kernel
def swiglu(out, gate, up):
    """out, gate and up: (rows, d). About 4 lines."""
    # BEGIN SOLUTION
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            g = f32(gate[i, j])
            out[i, j] = cast(out, f32(up[i, j]) * g / (f32(1) + math.exp(-g)))
    # END SOLUTION


# %% ops-swiglu-check
check("ops.swiglu")

# %% ops-swiglu-hints [markdown]
# <details><summary>Hint</summary>
#
# On paper, $e^g / (1 + e^g)$ is the same sigmoid. Work out what each form does when its exponential is infinite.
# </details>
#
# **Look.** `.fast` is your kernel without its index checks, as a model would run it. The compiler can then
# **vectorise** the inner loop, so that one instruction works on eight or more elements. A plain `1` in your formula
# makes the arithmetic f64, which takes half as many elements at a time. Is `f32(1)` faster?

# %% demo-speed
if check.passed("ops.swiglu"):
    gate = np.random.default_rng(0).standard_normal((512, 4096)).astype(bf16)
    for name, run, rows in [("python", swiglu.python, 1), ("checked", swiglu, 512), ("fast", swiglu.fast, 512)]:
        part, out = gate[:rows], np.zeros_like(gate[:rows])
        run(out, part, part)  # the first call compiles
        start = time.perf_counter()
        run(out, part, part)
        print(f"{name:8}{(time.perf_counter() - start) / part.size * 1e9:10.2f} ns for each element")

# %% ops-rms_norm-text [markdown]
# ## Task 4 · rms_norm
#
# Each block adds to a token's row, so the numbers drift in size. Before a row is used, it is divided by its **root
# mean square**, and then each column is scaled by a learned weight. Every row is normalised by itself.
#
# $$\text{out}[i, j] = \frac{x[i, j]}{\sqrt{\frac{1}{d} \sum_c x[i, c]^2 + \text{eps}}} \cdot \text{weight}[j]$$
#
# ```
# x = [[1, 7]]      mean square (1 + 49) / 2 = 25      weight = [10, 1]      out = [[2, 1.4]]
# ```
#
# No mean is subtracted. `eps` is a small Python float that keeps a row of zeros from dividing by zero; it differs
# from model to model. Real rows hold values in the hundreds, and $300^2$ is already too large for f16.


# %% ops-rms_norm
@kernel
def rms_norm(out, x, weight, eps):
    """out and x: (rows, d). weight: (d,). About 8 lines."""
    # BEGIN SOLUTION
    rows, d = x.shape
    for i in prange(rows):
        total = f32(0)
        for j in range(d):
            value = f32(x[i, j])
            total += value * value
        factor = f32(1 / math.sqrt(total / d + eps))
        for j in range(d):
            out[i, j] = cast(out, f32(x[i, j]) * factor * f32(weight[j]))
    # END SOLUTION


# %% ops-rms_norm-check
check("ops.rms_norm")

# %% ops-rms_norm-hints [markdown]
# <details><summary>Hint 1</summary>
#
# No element of a row can be stored until all of the row has been read, so each row takes two loops.
# </details>
# <details><summary>Hint 2</summary>
#
# The rows are independent, and can be the `prange`. Start the sum inside it, so that each row has its own.
# </details>

# %% ops-linear-text [markdown]
# ## Task 5 · linear
#
# Nearly all of a model's weights, and nearly all of its time, are in this operator. Each output is the dot product
# of one row of `x` with one **row** of `weight`. Model files store the matrix that way round so that both rows are
# read in the order in which they lie in memory.
#
# $$\text{out}[i, j] = \sum_{p=0}^{k-1} x[i, p] \cdot \text{weight}[j, p] \ + \ \text{bias}[j]$$
#
# ```
# x = [[1, 2, 3]]      weight = [[1, 0, 1],      bias = [10, 20]      out = [[14, 24]]
#                                [0, 2, 0]]
# ```
#
# Many layers have no bias, and then `bias` is `None`. Test for that with `if bias is not None:`. It costs nothing,
# because a separate version of the kernel is compiled for each case.


# %% ops-linear
@kernel
def linear(out, x, weight, bias):
    """out: (m, n). x: (m, k). weight: (n, k). bias: (n,) or None. About 9 lines."""
    # BEGIN SOLUTION
    (m, n), k, tile = out.shape, x.shape[1], 16
    # A tile of weight's rows stays in the cache while every row of x passes by.
    for t in prange((n + tile - 1) // tile):
        for i in range(m):
            for j in range(t * tile, min((t + 1) * tile, n)):
                total = f32(0)
                for p in range(k):
                    total += f32(x[i, p]) * f32(weight[j, p])
                if bias is not None:
                    total += f32(bias[j])
                out[i, j] = cast(out, total)
    # END SOLUTION


# %% ops-linear-check
check("ops.linear")

# %% ops-linear-hints [markdown]
# <details><summary>Hint 1</summary>
#
# Three loops: two choose an element of `out`, and the innermost adds up its terms. Add into a variable, not into
# `out`, which would round at every step.
# </details>
# <details><summary>Hint 2</summary>
#
# Either outer loop can be the `prange`. While a model is writing, `x` has a single row. Which choice keeps all the
# threads busy then?
# </details>

# %% ops-rope-text [markdown]
# ## Task 6 · rope
#
# Attention, which comes next, compares tokens by dot products, and knows nothing of their order. **Rotary position
# embedding** supplies it. Attention runs several times side by side, each on its own piece of a token's row, so that
# each can look for something different. Such a piece is a **head**, and from here on, `d` is the length of one head.
# A head is read as `d/2` points $(a, b)$ in a plane, and each point is turned by an angle that grows with the token's
# position.
#
# ```
# d = 6:     a0 a1 a2 b0 b1 b2        element j pairs with element j + d/2
# ```
#
# For row $i$, in every head, pair $j$ turns like this, and $a'$ and $b'$ go to the same two places in `out`:
#
# $$\varphi = \frac{\text{pos}[i]}{\text{theta}^{\,2j/d}} \qquad
# a' = a \cos\varphi - b \sin\varphi \qquad b' = b \cos\varphi + a \sin\varphi$$
#
# With `d` = 4, `theta` = 100 and position 2, the angles are 2 and 0.2, so `[1, 1, 0, 0]` becomes
# `[cos 2, cos 0.2, sin 2, sin 0.2]`.
#
# `d` is even. Positions are integers that reach into the thousands; they need not start at 0, or be in order.
# `theta`, a Python float, is no angle: it is a setting, such as 10000, that makes later pairs turn more slowly.
# Angles may be computed in f32 or in f64.


# %% ops-rope
@kernel
def rope(out, x, pos, theta):
    """out and x: (seq, heads, d). pos: (seq,) int64. About 11 lines."""
    # BEGIN SOLUTION
    seq, heads, d = x.shape
    half = d // 2
    rates = np.empty(half)
    for j in range(half):
        rates[j] = theta ** (-2 * j / d)
    for i in prange(seq):
        # Sines are the slow part, and all the heads use the same ones.
        cos, sin = np.empty(half, np.float32), np.empty(half, np.float32)
        for j in range(half):
            angle = f32(pos[i] * rates[j])
            cos[j], sin[j] = math.cos(angle), math.sin(angle)
        for h in range(heads):
            for j in range(half):
                a, b = f32(x[i, h, j]), f32(x[i, h, j + half])
                out[i, h, j] = cast(out, a * cos[j] - b * sin[j])
                out[i, h, j + half] = cast(out, b * cos[j] + a * sin[j])
    # END SOLUTION


# %% ops-rope-check
check("ops.rope")

# %% ops-rope-hints [markdown]
# <details><summary>Hint</summary>
#
# Loop over pairs, not elements: read two values, and store two. An index needs `//`, and the exponent needs `/`.
# </details>
#
# **Look.** Why turn them? Because the dot product of two turned vectors depends only on how far apart their
# positions are, wherever in the text they stand.

# %% demo-rope
if check.passed("ops.rope"):
    pair = np.random.default_rng(0).standard_normal((2, 1, 64)).astype(f32)
    turned = np.zeros_like(pair)
    for positions in [(0, 3), (100, 103), (5000, 5003), (0, 30)]:
        rope(turned, pair, np.array(positions, np.int64), 10000.0)
        print(f"positions {positions!s:14} dot product {(turned[0] * turned[1]).sum():.3f}")

# %% ops-self_attention-text [markdown]
# ## Task 7 · self_attention
#
# This is the only operator through which one token learns of another. Each token brings a **query**: what it is
# looking for. Each has also left a **key**, to be found by, and a **value**, to pass on. For one query in one head:
#
# 1. Score each key that it may see: $s_t = \text{scale} \cdot (q \cdot k_t)$.
# 2. Turn the scores into weights that add up to 1, with **softmax**: $p_t = e^{s_t - M} / \sum_u e^{s_u - M}$.
# 3. Mix the values: $\text{out} = \sum_t p_t \, v_t$.
#
# $M$ is the largest of those scores. On paper it cancels, but without it `exp` overflows. Scores can be anywhere
# within $\pm 2 \cdot 10^{38}$, so `-1e30` will not do for minus infinity: use `-math.inf`. And $M$ must be one of the
# scores exactly: at $10^{10}$, a score in f32 and the same score in f64 can be far enough apart to overflow `exp`.
#
# Scores `[0, 1.1]` give weights `[0.25, 0.75]`, so the values `[4]` and `[8]` mix to `[7]`.
#
# **Which keys may a query see?** Its own, and all earlier ones. Keys from earlier steps are kept in a cache, so
# there can be more keys than queries, and the queries are the **last** `q_len` of the `kv_len` positions. The pattern
# of who sees what is the **mask**.
#
# ```
# q_len = 2, kv_len = 5       key 0 1 2 3 4
# query 0, at position 3          x x x x .
# query 1, at position 4          x x x x x
# ```
#
# **Which head's keys?** To keep that cache small, consecutive heads share one head of keys and values. With 6 heads
# and 2 KV heads, heads 0 to 2 use KV head 0, and heads 3 to 5 use KV head 1. `kv_heads` always divides `heads`.
#
# Values have length `dv`, which may differ from `d`. `scale` is a Python float, and can be anything above 0.


# %% ops-self_attention
@kernel
def self_attention(out, q, k, v, scale):
    """About 25 lines.

    out: (q_len, heads, dv)
    q:   (q_len, heads, d)
    k:   (kv_len, kv_heads, d)
    v:   (kv_len, kv_heads, dv)
    """
    # BEGIN SOLUTION
    # This goes beyond the hints, for speed in a real model. A job takes all the heads of one query, and so reads the
    # cache in order. A lone query's keys are cut into parts for the threads, each with a softmax of its own.
    (q_len, heads, _), (kv_len, _, dv) = q.shape, v.shape
    parts = max(1, 8 // q_len)
    largest, totals = np.empty((parts, q_len, heads), np.float32), np.empty((parts, q_len, heads), np.float32)
    mixed = np.zeros((parts, q_len, heads, dv), np.float32)
    for job in prange(parts * q_len):
        part, turn = job // q_len, job % q_len
        i = turn // 2 if turn % 2 else q_len - 1 - turn // 2  # each thread gets short rows as well as long ones
        visible = kv_len - q_len + i + 1
        start, stop = visible * part // parts, visible * (part + 1) // parts
        attend(mixed[part, i], largest[part, i], totals[part, i], q[i], k[start:stop], v[start:stop], f32(scale))

    for i in range(q_len):
        for h in range(heads):
            top, total = largest[0, i, h], totals[0, i, h]
            for part in range(1, parts):
                if totals[part, i, h] > 0:
                    both = max(top, largest[part, i, h])
                    old, new = math.exp(top - both), math.exp(largest[part, i, h] - both)
                    top, total = both, total * old + totals[part, i, h] * new
                    for c in range(dv):
                        mixed[0, i, h, c] = mixed[0, i, h, c] * old + mixed[part, i, h, c] * new
            for c in range(dv):
                out[i, h, c] = cast(out, mixed[0, i, h, c] / total)


@kernel
def attend(mixed, largest, totals, query, k, v, scale):
    """One query on some keys. For each head: the largest score, the sum of the exponentials, and the undivided mix."""
    (heads, d), (keys, kv_heads, dv) = query.shape, v.shape
    group = heads // kv_heads
    scores = np.empty((heads, keys), np.float32)
    for t in range(keys):
        for shared in range(kv_heads):
            for h in range(shared * group, (shared + 1) * group):
                dot = f32(0)
                for c in range(d):
                    dot += f32(query[h, c]) * f32(k[t, shared, c])
                scores[h, t] = dot * scale

    for h in range(heads):
        top, total = f32(-math.inf), f32(0)
        for t in range(keys):
            top = max(top, scores[h, t])
        for t in range(keys):
            scores[h, t] = math.exp(scores[h, t] - top)
            total += scores[h, t]
        largest[h], totals[h] = top, total

    for t in range(keys):
        for shared in range(kv_heads):
            for h in range(shared * group, (shared + 1) * group):
                weight = scores[h, t]
                for c in range(dv):
                    mixed[h, c] += weight * f32(v[t, shared, c])
    # END SOLUTION


# %% ops-self_attention-check
check("ops.self_attention")

# %% ops-self_attention-hints [markdown]
# <details><summary>Hint 1</summary>
#
# Every pair of a query and a head is a small problem of its own. For each, first work out two integers: its KV
# head, and how many keys it sees. If your loops stop there, the mask needs no code of its own.
# </details>
# <details><summary>Hint 2</summary>
#
# Make three passes over the visible keys: the scores and their maximum, then the exponentials and their sum, then
# the mix. Keep the scores in a scratch array, made inside the `prange`, and take the maximum of what it holds.
# </details>
#
# **Look.** If the values are the rows of an identity matrix, the output is the weights themselves. Here are four
# queries and six keys. Find the mask, then raise the scale to 10.

# %% demo-attention
if check.passed("ops.self_attention"):
    rng = np.random.default_rng(1)
    q, k = rng.standard_normal((4, 1, 8)).astype(f32), rng.standard_normal((6, 1, 8)).astype(f32)
    weights = np.zeros((4, 1, 6), f32)
    self_attention(weights, q, k, np.eye(6, dtype=f32).reshape(6, 1, 6), 0.35)
    display(show_attention(weights[:, 0]))

# %% ops-rearrange-text [markdown]
# ## Task 8 · rearrange
#
# The kernels so far take contiguous arrays. `rearrange` is how data gets into that form, and out of it: it makes
# a transposed tensor contiguous, and it writes new keys into their slice of the cache.
#
# It copies between two **views** of one shape. As in `1-runtime`, a view is a flat storage, an offset, and a stride
# for each axis, all counted in elements. For every index $(i_0, i_1, \dots)$ within `shape`:
#
# $$\text{dst}\Big[\text{dst offset} + \sum_a i_a \cdot \text{dst strides}[a]\Big] =
# \text{src}\Big[\text{src offset} + \sum_a i_a \cdot \text{src strides}[a]\Big]$$
#
# Here a 2 by 2 matrix goes into columns 1 and 2 of a 2 by 3:
#
# ```
# src = [a b c d]          offset 0, strides (2, 1)
# dst = [. a b . c d]      offset 1, strides (3, 1)
# ```
#
# The rest of `dst` must stay untouched. There are from one to five axes, none of them empty. A stride of `src` may
# be 0, which repeats elements. No two indices share a place in `dst`.


# %% ops-rearrange
@kernel
def rearrange(dst, dst_offset, dst_strides, src, src_offset, src_strides, shape):
    """dst and src: flat. The offsets: ints. The strides and shape: (axes,) int64. About 12 lines."""
    # BEGIN SOLUTION
    last = len(shape) - 1
    rows = 1
    for axis in range(last):
        rows *= shape[axis]
    length, dst_step, src_step = shape[last], dst_strides[last], src_strides[last]
    # Division is slow, so the index is unpacked once for each row, not for each element.
    for row in prange(rows):
        to, source, rows_inside = dst_offset, src_offset, 1
        for axis in range(last - 1, -1, -1):
            i = row // rows_inside % shape[axis]
            to += i * dst_strides[axis]
            source += i * src_strides[axis]
            rows_inside *= shape[axis]
        for j in range(length):
            dst[to + j * dst_step] = src[source + j * src_step]
    # END SOLUTION


# %% ops-rearrange-check
check("ops.rearrange")

# %% ops-rearrange-hints [markdown]
# <details><summary>Hint 1</summary>
#
# You cannot write a loop for each axis without knowing how many there are. Write one loop that counts the
# elements, and work out each element's index from its number.
# </details>
# <details><summary>Hint 2</summary>
#
# It is like turning seconds into hours, minutes and seconds. Element 17 of shape (2, 3, 4) has last index
# 17 % 4 = 1, which leaves 17 // 4 = 4 for the axes before it. Add each index to both positions as you find it.
# </details>

# %% ops-block-text [markdown]
# ## Task 9 · A transformer block
#
# A model is this block, some dozens of times over, each time with other weights. It has two halves. In the first,
# tokens read from each other; in the second, each is worked on by itself. Both **add** their result to their input.
#
# ```
# n   = rms_norm(x, w.attn_norm, w.eps)
# q   = rope(linear(n, w.q, w.q_bias), pos, w.theta)       as (seq, w.heads, w.head_dim)
# k   = rope(linear(n, w.k, w.k_bias), pos, w.theta)       as (seq, w.kv_heads, w.head_dim)
# v   = linear(n, w.v, w.v_bias)                           as (seq, w.kv_heads, w.head_dim)
# a   = self_attention(q, k, v, 1 / sqrt(w.head_dim))      as (seq, w.heads * w.head_dim)
# h   = add(x, linear(a, w.o, None))
#
# n   = rms_norm(h, w.mlp_norm, w.eps)
# out = add(h, linear(swiglu(linear(n, w.gate, None), linear(n, w.up, None)), w.down, None))
# ```
#
# `x` has a row of `hidden` numbers for each of `seq` tokens, and `w` holds this block's weights and settings.
#
# `block` is ordinary Python, not a kernel. It calls your six kernels, by their plain names, for all of the
# arithmetic, and leaves `x` and `w` unchanged. The given helper `run(op, shape, ...)` makes an output array, has a
# kernel fill it, and returns it. `array.reshape(...)` gives the same data another shape: use it to split a row
# into heads before `rope`, and to join them again after attention.
#
# Take each size from the weights: `linear` gives one column for each row of its weight, and `heads * head_dim` need
# not equal `hidden`. If one of your kernels spoils the result, the check names it.


# %% ops-block
def block(x, pos, w):
    """x: (seq, hidden). pos: (seq,) int64. Returns a new array like x. About 20 lines."""

    def run(op, shape, *inputs):
        out = np.empty(shape, x.dtype)
        op(out, *inputs)
        return out

    # BEGIN SOLUTION
    seq = len(x)

    def project(rows, weight, bias=None):
        return run(linear, (seq, len(weight)), rows, weight, bias)

    n = run(rms_norm, x.shape, x, w.attn_norm, w.eps)
    q = project(n, w.q, w.q_bias).reshape(seq, w.heads, w.head_dim)
    k = project(n, w.k, w.k_bias).reshape(seq, w.kv_heads, w.head_dim)
    v = project(n, w.v, w.v_bias).reshape(seq, w.kv_heads, w.head_dim)
    q = run(rope, q.shape, q, pos, w.theta)
    k = run(rope, k.shape, k, pos, w.theta)
    a = run(self_attention, q.shape, q, k, v, 1 / math.sqrt(w.head_dim))
    h = run(add, x.shape, x, project(a.reshape(seq, -1), w.o))

    n = run(rms_norm, x.shape, h, w.mlp_norm, w.eps)
    gate, up = project(n, w.gate), project(n, w.up)
    return run(add, x.shape, h, project(run(swiglu, gate.shape, gate, up), w.down))
    # END SOLUTION


# %% ops-block-check
check("ops.block")

# %% ops-block-hints [markdown]
# <details><summary>Hint</summary>
#
# The first line of the plan is `run(rms_norm, x.shape, x, w.attn_norm, w.eps)`. There are seven calls of `linear`,
# so a helper that works out their shapes pays for itself.
# </details>
#
# **Look.** This is a whole language model on your kernels, with one block and a vocabulary of letters. Its weights
# are random, so it has nothing to say, but the loop is the real one. Notice that it works through the whole text
# again for every new letter.

# %% demo-generate
if check.passed("ops.embedding", "ops.argmax", "ops.block"):
    x, _, w = check.inputs("ops.block")
    letters, hidden = "abcdefghijklmnopqrstuvwxyz ", x.shape[1]
    rng = np.random.default_rng(0)
    table, head = (0.1 * rng.standard_normal((2, len(letters), hidden))).astype(x.dtype)

    tokens = [letters.index(letter) for letter in "hello "]
    for _ in range(30):
        rows, scores = np.empty((len(tokens), hidden), x.dtype), np.empty((1, len(letters)), x.dtype)
        embedding(rows, np.array(tokens, np.int64), table)
        rows = block(rows, np.arange(len(tokens), dtype=np.int64), w)
        linear(scores, rows[-1:], head, None)
        chosen, score = np.empty(1, np.int64), np.empty(1, x.dtype)
        argmax(chosen, score, scores[0])
        tokens.append(int(chosen[0]))
    print("".join(letters[token] for token in tokens))

# %% closing [markdown]
# That is all the arithmetic there is. A real model differs in its size and in its weights.

# %% demo-summary
check.summary("2-ops")
