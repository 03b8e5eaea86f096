"""The rules of Triton's time model."""

import numpy as np
import pytest

pytest.importorskip("triton")

from opbook.devices.cuda.counters import SECTOR
from opbook.devices.cuda.timing import L2_BYTES
from opbook.devices.triton.gpu import Gpu
from opbook.devices.triton.l2 import L2
from opbook.devices.triton.memory import Storage
from opbook.devices.triton.meter import Meter
from opbook.runners.triton import call
from triton_kernels import called, defined, kernel

X = np.ones(1 << 20, np.float32)
COPY = kernel("at = p * 1024 + tl.arange(0, 1024)\ntl.store(out + at, tl.load(x + at * y % 1048576))", "out, x, y")


def profile_of(launcher):
    called(launcher, X, X, gpu=Gpu(watcher=(meter := Meter())))
    return meter.profile()


def test_a_sector_stays_in_the_l2_until_a_whole_cache_has_come_after_it():
    cache, storage, sectors = L2(), Storage(X, "input"), np.array([0, 1, 1, 2])
    assert [cache.misses(storage, sectors), cache.misses(storage, sectors)] == [3, 0]
    cache.pass_over(L2_BYTES // SECTOR)
    assert cache.misses(storage, sectors[:1]) == 0
    cache.pass_over(1)
    assert cache.misses(storage, sectors) == 2


def test_a_second_launch_finds_its_data_in_the_l2():
    once = profile_of(lambda out, x: COPY[(1024,)](out, x, 1)).us
    assert once < profile_of(lambda out, x: [COPY[(1024,)](out, x, 1) for _ in range(2)]).us < 2 * once


def test_scattered_loads_cost_more():
    near, far = (profile_of(lambda out, x, step=step: COPY[(1024,)](out, x, step)).us for step in (1, 9))
    assert far > 1.2 * near


def test_a_launchers_copy_is_charged():
    plain = profile_of(lambda out, x: COPY[(1024,)](out, x, 1)).us
    assert profile_of(lambda out, x: COPY[(1024,)](out, x.clone(), 1)).us > plain


def test_autotune_takes_the_fastest_and_its_trials_are_undone_and_free():
    tuned = defined("""
        @triton.autotune([triton.Config({"B": 32}), triton.Config({"B": 1024})], [])
        @triton.jit
        def kernel(out, B: tl.constexpr):
            at = tl.program_id(0) * B + tl.arange(0, B)
            tl.store(out + at, tl.load(out + at) + 1)
    """)["kernel"]
    gpu = Gpu(watcher=(meter := Meter()))
    assert (called(lambda out: tuned[lambda meta: (X.size // meta["B"],)](out.zero_()), X, gpu=gpu) == 1).all()
    assert meter.profile().us == profile_of(lambda out, _: tuned.fn[(1024,)](out.zero_(), 1024)).us


def test_a_sample_notes_what_the_first_waves_store():
    out, x = Storage(np.zeros(1 << 22, np.float32), "output", "out"), np.arange(X.size, dtype=np.float32)
    meter = Meter(out)
    call(lambda out, x: COPY[(4096,)](out, x, 1), {"out": out}, {"x": x}, Gpu(watcher=meter))
    elements, values = map(np.concatenate, zip(*meter.sample, strict=True))
    assert 0 < len(elements) < out.array.size and (values == elements % X.size).all()
    assert meter.coverage == 1 and not out.array.any()


@pytest.mark.parametrize("seed", [0, 29])
def test_a_persistent_kernel_whose_last_programs_are_idle_covers_its_output(seed, monkeypatch):
    monkeypatch.setattr("opbook.devices.triton.meter._SAMPLED_ELEMENTS", 28 * 16)
    in_runs = kernel("for t in range(p * 10, min(p * 10 + 10, 270)):\n    tl.store(out + t * 16 + i, 1.0)", "out")
    meter = Meter(out := Storage(np.empty(270 * 16, np.float32), "output", "out"), seed)
    call(lambda out: in_runs[(30,)](out), {"out": out}, {}, Gpu(watcher=meter))
    assert meter.of_one_program and meter.coverage >= 0.75
