"""The lesson's last task: weights reach a device, and are then viewed and copied, all on the student's answers."""

import math
from collections.abc import Iterator

from opbook.core.draws import Rng, between
from opbook.core.dtypes import DTYPES, f32
from opbook.runners.runtime_probes import ramp
from opgrader.judging.script import Cause, Script
from opgrader.tasks.runtime import layouts
from opgrader.tasks.runtime.allocator import round_up
from opgrader.tasks.runtime.copies import PLACES
from opgrader.tasks.runtime.layouts import Tensor, numbered
from opgrader.tasks.runtime.scripted import scripted

EARLIER = "this runs on all of your earlier answers. If one of their checks fails, mend that first."
FREED: Cause = {
    "dangling-on-host": "a staging buffer must live until synchronize: the copy has not read it before then.",
    "overrun": "buffers and copies are sized in bytes, as len(encode(...)), not in elements.",
    "": EARLIER,
}
QUEUED = "queue one copy on the stream for each array."
STALE = (
    "the device does not hold the values. A queued copy happens at synchronize, so every array needs a staging "
    "buffer of its own until then. If that is so, see whether the checks of your casts pass."
)


def start(group: str, device: int) -> Script:
    return Script(
        group,
        f"machine = Machine(); runtime = Runtime(machine); runtime.set_device({device})",
        "pool = CachingAllocator(runtime, alignment=64); stream = Spy(Stream(runtime), machine)",
    )


def uploaded(rng: Rng, dtype: str, count: int) -> Script:
    device = between(rng, 0, 1)
    script = start("upload", device)
    ramps = [
        (round(rng.uniform(-3, 3), 3), round(rng.uniform(0.1, 1), 3), layouts.random_shape(rng)) for _ in range(count)
    ]
    script.do(f"arrays = [{', '.join(f'ramp({a}, {b}, {shape}, f32)' for a, b, shape in ramps)}]")
    script.do(f"tensors = upload(arrays, {dtype}, runtime, pool, stream)", FREED)
    script.expect("[t.shape for t in tensors]", [shape for *_, shape in ramps])
    script.expect(f"[(t.device, t.dtype == {dtype}) for t in tensors]", [(device, True)] * count)
    counts = [math.prod(shape) for *_, shape in ramps]
    script.expect("[t.storage.size for t in tensors]", counts, "a Storage's size counts elements, not bytes.")
    script.expect("stream.calls.count('memcpy_async')", count, QUEUED)
    script.expect("stream.calls.count('synchronize')", 1, "wait for the stream once, after all the copies are queued.")
    for number, arguments in enumerate(ramps):
        want = ramp(*arguments, f32).astype(DTYPES[dtype].dtype).astype(float)
        script.expect(f"values(tensors[{number}])", want.ravel(), STALE)
    sizes = [count * DTYPES[dtype].itemsize for count in counts]
    script.expect(
        "pool.in_use", sum(round_up(size, 64) for size in sizes), "take exactly the encoded bytes from the pool."
    )
    script.expect("stream.uploads_not_queued()", 0, QUEUED)
    script.expect("bytes_used(machine)[0]", 0, "the staging buffers are never freed.")
    return script


def move(rng: Rng, script: Script, t: Tensor, place: str, dtype: str) -> tuple[Tensor, str]:
    """Adds one random operation on the script's `t`, and returns PyTorch's result and where it is."""
    choice = rng.choice(["permute", "slice", "view", "contiguous", "to", "load"], p=[0.2, 0.2, 0.3, 0.1, 0.1, 0.1])
    if choice == "permute":
        script.do(f"t = permute(t, {(order := layouts.random_order(rng, t))})", EARLIER)
        return t.permute(order), place
    if choice == "slice":
        script.do(f"t = slice_dim(t, {', '.join(map(str, bounds := layouts.random_bounds(rng, t)))})", EARLIER)
        return layouts.sliced(t, *bounds), place
    if choice == "view":
        if (result := layouts.viewed(t, shape := layouts.random_regrouping(rng, t))) is None:
            script.refuse(f"view(t, {shape})", EARLIER)
            return t, place
        script.do(f"t = view(t, {shape})", EARLIER)
        return result, place
    if choice == "contiguous":
        script.do("t = contiguous(t)", EARLIER)
        return t.contiguous(), place
    if choice == "to":
        script.do(f"t = to(t, {(to := str(rng.choice(PLACES)))})", EARLIER)
        return (t if to == place else t.contiguous().clone()), to
    script.do(f"load(t, ramp({(first := -between(rng, 1, 100))}, -1, {tuple(t.shape)}, {dtype}))", EARLIER)
    return t.copy_(first - numbered(*t.shape)), place


def chain(rng: Rng, dtype: str) -> Script:
    script, place = start("chains", 1), "1"
    first = t = numbered(*layouts.random_shape(rng))
    script.do(f"first = t = upload([ramp(0, 1, {tuple(t.shape)}, f32)], {dtype}, runtime, pool, stream)[0]", FREED)
    script.expect("values(t)", t.flatten().tolist(), STALE)
    script.expect("stream.uploads_not_queued()", 0, QUEUED)
    for _ in range(between(rng, 4, 9)):
        t, place = move(rng, script, t, place, dtype)
        shares = t.untyped_storage().data_ptr() == first.untyped_storage().data_ptr()
        facts = [t.shape, t.is_contiguous(), shares, True]
        script.expect(f"[t.shape, is_contiguous(t), t.storage is first.storage, t.device == {place}]", facts, EARLIER)
        script.expect("values(t)", t.flatten().tolist(), EARLIER)
    script.expect("values(first)", first.flatten().tolist(), EARLIER)
    return script


def scripts(rng: Rng) -> Iterator[Script]:
    for dtype in DTYPES:
        yield from (uploaded(rng, dtype, count) for count in (1, 2, 4))
        yield from (chain(rng, dtype) for _ in range(15))


TASK = scripted(
    id="runtime.upload",
    points=4,
    names=("upload",),
    needs=(
        "Runtime",
        "Stream",
        "CachingAllocator",
        "is_contiguous",
        "permute",
        "slice_dim",
        "view",
        "load",
        "contiguous",
        "to",
    ),
    scripts=scripts,
    own_runtime=True,
)
