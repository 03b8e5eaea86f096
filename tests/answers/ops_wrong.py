from answers import ops_right as right
from answers.answer import Answer, edit, editing

add = editing("ops.add", right.ADD)
embedding = editing("ops.embedding", right.EMBEDDING)
argmax = editing("ops.argmax", right.ARGMAX)
swiglu = editing("ops.swiglu", right.SWIGLU)
rms_norm = editing("ops.rms_norm", right.RMS_NORM)
linear = editing("ops.linear", right.LINEAR)
rope = editing("ops.rope", right.ROPE)
attention = editing("ops.self_attention", right.ATTENTION)
online = editing("ops.self_attention", right.ATTENTION_ONLINE)
rearrange = editing("ops.rearrange", right.REARRANGE)
block = editing("ops.block")

TERM = "total += f32(x[i, p]) * f32(weight[j, p])"

RACE_OVER_TILES = """
@kernel
def embedding(out, index, weight):
    row = np.empty(out.shape[1], out.dtype)
    for first in prange(0, len(index), 512):
        for i in range(first, min(first + 512, len(index))):
            row[:] = weight[index[i]]
            out[i] = row
"""

INDEX_ARRAY = """
@kernel
def embedding(out, index, weight):
    out[index] = weight[index]
"""

ENDLESS_RECURSION = """
@kernel
def best(vals, lo, hi):
    if hi - lo == 0:
        return lo
    a, b = best(vals, lo, (lo + hi) // 2), best(vals, (lo + hi) // 2, hi)
    return a if f32(vals[a]) >= f32(vals[b]) else b

@kernel
def argmax(max_idx, max_val, vals):
    max_idx[0] = best(vals, 0, len(vals))
    max_val[0] = vals[max_idx[0]]
"""

RACE_IN_LONG_ROWS = """
@kernel
def argmax(max_idx, max_val, vals):
    max_idx[0] = 0
    for part in prange(1 + (len(vals) > 60_000)):
        for i in range(len(vals)):
            if f32(vals[i]) > f32(vals[max_idx[0]]):
                max_idx[0] = i
    max_val[0] = vals[max_idx[0]]
"""

ANSWERS = [
    add("subtracts", "+ f32(b", "- f32(b", says="b is subtracted"),
    add("row 0 of b", "b[i, j]", "b[0, j]", says="row 0"),
    add("no f32", "f32(b[i, j])", "b[i, j]", kind="compile", says="not widened", line="b[i, j]"),
    add("no cast", "cast(out, ", "(", kind="compile", says="cast(out, value)", line="out[i, j]"),
    add("an input as scratch", "out[i, j] = ", "a[i, j] = out[i, j] = ", kind="input-modified", line="a[i, j] ="),
    add(
        "truncates to f16",
        "float(f32(a[i, j])) + f32(b[i, j])",
        "(float(f32(a[i, j])) + f32(b[i, j])) * (1 - 2.0**-12 * (out.itemsize == 2))",
    ),
    embedding("local index", "weight[index[i], j]", "weight[i % len(weight), j]", says="index[i]"),
    embedding("first id only", "index[i]", "index[0]", says="index[0]"),
    embedding("ids from 1", "index[i]", "index[i] - 1", kind="out-of-bounds", says="negative", line="index[i] - 1"),
    embedding("last column missed", "range(d)", "range(d - 1)", kind="unwritten"),
    embedding("ids in 16 bits", "index[i]", "np.uint16(index[i])"),
    embedding("ids in the value's dtype", "index[i]", "min(int(f32(cast(out, index[i]))), len(weight) - 1)"),
    Answer("ops.embedding", "a race over big tiles", RACE_OVER_TILES, "race", "both write row", "row[:] ="),
    Answer(
        "ops.embedding",
        "a race in scratch of Numba's own type",
        "import numba" + edit(RACE_OVER_TILES, "out.dtype)", "out.dtype)\n    np.zeros(1, numba.float32)"),
        "race",
    ),
    Answer(
        "ops.embedding",
        "a race that plain Python cannot reach",
        edit(RACE_OVER_TILES, "out.dtype)", "out.dtype)\n    1.0 / (out.ndim - 2.0)"),
        "exception",
        "cannot be checked for races",
    ),
    Answer("ops.embedding", "an array as the index", INDEX_ARRAY, "out-of-bounds", "of out", "out[index]"),
    Answer("ops.argmax", "endless recursion", ENDLESS_RECURSION, "exception", "recursion", "a, b = best"),
    Answer("ops.argmax", "a race only in the longest case", RACE_IN_LONG_ROWS, "race", "max_idx", "max_idx[0]"),
    argmax("last tie", "> best", ">= best", says="strictly larger"),
    argmax("starts from 0", "best = f32(vals[0])", "best = f32(0)", says="starts at 0"),
    argmax("starts from -1e9", "best = f32(vals[0])", "best = f32(-1e9)", says="Start from vals[0]"),
    argmax("starts from -1e30", "best = f32(vals[0])", "best = f32(-1e30)", says="Start from vals[0]"),
    argmax("no index for -inf", "best = f32(vals[0])", "best = f32(-np.inf)", "at = 0", "at = -1"),
    argmax("the index is cast", "[0] = at", "[0] = cast(max_val, at)", kind="compile", says="index as it is"),
    argmax("misses the last", "range(len(vals))", "range(len(vals) - 1)", says="before the last"),
    argmax("by size", "f32(vals[i]) > best", "abs(f32(vals[i])) > abs(best)", says="sign"),
    argmax("with a tolerance", "> best", "> best + abs(best) * 1e-6"),
    argmax("no value", "    max_val[0] = cast(max_val, best)\n", "", kind="unwritten", says="max_val[0]"),
    argmax("best shared by threads", "in range(", "in prange(", kind="race", says="best", line="> best"),
    argmax("np.argmax", "max_idx[0] = at", "max_idx[0] = np.argmax(vals)", kind="forbidden", line="np.argmax"),
    swiglu("swapped", "g, u = float(f32(gate[i, j])), f32(up", "g, u = float(f32(up[i, j])), f32(gate", says="swapped"),
    swiglu("plain GLU", "u * g * ", "u * ", says="factor gate"),
    swiglu("sign", "exp(-g)", "exp(g)", says="sign in the sigmoid"),
    swiglu("inf over inf", "1 / (1 + math.exp(-g))", "math.exp(g) / (1 + math.exp(g))", says="overflows"),
    swiglu("GELU's constant", "exp(-g)", "exp(-1.702 * g)"),
    swiglu("gate clamped", "float(f32(gate[i, j]))", "min(max(f32(gate[i, j]), -50.0), 50.0)"),
    rms_norm(
        "standard deviation",
        "total = 0.0",
        "total = mean = 0.0\n        for j in range(d):\n            mean += f32(x[i, j]) / d",
        "f32(x[i, j]) ** 2",
        "(f32(x[i, j]) - mean) ** 2",
        says="standard deviation",
    ),
    rms_norm("no eps", " + eps)", ")", says="eps is ignored"),
    rms_norm("eps outside", " + eps)", ") + eps", says="after the square root"),
    rms_norm("eps fixed", " + eps)", " + 1e-6)", says="eps is a constant"),
    rms_norm("no weight", " * f32(weight[j])", "", says="weight is never"),
    rms_norm(
        "sum in half", "total += f32(x[i, j]) ** 2", "total = f32(cast(out, total + f32(x[i, j]) ** 2))", says="half"
    ),
    rms_norm("mean square in half", "total / d", "f32(cast(out, total / d))", says="half"),
    rms_norm("divides by d - 1 in long rows", "total / d", "total / (d - (d > 1000))"),
    rms_norm(
        "sum shared by threads",
        "    for i in range(rows):\n        total = 0.0",
        "    total = 0.0\n    for i in prange(rows):",
        kind="race",
        says="total",
        line="total +=",
    ),
    linear("crashes with no bias", "if bias is not None:", "if True:", kind="compile", says="None", line="bias[j]"),
    linear("no bias", "total += f32(bias[j])", "pass", says="never added"),
    linear("only the bias", TERM, "pass", says="only the bias"),
    linear("bias by row", "bias[j]", "bias[min(i, len(bias) - 1)]", says="bias"),
    linear("weight transposed", "weight[j, p]", "weight[p, j]", kind="out-of-bounds", says="(n, k)", line="weight[p"),
    linear("last term lost", "range(k)", "range(k - 1)", says="last term"),
    linear("one term lost in long sums", TERM, f"{TERM} * (p != 2048)"),
    linear("no tail", "range(k)", "range(k // 4 * 4)", says="left over"),
    linear("sum in half", TERM, "total = f32(cast(out, total + f32(x[i, p]) * f32(weight[j, p])))", says="half"),
    linear("products in half", TERM, "total += f32(cast(out, f32(x[i, p]) * f32(weight[j, p])))", says="half"),
    linear("adds to the output", "total = 0.0", "total = f32(out[i, j])", kind="uninitialized", line="total = f32(out"),
    linear("@", "total = 0.0", "total = x[i] @ weight[j]", kind="forbidden", says="@", line="@"),
    linear("np.dot", "total = 0.0", "total = np.dot(x[i], weight[j])", kind="forbidden", line="np.dot"),
    rope("adjacent pairs", "j, j + d // 2", "2 * j, 2 * j + 1", says="adjacent"),
    rope("local index", "pos[i]", "i", says="pos[i]"),
    rope("consecutive", "pos[i]", "(pos[0] + i)", says="consecutive"),
    rope("backwards", "angle = pos", "angle = -pos", says="wrong way"),
    rope("exponent", "2 * j / d", "j / d", says="2j/d"),
    rope("theta fixed", "theta **", "10000.0 **", says="10000"),
    rope("position in half", "pos[i]", "f32(cast(out, pos[i]))", says="large positions"),
    rope(
        "angle in half", "pos[i] / theta ** (2 * j / d)", "f32(cast(out, pos[i] / theta ** (2 * j / d)))", says="half"
    ),
    rope("a float index", "j + d // 2", "j + d / 2", kind="compile", says="//", line="other"),
    attention("mask ignores the cache", "kv_len - q_len + i", "i", says="kv_len - q_len + i"),
    attention("no mask", "t <= last", "True", says="no causal mask"),
    attention("mask off by one", "t <= last", "t < last", says="own key"),
    attention("mask of -1e9", "-math.inf", "-1e9", says="finite"),
    attention(
        "mask of -1e4, added",
        "dot * scale if t <= last else -math.inf",
        "dot * scale - 1e4 * (t > last)",
        says="finite",
    ),
    attention(
        "scores in f32, and their maximum in f64",
        "s = np.empty(kv_len)",
        "s, top = np.empty(kv_len, np.float32), -math.inf",
        "            top = s.max()",
        "                top = max(top, dot * scale if t <= last else top)",
        says="not rounded alike",
    ),
    attention("heads interleaved", "h // (heads // kv_heads)", "h % kv_heads", says="Consecutive heads"),
    attention("dv = d", "range(dv)", "range(d)", kind="out-of-bounds", says="dv", line="v[t, g, c]"),
    attention("scores in half", "dot * scale", "f32(cast(out, dot * scale))", says="half"),
    attention(
        "sum in half",
        "mixed += p[t] * f32(v[t, g, c])",
        "mixed = f32(cast(out, mixed + p[t] * f32(v[t, g, c])))",
        says="half",
    ),
    attention("no maximum", "s.max()", "0.0", says="largest score"),
    attention("scale fixed", "dot * scale", "dot / math.sqrt(d)", says="1/sqrt(d)"),
    attention(
        "scratch of fixed size", "np.empty(kv_len)", "np.full(4096, -math.inf)", kind="out-of-bounds", line="s[t] ="
    ),
    online("maximum from 0", "f32(-np.inf)", "f32(0)", says="finite number"),
    attention(
        "one maximum for all",
        "    for i in",
        "    top = -math.inf\n    for i in",
        "s.max()",
        "max(top, s.max())",
        says="carries over",
    ),
    online("never rescales", "mixed *= shrink", "pass"),
    online("scratch not cleared", "mixed.fill(0)", "pass", kind="uninitialized", line="mixed[c] +="),
    online(
        "scratch shared by threads",
        "        mixed = np.empty(dv, np.float32)\n",
        "",
        "    for h in prange",
        "    mixed = np.empty(dv, np.float32)\n    for h in prange",
        kind="race",
        line="mixed.fill",
    ),
    rearrange("ignores dst's strides", "dst[to]", "dst[dst_offset + number]", says="dst is filled in order"),
    rearrange(
        "ignores src's strides", "src[source]", "src[min(src_offset + number, len(src) - 1)]", says="src is read"
    ),
    rearrange("ignores dst's offset", "= dst_offset,", "= 0,", says="dst_offset"),
    rearrange("ignores src's offset", "src_offset, number", "0, number", says="src_offset"),
    rearrange("four axes at most", "range(len(shape) - 1,", "range(min(len(shape), 4) - 1,", kind="unwritten"),
    rearrange("clears dst", "    for number", "    dst[:] = cast(dst, 0)\n    for number", says="outside the view"),
    block("k not turned", "k = run(rope, k.shape, k, pos, w.theta)", "pass", says="not to k"),
    block("no bias for k", "w.k, w.k_bias", "w.k", says="w.k_bias"),
    block("one add by NumPy", "run(add, x.shape, h,", "np.add(h,", kind="forbidden"),
    block("heads not joined", "a.reshape(seq, -1)", "a[:, :1]", kind="compile", says="shapes in this call", line="w.o"),
    block("no scale", "1 / math.sqrt(w.head_dim)", "1.0", says="scale"),
    block("normalised residual", "run(add, x.shape, x,", "run(add, x.shape, n,", says="x itself"),
    block("second residual", "run(add, x.shape, h,", "run(add, x.shape, x,", says="It adds h"),
    block("one norm weight", "w.mlp_norm", "w.attn_norm", says="mlp_norm"),
    block("swapped", "gate.shape, gate, up", "gate.shape, up, gate", says="swapped"),
    block("eps fixed", "w.mlp_norm, w.eps", "w.mlp_norm, 1e-6"),
    block("NumPy adds", "run(add, x.shape, x,", "np.add(x,", "run(add, x.shape, h,", "np.add(h,", kind="forbidden"),
    Answer(
        "ops.block",
        "on a wrong rope",
        edit(right.ROPE, "j, j + d // 2", "2 * j, 2 * j + 1"),
        "wrong-value",
        "your rope kernel",
        cell="ops.rope",
    ),
]
