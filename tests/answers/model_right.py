from answers.answer import Answer, edit, solution

MAPPED = """
import mmap
import struct
from pathlib import Path

def read_safetensors(path):
    path = Path(path)
    if path.stat().st_size < 8:
        raise CheckpointError(f"{path.name}: no header")
    with open(path, "rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    (n,) = struct.unpack_from("<Q", data)
    if 8 + n > len(data):
        raise CheckpointError(f"{path.name}: half a header")
    for name, entry in json.loads(data[8 : 8 + n]).items():
        if name != "__metadata__":
            start, stop = (8 + n + offset for offset in entry["data_offsets"])
            if stop > len(data) or entry["dtype"] not in STORED_AS:
                raise CheckpointError(f"cannot read {name} from '{path.name}'.")
            yield name, np.ndarray(entry["shape"], STORED_AS[entry["dtype"]].dtype, data, start)
"""

FROM_FILE = """
def read_safetensors(path):
    try:
        n = int(np.fromfile(path, "<u8", 1)[0])
        header = json.loads(path.read_bytes()[8 : 8 + n].decode())
        for name in sorted(header.keys() - {"__metadata__"}, reverse=True):
            dtype, shape, (start, _) = (header[name][key] for key in ("dtype", "shape", "data_offsets"))
            yield name, np.fromfile(path, STORED_AS[dtype], math.prod(shape), offset=8 + n + start).reshape(shape)
    except (IndexError, KeyError, ValueError) as error:
        raise CheckpointError(f"{path} is damaged") from error
"""

LOAD_BY_NAME = """
import os

def load_weights(ops, checkpoint):
    folder = str(checkpoint.folder)
    if "model.safetensors" in os.listdir(folder):
        arrays = dict(read_safetensors(os.path.join(folder, "model.safetensors")))
    else:
        with open(os.path.join(folder, "model.safetensors.index.json")) as file:
            places = json.load(file)["weight_map"]
        shards = {shard: dict(read_safetensors(os.path.join(folder, shard))) for shard in set(places.values())}
        arrays = {name: shards[shard][name] for name, shard in places.items()}
    weights = {name: ops.upload(array.astype(np.float32)) for name, array in arrays.items()}
    if checkpoint.config.tied:
        weights["lm_head.weight"] = weights["model.embed_tokens.weight"]
    return weights
"""

LOAD_INDEX_FIRST = """
def load_weights(ops, checkpoint):
    index, weights = checkpoint.folder / "model.safetensors.index.json", {}
    files = json.loads(index.read_text())["weight_map"].values() if index.is_file() else ["model.safetensors"]
    for file in dict.fromkeys(files):
        for name, array in read_safetensors(path=checkpoint.folder / file):
            weights[name] = ops.upload(array)
    return {"lm_head.weight": weights["model.embed_tokens.weight"]} | weights
"""

ONE_BIG_TENSOR = """
class KVCache:
    def __init__(self, ops, config, capacity):
        self.ops, self.capacity, self.length = ops, capacity, 0
        self.all = ops.empty((2 * config.layers * capacity, config.kv_heads, config.head_dim))

    def append(self, layer, k, v):
        n = k.shape[0]
        if n > self.capacity - self.length:
            raise ContextFull()
        views = []
        for base, new in ((2 * layer * self.capacity, k), ((2 * layer + 1) * self.capacity, v)):
            views.append(self.ops.slice_dim(self.all, 0, base, base + self.length + n))
            self.ops.copy(self.ops.slice_dim(views[-1], 0, self.length, self.length + n), new)
        return views
"""

ROW_BY_ROW = """
class KVCache:
    def __init__(self, ops, config, capacity):
        self.ops, self.capacity, self.length = ops, capacity, 0
        zeros = np.zeros((capacity, config.kv_heads, config.head_dim), np.float32)
        self.k = {layer: ops.upload(zeros) for layer in range(config.layers)}
        self.v = {layer: ops.upload(zeros) for layer in range(config.layers)}

    def rows(self, t, start, count):
        return self.ops.slice_dim(t, 0, start, start + count)

    def append(self, layer, k, v):
        total = self.length + k.shape[0]
        if total > self.capacity:
            raise ContextFull("full")
        for row in range(k.shape[0]):
            self.ops.copy(self.rows(self.v[layer], self.length + row, 1), self.rows(v, row, 1))
            self.ops.copy(self.rows(self.k[layer], self.length + row, 1), self.rows(k, row, 1))
        return self.rows(self.k[layer], 0, total), self.rows(self.v[layer], 0, total)
"""

IN_HALVES = """
def dense(ops, w, name, x):
    if name + ".bias" in w:
        return ops.linear(x, w[name + ".weight"], bias=w[name + ".bias"])
    return ops.linear(x, w[name + ".weight"])

def attend(ops, c, w, layer, n, pos, cache):
    seq = n.shape[0]
    v = ops.view(dense(ops, w, "self_attn.v_proj", n), [seq, c.kv_heads, c.head_dim])
    k = ops.rope(ops.view(dense(ops, w, "self_attn.k_proj", n), v.shape), pos, c.theta)
    keys, values = cache.append(layer=layer, k=k, v=v) if cache else (k, v)
    q = ops.rope(ops.view(dense(ops, w, "self_attn.q_proj", n), [seq, c.heads, c.head_dim]), pos, c.theta)
    a = ops.self_attention(q, keys, values, np.float32(c.head_dim) ** -0.5)
    return dense(ops, w, "self_attn.o_proj", ops.view(a, [seq, a.numel // seq]))

def decoder_layer(ops, config, weights, layer, x, pos, cache):
    w = {name.split(".", 3)[3]: t for name, t in weights.items() if name.startswith(f"model.layers.{layer}.")}
    n = ops.rms_norm(x, w["input_layernorm.weight"], config.eps)
    x = ops.add(attend(ops, config, w, layer, n, pos, cache), x)
    n = ops.rms_norm(x, w["post_attention_layernorm.weight"], config.eps)
    up = dense(ops, w, "mlp.up_proj", n)
    return ops.add(dense(ops, w, "mlp.down_proj", ops.swiglu(dense(ops, w, "mlp.gate_proj", n), up)), x)
"""

ATTENTION = "a = ops.self_attention(q, k, v, 1 / math.sqrt(config.head_dim))"
QUERY_BY_QUERY = """a, old = ops.empty(q.shape), k.shape[0] - seq
    for i in range(seq):
        visible = (ops.slice_dim(t, 0, 0, old + i + 1) for t in (k, v))
        row = ops.self_attention(ops.slice_dim(q, 0, i, i + 1), *visible, config.head_dim**-0.5)
        ops.copy(ops.slice_dim(a, 0, i, i + 1), row)"""

NORM_THEN_SLICE = """
class Model:
    def __init__(self, ops, config, weights):
        self.ops, self.config, self.weights = ops, config, weights
        self.table = weights["model.embed_tokens.weight"]
        self.head = self.table if config.tied else weights["lm_head.weight"]

    def forward(self, tokens, cache=None):
        ops, n, past = self.ops, len(tokens), cache.length if cache else 0
        if past + n > min(self.config.context, cache.capacity if cache else math.inf):
            raise ContextFull
        pos = ops.upload([past + i for i in range(n)])
        x = ops.embedding(ops.upload(np.array(tokens, np.int32)), self.table)
        for i in range(self.config.layers):
            x = decoder_layer(ops, self.config, self.weights, layer=i, x=x, pos=pos, cache=cache)
        x = ops.rms_norm(x, self.weights["model.norm.weight"], self.config.eps)
        logits = ops.linear(ops.slice_dim(x, 0, n - 1, n), self.head, None)
        if cache:
            cache.length += n
        return ops.view(logits, logits.shape[1:])
"""

GUMBEL = """
def softmax(z):
    e = np.exp(z - z.max())
    return e / e.sum()

def probabilities(logits, sampling):
    z = logits.astype(np.float32) / np.float32(sampling.temperature)
    if 0 < sampling.top_k < len(z):
        z[z < np.partition(z, -sampling.top_k)[-sampling.top_k]] = -np.inf
    if sampling.top_p < 1:
        order = np.argsort(z)[::-1]
        p = softmax(z)[order]
        z[order[np.cumsum(p) - p >= sampling.top_p]] = -np.inf
    return softmax(z)

def sample(ops, logits, sampling, rng):
    if not sampling.temperature:
        return ops.argmax(logits)
    p = probabilities(ops.download(logits), sampling)
    with np.errstate(divide="ignore"):
        return np.argmax(np.log(p) + rng.gumbel(size=len(p)).astype(np.float32))
"""

IN_LOOPS = """
def probabilities(logits, sampling):
    top = float(max(logits))
    ranked = sorted(((math.exp((float(x) - top) / sampling.temperature), i) for i, x in enumerate(logits)))[::-1]
    if sampling.top_k:
        del ranked[sampling.top_k :]
    whole, total, p = sum(share for share, _ in ranked), 0.0, np.zeros(len(logits), np.float32)
    for share, i in ranked:
        p[i] = share
        total += share
        if sampling.top_p < 1 and total / whole >= sampling.top_p:
            break
    return p / p.sum()

def sample(ops, logits, sampling, rng):
    if sampling.temperature > 0:
        totals = np.cumsum(probabilities(ops.download(logits), sampling))
        return int(np.searchsorted(totals, rng.random() * float(totals[-1]), side="right"))
    return ops.argmax(logits)
"""

PREFILL_APART = """
def generate(model, prompt, max_new_tokens, sampling=GREEDY, cache=None):
    if max_new_tokens == 0:
        return
    room = min(model.config.context, len(prompt) + max_new_tokens - 1)
    cache = cache or KVCache(ops=model.ops, config=model.config, capacity=room)
    rng = np.random.default_rng(sampling.seed)
    yield (token := sample(model.ops, model.forward(list(prompt), cache=cache), sampling, rng))
    for _ in range(max_new_tokens - 1):
        if token in set(model.config.eos):
            break
        try:
            logits = model.forward([token], cache)
        except ContextFull:
            break
        yield (token := sample(model.ops, logits, sampling, rng))
"""

FEEDS_EVERY_TOKEN = """
def generate(model, prompt, max_new_tokens, sampling=GREEDY, cache=None):
    if cache is None:
        cache = KVCache(model.ops, model.config, min(len(prompt) + max_new_tokens, model.config.context))
    rng, logits = np.random.default_rng(sampling.seed), model.forward(prompt, cache)
    for _ in range(min(max_new_tokens, cache.capacity - cache.length)):
        token = sample(model.ops, logits, sampling, rng=rng)
        yield token
        if token in model.config.eos:
            return
        logits = model.forward([token], cache)
"""

RECORDS_WHAT_IS_FED = """
class Conversation:
    def __init__(self, model, capacity):
        self.model, self.ops, self.config = model, model.ops, model.config
        self.cache, self.fed = KVCache(model.ops, model.config, capacity), []

    def forward(self, tokens, cache):
        logits = self.model.forward(tokens, cache)
        self.fed += tokens
        return logits

    def reply(self, tokens, max_new_tokens, sampling=GREEDY):
        while self.fed != tokens[:-1][: len(self.fed)]:
            self.fed.pop()
        self.cache.length = len(self.fed)
        return generate(self, tokens[len(self.fed) :], max_new_tokens, sampling, self.cache)
"""

PROMPT_AND_REPLY_APART = """
import os

class Conversation:
    def __init__(self, model, capacity):
        self.model, self.cache = model, KVCache(model.ops, model.config, capacity)
        self.asked, self.said = [], []

    def reply(self, tokens, max_new_tokens, sampling=GREEDY):
        held = (self.asked + self.said)[: self.cache.length]
        self.cache.length = kept = len(os.path.commonprefix([held, tokens[:-1]]))
        self.asked, self.said = tokens, []
        for token in generate(self.model, tokens[kept:], max_new_tokens, sampling=sampling, cache=self.cache):
            self.said.append(token)
            yield token
"""

SLICED_POSITIONS = edit(
    solution("model.forward"),
    "self.weights = weights",
    "self.weights, self.positions = weights, ops.upload(np.arange(config.context))",
    "ops.upload(np.arange(start, stop))",
    "ops.slice_dim(self.positions, 0, start, stop)",
)

WITH_SUBCLASSES = """
from dataclasses import dataclass
from typing import NamedTuple

class Cache(KVCache):
    def __init__(self, *given):
        super().__init__(*given)
        self._made = Note(1), Limits(2), Full("no room"), Pair(3, 4), Sized(5)

class Older(KVCache):
    def __init__(self, *given):
        KVCache.__init__(self, *given)
        Cache(*given)

@dataclass(frozen=True)
class Note:
    count: int
    def __post_init__(self):
        object.__setattr__(self, "count", int(self.count))

class Limits(Note):
    def __post_init__(self):
        super().__post_init__()

class Full(Exception):
    def __init__(self, text):
        Exception.__init__(self, text)

class Pair(tuple):
    def __new__(cls, a, b):
        return tuple.__new__(cls, (a, b)) if a else super().__new__(cls, ())

class Key(bytes):
    def __new__(cls, data):
        return memoryview.tobytes(memoryview(data))

EMPTY = Key(b"")

class Sized(NamedTuple):
    size: int
"""

JOINED_TABLES = edit(
    solution("model.forward"),
    "self.config = config",
    """self.config = config
        names = "model.embed_tokens.weight", "lm_head.weight"
        self.tables = ops.upload(np.concatenate([ops.download(weights[name]) for name in names]))""",
    *('weights["model.embed_tokens.weight"])', "self.tables)"),
    *('weights["lm_head.weight"])', "ops.slice_dim(self.tables, 0, config.vocab, 2 * config.vocab))"),
)

ANSWERS = [
    Answer(
        "model.generate",
        "classes of its own, and a subclass of the cache",
        WITH_SUBCLASSES + edit(solution("model.generate"), "KVCache(", "Older("),
    ),
    Answer("model.safetensors", "mmap and struct", MAPPED),
    Answer("model.safetensors", "np.fromfile", FROM_FILE),
    Answer("model.load", "paths as strings", LOAD_BY_NAME),
    Answer("model.load", "the index first", LOAD_INDEX_FIRST),
    Answer(
        "model.load",
        "a reader of its own",
        (FROM_FILE + solution("model.load")).replace("read_safetensors", "tensors_in"),
    ),
    Answer("model.cache", "one big tensor", ONE_BIG_TENSOR),
    Answer("model.cache", "zeroed, and row by row", ROW_BY_ROW),
    Answer("model.layer", "helpers, in another order", IN_HALVES),
    Answer("model.layer", "one query at a time", edit(solution("model.layer"), ATTENTION, QUERY_BY_QUERY)),
    Answer(
        "model.forward",
        "a class pattern that takes a dtype",
        edit(
            solution("model.forward"),
            "self.config = config",
            """self.config = config
        match weights["model.norm.weight"]:
            case Tensor(dtype=dtype):
                assert dtype is ops.dtype""",
            *("class Model", "from opbook import Tensor\nclass Model"),
        ),
    ),
    Answer("model.forward", "norm, then slice", NORM_THEN_SLICE),
    Answer("model.forward", "positions uploaded once", SLICED_POSITIONS),
    Answer("model.forward", "two tables, joined on the host", JOINED_TABLES),
    Answer(
        "model.forward",
        "a layer of its own",
        (IN_HALVES + solution("model.forward")).replace("decoder_layer", "block"),
    ),
    Answer("model.sample", "masks and Gumbel noise, in f32", GUMBEL),
    Answer("model.sample", "loops and a running total", IN_LOOPS),
    Answer("model.generate", "prefill apart", PREFILL_APART),
    Answer("model.generate", "feeds every token", FEEDS_EVERY_TOKEN),
    Answer("model.chat", "records what is fed", RECORDS_WHAT_IS_FED),
    Answer("model.chat", "prompt and reply apart", PROMPT_AND_REPLY_APART),
    Answer(
        "model.chat",
        "every answer another way",
        "".join([MAPPED, LOAD_BY_NAME, ONE_BIG_TENSOR, IN_HALVES, NORM_THEN_SLICE, GUMBEL, FEEDS_EVERY_TOKEN])
        + solution("model.chat"),
    ),
    Answer(
        "model.chat",
        "one query at a time",
        edit(solution("model.layer"), ATTENTION, QUERY_BY_QUERY),
        cell="model.layer",
    ),
]
