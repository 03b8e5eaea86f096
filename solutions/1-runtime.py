# %% introduction [markdown]
# # 1 · The runtime
#
# A language model is a few hundred arrays of numbers, its **weights**, and a handful of operators that are applied to
# them again and again, for each **token** that it writes: a word, or a piece of one.
#
# Before any of that can run, something has to find memory for the arrays, move them to the
# chip, remember their shapes, and pick the right **kernel**: the code that runs one operator on one kind of
# chip. That layer is the **runtime**, and in this notebook you write one. It is all plain Python.
#
# | You build | In CUDA or PyTorch it is |
# |---|---|
# | Device memory and copies | `cudaMalloc`, `cudaMemcpy` |
# | Streams | `cudaMemcpyAsync`, `cudaStreamSynchronize` |
# | A caching allocator | what `torch.cuda.memory_allocated()` reports on |
# | Casts to and from 16 bits | `.half()`, `.bfloat16()` |
# | A strided tensor | `.view()`, `.permute()`, `.contiguous()`, `.to()` |
# | Dispatch | how `a + b` finds its kernel |
#
# **How to work.** Run the cells in order, with Shift+Enter. In each task, replace `raise NotImplementedError()`
# with your code, run that cell, and run the check under it. A check shows what went wrong and its likely cause,
# and gives your points. You may add cells of your own for helpers, anywhere above the check that needs them.
#
# A failed check often quotes the few lines that it ran. In them, `filled`, `numbered` and `ramp` make test data,
# `peek`, `poke`, `values` and `stored` reach straight into memory, and `PlainRuntime` stands in for your runtime.
# The report's last line, `print(check.expected(...))`, prints the whole case as code that you can paste into a cell.
#
# Each task but the last is checked on parts that are known to be good, so you can skip one and come back.

# %% setup
import math
from collections import defaultdict, deque
from dataclasses import replace

import numpy as np
from IPython.display import display

from opbook import HOST, DispatchError, Machine, OutOfMemory, Pointer, Storage, Tensor, bf16, f16, f32, show_layout
from opgrader import check

# %% machine-text [markdown]
# ## The machine
#
# An accelerator is a second computer. It has memory of its own, which the **host**, the CPU that runs your
# Python, cannot read or write. Bytes get in and out only through the device's **copy engine**.
#
# ```
#   device 0                   host                   device 1
#  ┌────────┐ ◀── upload ──  ┌────────┐ ── upload ──▶ ┌────────┐
#  │ memory │                │ memory │               │ memory │
#  └────────┘ ── download ─▶ └────────┘ ◀─ download ─ └────────┘
#    ↺ move                  read, write                ↺ move
# ```
#
# `Machine` simulates such a computer. Its addresses are plain integers, and each memory counts its own, so
# address 4112 on the host and address 4112 on device 0 are different places.
#
# | Call | On | What it does |
# |---|---|---|
# | `reserve(nbytes)` | every memory | returns the address of a new block, or raises `OutOfMemory` |
# | `release(address)` | every memory | gives the block back |
# | `read(address, nbytes)`, `write(address, data)` | `machine.host` | bytes out and bytes in |
# | `upload(dst, host_src, nbytes)` | `machine.devices[i]` | copies from the host to this device |
# | `download(host_dst, src, nbytes)` | `machine.devices[i]` | copies from this device to the host |
# | `move(dst, src, nbytes)` | `machine.devices[i]` | copies within this device |
#
# Run the next cell. Then add `device.read(there, 5)` to it, and see what the host is told.

# %% demo-machine
machine = Machine(devices=2)
host, device = machine.host, machine.devices[0]

here, back, there = host.reserve(5), host.reserve(5), device.reserve(5)
host.write(here, b"hello")
device.upload(there, here, 5)
device.download(back, there, 5)
host.read(back, 5)

# %% runtime-device-text [markdown]
# ## Task 1 · Device memory and copies
#
# Nobody wants to choose among three copy calls by hand. A runtime gives out **pointers**, which know their
# memory, and offers one `memcpy` for all four directions: host to host, host to device, device to host, and
# device to device.
#
# `Pointer(device, address)` has those two fields; `device` is an index, or `HOST`. `pointer + 8` is eight
# bytes further on.
#
# - One device is **selected** at a time, device 0 at first. `set_device` raises `ValueError` for an index
#   that does not exist, negative ones too, and the selection stays as it was.
# - The selection matters only to `malloc_device`. `free` and `memcpy` go by their pointers, and leave it alone.
# - A copy within one device stays on that device.
# - No wire joins two devices. Such a copy passes through a **staging buffer** on the host, which you must
#   release afterwards.


# %% runtime-device
class Runtime:
    """Memory and copies on one machine. About 30 lines in all."""

    def __init__(self, machine):
        self.machine = machine
        self.selected = 0

    def device_count(self):
        # BEGIN SOLUTION
        return len(self.machine.devices)
        # END SOLUTION

    def get_device(self):
        return self.selected

    def set_device(self, index):
        """Select a device, or raise ValueError."""
        # BEGIN SOLUTION
        if not 0 <= index < self.device_count():
            raise ValueError(f"there is no device {index}; this machine has {self.device_count()}")
        self.selected = index
        # END SOLUTION

    def malloc_host(self, nbytes):
        return Pointer(HOST, self.machine.host.reserve(nbytes))

    def malloc_device(self, nbytes):
        """A Pointer to a new block of exactly nbytes on the selected device."""
        # BEGIN SOLUTION
        return Pointer(self.selected, self.machine.devices[self.selected].reserve(nbytes))
        # END SOLUTION

    def free(self, pointer):
        """Release a block, on the host or on any device."""
        # BEGIN SOLUTION
        memory = self.machine.host if pointer.device == HOST else self.machine.devices[pointer.device]
        memory.release(pointer.address)
        # END SOLUTION

    def memcpy(self, dst, src, nbytes):
        """Copy nbytes from the Pointer src to the Pointer dst, wherever they are."""
        # BEGIN SOLUTION
        host, devices = self.machine.host, self.machine.devices
        if dst.device == HOST and src.device == HOST:
            host.write(dst.address, host.read(src.address, nbytes))
        elif src.device == HOST:
            devices[dst.device].upload(dst.address, src.address, nbytes)
        elif dst.device == HOST:
            devices[src.device].download(dst.address, src.address, nbytes)
        elif dst.device == src.device:
            devices[dst.device].move(dst.address, src.address, nbytes)
        else:
            staging = self.malloc_host(nbytes)
            try:
                self.memcpy(staging, src, nbytes)
                self.memcpy(dst, staging, nbytes)
            finally:
                self.free(staging)
        # END SOLUTION


# %% runtime-device-check
check("runtime.device")

# %% runtime-device-hints [markdown]
# <details><summary>Hint 1</summary>
#
# `memcpy` has five cases: the four directions, with device to device split in two. For each, ask whose copy
# engine can do the job.
# </details>
# <details><summary>Hint 2</summary>
#
# The copy between two devices is two copies that you have already written. `memcpy` may call itself.
# </details>
#
# **Look.** The machine keeps a list of what its copy engines did. One call of yours becomes two transfers.

# %% demo-transfers
if check.passed("runtime.device"):
    runtime = Runtime(Machine(devices=2))
    first = runtime.malloc_device(1000)
    runtime.set_device(1)
    runtime.memcpy(runtime.malloc_device(1000), first, 1000)
    print(*runtime.machine.transfers, sep="\n")

# %% runtime-streams-text [markdown]
# ## Task 2 · Streams
#
# Copying a model's weights takes seconds, and the host has better things to do than wait. So it puts work in
# a queue, called a **stream**, and carries on. On real hardware that work happens at some unknown time before
# `synchronize` returns, so code that forgets to wait is right on most days. Your stream takes the latest
# moment allowed, which makes such code wrong every time.
#
# - `memcpy_async` only queues. The copy runs during `synchronize`, and reads its source then.
# - `synchronize` runs this stream's work, oldest first, each piece once. Other streams are left alone.
# - `wait_for(other)` is the exception. It queues a wait which, when its turn comes, runs whatever is left of the work
#   that `other` had queued **when `wait_for` was called**, and none that came later. That may include other waits.
#   It adds nothing to `other`, which may be idle.
#
# ```
# s.memcpy_async(b, a, n)    # 1
# t.wait_for(s)
# t.memcpy_async(c, b, n)    # 2
# s.memcpy_async(d, a, n)    # 3
# t.synchronize()            # runs 1, then 2. Copy 3 is still queued on s.
# ```


# %% runtime-streams
class Stream:
    """Work that runs in order, and only when somebody waits for it. About 15 lines in all."""

    def __init__(self, runtime):
        self.runtime = runtime
        # BEGIN SOLUTION
        self.queue = deque()
        self.finished = 0
        # END SOLUTION

    def memcpy_async(self, dst, src, nbytes):
        """Queue a call of self.runtime.memcpy."""
        # BEGIN SOLUTION
        self.queue.append(lambda: self.runtime.memcpy(dst, src, nbytes))
        # END SOLUTION

    def is_idle(self):
        """True if nothing is queued, neither a copy nor a wait. It runs nothing."""
        # BEGIN SOLUTION
        return not self.queue
        # END SOLUTION

    def synchronize(self):
        """Run all that is queued."""
        # BEGIN SOLUTION
        self.run_until(self.finished + len(self.queue))

    def run_until(self, count):
        while self.finished < count:
            work = self.queue.popleft()
            self.finished += 1
            work()
        # END SOLUTION

    def wait_for(self, other):
        """Queue a wait for the work that the Stream `other` has queued so far."""
        # BEGIN SOLUTION
        count = other.finished + len(other.queue)
        self.queue.append(lambda: other.run_until(count))
        # END SOLUTION


# %% runtime-streams-check
check("runtime.streams")

# %% runtime-streams-hints [markdown]
# <details><summary>Hint 1</summary>
#
# A function with no arguments, such as a `lambda`, is a handy way to keep work for later. Get two of the three
# points first, without `wait_for`.
# </details>
# <details><summary>Hint 2</summary>
#
# The length of `other`'s queue is no good as a bookmark, because the queue may shrink before your wait has its
# turn. A count of all the work that a stream has ever finished only grows. Add a method that runs a stream
# until that count reaches a given number.
# </details>
#
# **Look.** This is the commonest bug in code that uses streams. `cd` is what unwritten memory holds here.

# %% demo-too-early
if check.passed("runtime.device", "runtime.streams"):
    runtime = Runtime(Machine())
    stream, host = Stream(runtime), runtime.machine.host
    source, on_device, result = runtime.malloc_host(5), runtime.malloc_device(5), runtime.malloc_host(5)
    host.write(source.address, b"hello")
    stream.memcpy_async(on_device, source, 5)
    stream.memcpy_async(result, on_device, 5)
    print("before synchronize:", host.read(result.address, 5))
    stream.synchronize()
    print("after synchronize: ", host.read(result.address, 5))

# %% runtime-allocator-text [markdown]
# ## Task 3 · A caching allocator
#
# For each token, a model allocates and frees hundreds of temporary arrays, of the same few sizes every time.
# A real `malloc_device` is slow, so frameworks keep freed blocks and hand them out again. They also **align** them,
# because a chip reads memory in whole chunks that start at round addresses.
#
# - Round each request up to a multiple of `alignment`, a power of two. Return a pointer whose address is such
#   a multiple, with room for the whole rounded size. The runtime's own addresses are only multiples of 16; you
#   may ask it for up to `alignment` extra bytes.
# - A freed block goes to the cache, and serves the next request of the same rounded size, and of no other.
# - `in_use` is the total rounded size of the live blocks. `peak` is the most that it has ever been.
# - If the runtime raises `OutOfMemory`, empty the cache and try once more. If that fails too, raise
#   `OutOfMemory` with two numbers in its message: the bytes asked for, and `in_use`.
# - Raise `ValueError` for a request of less than one byte, and for freeing anything but a live block, as in a
#   double free. A call that fails leaves `in_use` and `peak` as they were.
#
# With alignment 64, `allocate(100)` takes 128 bytes. If the runtime answers with address 4112, you return 4160.


# %% runtime-allocator
class CachingAllocator:
    """Aligned blocks from runtime.malloc_device, kept for reuse. About 35 lines in all."""

    def __init__(self, runtime, alignment=256):
        self.runtime = runtime
        self.alignment = alignment
        self.in_use = 0
        self.peak = 0
        # BEGIN SOLUTION
        self.live = {}  # aligned pointer -> (the runtime's pointer, rounded size)
        self.cache = defaultdict(list)  # rounded size -> the runtime's pointers

    def round_up(self, number):
        return (number + self.alignment - 1) // self.alignment * self.alignment

    def new_block(self, nbytes):
        padded = self.round_up(nbytes) + self.alignment - 1
        try:
            return self.runtime.malloc_device(padded)
        except OutOfMemory:
            self.empty_cache()
        try:
            return self.runtime.malloc_device(padded)
        except OutOfMemory:
            raise OutOfMemory(f"no room for {nbytes} bytes: {self.in_use} are in use") from None
        # END SOLUTION

    def allocate(self, nbytes):
        """An aligned Pointer to at least nbytes."""
        # BEGIN SOLUTION
        if nbytes < 1:
            raise ValueError(f"cannot allocate {nbytes} bytes")
        size = self.round_up(nbytes)
        raw = self.cache[size].pop() if self.cache[size] else self.new_block(nbytes)
        pointer = Pointer(raw.device, self.round_up(raw.address))
        self.live[pointer] = raw, size
        self.in_use += size
        self.peak = max(self.peak, self.in_use)
        return pointer
        # END SOLUTION

    def free(self, pointer):
        """Move a live block to the cache."""
        # BEGIN SOLUTION
        if pointer not in self.live:
            raise ValueError(f"{pointer} is not a live block. Was it freed already?")
        raw, size = self.live.pop(pointer)
        self.cache[size].append(raw)
        self.in_use -= size
        # END SOLUTION

    def empty_cache(self):
        """Give every cached block back, with runtime.free."""
        # BEGIN SOLUTION
        for blocks in self.cache.values():
            for raw in blocks:
                self.runtime.free(raw)
        self.cache.clear()
        # END SOLUTION


# %% runtime-allocator-check
check("runtime.allocator")

# %% runtime-allocator-hints [markdown]
# <details><summary>Hint 1</summary>
#
# Each block has two pointers: the aligned one that your caller sees, and the runtime's, which is the only one
# that `runtime.free` accepts. A `Pointer` can be a dictionary key.
# </details>
# <details><summary>Hint 2</summary>
#
# Two dictionaries are enough. One maps each live pointer to what you will need when it is freed. The other maps
# a rounded size to a list of free blocks. Sizes and addresses are rounded up by the same formula.
# </details>
#
# **Look.** Here are a hundred steps of a pretend model. How often is the device asked for memory?

# %% demo-allocator
if check.passed("runtime.device", "runtime.allocator"):
    runtime = Runtime(Machine())
    pool = CachingAllocator(runtime)
    for _ in range(100):
        temporaries = [pool.allocate(nbytes) for nbytes in (1152, 1152, 3072, 384)]
        for pointer in temporaries:
            pool.free(pointer)
    print(f"400 allocations, {runtime.machine.devices[0].reservations} from the device; peak {pool.peak} bytes")

# %% floats-text [markdown]
# ## Numbers in 16 bits
#
# To produce one token, a model reads every one of its weights. Halve their size and it runs up to twice as
# fast, so weights are stored in 16 bits. There are two such formats, and they spend the bits differently.
#
# ```
#        sign  exponent  fraction                  bias   largest
# f32     s    eeeeeeee  fffffffffffffffffffffff   127    3.4e38
# bf16    s    eeeeeeee  fffffff                   127    3.4e38
# f16     s       eeeee  ffffffffff                 15    65504
# ```
#
# Read the exponent field as an unsigned integer $e$, and the fraction, of $m$ bits, as another, $f$. The **bias** is
# subtracted from $e$, so that numbers smaller than 1 can be written too.
#
# | Exponent field $e$ | Kind | Value |
# |---|---|---|
# | 0 | zero, or **subnormal** | $\pm\,(f / 2^m) \cdot 2^{1 - \text{bias}}$ |
# | in between | **normal** | $\pm\,(1 + f / 2^m) \cdot 2^{e - \text{bias}}$ |
# | all ones | infinity if $f = 0$, otherwise NaN | |
#
# The 1 in front of a normal value's fraction is not stored: it is the **hidden bit**. Subnormals do without it,
# and so fill the gap between zero and the smallest normal value in even steps.
#
# You will handle a float as the Python `int` with the same bits. `x >> 10` drops the low ten bits of `x`,
# `x & 0x3FF` keeps only those, `x << 13` appends thirteen zeros, and `a | b` joins fields that do not overlap.
# Try a few values in the next cell: 0.1, 2051, 1e-7, 70000.


# %% demo-fields
def show_fields(value):
    for dtype, exponent_bits in [(f32, 8), (bf16, 8), (f16, 5)]:
        stored = dtype(value)
        pattern = int(stored.view(f"u{dtype.itemsize}"))
        text = f"{pattern:0{8 * dtype.itemsize}b}"
        fields = f"{text[0]} {text[1 : 1 + exponent_bits]:>8} {text[1 + exponent_bits :]:<23}"
        print(f"{dtype.name:5}{fields}  {pattern:<#12x}{float(stored):.9g}")


show_fields(3.14159)

# %% runtime-bf16-text [markdown]
# ## Task 4 · bf16
#
# bf16 is the top half of an f32, so widening it loses nothing. Narrowing must **round to nearest**. If you cut
# the low bits off, every number shrinks a little, and over a sum of 4096 terms that error adds up. A value exactly
# halfway goes to the neighbour whose last bit is 0. This rule, **ties to even**, sends half of the ties each way.
#
# | f32 | The low half is | bf16 |
# |---|---|---|
# | `0x3F80_7FFF` | under half | `0x3F80` |
# | `0x3F80_8001` | over half | `0x3F81` |
# | `0x3F80_8000` | a tie, and `0x3F80` is even | `0x3F80` |
# | `0x3F81_8000` | a tie, and `0x3F81` is odd | `0x3F82` |
#
# A value that rounds past the largest finite one becomes infinity. Zero and infinity keep their sign. A NaN must
# stay a NaN, and any NaN will do. Use integer operations: NumPy, `struct` and the like are not allowed in this
# task or the next. The check tries all 65,536 patterns, and every tie between them.


# %% runtime-bf16
def bf16_to_f32(bits):
    """From a 16-bit pattern to the 32-bit pattern of the same value. One line."""
    # BEGIN SOLUTION
    return bits << 16
    # END SOLUTION


def f32_to_bf16(bits):
    """From a 32-bit pattern to the 16-bit pattern of the nearest value. About 5 lines."""
    # BEGIN SOLUTION
    if bits & 0x7FFF_FFFF > 0x7F80_0000:
        return bits >> 16 | 0x0040  # a NaN needs a fraction bit that survives the shift
    odd = bits >> 16 & 1
    return (bits + 0x7FFF + odd) >> 16
    # END SOLUTION


# %% runtime-bf16-check
check("runtime.bf16")

# %% runtime-bf16-hints [markdown]
# <details><summary>Hint 1</summary>
#
# Patterns are ordered like the magnitudes of their values, so rounding up is adding 1 to the top half. If the
# fraction overflows, the carry lands in the exponent, and that is the right answer, even when it is infinity.
# </details>
# <details><summary>Hint 2</summary>
#
# `0x7F80_0001` is a NaN. What does your rounding make of it? Deal with NaN before you round.
# </details>

# %% runtime-f16-text [markdown]
# ## Task 5 · f16
#
# f16 has three more bits of precision than bf16, and pays for them with range. Its bias differs from f32's, so
# this time the exponent has to be converted, and there are more ways to fall off the end.
#
# | Magnitude | In f16 |
# |---|---|
# | 65520 and up | infinity |
# | from $2^{-14}$ | normal: the exponent field is f32's minus 112, which is 127 - 15, and the fraction loses 13 bits |
# | below $2^{-14}$ | subnormal: the nearest whole number of steps of $2^{-24}$, which may be 0 |
#
# Rounding, signs, infinities and NaN are as for bf16. Every f16 subnormal is a *normal* f32.
#
# - 1.5 is `0x3FC0_0000` in f32, with exponent field 127. In f16 the field is 15, and the pattern `0x3E00`.
# - From 2048 on, f16 counts in twos. 2051 is a tie between 2050 and 2052, and becomes 2052.
# - The f16 `0x0003` is 3 steps: $3 \cdot 2^{-24} = 1.5 \cdot 2^{-23}$, so its f32 exponent field is 127 - 23.
# - The f32 $1.25 \cdot 2^{-22} = 5 \cdot 2^{-24}$ is 5 steps, so its f16 pattern is `0x0005`.
#
# The points come in thirds: widening, rounding in the normal range, and narrowing the extremes.


# %% runtime-f16
def f16_to_f32(bits):
    """From a 16-bit pattern to the 32-bit pattern of the same value. About 12 lines."""
    # BEGIN SOLUTION
    sign, exponent, fraction = bits >> 15 << 31, bits >> 10 & 0x1F, bits & 0x3FF
    if exponent == 0x1F:
        return sign | 0xFF << 23 | fraction << 13
    if exponent == 0:
        if fraction == 0:
            return sign
        shift = 11 - fraction.bit_length()  # brings the leading 1 to the hidden bit's place
        exponent, fraction = 1 - shift, fraction << shift & 0x3FF
    return sign | (exponent + 112) << 23 | fraction << 13
    # END SOLUTION


def f32_to_f16(bits):
    """From a 32-bit pattern to the 16-bit pattern of the nearest value. About 15 lines."""
    # BEGIN SOLUTION
    sign, exponent, fraction = bits >> 31 << 15, (bits >> 23 & 0xFF) - 112, bits & 0x7F_FFFF
    if exponent == 0xFF - 112 and fraction:
        return sign | 0x7E00
    if exponent >= 1:
        wide, dropped = exponent << 23 | fraction, 13
    else:
        wide, dropped = 1 << 23 | fraction, 14 - exponent
    kept, rest, half = wide >> dropped, wide & (1 << dropped) - 1, 1 << dropped - 1
    if rest > half or (rest == half and kept & 1):
        kept += 1
    return sign | min(kept, 0x7C00)
    # END SOLUTION


# %% runtime-f16-check
check("runtime.f16")

# %% runtime-f16-hints [markdown]
# <details><summary>Hint 1</summary>
#
# Split the pattern into its three fields, and take the rows of the table one at a time. In Python, `+` and `-`
# bind more tightly than `<<` and `&`, so use brackets freely.
# </details>
# <details><summary>Hint 2</summary>
#
# Write a helper that drops the low `n` bits of an integer, with ties to even. For a normal result, give it the
# new exponent and the old fraction together, so that a carry can reach the exponent.
# </details>
# <details><summary>Hint 3</summary>
#
# For a subnormal result, put the hidden bit in front of the fraction. That 24-bit integer counts steps of
# $2^{e - 150}$, and you want steps of $2^{-24}$: how many bits must go? When you widen a subnormal, shift its
# fraction left until a 1 reaches the hidden bit's place, and lower the exponent to match. Zero has no 1, so
# deal with it first.
# </details>
#
# **Look.** This is why the next notebook stores in 16 bits, but never adds up in them.

# %% demo-counting
if check.passed("runtime.bf16", "runtime.f16"):
    for name, narrow, widen in [("bf16", f32_to_bf16, bf16_to_f32), ("f16", f32_to_f16, f16_to_f32)]:
        total = np.float32(0)
        for _ in range(4096):
            total = np.uint32(widen(narrow(int((total + 1).view(np.uint32))))).view(np.float32)
        print(f"1 + 1 + ... + 1, with 4096 terms, in {name}: {total}")

# %% tensors-text [markdown]
# ## Tensors
#
# Memory is one long row. A **tensor** is a way of reading that row as a grid, and has four fields.
#
# - `storage` is the row: its `runtime`, a `pointer` to its start, a `dtype`, and its `size` in elements.
# - `offset` is the position in the storage of the tensor's first element.
# - `shape` is a tuple: the size of each axis. It is `()` for a single number.
# - `strides` is a tuple too: for each axis, how many positions one step along it moves.
#
# $$\text{position of } t[i, j] = \text{offset} + i \cdot \text{strides}[0] + j \cdot \text{strides}[1]$$
#
# Offsets and strides count elements, not bytes. Many tensors can share one storage, and that is the point: a
# transpose or a slice of a gigabyte is a few new integers, and moves nothing. Such a tensor is a **view**.
#
# A `Tensor` cannot be changed. Make a new one with `Tensor(storage, offset, shape, strides)`, or with
# `replace(t, shape=..., strides=...)`. It also has `t.device`, `t.dtype` and `t.numel`, its number of elements.
#
# Below is a 3 by 4 matrix, and then its last two columns. Can you change the numbers to get its transpose?

# %% demo-layout
twelve = Storage(runtime=None, pointer=Pointer(HOST, 0), dtype=f32, size=12)
show_layout(Tensor(twelve, offset=0, shape=(3, 4), strides=(4, 1)))

# %% demo-layout-columns
show_layout(Tensor(twelve, offset=2, shape=(3, 2), strides=(4, 1)))

# %% runtime-strides-text [markdown]
# ## Task 6 · Strides
#
# A model often reads one array in several ways: by rows, then by columns, then a few rows at a time.
#
# **`is_contiguous(t)`** says whether reading `t` row after row walks through the storage one position at a
# time, from whatever offset. Shape (2, 3, 4) is contiguous with strides (12, 4, 1). An axis of size 1 never takes
# a step, so its stride does not matter. A tensor with no elements is contiguous.
#
# **`permute(t, order)`** reorders the axes: axis `i` of the result is axis `order[i]` of `t`. With order
# (1, 2, 0), shape (2, 3, 4) becomes (3, 4, 2).
#
# **`slice_dim(t, dim, start, stop)`** keeps positions `start` to `stop - 1` of axis `dim`. If `start == stop`,
# the result is empty, which is legal.
#
# Both return views of the same storage. Negative indices are errors. Raise `ValueError` unless `order` names
# each axis exactly once, `dim` is an axis, and `0 <= start <= stop <= t.shape[dim]`. Work on the integers yourself,
# without NumPy's stride tools.


# %% runtime-strides
def is_contiguous(t):
    """About 8 lines."""
    # BEGIN SOLUTION
    if t.numel == 0:
        return True
    step = 1
    for size, stride in zip(reversed(t.shape), reversed(t.strides), strict=True):
        if size != 1 and stride != step:
            return False
        step *= size
    return True
    # END SOLUTION


def permute(t, order):
    """About 5 lines."""
    # BEGIN SOLUTION
    if sorted(order) != list(range(len(t.shape))):
        raise ValueError(f"{order} does not name each of {len(t.shape)} axes once")
    shape = tuple(t.shape[axis] for axis in order)
    strides = tuple(t.strides[axis] for axis in order)
    return Tensor(t.storage, t.offset, shape, strides)
    # END SOLUTION


def slice_dim(t, dim, start, stop):
    """About 6 lines."""
    # BEGIN SOLUTION
    if not 0 <= dim < len(t.shape):
        raise ValueError(f"shape {t.shape} has no axis {dim}")
    if not 0 <= start <= stop <= t.shape[dim]:
        raise ValueError(f"{start}:{stop} is not within an axis of size {t.shape[dim]}")
    shape = (*t.shape[:dim], stop - start, *t.shape[dim + 1 :])
    return Tensor(t.storage, t.offset + start * t.strides[dim], shape, t.strides)
    # END SOLUTION


# %% runtime-strides-check
check("runtime.strides")

# %% runtime-strides-hints [markdown]
# <details><summary>Hint 1</summary>
#
# For `is_contiguous`, go from the last axis to the first. What must the last stride be? Given the last size,
# what must the stride before it be?
# </details>
# <details><summary>Hint 2</summary>
#
# `t` may already be a view, with any offset and strides. A slice leaves the strides alone: where is its first
# element, by the formula for a position?
# </details>
#
# **Look.** A slice of a transpose, made by your functions.

# %% demo-strides
if check.passed("runtime.strides"):
    display(show_layout(slice_dim(permute(Tensor.over(twelve, (3, 4)), (1, 0)), 0, 1, 3)))

# %% runtime-view-text [markdown]
# ## Task 7 · view
#
# A model splits a row of 512 numbers into 8 groups of 64, and later joins them again. `view(t, shape)` gives the
# same elements, in the same row-after-row order, under a new shape, and never copies. For a contiguous tensor
# that always works. For others it works exactly when some strides can describe the result, which is PyTorch's rule:
#
# 1. Leave out the axes of size 1. Two neighbouring axes belong to one **run** if the outer one steps over the
#    inner one exactly: `outer stride == inner size * inner stride`. A run acts like one long axis.
# 2. The new shape may split up each run in any way, but no new axis may take in parts of two runs.
#
# Take columns 0 to 3 of a 2 by 6 matrix: shape (2, 4), strides (6, 1). As 6 is not 4 * 1, it has two runs.
#
# ```
# 0 1 2 3 . .      (2, 2, 2) splits the second run, with strides (6, 2, 1)
# 6 7 8 9 . .      (8,) and (4, 2) would cross the gap between 3 and 6
# ```
#
# Raise `ValueError` if the view is impossible, a size is negative, or the number of elements differs. A tensor
# with no elements can take any shape that has a 0 in it, with any strides. A new axis of size 1 may have any stride.
# NumPy's `reshape` follows the same rule, so it is not allowed here.


# %% runtime-view
def view(t, shape):
    """About 25 lines."""
    # BEGIN SOLUTION
    shape = tuple(shape)
    if any(size < 0 for size in shape) or math.prod(shape) != t.numel:
        raise ValueError(f"shape {shape} does not hold the {t.numel} elements of shape {t.shape}")
    if t.numel == 0:
        return Tensor(t.storage, t.offset, shape, (1,) * len(shape))

    runs = []  # (elements, stride), outermost first
    for size, stride in zip(t.shape, t.strides, strict=True):
        if size == 1:
            continue
        if runs and runs[-1][1] == size * stride:
            size *= runs.pop()[0]
        runs.append((size, stride))

    strides = []
    left, step = 1, 1  # what remains of the run being split, and the stride of its next piece
    for size in reversed(shape):
        if left == 1 and runs:
            left, step = runs.pop()
        if left % size:
            raise ValueError(f"{t} cannot be viewed as {shape}. Make it contiguous first")
        strides.append(step)
        left, step = left // size, step * size
    return Tensor(t.storage, t.offset, shape, tuple(reversed(strides)))
    # END SOLUTION


# %% runtime-view-check
check("runtime.view")

# %% runtime-view-hints [markdown]
# <details><summary>Hint 1</summary>
#
# Half of the points are for contiguous tensors, so start there. Then work in two passes: first turn `t` into a
# list of runs, each with its number of elements and its innermost stride.
# </details>
# <details><summary>Hint 2</summary>
#
# In the second pass, go through the new shape from its last axis, carving each axis off the innermost run that is
# not used up. The axis takes the run's stride. What remains of the run has fewer elements and a longer stride. If a
# size does not divide what remains, the view is impossible.
# </details>

# %% runtime-copies-text [markdown]
# ## Task 8 · load, contiguous and to
#
# Sooner or later bytes do have to move: weights come in from a file, a kernel wants its rows unbroken, a result
# is needed on the host. Any tensor here may be a strided view, of any dtype, on any device.
#
# - **`load(t, array)`** writes a NumPy array's values into `t`'s elements, and touches no other part of the
#   storage. If their shapes or their dtypes differ, it raises `ValueError` and writes nothing.
# - **`contiguous(t)`** returns `t` itself if that is contiguous, and otherwise a contiguous copy on the same device.
# - **`to(t, device)`** returns `t` itself if it is on `device` already, and otherwise a contiguous copy there.
#
# Free any staging buffer that you allocate. These are your tools, with `runtime = t.storage.runtime`:
#
# | Expression | Gives |
# |---|---|
# | `t.storage.pointer + position * t.dtype.itemsize` | the pointer to an element |
# | `Tensor.empty(runtime, shape, dtype, device)` | a new contiguous tensor, which frees itself |
# | `array.tobytes()` | an array's elements, row after row |
# | `runtime.machine.host.write(address, data)` | bytes into host memory |
# | `np.ndindex(shape)` | every index of a shape, row after row |
#
# One `runtime.memcpy` for each element is fine. In the next notebook, a kernel does this job quickly.


# %% runtime-copies
def element_pointers(t):
    """A helper for the three below: a Pointer to each element of t, row after row. About 4 lines."""
    # BEGIN SOLUTION
    for index in np.ndindex(t.shape):
        position = t.offset + sum(i * stride for i, stride in zip(index, t.strides, strict=True))
        yield t.storage.pointer + position * t.dtype.itemsize
    # END SOLUTION


def load(t, array):
    """About 10 lines."""
    # BEGIN SOLUTION
    if array.shape != t.shape or array.dtype != t.dtype:
        raise ValueError(f"cannot load {array.dtype} of shape {array.shape} into {t}")
    runtime, itemsize = t.storage.runtime, t.dtype.itemsize
    staging = runtime.malloc_host(array.nbytes)
    runtime.machine.host.write(staging.address, array.tobytes())
    for number, pointer in enumerate(element_pointers(t)):
        runtime.memcpy(pointer, staging + number * itemsize, itemsize)
    runtime.free(staging)
    # END SOLUTION


def contiguous(t):
    """About 6 lines."""
    # BEGIN SOLUTION
    return t if is_contiguous(t) else copy_on(t.device, t)


def copy_on(device, t):
    copy = Tensor.empty(t.storage.runtime, t.shape, t.dtype, device)
    for dst, src in zip(element_pointers(copy), element_pointers(t), strict=True):
        t.storage.runtime.memcpy(dst, src, t.dtype.itemsize)
    return copy
    # END SOLUTION


def to(t, device):
    """Much like contiguous."""
    # BEGIN SOLUTION
    return t if t.device == device else copy_on(device, t)
    # END SOLUTION


# %% runtime-copies-check
check("runtime.copies")

# %% runtime-copies-hints [markdown]
# <details><summary>Hint 1</summary>
#
# `memcpy` copies between pointers, and a NumPy array has none. So `load` begins by putting the array's bytes in a
# buffer from `runtime.malloc_host`.
# </details>
# <details><summary>Hint 2</summary>
#
# `contiguous` and `to` differ only in when they copy, and where to. Walk the element pointers of the new tensor
# and of the old one side by side.
# </details>

# %% runtime-dispatch-text [markdown]
# ## Task 9 · Dispatch
#
# A model says `linear` once, but there is a different kernel for each chip, and each vendor has its own name for
# a 16-bit float: its **native type**. The **dispatcher** is the table in between. With it, a new chip is some new
# rows, and the model does not change. A device here is a kind of chip, so it has a name and not a number.
#
# ```python
# table = Dispatcher({"nvidia": {f32: "float", f16: "half"}, "metax": {f16: "__half"}})
# table.register("add", "nvidia", [f32, f16], my_add)
# table.call("add", "nvidia", f16, out, a, b)        # returns my_add("half", out, a, b)
# ```
#
# `register` raises `ValueError`, and adds nothing, if the device is unknown, has no native type for one of the
# dtypes, or already has this operator in one of them.
#
# With no kernel to run, `call` raises `DispatchError`. Its message should save the reader a search. Take the
# first thing that is missing, name it, and list what there is in its place:
#
# | Missing | List |
# |---|---|
# | the operator | all operators |
# | the device | the devices that have this operator |
# | the dtype | this operator's dtypes on this device |
#
# An error from inside a kernel, even a `KeyError`, passes through unchanged.


# %% runtime-dispatch
class Dispatcher:
    """Finds the kernel for an operator, a device and a dtype. About 25 lines in all."""

    def __init__(self, native_types):
        self.native_types = native_types  # {device: {dtype: native type}}
        # BEGIN SOLUTION
        self.kernels = {}  # {operator: {device: {dtype: kernel}}}
        # END SOLUTION

    def register(self, op, device, dtypes, kernel):
        # BEGIN SOLUTION
        for dtype in dtypes:
            if dtype not in self.native_types.get(device, {}):
                raise ValueError(f"{device} has no native type for {dtype}")
            if dtype in self.kernels.get(op, {}).get(device, {}):
                raise ValueError(f"{op} on {device} already has a kernel for {dtype}")
        for dtype in dtypes:
            self.kernels.setdefault(op, {}).setdefault(device, {})[dtype] = kernel
        # END SOLUTION

    def call(self, op, device, dtype, *args):
        """Return kernel(native type, *args)."""
        # BEGIN SOLUTION
        found = self.kernels
        for what, key in [("operator", op), ("device", device), ("dtype", dtype)]:
            if key not in found:
                available = ", ".join(map(str, found)) or "none"
                raise DispatchError(f"cannot run {op}: no {what} {key}. Available: {available}")
            found = found[key]
        return found(self.native_types[device][dtype], *args)
        # END SOLUTION


# %% runtime-dispatch-check
check("runtime.dispatch")

# %% runtime-dispatch-hints [markdown]
# <details><summary>Hint 1</summary>
#
# With dictionaries nested in the order operator, device, dtype, the list for each error is just the keys of the
# level where the search stopped. `str(f16)` is `"f16"`.
# </details>
# <details><summary>Hint 2</summary>
#
# Check every dtype before you add the first. And find the kernel before you call it, not inside the same `try`.
# </details>

# %% encode-text [markdown]
# ## Task 10 · Weights onto a device
#
# Now the parts meet, and this time they are all yours. The next cell is given: `encode` turns an f32 array into
# the bytes of any dtype, with your dispatcher and your casts.


# %% encode
def encode(array, dtype):
    """The bytes of an f32 array, converted to dtype."""

    def kernel_for(convert):
        return lambda native, patterns: np.array([convert(bits) for bits in patterns], native).tobytes()

    table = Dispatcher({"cpu": {f32: np.uint32, f16: np.uint16, bf16: np.uint16}})
    for kind, convert in [(f32, int), (f16, f32_to_f16), (bf16, f32_to_bf16)]:
        table.register("encode", "cpu", [kind], kernel_for(convert))
    return table.call("encode", "cpu", dtype, array.ravel().view(np.uint32).tolist())


# %% runtime-upload-text [markdown]
# Write what a program does when it loads a model. For each array: encode it, put the bytes in a staging buffer,
# allocate the same number of bytes from `pool`, which is a `CachingAllocator`, and queue **one** copy on `stream`.
# Wait for the stream **once**, after all the copies are queued. Leave no staging buffer allocated.
#
# `Tensor.over(Storage(runtime, pointer, dtype, array.size), array.shape)` is the contiguous tensor at a pointer.
#
# The check then takes your tensors through random chains of your `permute`, `slice_dim`, `view`, `contiguous`, `to`
# and `load`, and compares each step with PyTorch: the values, what is shared, and what is refused.


# %% runtime-upload
def upload(arrays, dtype, runtime, pool, stream):
    """From a list of f32 NumPy arrays to a list of tensors of dtype, ready on the device. About 14 lines."""
    # BEGIN SOLUTION
    tensors, buffers = [], []
    for array in arrays:
        data = encode(array, dtype)
        staging = runtime.malloc_host(len(data))
        runtime.machine.host.write(staging.address, data)
        pointer = pool.allocate(len(data))
        stream.memcpy_async(pointer, staging, len(data))
        buffers.append(staging)
        tensors.append(Tensor.over(Storage(runtime, pointer, dtype, array.size), array.shape))
    stream.synchronize()
    for staging in buffers:
        runtime.free(staging)
    return tensors
    # END SOLUTION


# %% runtime-upload-check
check("runtime.upload")

# %% runtime-upload-hints [markdown]
# <details><summary>Hint</summary>
#
# When does a queued copy read its source? Until then, that staging buffer can be neither freed nor used again.
# </details>
#
# **Look.** A weight matrix goes to device 0 in bf16. Its transpose crosses to device 1, and comes home.

# %% demo-round-trip
if check.passed("runtime.upload"):
    runtime = Runtime(Machine(devices=2))
    weights = np.array([[0.1, 0.2, 0.3], [1000.5, 2000.5, 3000.5]], np.float32)
    (on_device,) = upload([weights], bf16, runtime, CachingAllocator(runtime), Stream(runtime))
    home = to(to(permute(on_device, (1, 0)), 1), HOST)
    data = runtime.machine.host.read(home.storage.pointer.address, home.numel * bf16.itemsize)
    print(np.frombuffer(data, bf16).astype(np.float32).reshape(home.shape))
    print(len(runtime.machine.transfers), "transfers. How few would it take if `to` copied whole runs?")

# %% closing [markdown]
# You can now put numbers on a device and look at them from any side. In `2-ops` you compute with them.

# %% demo-summary
check.summary("1-runtime")
