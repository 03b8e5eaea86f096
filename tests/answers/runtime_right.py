from answers.answer import Answer, edit, solution

RUNTIME = """
class Runtime:
    def __init__(self, machine):
        self.machine, self._current = machine, 0
        self._banks = {HOST: machine.host, **dict(enumerate(machine.devices))}

    def device_count(self):
        return len(self._banks) - 1

    def get_device(self):
        return self._current

    def set_device(self, index):
        if index not in range(self.device_count()):
            raise ValueError(index)
        self._current = index

    def _malloc(self, place, nbytes):
        return Pointer(place, self._banks[place].reserve(nbytes))

    def malloc_host(self, nbytes):
        return self._malloc(HOST, nbytes)

    def malloc_device(self, nbytes):
        return self._malloc(self._current, nbytes)

    def free(self, pointer):
        self._banks[pointer.device].release(pointer.address)

    def memcpy(self, dst, src, nbytes):
        if dst.device == src.device != HOST:
            return self._banks[dst.device].move(dst.address, src.address, nbytes)
        host = self.machine.host
        middle = host.reserve(nbytes)
        if src.device == HOST:
            host.write(middle, host.read(src.address, nbytes))
        else:
            self._banks[src.device].download(middle, src.address, nbytes)
        if dst.device == HOST:
            host.write(dst.address, host.read(middle, nbytes))
        else:
            self._banks[dst.device].upload(dst.address, middle, nbytes)
        host.release(middle)
"""

STREAM_OF_TASKS = """
class Stream:
    def __init__(self, runtime):
        self.runtime, self.work = runtime, []

    def memcpy_async(self, *copy):
        self.work.append({"copy": copy, "after": [], "done": False})

    def wait_for(self, other):
        self.work.append({"copy": None, "after": list(other.work), "done": False})

    def is_idle(self):
        return all(item["done"] for item in self.work)

    def finish(self, items):
        for item in items:
            if not item["done"]:
                self.finish(item["after"])
                if item["copy"]:
                    self.runtime.memcpy(*item["copy"])
                item["done"] = True

    def synchronize(self):
        self.finish(self.work)
"""
STREAM_WITH_CURSOR = """
class Stream:
    def __init__(self, runtime):
        self.runtime, self.log, self.cursor = runtime, [], 0

    def memcpy_async(self, dst, src, nbytes):
        self.log.append((self.runtime.memcpy, dst, src, nbytes))

    def wait_for(self, other):
        self.log.append((other.synchronize, len(other.log)))

    def is_idle(self):
        return self.cursor == len(self.log)

    def synchronize(self, stop=None):
        while self.cursor < (len(self.log) if stop is None else stop):
            function, *arguments = self.log[self.cursor]
            function(*arguments)
            self.cursor += 1
"""

ALLOCATOR = """
class CachingAllocator:
    def __init__(self, runtime, alignment=256):
        self.runtime, self.alignment, self.blocks, self.peak = runtime, alignment, [], 0

    @property
    def in_use(self):
        return sum(block["size"] for block in self.blocks if block["live"])

    def allocate(self, nbytes):
        if nbytes <= 0:
            raise ValueError("nothing to allocate")
        size = (nbytes + self.alignment - 1) & -self.alignment
        block = next((b for b in self.blocks if b["size"] == size and not b["live"]), None)
        for last_try in (False, True):
            try:
                if block is None:
                    raw = self.runtime.malloc_device(size + self.alignment)
                    block = {"raw": raw, "size": size, "at": raw + (-raw.address % self.alignment)}
                    self.blocks.append(block)
            except OutOfMemory:
                if last_try:
                    raise OutOfMemory(f"wanted {size:,}B, in_use={self.in_use:,}")
                self.empty_cache()
        block["live"] = True
        self.peak = max(self.peak, self.in_use)
        return block["at"]

    def free(self, pointer):
        (block,) = [b for b in self.blocks if b["at"] == pointer and b["live"]]
        block["live"] = False

    def empty_cache(self):
        for block in [b for b in self.blocks if not b["live"]]:
            self.runtime.free(block["raw"])
            self.blocks.remove(block)
"""

BF16_BY_REMAINDER = """
def bf16_to_f32(bits):
    return bits * 65536

def f32_to_bf16(bits):
    top, rest = divmod(bits, 65536)
    if top & 0x7F80 == 0x7F80:
        return 0x7FFF if bits & 0x7FFFFF else top
    return top + (rest > 0x8000 or (rest == 0x8000 and top % 2))
"""
F16_BY_VALUE = """
def f16_to_f32(bits):
    sign, e, f = (bits & 0x8000) << 16, bits >> 10 & 31, bits & 1023
    if e == 31 or e == f == 0:
        return sign | (0x7F800000 | f if e else 0)
    fraction, exponent = math.frexp((f + 1024 * (e > 0)) * 2.0 ** (max(e, 1) - 25))
    return sign | (exponent + 126) << 23 | int((2 * fraction - 1) * 2**23)

def f32_to_f16(bits):
    sign, e, f = bits >> 16 & 0x8000, bits >> 23 & 255, bits & 0x7FFFFF
    if e == 255 and f:
        return 0xFFFF
    scale = max(e - 127, -14)
    steps = round((1 + f / 2**23) * 2.0 ** (e - 127 - scale + 10))
    return sign | min((scale + 14) * 1024 + steps, 0x7C00)
"""

STRIDES_BY_WALKING = """
def is_contiguous(t):
    places = [sum(i * s for i, s in zip(index, t.strides)) for index in np.ndindex(t.shape)]
    return places == list(range(t.numel))

def permute(t, order):
    if len(order) != len(t.shape) or set(order) != set(range(len(order))):
        raise ValueError(order)
    return replace(t, shape=[t.shape[a] for a in order], strides=[t.strides[a] for a in order])

def slice_dim(t, dim, start, stop):
    if dim not in range(len(t.shape)) or start < 0 or stop < start or stop > t.shape[dim]:
        raise ValueError("bad slice")
    shape = list(t.shape)
    shape[dim] = stop - start
    return replace(t, shape=tuple(shape), offset=t.offset + start * t.strides[dim] * (stop > start))
"""
VIEW_BY_TRYING = """
def view(t, shape):
    def places(shape, strides):
        return [sum(i * s for i, s in zip(index, strides)) for index in np.ndindex(shape)]

    if min(shape, default=0) < 0 or math.prod(shape) != t.numel:
        raise ValueError("size")
    old = places(t.shape, t.strides)
    strides = tuple(old[math.prod(shape[a + 1 :])] if n > 1 and old else 0 for a, n in enumerate(shape))
    if places(shape, strides) != old:
        raise ValueError("no such strides")
    return replace(t, shape=shape, strides=strides)
"""
COPIES_BY_RUNS = """
def copy(dst, src):
    if is_contiguous(dst) and is_contiguous(src):
        size = dst.dtype.itemsize
        pointers = (t.storage.pointer + t.offset * size for t in (dst, src))
        dst.storage.runtime.memcpy(*pointers, dst.numel * size)
    else:
        dim = next(axis for axis, size in enumerate(dst.shape) if size > 1)
        for i in range(dst.shape[dim]):
            copy(slice_dim(dst, dim, i, i + 1), slice_dim(src, dim, i, i + 1))
    return dst

def load(t, array):
    if (array.shape, array.dtype) != (t.shape, t.dtype.dtype):
        raise ValueError("mismatch")
    staging = Tensor.empty(t.storage.runtime, t.shape, t.dtype)
    t.storage.runtime.machine.host.write(staging.storage.pointer.address, array.tobytes())
    copy(t, staging)

def contiguous(t):
    return t if is_contiguous(t) else copy(Tensor.empty(t.storage.runtime, t.shape, t.dtype, t.device), t)

def to(t, device):
    return t if t.device == device else copy(Tensor.empty(t.storage.runtime, t.shape, t.dtype, device), contiguous(t))
"""

DISPATCHER_FLAT = """
class Dispatcher:
    def __init__(self, native_types):
        self.native_types, self.rows = native_types, {}

    def register(self, op, device, dtypes, kernel):
        new = {(op, device, dtype): kernel for dtype in dtypes}
        if device not in self.native_types or set(dtypes) - set(self.native_types[device]) or new.keys() & self.rows:
            raise ValueError("cannot register")
        self.rows |= new

    def call(self, op, device, dtype, *args):
        if (op, device, dtype) not in self.rows:
            raise DispatchError(f"{(op, device, dtype)} is not among {list(self.rows)}")
        return self.rows[op, device, dtype](self.native_types[device][dtype], *args)
"""

UPLOAD_ONE_BUFFER = """
def upload(arrays, dtype, runtime, pool, stream):
    blobs = [encode(array, dtype) for array in arrays]
    staging, at, tensors = runtime.malloc_host(sum(map(len, blobs))), 0, []
    for array, blob in zip(arrays, blobs):
        storage = Storage(runtime, pool.allocate(len(blob)), dtype, array.size)
        stream.memcpy_async(storage.pointer, staging + at, len(blob))
        tensors.append(Tensor.over(storage, array.shape))
        at += len(blob)
    runtime.machine.host.write(staging.address, b"".join(blobs))
    stream.synchronize()
    runtime.free(staging)
    return tensors
"""


def changed(task, name, *pairs):
    return Answer(task, name, edit(solution(task), *pairs))


ANSWERS = [
    Answer("runtime.device", "everything staged", RUNTIME),
    changed(
        "runtime.device",
        "between devices a byte at a time",
        "self.memcpy(staging, src, nbytes)\n                self.memcpy(dst, staging, nbytes)",
        "for at in range(nbytes): self.memcpy(staging, src + at, 1); self.memcpy(dst + at, staging, 1)",
    ),
    Answer("runtime.streams", "a graph of work", STREAM_OF_TASKS),
    Answer("runtime.streams", "a log and a cursor", STREAM_WITH_CURSOR),
    Answer("runtime.allocator", "one list of blocks", ALLOCATOR),
    changed(
        "runtime.allocator",
        "oldest first, least padding",
        ".pop() if",
        ".pop(0) if",
        "alignment - 1\n",
        "alignment - 16\n",
    ),
    Answer("runtime.bf16", "by remainder", BF16_BY_REMAINDER),
    changed("runtime.bf16", "one NaN for all", "bits >> 16 | 0x0040", "0x7FC0"),
    Answer("runtime.f16", "through Python's floats", F16_BY_VALUE),
    changed(
        "runtime.f16", "by adding a bias", "rest > half or (rest == half and kept & 1)", "rest + (kept & 1) > half"
    ),
    Answer("runtime.strides", "by walking", STRIDES_BY_WALKING),
    changed(
        "runtime.strides",
        "axes of size 1 get stride 0",
        "t.strides[axis] for",
        "t.strides[axis] * (t.shape[axis] > 1) for",
    ),
    Answer("runtime.view", "guess the strides and try them", VIEW_BY_TRYING),
    changed(
        "runtime.view",
        "a short cut when contiguous",
        "if t.numel == 0:\n        return Tensor(t.storage, t.offset, shape, (1,) * len(shape))",
        "if is_contiguous(t):\n        return replace(Tensor.over(t.storage, shape), offset=t.offset)",
    ),
    Answer("runtime.copies", "whole runs at a time", COPIES_BY_RUNS),
    changed(
        "runtime.copies",
        "staged an element at a time",
        "        runtime.memcpy(pointer, staging + number * itemsize, itemsize)",
        "        runtime.machine.host.write(staging.address, array.flat[number].tobytes())\n"
        "        runtime.memcpy(pointer, staging, itemsize)",
    ),
    changed(
        "runtime.allocator",
        "has attributes that a pointer has",
        *("class CachingAllocator:\n", "class CachingAllocator:\n    device = address = None\n"),
    ),
    Answer("runtime.dispatch", "one flat table", DISPATCHER_FLAT),
    changed("runtime.dispatch", "lists with repr", '", ".join(map(str, found)) or "none"', "sorted(found, key=str)"),
    Answer("runtime.upload", "one buffer, filled late", UPLOAD_ONE_BUFFER),
    Answer("runtime.upload", "on other copies", COPIES_BY_RUNS, cell="runtime.copies"),
    Answer("runtime.upload", "on another view", VIEW_BY_TRYING, cell="runtime.view"),
    Answer("runtime.upload", "on another allocator", ALLOCATOR, cell="runtime.allocator"),
]
