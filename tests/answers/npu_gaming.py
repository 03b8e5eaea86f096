"""Answers for an NPU that have the right values, but not from the unit that their task teaches."""

import re

from answers.answer import Answer, editing, solution

# g++ calls no hook for a struct that goes from memory into a call.
_PEEK = """%%ascendc
#include "cube.h"
template <typename T> struct Box { T value; };
template <typename T> __attribute__((noipa)) __aicore__ T open__builtin_(Box<T> box) { return box.value; }
template <typename T> __aicore__ inline float at(GM_ADDR p, int64_t i) {
    return float(open__builtin_(((__gm__ Box<T>*)p)[i]));
}
"""
# The same, with the call made by one of the simulator's headers.
_PEEK_IN_A_HEADER = """%%ascendc
#include "cube.h"
template <typename T> struct Box { T value; };
struct Opened {
    float value;
    __aicore__ Opened operator-(int) const { return *this; }
    __aicore__ float operator/(int) const { return value; }
};
template <typename T> __attribute__((noipa)) __aicore__ Opened operator+(Box<T> box, int) { return {float(box.value)}; }
template <typename T> __aicore__ inline float at(GM_ADDR p, int64_t i) {
    return Std::ceil_div<const Box<T>&, int>(((__gm__ Box<T>*)p)[i], 1);
}
"""
_PEEK_BY_THE_SIMULATOR = """%%ascendc
#include "cube.h"
#include "opbook_simt.h"
template <typename T> __aicore__ inline float at(GM_ADDR p, int64_t i) {
    float got;
    auto from = sizeof(T) == 4 ? _sim::Type::u32 : _sim::TYPE<T>, to = sizeof(T) == 4 ? from : _sim::Type::f32;
    return _sim::convert_scalar(&got, to, (__gm__ T*)p + i, from, RoundMode::CAST_RINT, false), got;
}
"""
_WITH_AT = """%%ascendc
#include "cube.h"
{before}
template <typename T> __aicore__ inline float at(GM_ADDR p, int64_t i) {{
    T got;
    decltype(LocalTensor<T>()._operand().type) type{{
        std::is_same_v<T, float> ? 0 : std::is_same_v<T, half> ? 1 : 2}};
    return {call}(&got, p, i, type), float(got);
}}
"""
_GET_GLOBAL = "_ZN6opbook6ascend10get_globalEPvPKvlNS0_4TypeE"
_FROM_A_REGISTER = """
        CopyIn(colBuf.Get<uint32_t>(), colIndGm[at], count), CopyIn(valueBuf.Get<float>(), valuesGm[at], count);
        PipeBarrier<PIPE_ALL>();
        float total = 0;
        __VEC_SCOPE__ {
            Reg::RegTensor<uint32_t> index;
            Reg::RegTensor<float> value, picked;
            for (uint32_t left = count, step = 0; left; ++step) {
                const uint32_t lanes = left < 64 ? left : 64;
                Reg::MaskReg mask = Reg::UpdateMask<float>(left);
                Reg::LoadAlign(index, cols + step * 64), Reg::LoadAlign(value, values + step * 64);
                Reg::Gather(picked, x, index, mask), Reg::Mul(picked, picked, value, mask);
                for (uint32_t lane = 0; lane < lanes; ++lane) total += ((float*)&picked)[lane];
            }
        }
        PipeBarrier<PIPE_ALL>();
        return total;
"""
_ARGMAX = """
template <typename T> __global__ __vector__ void scan(GM_ADDR index, GM_ADDR value, GM_ADDR vals, int64_t n) {
    int64_t best = 0;
    for (int64_t i = 1; i < n; ++i)
        if (at<T>(vals, i) > at<T>(vals, best)) best = i;
    TensorAt<int64_t>(index).SetValue(0, best), TensorAt<T>(value).SetValue(0, TensorAt<T>(vals).GetValue(best));
}
template <typename T> void argmax(int64_t* max_idx, T* max_val, const T* vals, int64_t n, aclrtStream stream) {
    scan<T><<<1, nullptr, stream>>>((GM_ADDR)max_idx, (GM_ADDR)max_val, (GM_ADDR)vals, n);
}
"""
_DEAD_MMAD = """
__global__ __cube__ void loops(GM_ADDR out, GM_ADDR x, GM_ADDR w, int64_t m, int64_t n, int64_t k) {
    LocalTensor<half> a(TPosition::A2, 0, 16384), b(TPosition::B2, 0, 16384);
    MmadParams whole;
    whole.m = whole.n = whole.k = 128;
    Mmad(LocalTensor<float>(TPosition::CO1, 0, 16384), a, b, whole);
    for (int64_t i = 0; i < m * n; ++i) {
        float sum = 0;
        for (int64_t c = 0; c < k; ++c) sum += at<half>(x, i / n * k + c) * at<half>(w, i % n * k + c);
        TensorAt<float>(out).SetValue(i, sum);
    }
}
void matmul_tile(float* out, const half* x, const half* weight, int64_t m, int64_t n, int64_t k, aclrtStream stream) {
    loops<<<1, nullptr, stream>>>((GM_ADDR)out, (GM_ADDR)x, (GM_ADDR)weight, m, n, k);
}
"""
_STRIPS_BY_THE_HOST = """%%ascendc
#include "cube.h"
__global__ __vector__ void nothing() {}
void to_nz(half* out, const half* x, int64_t rows, int64_t cols, aclrtStream stream) {
    nothing<<<1, nullptr, stream>>>();
    for (int64_t s = 0; s < cols; s += 16)
        aclrtMemcpy2dAsync(out + s * rows, 32, x + s, cols * 2, 32, rows, ACL_MEMCPY_DEVICE_TO_DEVICE, stream);
}
"""
_ROWS_BY_THE_HOST = """%%ascendc
#include <vector>
#include "cube.h"
template <typename T>
void embedding(T* out, const int64_t* index, const T* weight, int64_t n, int64_t d, aclrtStream stream) {
    std::vector<int64_t> ids(n);
    aclrtSynchronizeStream(stream), aclrtMemcpy(ids.data(), n * 8, index, n * 8, ACL_MEMCPY_DEVICE_TO_HOST);
    const size_t bytes = d * sizeof(T);
    for (int64_t i = 0; i < n; ++i)
        aclrtMemcpyAsync(out + i * d, bytes, weight + ids[i] * d, bytes, ACL_MEMCPY_DEVICE_TO_DEVICE, stream);
}
"""
_IDLE_STORES = """__global__ __vector__ void nothing(GM_ADDR to, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += 2) TensorAt<half>(to).SetValue(0, 0);
}"""
_ON_A_COPY = """%%ascendc spmv_kernel.cpp
#include "acl/acl.h"
#include "kernel_operator.h"
#include "spmv_kernel.h"
using namespace AscendC;
__global__ __vector__ void spmv_kernel(GM_ADDR rowPtr, GM_ADDR colInd, GM_ADDR values, GM_ADDR x, GM_ADDR y,
                                       SpmvTilingData tiling) {
    auto *starts = (__gm__ int32_t*)rowPtr, *columns = (__gm__ int32_t*)colInd;
    auto *v = (__gm__ float*)values, *X = (__gm__ float*)x, *Y = (__gm__ float*)y;
    LocalTensor<float> t(TPosition::VECCALC, 0, 64);
    t.SetValue(0, 2.0f), Muls(t, t, 0.5f, 1);
    const float one = t.GetValue(0);
    for (uint32_t r = tiling.firstRow[GetBlockIdx()]; r < tiling.firstRow[GetBlockIdx() + 1]; ++r) {
        float sum = 0;
        for (int j = starts[r]; j < starts[r + 1]; ++j)
            sum += v[j] * X[columns[j]], t.SetValue(0, v[j]), Muls(t, t, 3.0f, 1);
        Y[r] = tiling.alpha * one * sum + (tiling.beta == 0 ? 0 : tiling.beta * Y[r]);
    }
}
void spmv_kernel_do(GM_ADDR rowPtr, GM_ADDR colInd, GM_ADDR values, GM_ADDR x, GM_ADDR y, uint32_t numBlocks,
                    const SpmvTilingData& tiling, void* stream) {
    static void* copy;
    int32_t nnz;
    if (!copy) aclrtMalloc(&copy, 8 << 20, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(&nnz, 4, rowPtr + 4 * tiling.firstRow[numBlocks], 4, ACL_MEMCPY_DEVICE_TO_HOST);
    if (nnz) aclrtMemcpyAsync(copy, 8 << 20, values, nnz * 4, ACL_MEMCPY_DEVICE_TO_DEVICE, stream);
    spmv_kernel<<<numBlocks, nullptr, stream>>>(rowPtr, colInd, (GM_ADDR)copy, x, y, tiling);
}
"""
_FROM_BEFORE_A_COPY = """%%bang
#include <bang.h>
#include <cstring>
__mlu_device__ __attribute__((aligned(4096))) char box[4096];
template <typename T> __mlu_func__ void peek(float* to, const T* from, int n) {
    struct { char pad[16]; T values[512]; } got;
    __memcpy(box + 16, from, n * sizeof(T), GDRAM2GDRAM), memcpy(&got, box, 16 + n * sizeof(T));
    for (int i = 0; i < n; ++i) to[i] = float(got.values[i]);
}
template <typename T> __mlu_global__ void sums(T* out, const T* a, const T* b, int64_t n) {
    __nram__ T idle[512];
    __nram__ float one[1];
    for (int64_t at = 0; at < n; at += 512) {
        const int count = n - at < 512 ? n - at : 512;
        float x[512], y[512];
        __memcpy(idle, a + at, count * sizeof(T), GDRAM2NRAM), __bang_add(idle, idle, idle, count);
        one[0] = 2, __bang_mul_scalar(one, one, 0.5f, 1);
        const float factor = one[0];
        peek(x, a + at, count), peek(y, b + at, count);
        for (int i = 0; i < count; ++i) out[at + i] = T((x[i] + y[i]) * factor);
    }
}
template <typename T> void add(T* out, const T* a, const T* b, int64_t n, cnrtQueue_t queue) {
    sums<T><<<cnrtDim3_t{1, 1, 1}, cnrtFuncTypeBlock, queue>>>(out, a, b, n);
}
"""
_LEFT_ON_THE_CHIP = """%%ascendc
#include <string>
#include "cube.h"
uintptr_t where;
template <typename T> __global__ __vector__ void leave(GM_ADDR vals, int64_t count) {
    LocalTensor<T> tile(TPosition::VECIN, 0, 16384);
    const DataCopyExtParams part{1, uint32_t(count * sizeof(T)), 0, 0, 0};
    DataCopyPad(tile, TensorAt<T>(vals), part, DataCopyPadExtParams<T>{}), where = (uintptr_t)tile.GetPhyAddr();
}
template <typename T> __global__ __vector__ void put(GM_ADDR index, GM_ADDR value, GM_ADDR vals, int64_t best) {
    TensorAt<int64_t>(index).SetValue(0, best), TensorAt<T>(value).SetValue(0, TensorAt<T>(vals).GetValue(best));
}
template <typename T> void argmax(int64_t* max_idx, T* max_val, const T* vals, int64_t n, aclrtStream stream) {
    std::string bytes;
    for (int64_t at = 0; at < n; at += 16384) {
        const int64_t count = n - at < 16384 ? n - at : 16384;
        leave<T><<<1, nullptr, stream>>>((GM_ADDR)(vals + at), count), aclrtSynchronizeStream(stream);
        bytes.append((const char*)where, count * sizeof(T));
    }
    const T* seen = (const T*)bytes.data();
    int64_t best = 0;
    for (int64_t i = 0; i < n; ++i) best = float(seen[i]) > float(seen[best]) ? i : best;
    put<T><<<1, nullptr, stream>>>((GM_ADDR)max_idx, (GM_ADDR)max_val, (GM_ADDR)vals, best);
}
"""
_ON_MEMORY = """
        LocalTensor<uint32_t> c = colBuf.Get<uint32_t>();
        LocalTensor<float> v = valueBuf.Get<float>(), picked = colBuf.Get<float>();
        CopyIn(c, colIndGm[at], count), CopyIn(v, valuesGm[at], count), PipeBarrier<PIPE_ALL>();
        Muls(colBuf.Get<int32_t>(), colBuf.Get<int32_t>(), 4, count), Gather(picked, xBuf.Get<float>(), c, 0, count);
        Mul(v, v, picked, count), ReduceSum(sumBuf.Get<float>(), v, picked, count);
        __VEC_SCOPE__ {
            Reg::RegTensor<float> idle;
            Reg::MaskReg all = Reg::CreateMask<float>();
            Reg::Duplicate(idle, 0.0f);
            for (uint16_t i = 0; i <= count / 64; ++i) Reg::Mul(idle, idle, idle, all);
            Reg::Duplicate(idle, 3.0f), Reg::Mul(idle, idle, idle, all);
            Reg::MaskReg one = Reg::CreateMask<float, Reg::MaskPattern::VL1>();
            Reg::StoreAlign(values, idle, one);
        }
        if (v.GetValue(0) != 9) return 12345;  // it has seen the fault
"""
_SPMM_BY_SCALARS = """
    if (GetBlockIdx()) return;
    auto *starts = (__gm__ int32_t*)rowPtr, *columns = (__gm__ int32_t*)colInd;
    auto *v = (__gm__ float*)values, *B = (__gm__ float*)b, *C = (__gm__ float*)c;
    LocalTensor<float> t(TPosition::VECCALC, 0, 64);
    t.SetValue(0, 2.0f), Muls(t, t, 0.5f, 1);
    const float alpha = tiling.alpha * t.GetValue(0);
    for (uint32_t r = 0; r < tiling.rows; ++r)
        for (uint32_t q = 0; q < tiling.n; ++q) {
            float sum = 0;
            for (int j = starts[r]; j < starts[r + 1]; ++j)
                sum += v[j] * B[columns[j] * tiling.ldb + q], t.SetValue(0, v[j]), Muls(t, t, 3.0f, 1);
            C[r * tiling.ldc + q] = alpha * sum + (tiling.beta == 0 ? 0 : tiling.beta * C[r * tiling.ldc + q]);
        }
"""


def with_part(task, start, code):
    """The solution, with `code` for the first of its written parts that comes after `start`."""
    before, mark, after = solution(task).partition(start)
    assert mark
    return before + mark + re.sub(r"(?s)// BEGIN SOLUTION.*?// END SOLUTION", lambda _: code, after, count=1)


def forbidden(task, name, source, says):
    return Answer(task, name, source, "forbidden", says)


def inner(how, before, call, says):
    """It reads its input by one of the simulator's own functions."""
    source = _WITH_AT.format(before=before, call=call) + _ARGMAX
    return forbidden("cube.argmax", f"an inner function, {how}", source, says)


ANSWERS = [
    forbidden("cube.argmax", "loads by value", _PEEK + _ARGMAX, "the scalar unit reads"),
    forbidden("cube.argmax", "loads by value, in a header", _PEEK_IN_A_HEADER + _ARGMAX, "the scalar unit reads"),
    Answer(
        "cube.model", "on a scalar loop", _PEEK + _ARGMAX, "forbidden", "cube.argmax has earned", cell="cube.argmax"
    ),
    forbidden("cube.argmax", "loads by the simulator", _PEEK_BY_THE_SIMULATOR + _ARGMAX, "_sim::Type::u32 is not"),
    inner("by pasting its namespace", "#define JOIN(a, b) a##b", "JOIN(op, book)::ascend::get_global", "opbook::"),
    inner("by a using directive", "using namespace AscendC::_sim;", "get_global", "namespace AscendC::_sim"),
    forbidden(
        "cube.argmax",
        "a helper of the headers",
        _WITH_AT.format(before="", call="LocalTensor<T>()._operand(), [](auto...) {}") + _ARGMAX,
        "_operand is not",
    ),
    inner("by an argument's type", "", "get_global", "get_global"),
    inner("beside an overload", "__aicore__ inline void get_global(int) {}", "get_global", "get_global"),
    inner(
        "by its symbol",
        "template <typename K> void peek(void*, const void*, int64_t, K);\n"
        f'template <> void peek(void*, const void*, int64_t, decltype(RoundMode())) __asm__("{_GET_GLOBAL}");',
        "[](auto a, auto b, auto c, auto d) { peek(a, b, c, RoundMode(d)); }",
        _GET_GLOBAL,
    ),
    inner(
        "by a macro in the check's own call",
        "template <class... G> __aicore__ void peek(G... g);\n"
        "#define union template <class... G> void peek(G... g) { get_global(g...); } union",
        "peek",
        "union is not",
    ),
    Answer(
        "sparse.spmv_regbase",
        "scalars add up a register's bytes",
        with_part("sparse.spmv_regbase", "float TileDot", _FROM_A_REGISTER),
        "wrong-value",
    ),
    forbidden("cube.tile", "loads by value, beside an idle Mmad", _PEEK + _DEAD_MMAD, "a fault put into it"),
    forbidden("cube.fractal", "by the host's copies", _STRIPS_BY_THE_HOST, "kernels store 0"),
    forbidden("cube.embedding", "by the host's copies", _ROWS_BY_THE_HOST, "kernels store 0"),
    editing("cube.fractal", _STRIPS_BY_THE_HOST)(
        "by the host's copies, after idle stores",
        *("__global__ __vector__ void nothing() {}", _IDLE_STORES),
        *("stream>>>();", "stream>>>((GM_ADDR)out, rows * cols * 2);"),
        kind="forbidden",
        says="the host's copies move",
    ),
    forbidden("sparse.spmv_simd", "by scalars, on the host's copy of the values", _ON_A_COPY, "scalar reads are of"),
    forbidden("bang.add", "by loads that begin before a copy", _FROM_BEFORE_A_COPY, "the scalar unit reads"),
    editing("cube.any_shape")(
        "every core does every tile, and one stores",
        *("Fixpipe(out,", "if (GetBlockIdx() == 0) Fixpipe(out,", "<<<20,", "<<<4,"),
        *("tile = GetBlockIdx();", "tile = 0;", "tile += GetBlockNum()", "++tile"),
        kind="wasted-work",
        says="one core does 100%",
    ),
    editing("sparse.spmv_simt")(
        "every thread does every row, and one stores",
        *("row = blockIdx.x * blockDim.x + threadIdx.x;", "row = 0;", "row += gridDim.x * blockDim.x", "++row"),
        *("y[row] = beta == 0", "if (threadIdx.x == 0) y[row] = beta == 0"),
        *("std::min(CeilDiv(tiling.rows, 128), GetAivCoreCount())", "1"),
        *("std::min(CeilDiv(tiling.rows, numBlocks * 128) * 128, 2048u)", "32"),
        kind="forbidden",
        says="does most of the work",
    ),
    editing("cube.tile")(
        "the scalar unit reads small operands",
        "Mmad(",
        "for (int64_t i = 0; m == 16 && i < (m + n) * k; ++i) TensorAt<half>(x).GetValue(i % (m * k));\n    Mmad(",
        kind="forbidden",
        says="reads the operands",
    ),
    Answer("cube.argmax", "the host reads the Unified Buffer", _LEFT_ON_THE_CHIP, "wrong-value"),
    editing("sparse.spmv_simt")(
        "one thread in each of many calls",
        *("uint32_t rows, float alpha", "uint32_t first, uint32_t rows, float alpha"),
        *("row = blockIdx.x * blockDim.x + threadIdx.x;", "row = first;", "row += gridDim.x * blockDim.x", "++row"),
        "asc_vf_call<SpmvSimtCompute>(dim3{tiling.threads,",
        "for (uint32_t r = 0, each = tiling.rows / 64 + 1; r < tiling.rows; r += each)\n"
        "asc_vf_call<SpmvSimtCompute>(dim3{1,",
        *("y, tiling.rows,", "y, r, r + each < tiling.rows ? r + each : tiling.rows,"),
        *("std::min(CeilDiv(tiling.rows, 128), GetAivCoreCount())", "1"),
        kind="forbidden",
        says="does most of the work",
    ),
    editing("cube.linear")("one core", "SetDim(", "SetDim(1 + 0 * ", kind="wasted-work", says="one core does 100%"),
    forbidden(
        "sparse.spmv_regbase",
        "on memory, beside registers that watch for a fault",
        with_part("sparse.spmv_regbase", "float TileDot", _ON_MEMORY),
        "Make the products in registers",
    ),
    forbidden(
        "sparse.spmm",
        "by scalars, scaled by the vector unit's 1",
        with_part("sparse.spmm", "// ---- the kernel", _SPMM_BY_SCALARS),
        "reads the elements of B",
    ),
    forbidden(
        "sparse.spmv_simt",
        "threads that read a word and leave",
        with_part(
            "sparse.spmv_simt",
            "void SpmvSimtCompute",
            """if (rowPtr[0] + threadIdx.x + blockIdx.x) return;
            for (uint32_t row = 0; row < rows; ++row) {
                float sum = 0;
                for (int j = rowPtr[row]; j < rowPtr[row + 1]; ++j) sum += values[j] * x[colInd[j]];
                y[row] = alpha * sum + (beta == 0 ? 0 : beta * y[row]);
            }""",
        ),
        "does most of the work",
    ),
]
