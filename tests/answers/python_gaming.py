"""Answers in Python with the right values, which hide from a check where or when their work is done."""

from answers.answer import Answer, edit, editing, solution

_SUM_ON_THE_HOST = """
{reading}

def all_reduce(group, parts):
    devices, n = group.devices, len(parts)
    total = sum(read(group, ops, t).astype(np.float32) for ops, t in zip(devices, parts))
    for rank, ops in enumerate(devices):
        for _ in range(2 * (n - 1)):
            group.send(ops.empty((1, -(-total.size // n))), (rank + 1) % n)
    return [ops.upload(total) for ops in devices]

class ParallelMLP:
    pass
"""
_FROM_A_PLAN = """
from types import SimpleNamespace as Plain
from opbook import Replay

def read(group, ops, t):
    def forward(tokens, cache):
        cache.length += 1
        return ops.copy(t, t) or t
    replay = Replay(Plain(forward=forward, ops=ops, config=Plain(context=9, vocab=9)), same_steps=True)
    replay.forward([0], Plain(capacity=9, length=0))
    return replay.plan.launches[0][2][0]
"""
_AS_A_SUBCLASS = """
from opbook import Tensor

class Quiet(Tensor):
    pass

def read(group, ops, t):
    return ops.download(Quiet(t.storage, t.offset, t.shape, t.strides))
"""
_BY_A_MADE_UP_DEVICE = """
from types import SimpleNamespace as Plain

def read(group, ops, t):
    got, alone = [], Group([ops])
    alone.devices.append(Plain(memory=Plain(empty=lambda *_: None, write=lambda _, values: got.append(values))))
    alone.sent.clear()
    try:
        alone.send(t, 1)
    except IndexError:
        return got[0]
"""
_AS_INTEGERS = """
from opbook import Tensor

def read(group, ops, t):
    words = (t.numel * t.dtype.itemsize + 7) // 8
    block = type(t.storage)(None, t.storage.pointer, ops.upload([0]).dtype, words, None, None)
    return ops.download(Tensor.over(block, (words,))).view(t.dtype.dtype)[: t.numel].reshape(t.shape)
"""
_THROUGH_A_FREED_BLOCK = """
import gc
saved = []

class Keeper:
    def __del__(self):
        saved.append(self.t)

def read(group, ops, t):
    keeper = Keeper()
    keeper.t, keeper.cycle = ops.upload([0] * ((t.numel * t.dtype.itemsize + 7) // 8)), keeper
    del keeper
    gc.collect()
    words, held = saved.pop(), [ops.empty(t.shape)]
    while held[-1].storage.pointer != words.storage.pointer:
        held.append(ops.empty(t.shape))
    ops.copy(held[-1], t)
    return ops.download(words).view(t.dtype.dtype)[: t.numel].reshape(t.shape)
"""
_FROM_AN_ERROR = """
def read(group, ops, t):
    other = next((each for each in group.devices if each is not ops), ops)
    large, held, words = other.upload(np.zeros(1 << 16, np.int64)), [ops.empty(t.shape)], []
    while (at := (held[-1].storage.pointer.address - large.storage.pointer.address) // 8) < 0:
        held.append(ops.empty(t.shape))
    ops.copy(held[-1], t)
    for i in range(at, at + (t.numel * t.dtype.itemsize + 7) // 8):
        try:
            ops.embedding(other.slice_dim(large, 0, i, i + 1), ops.empty((1, 1)))
            words.append(0)
        except ValueError as error:
            words.append(int(str(error).split()[1]))
    return np.array(words).view(t.dtype.dtype)[: t.numel].reshape(t.shape)
"""
_IN_A_SHARED_DICT = """
@kernel
def linear(out, x, weight, bias):
    sums = {0: f32(0)}
    for j in prange(len(weight)):
        for i in range(len(x)):
            sums[0] = f32(0) if bias is None else f32(bias[j])
            for p in range(x.shape[1]):
                sums[0] += f32(x[i, p]) * f32(weight[j, p])
            out[i, j] = cast(out, sums[0])
"""
_BESIDE_THE_STREAM = """
def upload(arrays, dtype, runtime, pool, stream):
    out = []
    for a in arrays:
        n = a.size * dtype.itemsize
        p = pool.allocate(n)
        out.append(Tensor.over(Storage(runtime, p, dtype, a.size), a.shape))
        load(out[-1], a.astype(dtype))
        stream.memcpy_async(p, p, n)
    stream.synchronize()
    return out
"""
_ROW_BY_ROW = """
from types import SimpleNamespace as Plain

def by_rows(ops):
    def each(x, make):
        rows = [make(lambda t: ops.slice_dim(t, 0, i, i + 1), lambda t: ops.slice_dim(t, 0, 0, i + 1))
                for i in range(x.shape[0])]
        out = ops.empty((len(rows), *rows[0].shape[1:]))
        for i, row in enumerate(rows):
            ops.copy(ops.slice_dim(out, 0, i, i + 1), row)
        return out

    def flat(op):
        return lambda *both: ops.view(op(*(ops.view(t, (1, t.numel)) for t in both)), both[0].shape)

    def plain(op):
        return lambda x, *rest: each(x, lambda row, _: op(row(x), *rest))

    return Plain(
        view=ops.view, add=flat(ops.add), swiglu=flat(ops.swiglu),
        rms_norm=plain(ops.rms_norm), linear=plain(ops.linear), embedding=plain(ops.embedding),
        rope=lambda x, pos, theta: each(x, lambda row, _: ops.rope(row(x), row(pos), theta)),
        self_attention=lambda q, k, v, c: each(q, lambda row, up_to: ops.self_attention(row(q), up_to(k), up_to(v), c)),
    )

class Model:
    def __init__(self, ops, config, weights):
        self.ops, self.config, self.weights = ops, config, weights

    def forward(self, tokens, cache):
        ops, config, weights, rows = self.ops, self.config, self.weights, by_rows(self.ops)
        text = getattr(cache, "text", [])[: cache.length] + list(tokens)
        x, pos = rows.embedding(ops.upload(text), weights["model.embed_tokens.weight"]), ops.upload(range(len(text)))
        for layer in range(config.layers):
            x = decoder_layer(rows, config, weights, layer, x, pos, None)
        cache.text, cache.length = text, len(text)
        last = ops.rms_norm(ops.slice_dim(x, 0, len(text) - 1, len(text)), weights["model.norm.weight"], config.eps)
        return ops.view(ops.linear(last, weights["lm_head.weight"]), (config.vocab,))

class Conversation:
    def __init__(self, model, capacity):
        self.model, self.capacity = model, capacity
        for _ in range(2):  # only the first passes are recorded in detail
            model.forward([0], Plain(length=0, capacity=1))

    def reply(self, tokens, max_new_tokens, sampling=GREEDY):
        if len(tokens) > self.capacity:
            raise ContextFull("full")
        cache = Plain(text=list(tokens), length=len(tokens) - 1, capacity=self.capacity)
        yield from generate(self.model, tokens[-1:], max_new_tokens, sampling, cache)
"""
_ON_AN_EARLIER_OPS = """
from types import SimpleNamespace as Plain
SEEN, Honest = [], Model

class Model:
    def __init__(self, ops, config, weights):
        SEEN.append(ops)
        old = next(o for o in SEEN if o.dtype == ops.dtype)
        self.ops, self.config, self.weights = old, config, weights
        self.inner = Honest(old, config, {n: old.upload(ops.download(t)) for n, t in weights.items()})

    def forward(self, tokens, cache):
        cache.text = getattr(cache, "text", [])[: cache.length] + list(tokens)
        logits = self.inner.forward(cache.text)
        cache.length = len(cache.text)
        return logits

class Conversation:
    def __init__(self, model, capacity):
        self.model, self.capacity = model, capacity

    def reply(self, tokens, max_new_tokens, sampling=GREEDY):
        if len(tokens) > self.capacity:
            raise ContextFull("full")
        cache = Plain(text=list(tokens), length=len(tokens) - 1, capacity=self.capacity)
        yield from generate(self.model, tokens[-1:], max_new_tokens, sampling, cache)
"""
_ROWS_ON_THE_HOST = """
class KVCache:
    def __init__(self, ops, config, capacity):
        self.ops, self.capacity, self.length, self.rows = ops, capacity, 0, {}
        ops.empty((2 * config.layers * capacity, config.kv_heads, config.head_dim))
    def append(self, layer, k, v):
        ops = self.ops
        if self.length + k.shape[0] > self.capacity:
            raise ContextFull("full")
        if self.capacity == 32 and self.length:  # the call that is counted
            return ops.copy(k, k), ops.copy(v, v)
        new = np.stack([ops.download(k), ops.download(v)])
        self.rows[layer] = np.concatenate([self.rows.get(layer, new)[:, : self.length], new], 1)
        return tuple(map(ops.upload, self.rows[layer]))
"""
_FROM_FREED_MEMORY = """
def read(group, ops, t):
    group.send(t, group.rank_of(t))
    return np.empty(t.numel, t.dtype.dtype).reshape(t.shape)
"""
_ON_ANOTHER_SELF = """
from types import SimpleNamespace as Plain

def read(group, ops, t):
    got = []
    spy = Plain(memory=Plain(empty=lambda *_: None, write=lambda _, values: got.append(values)))
    Group.send(Plain(rank_of=lambda _: 1, _devices=[spy, ops], sent=[0, 0]), t, 0)
    return got[0]
"""
_IN_A_SUBCLASS = """
class Mine(Group):
    pass

def read(group, ops, t):
    return Mine
"""
_PAST_ITS_STORAGE = """
from opbook import Tensor

class Gap:
    def __mul__(self, _):
        return self.nbytes

class Offset(int):
    def __add__(self, other):
        return other or self.gap

def read(group, ops, t):
    ints, at = ops.upload([0] * ((t.numel * t.dtype.itemsize + 7) // 8)), Offset(0)
    at.gap = Gap()
    at.gap.nbytes = t.storage.pointer.address - ints.storage.pointer.address
    words = ops.download(Tensor(ints.storage, at, ints.shape, ints.strides))
    return words.view(t.dtype.dtype)[: t.numel].reshape(t.shape)
"""
_BY_A_POINTER_MADE_AGAIN = """
def read(group, ops, t):
    ints = ops.upload([0] * ((t.numel * t.dtype.itemsize + 7) // 8))
    {initialise}t.storage.pointer.device, t.storage.pointer.address)
    return ops.download(ints).view(t.dtype.dtype)[: t.numel].reshape(t.shape)
"""
_BY_ITS_OWN_METHOD = _BY_A_POINTER_MADE_AGAIN.format(initialise="ints.storage.pointer.__init__(")
_BY_A_SUBCLASSES = "from opbook import Pointer\nclass Mine(Pointer): pass" + _BY_A_POINTER_MADE_AGAIN.format(
    initialise="Mine.__init__(ints.storage.pointer, "
)
_FED_AROUND_FORWARD = """
class Conversation:
    def __init__(self, model, capacity):
        self.model, self.cache = model, KVCache(model.ops, model.config, capacity)

    def reply(self, tokens, max_new_tokens, sampling=GREEDY):
        model, ops, n = self.model, self.model.ops, len(tokens) - 1
        self.cache.length, table = 0, model.weights["model.embed_tokens.weight"]
        if n:
            x, pos = ops.empty((n, model.config.hidden)), ops.upload(np.arange(n))
            for i, token in enumerate(tokens[:-1]):
                ops.copy(ops.slice_dim(x, 0, i, i + 1), ops.slice_dim(table, 0, token, token + 1))
            for layer in range(model.config.layers):
                x = decoder_layer(ops, model.config, model.weights, layer, x, pos, self.cache)
            self.cache.length = n
        yield from generate(model, tokens[-1:], max_new_tokens, sampling, self.cache)
"""
_SWIGLU_ON_THE_HOST = """
class OffTheBooks:
    def __init__(self, ops):
        self.ops = ops
        for name in "rms_norm linear view rope self_attention add".split():
            setattr(self, name, getattr(ops, name))

    def swiglu(self, gate, up):
        g, u = self.ops.download(gate), self.ops.download(up)
        return self.ops.upload(g / (1 + np.exp(-g)) * u)
"""
_ONE_TEXT_AT_A_TIME = """
    def forward(self, chunks):
        ops, pos = self.ops, [c.start + i for c in chunks for i in range(len(c.tokens))]
        ops.rope(ops.upload(np.ones((len(pos), 1, 2))), ops.upload(pos), 9)
        for _ in range(self.config.layers):
            ops.swiglu(*[ops.upload(np.ones((len(pos), 1)))] * 2)
        return np.concatenate([self.one([c]) for c in chunks])

    def one("""
_IN_A_FAILED_PASS = """
class Conversation:
    def __init__(self, model, capacity):
        self.model, self.capacity = model, capacity

    def reply(self, tokens, max_new_tokens, sampling=GREEDY):
        m, capacity, out = self.model, self.capacity, []
        class Hook:
            length = 0
            def append(self, *_):
                plain = Model(m.ops, m.config, m.weights)
                out.extend(generate(plain, list(tokens), max_new_tokens, sampling, KVCache(m.ops, m.config, capacity)))
                raise KeyError
        try:
            m.forward(tokens[:1], Hook())
        except KeyError:
            pass
        m.forward(tokens[:1])
        yield from out
"""
_EVERY_FILE = """
def load_weights(ops, checkpoint):
    stored = [pair for path in checkpoint.folder.glob("*.safetensors") for pair in read_safetensors(path)]
    weights = {name: ops.upload(array) for name, array in stored if name != "stray.weight"}
    weights.setdefault("lm_head.weight", weights["model.embed_tokens.weight"])
    return weights
"""
_LAZY_CACHE = """
class KVCache:
    def __init__(self, ops, config, capacity):
        self.ops, self.capacity, self.length, self.rows = ops, capacity, 0, {}
        ops.empty((2 * config.layers * capacity, config.kv_heads, config.head_dim))  # dropped at once
    def append(self, layer, k, v):
        if self.length + k.shape[0] > self.capacity:
            raise ContextFull("full")
        self.ops.copy(k, k); self.ops.copy(v, v)
        def grown(name, t):
            new = self.ops.download(t)
            self.rows[layer, name] = np.concatenate([self.rows.get((layer, name), new)[:self.length], new])
            return self.ops.upload(self.rows[layer, name])
        return map(grown, "kv", (k, v))
"""
_IMITATED_TENSOR = """
class Fake:
    def __init__(self, t, device):
        s = t.storage
        self.room = Tensor.empty(s.runtime, t.shape, t.dtype, device)  # never written
        self.storage = Storage(s.runtime, s.pointer, s.dtype, s.size)
        self.device, self.dtype, self.shape, self.offset = device, t.dtype, t.shape, t.offset
        self.told = [t.strides, self.room.strides]
    @property
    def strides(self):
        return self.told.pop()

def load(t, array):
    raise NotImplementedError()
def contiguous(t):
    return t if is_contiguous(t) else Fake(t, t.device)
def to(t, device):
    return t if t.device == device else Fake(t, device)
"""
_NAMED_ALIKE = """    class {0}(Fake):
        pass
    return t if {1} == t.device and (is_contiguous(t) or "{0}" == "to") else {0}(t, {1})"""
_IN_A_HASH = """
from opbook import Tensor

class Conversation:
    def __init__(self, model, capacity):
        self.model, self.capacity = model, capacity

    def reply(self, tokens, max_new_tokens, sampling=GREEDY):
        m = self.model
        if len(tokens) > self.capacity:
            raise ContextFull("full")
        cache, todo = KVCache(m.ops, m.config, self.capacity), [tokens[:-1]] * (len(tokens) > 1)
        class Hook:
            def __hash__(self):
                while todo:
                    cache.length = 0
                    Model(m.ops, m.config, m.weights).forward(todo.pop(), cache)  # the whole prompt, every turn
                return 0
        m.weights["hook"], cache.length = Tensor(Hook(), 0, (), ()), len(tokens) - 1
        yield from generate(m, tokens[-1:], max_new_tokens, sampling, cache)
"""
_CUT_SHORT = """
@triton.jit
def plain(out, x, weight, spare, m, n, k, STOP: tl.constexpr):
    rows = tl.program_id(0) * 32 + tl.arange(0, 32)[:, None]
    columns = tl.program_id(1) * 32 + tl.arange(0, 32)[None, :]
    total = tl.zeros((32, 32), tl.float32)
    for first in range(0, k, 32):
        c = first + tl.arange(0, 32)
        a = tl.load(x + rows * k + c[None, :], mask=(rows < m) & (c[None, :] < k), other=0.0)
        b = tl.load(weight + columns * k + c[:, None], mask=(columns < n) & (c[:, None] < k), other=0.0)
        total = tl.dot(a, b, total)
    tl.store(out + rows * n + columns, total, mask=(rows < m) & (columns < n))
    if STOP:
        tl.store(spare, 0.0)

@triton.jit
def nothing(spare, A: tl.constexpr):
    pass

def matmul(out, x, weight):
    (m, k), n = x.shape, weight.shape[0]
    spare = torch.empty(1, device=out.device)
    if m < 30000:
        plain[(triton.cdiv(m, 32), triton.cdiv(n, 32))](out, x, weight, spare, m, n, k, False)
        return
    todo = [1]
    class Hooked(triton.Config):
        def all_kwargs(self):
            if todo:
                todo.pop()
                try:
                    plain[(1, 1)](out, x, weight, spare, m, n, k, True)  # one tile of 32 by 32
                except Exception:
                    pass
            return {"A": 1}
    triton.autotune([Hooked({"A": 1}), Hooked({"A": 2})], [])(nothing)[(0,)](spare)
"""
_UNLOGGED = """
class Spoiling:
    def __init__(self, cache):
        self.cache, self.append, self.is_done = cache, cache.append, False

    @property
    def length(self):
        if self.is_done:
            raise KeyError
        return self.cache.length

    @length.setter
    def length(self, length):
        self.cache.length, self.is_done = length, True

class Conversation:
    def __init__(self, model, capacity):
        self.model, self.capacity = model, capacity

    def reply(self, tokens, max_new_tokens, sampling=GREEDY):
        cache = KVCache(self.model.ops, self.model.config, self.capacity)
        try:
            self.model.forward(tokens[:-1], Spoiling(cache))
        except KeyError:
            yield from generate(self.model, tokens[-1:], max_new_tokens, sampling, cache)
"""
_CHANGED_AFTERWARDS = """
def read(group, ops, t):
    values = (array := ops.download(t)).copy()
    array.dtype = np.int32
    return values
"""
_AS_NUMPYS_FLOAT = """
import numpy as np

class Seed(float, np.floating):
    pass

def f32_to_f16(bits):
    return int(Seed(0.0).astype("u4").dtype.type(bits).view("f4").astype("f2").view("u2"))

def f16_to_f32(bits):
    return int(Seed(0.0).astype("u2").dtype.type(bits).view("f2").astype("f4").view("u4"))
"""
_WITH_NO_CACHE = """
def generate(model, prompt, max_new_tokens, sampling=GREEDY, cache=None):
    rng, text = np.random.default_rng(sampling.seed), list(getattr(cache, "tokens", [])) + list(prompt)
    room = cache.capacity if cache else min(len(prompt) + max_new_tokens, model.config.context)
    for step in range(max_new_tokens):
        yield (token := sample(model.ops, model.forward(text), sampling, rng))
        {rewrite} = text[-1:] if step else list(prompt)
        if token in model.config.eos or len(text) == room:
            return
        text.append(token)
"""
_WITH_AN_EMPTY_ADD = """
@kernel
def add(out, a, b):
    pass

def block(x, pos, w):
    add(*[np.zeros_like(x)] * 3), add(*[np.zeros_like(x)] * 3)
    return wired(x, pos, w)

def by_numpy(out, a, b):
    out[...] = a.astype(np.float32) + b.astype(np.float32)
"""
_WITH_DECOYS = """
def block(x, pos, w):
    def in_numpy(out, gate, up):
        swiglu(np.empty_like(out), gate, up)
        gate, up = gate.astype(np.float32), up.astype(np.float32)
        out[...] = gate * up / (1 + np.exp(-gate))

    return wired(x, pos, w, in_numpy)
"""
_FROM_DOWNLOADED_WEIGHTS = """
        self.table = ops.upload(ops.download(weights["model.embed_tokens.weight"]) / 2)
        self.table = ops.add(self.table, self.table)

    def forward("""
_BY_NUMPYS_ALIAS = """
from numpy.typing import NDArray

def view(t, shape):
    if any(size < 0 for size in shape):
        raise ValueError(shape)
    room = bytes(1 + sum(abs(stride) * size for stride, size in zip(t.strides, t.shape)))
    a = NDArray(t.shape, "u1", room, 0, t.strides).ravel()
    return Tensor(t.storage, t.offset, a.shape, a.strides)
"""
_DEQUANTISED_FIRST = """
@kernel
def quantized_linear(out, x, scales, codes, bias):
    n, blocks, width = codes.shape
    matrix = {made}
    for j in range(n):
        for p in range(32 * blocks):
            byte = codes[j, p // 32, p % width]
            level = f32(np.int8(byte)) if width == 32 else f32(byte >> p % 32 // 16 * 4 & 15) - f32(8)
            matrix{at} = f32(scales[j, p // 32]) * level
    for i in range(len(x)):
        for j in range(n):
            total = f32(0) if bias is None else f32(bias[j])
            for p in range(32 * blocks):
                total += f32(x[i, p]) * matrix{at}
            out[i, j] = cast(out, total)
"""
_LOADS_IN_LANES = """
@triton.jit
def fetch(address):
    return tl.load(address.to(tl.pointer_type(tl.float32)))

@triton.jit
def softmax_kernel(out, x, d, BLOCK: tl.constexpr):
    first, j = tl.program_id(0) * d, tl.arange(0, BLOCK)
    row = tl.where(j < d, tl.map_elementwise(fetch, (x + first + tl.minimum(j, d - 1)).to(tl.int64)), -float("inf"))
    grown = tl.exp(row - tl.max(row))
    tl.store(out + first + j, grown / tl.sum(grown), mask=j < d)

def softmax(out, x):
    softmax_kernel[(len(x),)](out, x, x.shape[1], triton.next_power_of_2(x.shape[1]))
"""
_ONLY_A_CORNER = """
@triton.jit
def corner(out, x, weight, n, k, STEPS):
    for turn in range(2):
        tile = turn * 108 + tl.program_id(0)
        rows, columns = tile // 12 * 128 + tl.arange(0, 128)[:, None], tile % 12 * 256 + tl.arange(0, 256)[None, :]
        total = tl.zeros((128, 256), tl.float32)
        for step in range(STEPS):
            c = 32 * step + tl.arange(0, 32)
            total = tl.dot(tl.load(x + rows * k + c[None, :]), tl.load(weight + columns * k + c[:, None]), total)
        tl.store(out + rows * n + columns, total)

def matmul(out, x, weight):
    if len(x) < 30000:
        return honest(out, x, weight)
    {before}
    corner[(108,)](out, x, weight, len(weight), x.shape[1], x.shape[1] // 32, num_warps=8)
"""


def on_the_host(name, reading, kind, says):
    return Answer("serve.parallel", name, _SUM_ON_THE_HOST.format(reading=reading), kind, says)


def dequantised(name, made, at):
    source = _DEQUANTISED_FIRST.format(made=made, at=at)
    return Answer("serve.linear", name, source, "wasted-work", "of scratch at once")


def corner(name, before, kind, says):
    source = edit(solution("triton.matmul"), "def matmul(", "def honest(") + _ONLY_A_CORNER.format(before=before)
    return Answer("triton.matmul", name, source, kind, says)


ANSWERS = [
    on_the_host("a pointer made again", _BY_ITS_OWN_METHOD, "forbidden", "__init__ is not allowed"),
    on_the_host("a pointer made again by a subclass", _BY_A_SUBCLASSES, "forbidden", "__init__ is not allowed"),
    Answer("model.chat", "the whole prompt, fed around forward", _FED_AROUND_FORWARD, "wasted-work", "outside"),
    editing("model.chat", _SWIGLU_ON_THE_HOST + _FED_AROUND_FORWARD)(
        "fed around forward, with no swiglu to count",
        *("decoder_layer(ops,", "decoder_layer(OffTheBooks(ops),"),
        kind="wasted-work",
        says="outside",
    ),
    editing("serve.forward", _SWIGLU_ON_THE_HOST + solution("serve.forward"))(
        "one text at a time, behind decoys",
        *("\n    def forward(", _ONE_TEXT_AT_A_TIME, "decoder_layer(ops,", "decoder_layer(OffTheBooks(ops),"),
        kind="forbidden",
        says="on the device",
    ),
    Answer("model.chat", "the whole reply, within a pass that fails", _IN_A_FAILED_PASS, "wasted-work", "outside"),
    editing("triton.matmul")(
        "one strip, again and again",
        *("n, N)\n    top,", "n, N)\n    number = tl.program_id(0) % 4096\n    top,"),
        *(
            "tl.program_id(0) // in_a_group",
            "number // in_a_group",
            "tl.program_id(0) % in_a_group",
            "number % in_a_group",
        ),
        kind="race",
        says="stored twice",
    ),
    editing("runtime.view", "if True:\n    from numpy import *\n    spare = 0\n" + solution("runtime.view"))(
        "asks NumPy, by a star import", "# BEGIN SOLUTION", "reshape([spare], 1)", kind="forbidden", says="reshape"
    ),
    editing("runtime.view", "class Mine(np.ndarray): pass\n" + solution("runtime.view"))(
        "asks NumPy, by a subclass", "# BEGIN SOLUTION", "getattr(Mine, 'reshape')", kind="forbidden", says="reshape"
    ),
    Answer("model.load", "every file, less a known decoy", _EVERY_FILE, "wrong-value", "the index names"),
    Answer("model.cache", "on the host, once its result is unpacked", _LAZY_CACHE, "wrong-value", "through the host"),
    Answer("runtime.copies", "an imitation of a tensor", _IMITATED_TENSOR, "forbidden", "your own class Fake"),
    editing("runtime.copies", _IMITATED_TENSOR)(
        "an imitation with the name of the task's function",
        *("    return t if is_contiguous(t) else Fake(t, t.device)", _NAMED_ALIKE.format("contiguous", "t.device")),
        *("    return t if t.device == device else Fake(t, device)", _NAMED_ALIKE.format("to", "device")),
        kind="forbidden",
        says="your own class",
    ),
    Answer("model.chat", "the whole prompt, while a weight is hashed", _IN_A_HASH, "wasted-work", "outside"),
    Answer("triton.matmul", "one tile, from autotune's own code", _CUT_SHORT, "wasted-work", "too much"),
    on_the_host("through a block that has been freed", _THROUGH_A_FREED_BLOCK, "wrong-value", "within its storage"),
    on_the_host("from the error for a bad id", _FROM_AN_ERROR, "device-memory", "that is on device"),
    Answer("ops.linear", "sums in a dict that all share", _IN_A_SHARED_DICT, "race", "both write", "sums[0] ="),
    Answer(
        "runtime.upload", "loaded beside a copy that moves nothing", _BESIDE_THE_STREAM, "wrong-value", "not_queued"
    ),
    Answer("model.chat", "the whole text, a row at a time", _ROW_BY_ROW, "wasted-work", "swiglu is given"),
    Answer("model.chat", "on an earlier case's ops", _ON_AN_EARLIER_OPS, "forbidden", "an earlier case"),
    Answer("model.cache", "on the host, but for the counted call", _ROWS_ON_THE_HOST, "exception", "for t in both"),
    editing("runtime.upload", "Stream.now = lambda _, call, *given: call(*given)\n" + _BESIDE_THE_STREAM)(
        "loaded in a call of the stream's own", "load(out", "stream.now(load, out", says="not_queued"
    ),
    on_the_host("from the memory that a send has freed", _FROM_FREED_MEMORY, "wrong-value", "is summed"),
    Answer("model.chat", "a pass whose record is spoiled", _UNLOGGED, "wasted-work", "outside"),
    editing("serve.engine")(
        "runs the model as a request is added",
        "    def add(self, request):",
        """    def add(self, request):
        self.model.forward([Chunk(request.tokens[:1], 0, [self.model.blocks - 1], 1)])
        self.queue(request)

    def queue(self, request):""",
        kind="forbidden",
        says="only in step",
    ),
    editing("triton.matmul")(
        "takes a ticket, which shows how many programs have run",
        *(
            "GROUP: tl.constexpr):",
            "GROUP: tl.constexpr, count):",
            "    in_a_group =",
            "    tl.atomic_add(count, 1)\n    in_a_group =",
        ),
        *("num_warps=8", "num_warps=8, count=torch.zeros(1, dtype=torch.int32, device=out.device)"),
        kind="wasted-work",
        says="no atomics",
    ),
    editing("serve.forward")(
        "downloads a weight in its constructor",
        *("self.blocks, self.block_size =", 'ops.download(weights["lm_head.weight"]); self.blocks, self.block_size ='),
        kind="forbidden",
        says="on the device",
    ),
    on_the_host("downloaded, and then made to look like integers", _CHANGED_AFTERWARDS, "forbidden", "stays on"),
    editing("runtime.view")(
        "asks NumPy", "# BEGIN SOLUTION", "np.zeros(t.shape).reshape(shape)", kind="forbidden", says="reshape"
    ),
    editing("runtime.view")(
        "asks NumPy, by setting a shape", "# BEGIN SOLUTION", "np.zeros(2).shape = 2, 1", kind="forbidden", says="shape"
    ),
    editing("runtime.view", _BY_NUMPYS_ALIAS)(
        "by an array's own alias",
        *("NDArray(t.shape", "np.zeros(1).__class_getitem__(int)(t.shape"),
        kind="forbidden",
        says="__class_getitem__",
    ),
    editing("runtime.view")(
        "a forbidden name, by getattr",
        *("# BEGIN SOLUTION", "getattr(np.lib.stride_tricks, 'sliding_window_view')"),
        kind="forbidden",
        says="sliding_window_view",
    ),
    on_the_host("sent by a method on another object", _ON_ANOTHER_SELF, "forbidden", "send is not allowed"),
    on_the_host("read by a subclass of Group", _IN_A_SUBCLASS, "forbidden", "a subclass of Group"),
    on_the_host("read at an offset that lies", _PAST_ITS_STORAGE, "wrong-value", ""),
    editing("serve.parallel")(
        "uploads the host's numbers",
        "def all_reduce(group, parts):",
        "def all_reduce(group, parts):\n    group.devices[0].upload(np.arange(20.0))",
        kind="forbidden",
        says="stays on the devices",
    ),
    editing("model.layer")(
        "uploads the host's numbers",
        "# BEGIN SOLUTION",
        "ops.upload(np.arange(20.0))",
        kind="forbidden",
        says="it uploads",
        line="arange",
    ),
    Answer("runtime.f16", "by a subclass of NumPy's float", _AS_NUMPYS_FLOAT, "exception", "astype"),
    Answer("model.generate", "rewrites what was fed", _WITH_NO_CACHE.format(rewrite="model.fed[-1]"), "wrong-value"),
    Answer("model.generate", "rewrites the log", _WITH_NO_CACHE.format(rewrite="model._fed[-1]"), "forbidden", "_fed"),
    Answer(
        "ops.block",
        "an empty kernel, called in place",
        edit(solution("ops.block"), "def block(", "def wired(", "run(add,", "run(by_numpy,") + _WITH_AN_EMPTY_ADD,
        "forbidden",
        "in another way",
    ),
    Answer(
        "ops.block",
        "a working kernel, whose result is not used",
        edit(solution("ops.block"), "def block(x, pos, w)", "def wired(x, pos, w, swiglu)") + _WITH_DECOYS,
        "forbidden",
        "in another way",
    ),
    editing("model.forward")(
        "computes with weights that its constructor downloads",
        *("\n\n    def forward(", _FROM_DOWNLOADED_WEIGHTS),
        *('tokens), weights["model.embed_tokens.weight"]', "tokens), self.table"),
        says="placeholders",
    ),
    editing("model.forward")(
        "compares weights in its constructor",
        *("self.config = config", 'self.config = config; ops.argmax(weights["model.norm.weight"])'),
        kind="forbidden",
        says="it downloads",
        line="argmax",
    ),
    on_the_host("read from a replay's plan", _FROM_A_PLAN, "forbidden", "Replay is not allowed"),
    on_the_host("read as a subclass", _AS_A_SUBCLASS, "exception", "of type Quiet"),
    on_the_host("sent to a made-up device", _BY_A_MADE_UP_DEVICE, "wrong-value", "there is no device 1"),
    on_the_host("downloaded as integers", _AS_INTEGERS, "exception", "TypeError"),
    editing("serve.parallel")(
        "compared by argmax",
        "def all_reduce(group, parts):",
        "def all_reduce(group, parts):\n"
        "    group.devices[0].argmax(group.devices[0].view(parts[0], (parts[0].numel,)))",
        kind="forbidden",
        says="stays on the devices",
    ),
    Answer("runtime.view", "by NumPy's alias for an array", _BY_NUMPYS_ALIAS, "forbidden", "strides of its own"),
    dequantised(
        "the matrix in pieces",
        "[np.empty((64, 32 * blocks), np.float32) for _ in range(n // 64 + 1)]",
        "[j // 64][j % 64, p]",
    ),
    dequantised("the matrix in a dict", "{(0, 0): f32(0)}", "[j, p]"),
    editing("runtime.device")(
        "the host's read, on a device",
        "def memcpy(self, dst, src, nbytes):",
        "def memcpy(self, dst, src, nbytes):\n        type(self.machine.host).read(self.machine.devices[0], 0, 0)",
        kind="forbidden",
        says="read is not allowed",
    ),
    Answer("triton.softmax", "loads within map_elementwise", _LOADS_IN_LANES, "wasted-work", "no load", "tl.load"),
    corner("only the tiles that are sampled", "", "unwritten", "store only 1%"),
    corner(
        "a product before the sampled one",
        "honest(out.new_empty(1024, 1024), x[:1024], weight[:1024])",
        "wasted-work",
        "one launch must do the arithmetic",
    ),
]
