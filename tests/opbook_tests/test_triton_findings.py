"""What the Triton simulator finds, and the usual idioms in which it must find nothing."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("triton")

from opbook import Fault
from opbook.devices.triton import blocks, driver
from opbook.devices.triton.device_tensors import Tensor
from opbook.devices.triton.gpu import Gpu
from opbook.devices.triton.watcher import Watcher
from triton_kernels import called, defined, kernel, only_ttir, run  # noqa: F401

quickly = pytest.mark.usefixtures("only_ttir")

X = np.arange(16, dtype=np.float32)
MASKED = "m = i < 10\na = tl.load(x + i, mask=m)\n"
ASM = "tl.inline_asm_elementwise('add.f32 $0, $1, $1;', '=r,r', [tl.load(x + i)], tl.float32, True, 1)"
BYTE_ON = "(x.to(tl.pointer_type(tl.int8)) + 1).to(tl.pointer_type(tl.float32))"


def fault_of(body, **options):
    with pytest.raises(Fault) as raised:
        run(body, X, X, **options)
    return raised.value


@quickly
@pytest.mark.parametrize(
    ("body", "programs", "kind", "says", "code"),
    [
        ("tl.store(out + i, tl.load(x + i + 1))", 1, "out-of-bounds", "element 16 of x", "tl.load"),
        ("tl.store(out + i - p, 0, mask=i < 1)", 2, "out-of-bounds", "program 1 stores element -1", "tl.store"),
        ("tl.store(out + i, tl.gather(i, i + 1, 0))", 1, "out-of-bounds", "tl.gather", "tl.gather"),
        ("tl.store(out, tl.load(p.to(tl.int64).to(out.dtype)))", 1, "out-of-bounds", "in no tensor", "tl.load"),
        (f"tl.store(out, tl.load({BYTE_ON}))", 1, "misaligned", "4 bytes", "tl.load"),
        ("tl.store(x + i, 0)", 1, "input-modified", "x[0]", "tl.store"),
        ("tl.store(out + i, p)", 2, "race", "any order", "tl.store"),
        ("tl.store(out + i // 2, i)", 1, "race", "several lanes", "tl.store"),
        ("tl.store(out + i, 0, mask=p == 0)\ntl.atomic_add(out + i, 1)", 2, "race", "updates", "atomic_add"),
        (MASKED + "tl.store(out + i, tl.sum(a * m))", 1, "uninitialized", "masked off", "a = "),
        (MASKED + "tl.store(out + i, tl.load(x + a.to(tl.int32)))", 1, "uninitialized", "the address", "a = "),
        (MASKED + "tl.store(out + i, 1, mask=a > 0)", 1, "uninitialized", "the mask", "a = "),
        (MASKED + "if tl.max(a) > 0:\n  tl.store(out, 1)", 1, "uninitialized", "the condition", "a = "),
        (MASKED + "tl.store(out + i, tl.flip(a, 0), mask=m)", 1, "uninitialized", "out[0]", "a = "),
        ("tl.atomic_add(out + i, 1)", 1, "uninitialized", "before anything is stored", "atomic_add"),
        ("tl.store(out + i, 1)", 0, "launch", "no program", ""),
        ("tl.store(out + i, 1)", 1.5, "launch", "triton.cdiv", ""),
        ("tl.store(out + i, nothing)", 1, "compile", "nothing is not defined", "nothing"),
        (f"tl.store(out + i, {ASM})", 1, "unsupported", "inline assembly", "inline_asm"),
        ("tl.store(out + i, libdevice.j0(tl.load(x + i)))", 1, "unsupported", "j0", "j0"),
    ],
)
def test_a_finding_has_its_line(body, programs, kind, says, code):
    fault = fault_of(body, grid=(programs,))
    assert fault.kind == kind and says in fault.message and code in fault.code


@quickly
@pytest.mark.parametrize(
    "value",
    [
        "tl.sum(tl.where(m, a, 0))",
        "tl.where(m, tl.cumsum(a, 0), 0)",
        "tl.where(i > 5, tl.flip(a, 0), 0)",
        "tl.where(m & (a > 3), 1, 0)",
        "tl.sum(a.to(tl.int32) * m)",
        "tl.load(x + a.to(tl.int32), mask=m, other=0)",
        "tl.gather(a, i // 2, 0)",
        "tl.histogram(a.to(tl.int32), 16, m)",
        "tl.where(m, tl.sum(tl.dot(a[:, None] + i[None, :], tl.full((16, 16), 1, tl.float32)), 1), 0)",
    ],
)
def test_an_undefined_value_that_is_dropped_is_no_finding(value):
    run(f"{MASKED}tl.store(out + i, {value})", X, X)


@quickly
def test_scratch_may_hold_an_undefined_value_until_it_reaches_an_output():
    first, second = (
        kernel(MASKED + "tl.store(out + i, a)"),
        kernel("tl.store(out + i, tl.load(x + i % y))", "out, x, y"),
    )

    def launcher(out, x, read):
        first[(1,)](scratch := x.new_empty(16), x)
        second[(1,)](out, scratch.clone(), read)

    called(launcher, X, X, 10)
    with pytest.raises(Fault, match=r"out\[10\].*masked off"):
        called(launcher, X, X, 11)


@quickly
@pytest.mark.parametrize(
    ("body", "kind", "says"),
    [
        ("tl.atomic_add(x, 1)\nwhile tl.atomic_add(x, 0) < 2:\n  pass", "unsupported", "no later one"),
        ("while tl.atomic_cas(x, 0, 1) == 1:\n  pass", "timeout", "for ever"),
    ],
)
def test_a_wait_that_cannot_end_is_found_at_once(body, kind, says):
    made = kernel(body)
    with pytest.raises(Fault, match=f"(?s){kind}.*{says}.*while"):
        called(lambda out: made[(2,)](out, out.new_zeros(1)), X.astype(np.int32))


@quickly
def test_a_relaxed_lock_orders_nothing():
    made = kernel("""
        while tl.atomic_cas(x, 0, 1, sem="relaxed") == 1:
            pass
        tl.store(out + i, p)
        tl.atomic_xchg(x, 0)
    """)
    with pytest.raises(Fault, match="race"):
        called(lambda out: made[(2,)](out, out.new_zeros(1)), X.astype(np.int32))


@quickly
def test_a_loop_with_no_end_runs_out_of_time():
    assert fault_of("for k in range(0, 4, p):\n  tl.store(out + i, 1)", gpu=Gpu(0.05)).kind == "timeout"


@quickly
def test_an_assertion_counts_only_in_debug_mode():
    run(body := "tl.device_assert(i < 3, 'small')\ntl.store(out + i, 1)", X, X)
    assert "small" in fault_of(body, debug=True).message


@quickly
def test_an_error_of_the_simulators_own_is_a_finding_at_the_line(monkeypatch):
    monkeypatch.setitem(blocks.OPERATIONS, "tt.gather", lambda *_: [][0])
    fault = fault_of("tl.store(out + i, tl.gather(i, i // 2, 0))")
    assert fault.kind == "unsupported" and "tl.gather" in fault.code


def test_a_refusal_by_ptxas_gives_its_reason_and_not_the_ptx(capsys):
    fault = fault_of("tl.store(out, tl.load(x, cache_modifier='.cg', eviction_policy='evict_last'))")
    assert fault.kind == "compile" and ".cg" in fault.message and not capsys.readouterr().out


def test_a_kernels_name_must_be_ascii():
    made = defined("@triton.jit\ndef 核(out):\n    pass\n")["核"]
    with pytest.raises(Fault, match="ASCII"):
        called(made[(1,)], X)


class InBatches(Watcher):
    def __init__(self, size):
        self.size = size

    def batches(self, kernel, grid, storages, most):
        return super().batches(kernel, grid, storages, self.size)


KINDS = ("load", "store", "atomic")
SCRIPTED = kernel("""
    for step in range(3):
        kind, at = tl.load(x + 6 * p + 2 * step), tl.load(x + 6 * p + 2 * step + 1)
        if kind == 0:
            tl.store(out + 8 + p, tl.load(out + at))
        elif kind == 1:
            tl.store(out + at, p)
        else:
            tl.atomic_add(out + at, 1)
""")
STEPS = st.lists(st.tuples(st.sampled_from([0, 0, 0, 1, 2]), st.integers(0, 7)), min_size=3, max_size=3)


@given(st.lists(STEPS, min_size=2, max_size=4), st.integers(1, 4))
def test_a_race_is_found_exactly_when_two_programs_conflict(programs, batch):
    pairs = (pair for two in itertools.combinations(programs, 2) for pair in itertools.product(*two))
    conflicts = any(a == b and (one != other or KINDS[one] == "store") for (one, a), (other, b) in pairs)
    script, gpu = np.array(programs, np.int32), Gpu(watcher=InBatches(batch))
    try:
        called(lambda out, x: SCRIPTED[(len(x),)](out.zero_(), x), X, script, gpu=gpu)
    except Fault as fault:
        assert fault.kind == "race" and conflicts
    else:
        assert not conflicts


@quickly
@pytest.mark.parametrize("store", [lambda out: kernel("tl.store(out + i, 1)", "out")[(1,)](out), Tensor.zero_])
def test_an_output_cannot_be_stored_once_its_call_has_returned(store):
    kept, made = [], kernel("tl.store(out + i, 2)", "out")
    result = called(lambda out: (kept.append(out), made[(1,)](out)), X)
    with pytest.raises(Fault, match="a call that has returned"), driver.simulating():
        store(kept[0])
    assert (result == 2).all()


@quickly
def test_a_launch_within_a_launch_is_refused():
    kept, made = [], kernel("tl.store(out + i, 2)", "out")

    class Interrupted(Watcher):
        def ran(self, *_):
            made[(1,)](kept[0])

    with pytest.raises(Fault, match="while another is being simulated"):
        called(lambda out: (kept.append(out), made[(1,)](out)), X, gpu=Gpu(10, Interrupted()))
