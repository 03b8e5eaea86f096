"""Register tiles, and the tuned model that is built on them."""

import os
import platform
import re
import subprocess
import sys
from functools import partial

import gguf
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llvmlite import binding as llvm
from llvmlite import ir

from opbook import Fault, bf16, f16, f32, kernel, tile, tile_dot, tile_fma, tile_store
from opbook.devices.cpu import dots, tiles
from opgrader.notebooks.lessons import SERVING, solutions


@kernel
def two_by_two(out, x, weight, i, j, steps):
    sums = tile(2, 2)
    for p in range(steps):
        sums = tile_dot(sums, x, i, weight, j, p)
    tile_store(out, i, j, tile_fma(sums, tile(sums), sums))


def operands(layout, rng):
    """x, the packed weight and the plain one. All are small whole numbers, so that every sum is exact."""
    x, plain = rng.integers(-127, 128, (3, 64)), rng.integers(-127, 128, (48, 64))
    x[1], plain[16], plain[17] = 127, 127, -127  # the most that 16 bits must hold on the way
    if layout in ("q8", "q4"):
        plain = plain if layout == "q8" else (plain + 128) // 16 - 8
        steps = plain.reshape(3, 16, 2, 8, 4).transpose(0, 2, 3, 1, 4)
        steps = (
            steps.astype("i1") if layout == "q8" else (steps[:, :, :4] + 8 + 16 * (steps[:, :, 4:] + 8)).astype("u1")
        )
        return x.astype("i1"), steps.copy(), plain
    x_dtype, dtype, *pairs = layout
    return (
        x.astype(f32).astype(x_dtype),
        plain.reshape(3, 16, -1, *pairs).swapaxes(1, 2).astype(f32).astype(dtype).copy(),
        plain,
    )


LAYOUTS = [(f32, f32), (f32, f16), (f32, bf16), (f32, bf16, 2), (bf16, bf16, 2), "q8", "q4"]


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_every_build_gives_the_exact_product(layout):
    x, weight, plain = operands(layout, np.random.default_rng(0))
    right = np.zeros((3, 48))
    right[1:, 16:] = x[1:].astype(float) @ plain[16:].T
    for build in (two_by_two.python, two_by_two, two_by_two.fast):
        build(out := np.zeros((3, 48), f32), x, weight, 1, 1, weight.shape[1])
        np.testing.assert_array_equal(out, right)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("columns", "i", "j", "steps"), [(48, 2, 0, 1), (48, -1, 0, 1), (48, 0, 2, 1), (48, 0, 0, 3), (47, 0, 1, 1)]
)
def test_a_tile_that_leaves_an_array_is_caught(columns, i, j, steps):
    x, weight, _ = operands("q8", np.random.default_rng(0))
    with pytest.raises(Fault) as caught:
        two_by_two(np.zeros((3, columns), f32), x, weight, i, j, steps)
    assert caught.value.args[0] == "out-of-bounds"


def in_another_process(code, **environment):
    start = f"import runpy; globals().update(runpy.run_path({__file__!r})); "
    done = subprocess.run(
        [sys.executable, "-c", start + code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def try_every_layout():
    for layout in LAYOUTS:
        test_every_build_gives_the_exact_product(layout)


@pytest.mark.exhaustive
def test_a_processor_with_no_such_instructions_gets_the_same_products(tmp_path):
    in_another_process(
        "try_every_layout()", NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="", OPBOOK_CACHE=str(tmp_path)
    )


def emulate(*features):
    """The dot products as the vendors' manuals define them, in IR that any processor runs."""
    call = dots.Vectors.call

    def emulated(v, name, result, *arguments):
        if "vpdpbusd" not in name and "dpbf16ps" not in name:
            return call(v, name, result, *arguments)
        b, words, total = v.b, ir.VectorType(dots.I32, result.count), arguments[0]
        first, second = (b.bitcast(argument, words) for argument in arguments[1:])
        for high in (1, 0) if "bf16" in name else ():
            total = v.fma(v.half_of(first, high), v.half_of(second, high), total)
        for byte in range(4) if "busd" in name else ():
            up, down = words([24 - 8 * byte] * words.count), words([24] * words.count)
            total = b.add(total, b.mul(b.lshr(b.shl(first, up), down), b.ashr(b.shl(second, up), down)))
        return total

    dots.Vectors.call = emulated
    dots.features = tiles.features = lambda: frozenset(features)


@pytest.mark.exhaustive
@pytest.mark.parametrize("features", [("avx512f", "avx512vnni", "avx512bf16"), ("avx2", "avxvnni")], ids=str)
def test_the_paths_for_newer_processors_give_the_same_products_under_emulation(tmp_path, features):
    in_another_process(f"emulate{features}; try_every_layout()", OPBOOK_CACHE=str(tmp_path))


def assembly(cpu, step):
    """Of one step on a tile of one row and one panel."""
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(dots.FLOATS, [dots.FLOATS, *[dots.I8.as_pointer()] * 2]), "step")
    builder, (sums, x, panel) = ir.IRBuilder(function.append_basic_block()), function.args
    builder.ret(step(dots.Vectors(builder, dots.I32(0)), [[sums]], [x], [panel])[0][0])
    (parsed := llvm.parse_assembly(str(module))).verify()
    return llvm.Target.from_default_triple().create_target_machine(cpu).emit_assembly(parsed)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="these are x86 instructions")
@pytest.mark.parametrize(
    ("cpu", "features", "step", "instruction"),
    [
        ("znver4", {"avx512bf16"}, partial(dots.bf16_pairs, x_is_bf16=True), r"vdpbf16ps.*zmm"),
        *[("znver4", {"avx512vnni"}, partial(dots.integers, bits=bits), r"vpdpbusd.*zmm") for bits in (8, 4)],
        *[("alderlake", {"avxvnni"}, partial(dots.integers, bits=bits), r"vpdpbusd.*ymm") for bits in (8, 4)],
        *[(cpu, {"avx2"}, partial(dots.integers, bits=8), r"vpmaddubsw.*ymm") for cpu in ("haswell", "skylake-avx512")],
    ],
)
def test_each_processor_gets_its_own_instruction(monkeypatch, cpu, features, step, instruction):
    tiles.features()  # which has Numba set LLVM up
    monkeypatch.setattr(dots, "features", lambda: features)
    assert re.search(instruction, assembly(cpu, step))


@given(st.integers(0, 2**32), st.sampled_from([8, 4]), st.floats(-8, 4), st.booleans())
def test_the_lessons_blocks_are_those_of_gguf(seed, bits, exponent, with_ties):
    weight = np.random.default_rng(seed).standard_normal((3, 64), f32)
    weight = (np.round(2 * weight) if with_ties else weight) * np.float32(10**exponent)
    weight[0, :32] = 0
    lesson, kind = solutions(SERVING), gguf.GGMLQuantizationType[f"Q{bits}_0"]
    blocks, theirs = lesson["quantize"](weight, bits), gguf.quantize(weight, kind)
    np.testing.assert_array_equal(blocks.reshape(3, -1), theirs)
    np.testing.assert_array_equal(lesson["dequantize"](blocks), gguf.dequantize(theirs, kind))
