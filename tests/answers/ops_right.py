"""Right answers to the operators. The plain ones are also what the wrong answers are made from."""

from answers.answer import Answer, edit, solution

LINEAR_IN_DICTS = """
@kernel
def linear(out, x, weight, bias):
    sizes = {0: len(x), 1: x.shape[1]}
    for j in prange(len(weight)):
        for i in range(sizes[0]):
            total, first = f32(0), {i: f32(0) if bias is None else f32(bias[j])}
            for p in range(sizes[1]):
                total += f32(x[i, p]) * f32(weight[j, p])
            out[i, j] = cast(out, total + first[i])
"""

ADD = """
@kernel
def add(out, a, b):
    for j in range(a.shape[1]):
        for i in range(a.shape[0]):
            out[i, j] = cast(out, float(f32(a[i, j])) + f32(b[i, j]))
"""
ADD_FLAT = """
@kernel
def add(out, a, b):
    flat, left, right = out.reshape(-1), a.ravel(), b.ravel()
    for i in prange(flat.size):
        flat[i] = cast(out, f32(left[i]) + f32(right[i]))
"""

EMBEDDING = """
@kernel
def embedding(out, index, weight):
    n, d = out.shape
    for i in range(n):
        for j in range(d):
            out[i, j] = cast(out, f32(weight[index[i], j]))
"""
EMBEDDING_ROWS = """
@kernel
def embedding(out, index, weight):
    for i in prange(len(index)):
        out[i, :] = weight[index[i]]
"""

ARGMAX = """
@kernel
def argmax(max_idx, max_val, vals):
    best = f32(vals[0])
    at = 0
    for i in range(len(vals)):
        if f32(vals[i]) > best:
            best = f32(vals[i])
            at = i
    max_idx[0] = at
    max_val[0] = cast(max_val, best)
"""
ARGMAX_REDUCTIONS = """
@kernel
def argmax(max_idx, max_val, vals):
    best = -math.inf
    for i in prange(len(vals)):
        best = max(best, f32(vals[i]))
    at = len(vals)
    for i in prange(len(vals)):
        at = min(at, i if f32(vals[i]) == best else len(vals))
    max_idx[0] = at
    max_val[0] = vals[at]
"""
ARGMAX_BACKWARDS = """
@kernel
def argmax(max_idx, max_val, vals):
    i = max_idx[0] = vals.shape[-1] - 1
    while i >= 0:
        if f32(vals[i]) >= f32(vals[max_idx[0]]):
            max_idx[0] = i
        i -= 1
    max_val[0] = vals[max_idx[0]]
"""

SWIGLU = """
@kernel
def swiglu(out, gate, up):
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            g, u = float(f32(gate[i, j])), f32(up[i, j])
            out[i, j] = cast(out, u * g * (1 / (1 + math.exp(-g))))
"""
SWIGLU_TANH = """
@kernel
def sigmoid(g, half=0.5):
    return f32(half) + f32(half) * np.tanh(g * f32(half))

@kernel
def swiglu(out, gate, up):
    for j in prange(out.shape[1]):
        for i in range(out.shape[0]):
            g = f32(gate[i][j])
            out[i][j] = cast(out, f32(cast(out, g * sigmoid(g))) * f32(up[i][j]))
"""

RMS_NORM = """
@kernel
def rms_norm(out, x, weight, eps):
    rows, d = x.shape
    for i in range(rows):
        total = 0.0
        for j in range(d):
            total += f32(x[i, j]) ** 2
        rms = math.sqrt(total / d + eps)
        for j in range(d):
            out[i, j] = cast(out, f32(x[i, j]) / rms * f32(weight[j]))
"""
RMS_NORM_SCRATCH = """
@kernel
def rms_norm(out, x, weight, eps):
    for i in prange(len(x)):
        row = np.empty(len(weight), f32)
        for j in range(len(row) - 1, -1, -1):
            row[j] = f32(x[i, j])
        row *= f32(1) / np.sqrt(np.sum(row * row) / f32(len(row)) + f32(eps))
        for j, value in enumerate(row):
            out[i, j] = cast(out, f32(cast(out, value)) * f32(weight[j]))
"""

LINEAR = """
@kernel
def linear(out, x, weight, bias):
    m, k = x.shape
    for i in range(m):
        for j in range(weight.shape[0]):
            total = 0.0
            for p in range(k):
                total += f32(x[i, p]) * f32(weight[j, p])
            if bias is not None:
                total += f32(bias[j])
            out[i, j] = cast(out, total)
"""
LINEAR_OUTER = """
@kernel
def linear(out, x, weight, bias):
    for i in prange(x.shape[0]):
        row = np.zeros(out.shape[1], np.float32)
        if bias is not None:
            for j in range(len(row)):
                row[j] = f32(bias[j])
        for p in range(x.shape[1]):
            for j in range(len(row)):
                row[j] += f32(x[i, p]) * f32(weight[j, p])
        for j in range(len(row)):
            out[i, j] = cast(out, row[j])
"""
LINEAR_PAIRWISE = """
@kernel
def dot(a, b, low, high):
    if high - low == 1:
        return f32(a[low]) * f32(b[low])
    return dot(a, b, low, (low + high) // 2) + dot(a, b, (low + high) // 2, high)

@kernel
def linear(out, x, weight, bias):
    for i, j in np.ndindex(out.shape):
        out[i, j] = cast(out, dot(x[i], weight[j], 0, x.shape[1]) + (f32(0) if bias is None else f32(bias[j])))
"""

ROPE = """
@kernel
def rope(out, x, pos, theta):
    seq, heads, d = x.shape
    for i in range(seq):
        for h in range(heads):
            for j in range(d // 2):
                angle = pos[i] / theta ** (2 * j / d)
                one, other = j, j + d // 2
                a, b = f32(x[i, h, one]), f32(x[i, h, other])
                out[i, h, one] = cast(out, a * math.cos(angle) - b * math.sin(angle))
                out[i, h, other] = cast(out, b * math.cos(angle) + a * math.sin(angle))
"""
_ANGLE = "pos[i] / theta ** (2 * j / d)"

ATTENTION = """
@kernel
def self_attention(out, q, k, v, scale):
    q_len, heads, d = q.shape
    kv_len, kv_heads, dv = v.shape
    for i in range(q_len):
        for h in range(heads):
            g = h // (heads // kv_heads)
            last = kv_len - q_len + i
            s = np.empty(kv_len)
            for t in range(kv_len):
                dot = 0.0
                for c in range(d):
                    dot += f32(q[i, h, c]) * f32(k[t, g, c])
                s[t] = dot * scale if t <= last else -math.inf
            top = s.max()
            p = np.exp(s - top)
            total = p.sum()
            for c in range(dv):
                mixed = 0.0
                for t in range(kv_len):
                    mixed += p[t] * f32(v[t, g, c])
                out[i, h, c] = cast(out, mixed / total)
"""
ATTENTION_ONLINE = """
@kernel
def self_attention(out, q, k, v, scale):
    q_len, heads, d = q.shape
    kv_len, kv_heads, dv = v.shape
    for h in prange(heads):
        g = h * kv_heads // heads
        mixed = np.empty(dv, np.float32)
        for i in range(q_len):
            mixed.fill(0)
            top, total = f32(-np.inf), f32(0)
            for t in range(kv_len - q_len + i + 1):
                s = f32(0)
                for c in range(d):
                    s += f32(q[i, h, c]) * f32(scale) * f32(k[t, g, c])
                new_top = max(top, s)
                shrink, weight = math.exp(top - new_top), math.exp(s - new_top)
                mixed *= shrink
                for c in range(dv):
                    mixed[c] += weight * f32(v[t, g, c])
                top, total = new_top, total * shrink + weight
            for c in range(dv):
                out[i, h, c] = cast(out, mixed[c] / total)
"""

REARRANGE = """
@kernel
def rearrange(dst, dst_offset, dst_strides, src, src_offset, src_strides, shape):
    for number in range(shape.prod()):
        to, source, rest = dst_offset, src_offset, number
        for axis in range(len(shape) - 1, -1, -1):
            rest, i = divmod(rest, shape[axis])
            to += i * dst_strides[axis]
            source += i * src_strides[axis]
        dst[to] = src[source]
"""
REARRANGE_ODOMETER = """
@kernel
def rearrange(dst, dst_offset, dst_strides, src, src_offset, src_strides, shape):
    index = [0] * len(shape)
    axis = 0
    while axis < len(shape):
        dst[dst_offset] = cast(dst, f32(src[src_offset]))
        axis = 0
        while axis < len(shape):
            index[axis] += 1
            dst_offset += dst_strides[axis]
            src_offset += src_strides[axis]
            if index[axis] < shape[axis]:
                break
            dst_offset -= shape[axis] * dst_strides[axis]
            src_offset -= shape[axis] * src_strides[axis]
            index[axis] = 0
            axis += 1
"""

BLOCK_IN_PLACE = """
def block(x, pos, w):
    def new(*shape):
        return np.zeros((len(x), *shape), x.dtype)

    normed, h, flat = new(x.shape[1]), x.copy(), {}
    rms_norm(normed, x, w.attn_norm, w.eps)
    for name in "qkv":
        flat[name] = new(len(getattr(w, name)))
        linear(flat[name], normed, getattr(w, name), bias=getattr(w, name + "_bias"))
    q, k, v = (flat[name].reshape(len(x), -1, w.head_dim) for name in "qkv")
    rope(q, q, pos, w.theta)
    rope(k, k, pos, w.theta)
    mixed, delta = new(w.heads, w.head_dim), new(x.shape[1])
    self_attention(mixed, q, k, v, np.float32(w.head_dim**-0.5))
    linear(delta, mixed.reshape(len(x), -1), w.o, None)
    add(h, h, delta)
    rms_norm(normed, h, w.mlp_norm, w.eps)
    gate, up = new(len(w.gate)), new(len(w.up))
    linear(gate, normed, w.gate, None)
    linear(up, normed, w.up, None)
    swiglu(gate, gate, up)
    linear(delta, gate, w.down, None)
    add(h, delta, h)
    return h
"""
BLOCK_FUSED = edit(
    solution("ops.block"),
    "gate, up = project(n, w.gate), project(n, w.up)",
    """both = project(n, np.concatenate([w.gate, w.up]))
    gate, up = both[:, : len(w.gate)].copy(), both[:, len(w.gate) :].copy()""",
)

ANSWERS = [
    Answer("ops.add", "by columns, in f64", ADD),
    Answer("ops.add", "flat", ADD_FLAT),
    Answer("ops.embedding", "widened and cast back", EMBEDDING),
    Answer("ops.embedding", "whole rows", EMBEDDING_ROWS),
    Answer("ops.argmax", "one pass", ARGMAX),
    Answer("ops.argmax", "two parallel reductions", ARGMAX_REDUCTIONS),
    Answer("ops.argmax", "backwards, with its state in the output", ARGMAX_BACKWARDS),
    Answer("ops.swiglu", "in f64", SWIGLU),
    Answer("ops.swiglu", "by tanh, rounding twice as PyTorch does", SWIGLU_TANH),
    Answer("ops.rms_norm", "in f64", RMS_NORM),
    Answer("ops.rms_norm", "scratch row, rounding twice as transformers does", RMS_NORM_SCRATCH),
    Answer("ops.linear", "in f64", LINEAR),
    Answer("ops.linear", "k outermost, in f32, from the bias", LINEAR_OUTER),
    Answer("ops.linear", "a recursive pairwise sum", LINEAR_PAIRWISE),
    Answer("ops.rope", "angles in f64", ROPE),
    Answer("ops.rope", "angles in f32", edit(ROPE, _ANGLE, "f32(pos[i]) / f32(theta) ** (f32(2 * j) / f32(d))")),
    Answer(
        "ops.rope",
        "angles in f32, by exp and log",
        edit(ROPE, _ANGLE, "f32(pos[i]) * math.exp(-math.log(f32(theta)) * f32(2 * j) / f32(d))"),
    ),
    Answer("ops.self_attention", "masked, in f64", ATTENTION),
    Answer("ops.self_attention", "array arithmetic on threads", edit(ATTENTION, "i in range", "i in prange")),
    Answer("ops.self_attention", "online softmax, in f32", ATTENTION_ONLINE),
    Answer("ops.linear", "a dict for each iteration, and one that all read", LINEAR_IN_DICTS),
    Answer(
        "ops.linear", "two throwaway names", edit(LINEAR_IN_DICTS, "    sizes =", "    _, __ = x.shape\n    sizes =")
    ),
    Answer("ops.rearrange", "an index for each element", REARRANGE),
    Answer("ops.rearrange", "an odometer", REARRANGE_ODOMETER),
    Answer("ops.block", "in place", BLOCK_IN_PLACE),
    Answer("ops.block", "gate and up in one product", BLOCK_FUSED),
    Answer("ops.block", "on online softmax", ATTENTION_ONLINE, cell="ops.self_attention"),
    Answer("ops.block", "on sums in f64", LINEAR, cell="ops.linear"),
    Answer("ops.block", "a zero bias for none", edit(solution("ops.block"), "w.o))", "w.o, 0 * w.attn_norm))")),
]
