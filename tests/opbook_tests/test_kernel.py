"""The kernel language, compiled."""

import gc
import inspect
import math
import os
import subprocess
import sys
import weakref

import numba
import numpy as np
import pytest

import opbook
from opbook import Fault, bf16, cast, f16, f32, kernel, prange
from opbook.core.dtypes import bits
from opbook.devices.cpu.program import program

pytestmark = pytest.mark.slow


@kernel
def convert(out, x):
    for i in prange(len(x)):
        out[i] = cast(out, f32(x[i]))


def converted(x, dtype):
    out = np.zeros(len(x), dtype)
    convert.fast(out, x)
    return out


def assert_converts_as_numpy_does(half):
    with np.errstate(all="ignore"):
        every = np.arange(1 << 16, dtype=np.uint16).view(half)
        wide = every.astype(f32)
        ties = ((wide[:-1].astype(float) + wide[1:]) / 2).astype(f32)
        anything = np.random.default_rng(0).integers(1 << 32, size=100_000, dtype=np.uint32).view(f32)
        limits = np.array([65519.996, 65520, 3.4e38], f32)
        values = np.concatenate([wide, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), anything, limits])
        for got, expected in [(converted(every, f32), wide), (converted(values, half), values.astype(half))]:
            assert ((bits(got) == bits(expected)) | (np.isnan(got) & np.isnan(expected))).all()


@pytest.mark.parametrize("half", [f16, bf16], ids=str)
def test_every_half_value_and_tie_converts_as_numpy_does(half):
    assert_converts_as_numpy_does(half)


def in_new_process(code, **environment):
    prelude = f"import runpy; globals().update(runpy.run_path({__file__!r}))\n"
    subprocess.run([sys.executable, "-c", prelude + code], env=os.environ | environment, check=True)


def test_f16_on_a_processor_with_no_instruction_for_it():
    in_new_process("assert_converts_as_numpy_does(f16)", NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")


def test_exp_is_within_one_step_of_f32():
    @kernel
    def exp(out, x):
        for i in range(len(x)):
            out[i] = math.exp(x[i])

    x = np.append(np.linspace(-110, 95, 200_001), [0, np.inf, -np.inf, np.nan, 1e30, -1e30]).astype(f32)
    out = np.zeros_like(x)
    exp.fast(out, x)
    with np.errstate(over="ignore"):
        expected = np.exp(x.astype(float)).astype(f32)
    assert np.array_equal(np.isnan(out), np.isnan(x))
    assert np.abs(bits(out).astype(int) - bits(expected))[~np.isnan(x)].max() <= 1


@kernel
def fetch(x, i, j):
    return f32(x[i, j])  # the line that reads


@kernel
def gather(out, x, rows, column):
    for i in prange(len(rows)):
        out[i] = cast(out, fetch(x, rows[i], column))


def line_of(function, text):
    lines, first = inspect.getsourcelines(function.function)
    return first + next(number for number, line in enumerate(lines) if text in line)


@pytest.mark.parametrize("how", ["__call__", "python"])
@pytest.mark.parametrize(
    ("row", "column", "says"),
    [(3, 0, "3 is outside axis 0"), (-1, 0, "negative"), (0, 2, "axis 1"), (1 << 40, 0, "axis 0")],
)
def test_a_bad_index_in_a_helper_on_any_thread_names_its_line(how, row, column, says):
    rows, x, out = np.zeros(1000, np.int64), np.ones((3, 2), bf16), np.zeros(1000, bf16)
    rows[900] = row
    with pytest.raises(Fault, match=says) as caught:
        getattr(gather, how)(out, x, rows, column)
    assert (caught.value.kind, caught.value.line) == ("out-of-bounds", line_of(fetch, "the line that reads"))
    gather(out, x, 0 * rows, 0)
    assert (out == 1).all()


@kernel
def poke(x, form, at):
    scratch = [0.0, 0.0]
    if form == 0:
        x[0][at] = 1
    elif form == 1:
        x[:, at] = 1
    elif form == 2:
        x[..., at] += 1
    elif form == 3:
        x.ravel()[at + 2] = 1
    elif form == 4:
        scratch[at] = 1
    elif form == 5:
        index = 0, at
        x[index] = 1
    elif form == 6:
        x.flat[at + 2] = 1
    elif at == 2:
        x[0, 0] = x[2][0]


@pytest.mark.parametrize("form", range(8))
def test_every_way_to_index_is_checked(form):
    memory = np.zeros((4, 2))
    poke(memory[:2], form, 1)
    with pytest.raises(Fault, match="out-of-bounds"):
        poke(memory[:2], form, 2)
    assert not memory[2:].any()


@kernel
def mark(row):
    for j in prange(1, len(row), 3):
        row[j] = max(j - 2, 0)


@kernel
def mark_rows(x):
    for i in numba.prange(len(x) - 1):
        mark(x[i])
    mark(x[len(x) - 1])


def assert_nested_threads_work():
    x = np.full((3, 8), 9)
    mark_rows(x)
    assert x.tolist() == [[9, 0, 9, 9, 2, 9, 9, 5]] * 3


def test_prange_nests_and_takes_a_step_under_the_plainest_threading_layer():
    in_new_process("assert_nested_threads_work()", NUMBA_THREADING_LAYER="workqueue")


def test_a_kernel_typed_at_a_bare_prompt_runs():
    in_new_process(
        "@kernel\ndef twice(out, x):\n    for i in prange(len(x)): out[i] = cast(out, 2 * fetch(x, i, 0))\n"
        "out = np.zeros(2, f16); twice(out, np.ones((2, 1), f16)); assert out.tolist() == [2, 2]"
    )


def scaling(factor, helper):
    @kernel
    def scale(x):
        x[0] = factor * helper(opbook.f32(x[0]))

    return scale


def test_only_a_change_compiles_again():
    @numba.njit
    def same(value):
        return value

    @kernel
    def negated(value):
        return -value

    assert program(scaling(2, same), True) is program(scaling(2, same), True)
    for factor, helper, expected in [(2, same, 2), (3, same, 3), (3, negated, -3)]:
        x = np.ones(1, f32)
        scaling(factor, helper)(x)
        assert x[0] == expected


def test_a_loop_that_numba_cannot_thread_runs_on_one_and_says_so():
    @kernel
    def halve(x):
        total = 64
        for _ in prange(len(x)):
            total //= 2
        return total

    with pytest.warns(UserWarning, match="halve runs on one thread"):
        assert halve(np.zeros(3)) == 8


@kernel
def count(low, high):
    return 1 if high - low == 1 else count(low, (low + high) // 2) + count((low + high) // 2, high)


def test_recursion_in_code_that_belongs_to_no_imported_module(monkeypatch):
    @kernel
    def start(n):
        return count(0, n)

    monkeypatch.setitem(globals(), "__name__", "nowhere")
    assert start(9) == 9


def plain(value):
    return value


@kernel
def calls_plain(x):
    x[0] = cast(x, plain(1))


@kernel
def misspelt(x):
    x[0] = cast(x, lenght)  # noqa: F821


@kernel
def whole_arrays(x):
    x += x


@kernel
def widens_an_array(x):
    f32(x)


@kernel
def too_many_indices(x):
    x[0, 0] = x[0]


@kernel
def compares_halves(x):
    return x[0] > x[1]


@kernel
def narrows_by_name(x):
    x[0] = f16(1)


@kernel
def counts_down(x):
    return list(reversed(range(3)))


@kernel
def uses_prod(x):
    return math.prod(x.shape)


@kernel
def uses_a_generator(x):
    return sum(f32(value) for value in x)


@kernel
def mixes_in_a_helper(x):
    compares_halves(x)


@pytest.mark.parametrize(
    ("wrong", "says"),
    [
        (calls_plain, "if it has @kernel"),
        (misspelt, "lenght is not defined"),
        (whole_arrays, "16-bit arrays have no arithmetic"),
        (widens_an_array, "one element"),
        (too_many_indices, "more indices"),
        (compares_halves, "not widened"),
        (narrows_by_name, "with cast"),
        (counts_down, "Count down"),
        (uses_prod, "math.prod does not compile"),
        (uses_a_generator, "generator"),
        (mixes_in_a_helper, "not widened"),
    ],
)
def test_compile_errors_are_one_sentence_and_a_line(wrong, says):
    with pytest.raises(Fault, match=says) as caught:
        wrong(np.zeros(2, f16))
    culprit = compares_halves if wrong is mixes_in_a_helper else wrong
    assert (caught.value.kind, caught.value.line) == ("compile", line_of(culprit, "def ") + 1)


@pytest.mark.parametrize(("arguments", "says"), [((), "missing"), (([1.0],), "list"), ((f16(1),), r"pass f32")])
def test_wrong_arguments_are_explained(arguments, says):
    with pytest.raises(Fault, match=says):
        mark(*arguments)


def test_a_compiled_kernel_does_not_keep_the_notebooks_other_variables_alive():
    @kernel
    def double(x):
        return 2 * x[0]

    globals()["model"] = np.ones(3)
    dropped = weakref.ref(globals()["model"])
    assert double(np.ones(1)) == double.fast(np.ones(1)) == double.python(np.ones(1)) == 2
    del globals()["model"]
    gc.collect()
    assert dropped() is None
