from answers.answer import Answer, edit, solution

QUANTIZE_IN_LOOPS = """
import struct

def quantize(weight, bits):
    blocks = bytearray()
    for block in weight.astype(np.float32).reshape(-1, 32):
        top = max(block, key=abs)
        d = abs(top) / np.float32(127) if bits == 8 else top / np.float32(-8)
        ratios = [float(w / d) if d else 0.0 for w in block]
        blocks += struct.pack("<e", d)
        if bits == 8:
            blocks += struct.pack("32b", *(int(math.copysign(math.floor(abs(r) + 0.5), r)) for r in ratios))
        else:
            codes = [min(15, math.floor(r + 8.5)) for r in ratios]
            blocks += bytes(codes[j] + 16 * codes[j + 16] for j in range(16))
    return np.frombuffer(blocks, np.uint8).reshape(len(weight), -1, 2 + 4 * bits)

def dequantize(blocks):
    values = []
    for block in blocks.reshape(-1, blocks.shape[-1]):
        (d,), raw = struct.unpack("<e", bytes(block[:2])), bytes(block[2:])
        levels = struct.unpack("32b", raw) if len(raw) == 32 else [(b >> s) % 16 - 8 for s in (0, 4) for b in raw]
        values += [d * level for level in levels]
    return np.array(values, np.float32).reshape(len(blocks), -1)
"""

QUANTIZE_RECORDS = """
LAYOUTS = {8: np.dtype([("d", "<f2"), ("qs", "i1", 32)]), 4: np.dtype([("d", "<f2"), ("qs", "u1", 16)])}

def quantize(weight, bits):
    w = np.float32(weight).reshape(-1, 32)
    top = w[np.arange(len(w)), abs(w).argmax(axis=1)]
    out = np.zeros(len(w), LAYOUTS[bits])
    out["d"] = d = abs(top) / 127 if bits == 8 else -top / 8
    with np.errstate(all="ignore"):
        r = np.nan_to_num(w / d[:, None])
    if bits == 8:
        out["qs"] = np.sign(r) * np.floor(abs(r) + 0.5)
    else:
        q = np.floor(r + 8.5).clip(0, 15)
        out["qs"] = q[:, :16] + 16 * q[:, 16:]
    return out.view(np.uint8).reshape(len(weight), -1, out.itemsize)

def dequantize(blocks):
    records = np.frombuffer(blocks.tobytes(), LAYOUTS[8 if blocks.shape[2] == 34 else 4])
    q = records["qs"].astype(np.float32)
    q = q if q.shape[1] == 32 else np.hstack([q % 16, q // 16]) - 8
    return (q * records["d"][:, None]).reshape(len(blocks), -1)
"""

LINEAR_BY_BLOCKS = """
@kernel
def quantized_linear(out, x, scales, codes, bias):
    for j in prange(out.shape[1]):
        for i in range(out.shape[0]):
            total = f32(0) if bias is None else f32(bias[j])
            for b in range(codes.shape[1]):
                part = f32(0)
                for c in range(32):
                    if codes.shape[2] == 32:
                        level = np.int32(np.int8(codes[j, b, c]))
                    else:
                        level = np.int32((codes[j, b, c % 16] >> (4 * (c // 16))) & 15) - 8
                    part += f32(x[i, 32 * b + c]) * f32(level)
                total += f32(scales[j, b]) * part
            out[i, j] = cast(out, total)
"""

LINEAR_OFFSET_LAST = """
@kernel
def block_dot(x, codes):
    dot, plain = f32(0), f32(0)
    for c in range(len(codes)):
        if len(codes) == 32:
            dot += f32(x[c]) * f32(np.int8(codes[c]))
        else:
            low, high = f32(x[c]), f32(x[c + 16])
            dot += low * f32(codes[c] % 16) + high * f32(codes[c] // 16)
            plain += low + high
    return dot - f32(8) * plain

@kernel
def quantized_linear(out, x, scales, codes, bias):
    m, n = out.shape
    for job in prange(m * n):
        i, j, total = job // n, job % n, f32(0)
        for b in range(scales.shape[1]):
            total += f32(scales[j, b]) * block_dot(x[i, 32 * b : 32 * b + 32], codes[j, b])
        if bias is not None:
            total += f32(bias[j])
        out[i, j] = cast(out, total)
"""

BLOCKS_BY_COUNTS = """
class BlockAllocator:
    def __init__(self, blocks, block_size):
        self.blocks, self.block_size, self.references = blocks, block_size, [0] * blocks

    def available(self):
        return self.references.count(0)

    def grow(self, table, length):
        if length > (len(table) + self.available()) * self.block_size:
            raise OutOfMemory
        while len(table) * self.block_size < length:
            table += [self.references.index(0)]
            self.references[table[-1]] += 1

    def change(self, table, by):
        if 0 in [self.references[block] for block in table]:
            raise ValueError(table)
        for block in table:
            self.references[block] += by

    def share(self, table):
        self.change(table, 1)

    def release(self, table):
        self.change(table, -1)

    def match(self, tokens):
        return []

def slots(table, start, stop, block_size):
    return (np.array(table)[:, None] * block_size + np.arange(block_size)).ravel()[start:stop].tolist()
"""

ATTENTION_ONLINE = """
@kernel
def paged_attention(out, q, keys, values, tables, starts, lengths, scale):
    heads, d, size = q.shape[1], q.shape[2], keys.shape[1]
    for h in prange(heads):
        g = h * keys.shape[2] // heads
        for s in range(len(lengths)):
            for i in range(starts[s], starts[s + 1]):
                mixed, top, total = np.zeros(d, np.float32), f32(-np.inf), f32(0)
                for t in range(lengths[s] - (starts[s + 1] - 1 - i)):
                    k, v = keys[tables[s, t // size], t % size, g], values[tables[s, t // size], t % size, g]
                    score = f32(0)
                    for c in range(d):
                        score += f32(q[i, h, c]) * f32(k[c])
                    score *= f32(scale)
                    higher = max(top, score)
                    old, new = math.exp(top - higher), math.exp(score - higher)
                    top, total = higher, total * old + new
                    for c in range(d):
                        mixed[c] = mixed[c] * old + new * f32(v[c])
                for c in range(d):
                    out[i, h, c] = cast(out, mixed[c] / total)
"""

ATTENTION_BY_BLOCKS = """
@kernel
def attend(out, q, keys, values, table, visible, scale):
    size, scores = keys.shape[1], np.zeros(visible, np.float32)
    for b in range((visible + size - 1) // size):
        for t in range(min(size, visible - b * size)):
            for c in range(len(q)):
                scores[b * size + t] += f32(q[c]) * f32(keys[table[b], t, c])
            scores[b * size + t] *= f32(scale)
    top, total = scores[0], f32(0)
    for t in range(visible):
        top = max(top, scores[t])
    for t in range(visible):
        scores[t] = math.exp(scores[t] - top)
        total += scores[t]
    for c in range(len(q)):
        mixed = f32(0)
        for t in range(visible):
            mixed += scores[t] * f32(values[table[t // size], t % size, c])
        out[c] = cast(out, mixed / total)

@kernel
def paged_attention(out, q, keys, values, tables, starts, lengths, scale):
    group = q.shape[1] // keys.shape[2]
    for s in prange(len(tables)):
        for i in range(starts[s], starts[s + 1]):
            for h in range(q.shape[1]):
                k, v = keys[:, :, h // group], values[:, :, h // group]
                attend(out[i, h], q[i, h], k, v, tables[s], lengths[s] + i + 1 - starts[s + 1], scale)
"""

FORWARD_IN_NUMPY = """
class BatchedModel:
    def __init__(self, ops, config, weights, blocks, block_size):
        self.ops, self.config, self.weights, self.blocks, self.block_size = ops, config, weights, blocks, block_size
        shape = (blocks, block_size, config.kv_heads, config.head_dim)
        self.keys, self.values = ([ops.empty(shape) for _ in range(config.layers)] for _ in "kv")

    def attend(self, layer, q, k, v):
        self.ops.scatter(self.values[layer], self.places, v)
        self.ops.scatter(self.keys[layer], self.places, k)
        return self.ops.paged_attention(q, self.keys[layer], self.values[layer], *self.batch, q.shape[2] ** -0.5)

    def forward(self, chunks):
        ops, size, counts = self.ops, self.block_size, [len(c.tokens) for c in chunks]
        starts, tables = np.cumsum([0, *counts]), np.full((len(chunks), self.blocks), -1)
        for table, c in zip(tables, chunks):
            table[: len(c.table)] = c.table
        text = np.repeat(range(len(chunks)), counts)
        pos = np.concatenate([c.start + np.arange(len(c.tokens)) for c in chunks])
        self.places = ops.upload(tables[text, pos // size] * size + pos % size)
        self.batch = [ops.upload(each) for each in (tables, starts, pos[starts[1:] - 1] + 1)]
        x = ops.embedding(ops.upload(sum((c.tokens for c in chunks), [])), self.weights["model.embed_tokens.weight"])
        for layer in range(self.config.layers):
            x = decoder_layer(ops, self.config, self.weights, layer, x, ops.upload(pos), self.attend)
        x = ops.rms_norm(x, self.weights["model.norm.weight"], self.config.eps)
        rows = np.concatenate([np.arange(stop - c.logits, stop) for c, stop in zip(chunks, starts[1:])])
        if rows.size == 0:
            return np.zeros((0, self.config.vocab), f32)
        return ops.download(ops.linear(ops.embedding(ops.upload(rows), x), self.weights["lm_head.weight"]))
"""

SCHEDULE_IN_TWO_LOOPS = """
class Scheduler:
    def __init__(self, pool, budget):
        self.pool, self.budget, self.waiting, self.running = pool, budget, deque(), []

    def add(self, request):
        if math.ceil((len(request.tokens) + request.max_new_tokens) / self.pool.block_size) > self.pool.blocks:
            raise ContextFull
        self.waiting.append(request)

    def remove(self, request):
        self.running = [other for other in self.running if other is not request]
        self.waiting = deque(other for other in self.waiting if other is not request)
        self.pool.release(request.table)
        request.table.clear()

    def grown(self, table, request):
        try:
            self.pool.grow(table, len(request.tokens))
        except OutOfMemory:
            return False
        return True

    def schedule(self):
        counts = {}

        def take(request):
            counts[request] = min(len(request.tokens) - request.computed, self.budget - sum(counts.values()))

        for request in list(self.running):
            while request in self.running and not self.grown(request.table, request):
                self.remove(victim := self.running[-1])
                victim.computed = 0
                self.waiting.appendleft(victim)
            if request in self.running:
                take(request)
        while self.waiting and sum(counts.values()) < self.budget:
            table = self.pool.match((request := self.waiting[0]).tokens)
            computed = len(table) * self.pool.block_size
            if not self.grown(table, request):
                self.pool.release(table)
                break
            request.table, request.computed = table, computed
            self.running.append(self.waiting.popleft())
            take(request)
        return list(counts.items())
"""

PREFIX_BY_CLOCK = """
class PrefixCache:
    def __init__(self, allocator):
        self.allocator, self.blocks, self.block_size = allocator, allocator.blocks, allocator.block_size
        self.block_of, self.used, self.now = {}, {}, 0

    def release(self, table):
        self.allocator.release(table)

    def remember(self, tokens, table):
        self.now += 1
        for n in range(len(tokens) // self.block_size):
            if (key := tuple(tokens[: (n + 1) * self.block_size])) not in self.block_of:
                self.block_of[key] = table[n]
                self.allocator.share([table[n]])
            self.used[key] = self.now, -n

    def match(self, tokens):
        self.now, table = self.now + 1, []
        for stop in range(self.block_size, len(tokens), self.block_size):
            if (key := tuple(tokens[:stop])) not in self.block_of:
                break
            self.used[key] = self.now, -len(table)
            table.append(self.block_of[key])
        self.allocator.share(table)
        return table

    def grow(self, table, length):
        idle = sorted((k for k, b in self.block_of.items() if self.allocator.references[b] == 1), key=self.used.get)
        needed = -(-length // self.block_size) - len(table)
        if needed > self.allocator.available() + len(idle):
            raise OutOfMemory("not even with eviction")
        while self.allocator.available() < needed:
            self.allocator.release([self.block_of.pop(idle.pop(0))])
        self.allocator.grow(table, length)
"""

SPECULATE_AT_ONCE = """
def lookup(tokens, n, count):
    ends = [at + n for at in range(len(tokens) - n) if tokens[at : at + n] == tokens[-n:]]
    return tokens[ends[-1] :][:count] if ends else []

def verify(draft, q, p, rng):
    at = np.arange(len(draft)), np.array(draft, int)
    kept = int(np.cumprod(rng.uniform(size=len(draft)) < p[at] / q[at]).sum())
    chances = p[kept] if kept == len(draft) else (p[kept] - q[kept]).clip(0)
    return draft[:kept] + [int((chances / rng.exponential(size=len(chances))).argmax())]
"""

PARALLEL_DIRECT = """
def all_reduce(group, parts):
    devices, size = group.devices, parts[0].numel
    flat = [ops.view(part, (size, 1)) for ops, part in zip(devices, parts)]
    results = [ops.empty((size, 1)) for ops in devices]
    for owner, piece in enumerate(np.array_split(range(size), len(devices))):
        span = 0, int(piece[0]), int(piece[-1]) + 1
        total = devices[owner].slice_dim(flat[owner], *span)
        for rank in set(range(len(devices))) - {owner}:
            total = devices[owner].add(total, group.send(devices[rank].slice_dim(flat[rank], *span), owner))
        for rank, ops in enumerate(devices):
            ops.copy(ops.slice_dim(results[rank], *span), total if rank == owner else group.send(total, rank))
    return [ops.view(result, parts[0].shape) for ops, result in zip(devices, results)]

class ParallelMLP:
    def __init__(self, group, gate, up, down, bias):
        self.group, n = group, len(group.devices)
        shards = zip(np.array_split(gate, n), np.array_split(up, n), np.array_split(down, n, 1), [bias / n] * n)
        self.shards = [[ops.upload(array) for array in shard] for ops, shard in zip(group.devices, shards)]

    def forward(self, xs):
        def partial_sum(ops, x, gate, up, down, bias):
            return ops.linear(ops.swiglu(ops.linear(x, gate), ops.linear(x, up)), down, bias)

        parts = [partial_sum(ops, xs[r], *self.shards[r]) for r, ops in enumerate(self.group.devices)]
        return all_reduce(self.group, parts)
"""

ENGINE_IN_PASSES = (
    solution("serve.engine").partition("    def step")[0]
    + """\
    def step(self):
        batch = dict(self.scheduler.schedule())
        ready = [r for r, count in batch.items() if r.computed + count == len(r.tokens)]
        chunks = [Chunk(r.tokens[r.computed :][:n], r.computed, r.table[:], int(r in ready)) for r, n in batch.items()]
        logits = self.model.forward(chunks) if chunks else []
        for r, count in batch.items():
            r.computed += count
            self.cache.remember(r.tokens[: r.computed], r.table)
        for r, row in zip(ready, logits):
            r.tokens += [sample(row, r)]
            ended, full = r.tokens[-1] in self.model.config.eos, len(r.reply) >= r.max_new_tokens
            if ended or full:
                r.finish_reason = "stop" if ended else "length"
                self.cancel(r)
        return ready
"""
)


def edited(task, name, *pairs):
    return Answer(task, name, edit(solution(task), *pairs))


ANSWERS = [
    edited(
        "serve.linear",
        "a small dict for each row",
        "row = np.empty(32 * blocks, np.float32)",
        "row, levels = np.empty(32 * blocks, np.float32), {code: f32(code - 8) for code in range(16)}",
        "(f32(byte & 15) - f32(8))",
        "levels[np.int64(byte & 15)]",
    ),
    edited(
        "serve.forward",
        "a scatter and a product with lm_head for each chunk",
        "        pos, places, tables, starts, lengths = map(",
        "        spans = list(zip(starts, starts[1:]))\n        pos, places, tables, starts, lengths = map(",
        "            ops.scatter(keys, places, k)\n            ops.scatter(values, places, v)",
        "            for span in spans:\n"
        "                for cache, new in ((keys, k), (values, v)):\n"
        "                    ops.scatter(cache, ops.slice_dim(places, 0, *span), ops.slice_dim(new, 0, *span))",
        'return ops.download(ops.linear(rows, weights["lm_head.weight"]))',
        "each = [ops.slice_dim(rows, 0, at, at + 1) for at in range(len(wanted))]\n"
        '        return np.concatenate([ops.download(ops.linear(row, weights["lm_head.weight"])) for row in each])',
    ),
    edited(
        "serve.linear",
        "new scratch for each row",
        "row = np.empty(32 * blocks, np.float32)",
        "row = np.array([f32(0) for _ in range(32 * blocks)]) * f32(2)",
    ),
    Answer("serve.quantize", "in loops, with struct", QUANTIZE_IN_LOOPS),
    Answer("serve.quantize", "as records", QUANTIZE_RECORDS),
    Answer("serve.linear", "block by block", LINEAR_BY_BLOCKS),
    Answer("serve.linear", "the 8 taken off last", LINEAR_OFFSET_LAST),
    Answer("serve.blocks", "no list of free blocks", BLOCKS_BY_COUNTS),
    edited("serve.blocks", "a queue", "list(reversed(range(blocks)))", "deque(range(blocks))", ".pop()", ".popleft()"),
    Answer("serve.attention", "online softmax", ATTENTION_ONLINE),
    Answer("serve.attention", "by blocks, on views", ATTENTION_BY_BLOCKS),
    Answer("serve.forward", "indices in NumPy", FORWARD_IN_NUMPY),
    edited("serve.forward", "tables as wide as the cache", "max(len(chunk.table) for chunk in chunks)", "self.blocks"),
    Answer("serve.schedule", "two loops", SCHEDULE_IN_TWO_LOOPS),
    edited(
        "serve.schedule",
        "plain lists, changed in place",
        *("deque()", "[]", "appendleft(newest)", "insert(0, newest)", "popleft()", "pop(0)"),
        *("request.table = []", "del request.table[:]"),
    ),
    Answer("serve.prefix", "tuples and a clock", PREFIX_BY_CLOCK),
    edited(
        "serve.prefix",
        "a chain of hashes",
        *("hashlib.sha256()", "0", "digest.digest()", "digest"),
        "digest.update(np.array(tokens[stop - self.block_size : stop], np.int64))",
        "digest = hash((digest, *tokens[stop - self.block_size : stop]))",
    ),
    Answer("serve.speculate", "the whole draft at once", SPECULATE_AT_ONCE),
    edited(
        "serve.speculate",
        "a coin, and an inverse CDF",
        *("rng.random() * q[i, token] >= p[i, token]", "not rng.binomial(1, min(1, p[i, token] / q[i, token]))"),
        *("rng.choice(len(rest), p=rest / rest.sum())", "np.searchsorted(rest.cumsum(), rng.random() * rest.sum())"),
    ),
    Answer("serve.parallel", "reduce-scatter and all-gather, with shares of the bias", PARALLEL_DIRECT),
    edited("serve.parallel", "the bias on the last device", "rank == 0", "rank == n - 1"),
    edited(
        "serve.forward",
        "each row is a text of its own",
        "        pos, places, tables, starts, lengths = map(",
        "        tables = [table for table, chunk in zip(tables, chunks) for _ in chunk.tokens]\n"
        "        starts, lengths = list(range(len(pos) + 1)), [at + 1 for at in pos]\n"
        "        pos, places, tables, starts, lengths = map(",
    ),
    Answer("serve.engine", "in passes", ENGINE_IN_PASSES),
    edited(
        "serve.engine",
        "remembers at every step",
        *(
            "if request.computed // size > chunk.start // size:",
            "if True:",
            "len(request.reply) ==",
            "len(request.reply) >=",
        ),
    ),
]
