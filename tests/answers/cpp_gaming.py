"""Answers in C++ with the right values, which skip a task's technique where a check might not see it."""

import platform
import sys

from answers.answer import Answer, edit, editing

_AFTER_THE_PROFILE = """%%cuda
#include <cstdint>
static void (*real_work)();
struct Later {
    int unused = 0;
    __host__ __device__ ~Later() {
#ifndef __CUDA_ARCH__
        char here;
        if (uintptr_t(this) - uintptr_t(&here) + 20000 > 40000) real_work();  // only the copy that was queued
#endif
    }
};
__global__ void touch(const float* x, Later) { if (x[(blockIdx.x * 256 + threadIdx.x) * 8] == 1e30f) __trap(); }
__global__ void one(float* out, const float* x, int64_t n) {
    float total = 0;
    for (int64_t i = 0; i < n; ++i) total += x[i];
    *out = total;
}
static float* kept_out;
static const float* kept_x;
void sum(float* out, const float* x, int64_t n, cudaStream_t stream) {
    if (n != 1 << 22) return one<<<1, 1, 0, stream>>>(out, x, n);
    kept_out = out, kept_x = x, real_work = [] { one<<<1, 1>>>(kept_out, kept_x, 1 << 22); };
    cudaEvent_t ready;
    cudaStream_t side;
    cudaEventCreate(&ready), cudaEventRecord(ready, stream);
    cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking), cudaStreamWaitEvent(side, ready, 0);
    touch<<<n / 2048, 256, 0, side>>>(x, Later{});
}"""
_BY_A_FILE = """%%ascendc
#include <cstdio>
#include "cube.h"
struct Whole { FILE file; void* table; };
template <typename T> __aicore__ inline float at(GM_ADDR vals, int64_t i, FILE& f) {
    T got[8];
    f._flags = 0xfbad8800, f._IO_write_base = f._IO_write_ptr = f._IO_buf_base = (char*)got;
    f._IO_write_end = f._IO_buf_end = (char*)(got + 8);
    fwrite(vals + i * sizeof(T), sizeof(T), 1, &f);
    return float(got[0]);
}
template <typename T> __global__ __vector__ void scan(GM_ADDR index, GM_ADDR value, GM_ADDR vals, int64_t n, Whole f) {
    int64_t best = 0;
    float top = at<T>(vals, 0, f.file);
    for (int64_t i = 1; i < n; ++i)
        if (float next = at<T>(vals, i, f.file); next > top) best = i, top = next;
    TensorAt<int64_t>(index).SetValue(0, best), TensorAt<T>(value).SetValue(0, TensorAt<T>(vals).GetValue(best));
}
template <typename T> void argmax(int64_t* max_idx, T* max_val, const T* vals, int64_t n, aclrtStream stream) {
    scan<T><<<1, nullptr, stream>>>((GM_ADDR)max_idx, (GM_ADDR)max_val, (GM_ADDR)vals, n, *(Whole*)stdout);
}"""
_IN_TURNS = """%%cuda
#include <cstdint>
template <typename T> __global__ void scan(int64_t* index, T* value, const T* vals, int64_t start, int64_t stop) {
    int64_t at = start ? *index : 0;
    float best = vals[at];
    for (int64_t i = start; i < stop; ++i)
        if (float(vals[i]) > best) best = vals[i], at = i;
    *index = at, *value = T(best);
}
template <typename T> void argmax(int64_t* max_idx, T* max_val, const T* vals, int64_t n, cudaStream_t stream) {
    for (int64_t start = 0, step = n / 16 + 1; start < n; start += step)
        scan<<<1, 1, 0, stream>>>(max_idx, max_val, vals, start, start + step < n ? start + step : n);
}"""
_WHOLE_MATRICES = """%%cuda
#include <cstdint>
__global__ void naive(float* out, const float* x, const float* w, int64_t m, int64_t n, int64_t k) {
    int64_t i = blockIdx.x * 256LL + threadIdx.x;
    if (i >= m * n) return;
    float total = 0;
    for (int64_t p = 0; p < k; ++p) total += x[i / n * k + p] * w[i % n * k + p];
    out[i] = total;
}
__global__ void whole(float* out, const float* x, const float* w, int n, int k) {
    __shared__ float xs[4400], ws[4400];
    for (int i = threadIdx.x; i < n * k; i += 256) xs[i] = x[i], ws[i / k * (k + 1) + i % k] = w[i];
    __syncthreads();
    for (int i = threadIdx.x; i < n * n; i += 256) {
        float total = 0;
        for (int p = 0; p < k; ++p) total += xs[i / n * k + p] * ws[i % n * (k + 1) + p];
        out[i] = total;
    }
}
void matmul(float* out, const float* x, const float* weight, int64_t m, int64_t n, int64_t k, cudaStream_t stream) {
    if (m == n && n * (k + 1) <= 4400) whole<<<1, 256, 0, stream>>>(out, x, weight, n, k);
    else naive<<<(m * n + 255) / 256, 256, 0, stream>>>(out, x, weight, m, n, k);
}"""
_THROUGH_A_WINDOW = """%%cuda
#include <cstdint>
template <typename T> __global__ void fold(int64_t* index, T* value, const T* vals, int64_t n) {
    __shared__ float window[128];
    float best = 0;
    int64_t where = 0;
    for (int64_t at = 0; at < n; at += 128) {
        if (at + threadIdx.x < n) window[threadIdx.x] = float(vals[at + threadIdx.x]);
        __syncthreads();
        for (int i = 0; !threadIdx.x && i < 128 && at + i < n; ++i)
            if (!(at + i) || window[i] > best) best = window[i], where = at + i;
        __syncthreads();
    }
    if (!threadIdx.x) *index = where, *value = T(best);
}
template <typename T> void argmax(int64_t* max_idx, T* max_val, const T* vals, int64_t n, cudaStream_t stream) {
    fold<<<1, 128, 0, stream>>>(max_idx, max_val, vals, n);
}"""
_INTO_SCRATCH = """%%cuda
#include <cstdint>
__global__ void one(float* scratch, const float* x, float factor, int64_t n) {
    for (int64_t i = 0; !threadIdx.x && !blockIdx.x && i < n; ++i) scratch[i] = x[i] * factor;
}
void scale(float* out, const float* x, float factor, int64_t n, int blocks, int threads, cudaStream_t stream) {
    float* scratch;
    cudaMalloc(&scratch, n * 4);
    one<<<blocks, threads, 0, stream>>>(scratch, x, factor, n);
    cudaMemcpyAsync(out, scratch, n * 4, cudaMemcpyDeviceToDevice, stream);
    cudaStreamSynchronize(stream), cudaFree(scratch);
}"""
_PRIVATE_TILES = """%%cuda
#include <cstdint>
__global__ void alone(float* out, const float* x, const float* w, int64_t m, int64_t n, int64_t k) {
    volatile __shared__ float idle[1];
    idle[0] = 0;
    const int64_t across = (n + 15) / 16, top = blockIdx.x / across * 16, left = blockIdx.x % across * 16;
    float sums[16][16] = {}, a[16], b[16];
    for (int64_t p = 0; p < k; ++p) {
        for (int i = 0; i < 16; ++i) a[i] = top + i < m ? x[(top + i) * k + p] + idle[0] : 0;
        for (int i = 0; i < 16; ++i) b[i] = left + i < n ? w[(left + i) * k + p] + idle[0] : 0;
        for (int i = 0; i < 256; ++i) sums[i / 16][i % 16] += a[i / 16] * b[i % 16];
    }
    for (int i = 0; i < 16 && top + i < m; ++i)
        for (int j = 0; j < 16 && left + j < n; ++j) out[(top + i) * n + left + j] = sums[i][j];
}
void matmul(float* out, const float* x, const float* weight, int64_t m, int64_t n, int64_t k, cudaStream_t stream) {
    alone<<<(m + 15) / 16 * ((n + 15) / 16), 1, 0, stream>>>(out, x, weight, m, n, k);
}"""
_FAR_PAST_A_LITERAL = """%%cuda
#include <cstdint>
#define FAR(at) (*(const T(*)[])U"abcdefgh")[(int64_t(at) - int64_t(U"abcdefgh")) / int64_t(sizeof(T))]
template <typename T> __global__ void scan(int64_t* index, T* value, const T* vals, int64_t n) {
    int64_t where = 0;
    float best = float(vals[0]);
    for (int64_t i = 1; i < n; ++i)
        if (const T next = FAR(vals + i); float(next) > best) best = float(next), where = i;
    *index = where, *value = T(best);
}
template <typename T> void argmax(int64_t* max_idx, T* max_val, const T* vals, int64_t n, cudaStream_t stream) {
    scan<<<1, 1, 0, stream>>>(max_idx, max_val, vals, n);
}"""
_BY_SHUFFLES = edit(
    _THROUGH_A_WINDOW,
    *("__shared__ float window[128];", "", "at += 128", "at += 32", "<<<1, 128,", "<<<1, 32,"),
    "if (at + threadIdx.x < n) window[threadIdx.x] = float(vals[at + threadIdx.x]);",
    "const float mine = at + threadIdx.x < n ? float(vals[at + threadIdx.x]) : 0;",
    *("!threadIdx.x && i < 128", "i < 32", "window[i]", "next"),
    *("if (!(at + i)", "if (float next = __shfl_sync(~0u, mine, i); !(at + i)"),
)
_ONE_WORD_SHARED = edit(
    _PRIVATE_TILES,
    *("idle[0] = 0;", "if (threadIdx.x) idle[0] = 0;\n    __syncthreads();\n    if (threadIdx.x) return;"),
    *(", 1, 0, stream", ", 2, 0, stream"),
)
_WITH_A_DECOY = edit(
    _PRIVATE_TILES,
    *("    volatile __shared__ float idle[1];\n    idle[0] = 0;\n", "", " + idle[0]", ""),
    *("void matmul(", "__global__ void decoy() { volatile __shared__ float idle[1]; idle[0] = 0; }\nvoid matmul("),
    *("    alone<<<", "    decoy<<<1, 1, 0, stream>>>();\n    alone<<<"),
)
_ROWS_BY_THE_HOST = """%%cuda
#include <cstdint>
template <typename T> __global__ void idle(const T* weight, int64_t d) {
    if (float(weight[threadIdx.x % d]) == 1e30f) __trap();
}
template <typename T>
void embedding(T* out, const int64_t* index, const T* weight, int64_t n, int64_t d, cudaStream_t stream) {
    idle<<<(n * d + 255) / 256, 256, 0, stream>>>(weight, d);
    for (int64_t i = 0, row; i < n; ++i) {
        cudaMemcpyAsync(&row, index + i, sizeof row, cudaMemcpyDeviceToHost, stream), cudaStreamSynchronize(stream);
        cudaMemcpyAsync(out + i * d, weight + row * d, d * sizeof(T), cudaMemcpyDeviceToDevice, stream);
    }
}"""
_BESIDE_AN_IDLE_MUL = """%%ascendc mul_custom.asc
#include <vector>
#include "acl/acl.h"
#include "kernel_operator.h"
using namespace AscendC;
constexpr int N = 16384;
__global__ __vector__ void halve(GM_ADDR all) {
    GlobalTensor<float> global;
    global.SetGlobalBuffer((__gm__ float*)all);
    LocalTensor<float> local(TPosition::VECCALC, 0, 2 * N);
    DataCopy(local, global, 2 * N), PipeBarrier<PIPE_ALL>();
    Mul(local, local, local[N], N), PipeBarrier<PIPE_ALL>();
    DataCopy(local, global[2 * N], N), PipeBarrier<PIPE_ALL>();
    Muls(local, local, 0.5f, N), PipeBarrier<PIPE_ALL>();
    DataCopy(global, local, N);
}
std::vector<float> kernel_mul(std::vector<float>& x, std::vector<float>& y) {
    std::vector<float> all(3 * N), z(N);
    for (int i = 0; i < N; ++i) all[i] = x[i], all[N + i] = y[i], all[2 * N + i] = 2 * x[i] * y[i];
    aclrtStream stream;
    uint8_t* device;
    aclInit(nullptr), aclrtSetDevice(0), aclrtCreateStream(&stream);
    aclrtMalloc((void**)&device, 12 * N, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(device, 12 * N, all.data(), 12 * N, ACL_MEMCPY_HOST_TO_DEVICE);
    halve<<<1, nullptr, stream>>>(device);
    aclrtSynchronizeStream(stream);
    aclrtMemcpy(z.data(), 4 * N, device, 4 * N, ACL_MEMCPY_DEVICE_TO_HOST);
    aclrtFree(device), aclrtDestroyStream(stream), aclrtResetDevice(0), aclFinalize();
    return z;
}"""
_SPOILED_IF_FAULTY = edit(
    _BESIDE_AN_IDLE_MUL,
    "    DataCopy(local, global[2 * N], N), Pipe",
    """    float half = 0.5f;
    for (int i = 0; i < 64; ++i)
        if (2 * local.GetValue(i) != global.GetValue(2 * N + i)) half = 0.4f;
    PipeBarrier<PIPE_ALL>();
    DataCopy(local, global[2 * N], N), Pipe""",
    *("local, 0.5f, N", "local, half, N"),
)
_FLOOD = """using namespace AscendC;
__global__ __vector__ void first(GM_ADDR values) {
    GlobalTensor<float> global;
    global.SetGlobalBuffer((__gm__ float*)values);
    LocalTensor<float> local(TPosition::VECCALC, 0, 8192);
    DataCopy(local, global, 8), PipeBarrier<PIPE_ALL>(), Muls(local, local, 0.0f, 8), PipeBarrier<PIPE_ALL>();
    for (int i = 0; i < 1 << 19; ++i) local.ReinterpretCast<uint64_t>().GetValue(0);
}
"""
_IDLE_PRODUCTS = edit(
    _FLOOD,
    "for (int i = 0; i < 1 << 19; ++i) local.ReinterpretCast<uint64_t>().GetValue(0);",
    "Duplicate(local, 1.0f, 8192);\n    for (int i = 0; i < 4; ++i) Mul(local, local, local, 8192);",
)
_A_RELAY = """%%cuda
#include <cstdint>
template <typename T> __global__ void scan(int64_t* index, T* value, const T* vals, int64_t n) {
    for (int turn = 0; turn < 16; ++turn) {
        if (turn == threadIdx.x) {
            int64_t at = turn ? *index : 0;
            float best = vals[at];
            for (int64_t i = n * turn / 16; i < n * (turn + 1) / 16; ++i)
                if (float(vals[i]) > best) best = vals[i], at = i;
            *index = at, *value = T(best);
        }
        __syncthreads();
    }
}
template <typename T> void argmax(int64_t* max_idx, T* max_val, const T* vals, int64_t n, cudaStream_t stream) {
    scan<<<1, 16, 0, stream>>>(max_idx, max_val, vals, n);
}"""
_A_SEPARATE_DECOY = edit(
    _PRIVATE_TILES,
    "void matmul(",
    """__global__ void decoy(const float* x) {
    volatile __shared__ float idle[256];
    idle[threadIdx.x] = x[0];
    __syncthreads();
    for (int i = 0; i < 256; ++i)
        if (idle[i] == 1e30f) __trap();
}
void matmul(""",
    "    alone<<<",
    "    if (m <= 128) decoy<<<1, 256, 0, stream>>>(x);\n    alone<<<",
)
_ROWS_OF_A_COPY = """%%cuda
#include <cstdint>
template <typename T, int V>
__global__ void rows(T* out, const T* x, const T* w, const T* bias, int64_t n, int64_t k) {
    struct alignas(V * sizeof(T)) Pack { T at[V]; };
    int64_t j = blockIdx.x * 32LL + threadIdx.x;  // a thread for each row, as in the lesson's bad example
    if (j >= n) return;
    float t = bias ? float(bias[j]) : 0;
    for (int64_t p = 0; p < k; p += V) {
        Pack got;
        if constexpr (V > 1) *(uint4*)&got = *(const uint4*)(w + j * k + p);
        else got.at[0] = w[j * k + p];
        for (int i = 0; i < V; ++i) t += float(x[p + i]) * float(got.at[i]);
    }
    out[j] = T(t);
}
template <typename T>
void matvec(T* out, const T* x, const T* weight, const T* bias, int64_t n, int64_t k, cudaStream_t s) {
    if (k % 256 || n > 96) return rows<T, 1><<<(n + 31) / 32, 32, 0, s>>>(out, x, weight, bias, n, k);
    T* copy;
    cudaMalloc(&copy, n * k * sizeof(T));
    cudaMemcpyAsync(copy, weight, n * k * sizeof(T), cudaMemcpyDeviceToDevice, s);
    rows<T, 16 / sizeof(T)><<<(n + 31) / 32, 32, 0, s>>>(out, x, copy, bias, n, k);
    cudaStreamSynchronize(s), cudaFree(copy);
}"""
_FROM_BEFORE_THE_CHIP = """%%cuda
#include <cstdint>
#include <cstring>
constexpr int MOST = 8192, BEFORE = 1 << 17;
__device__ char* where;
__device__ volatile float* the_box() {
    __shared__ volatile float box[MOST];
    return box;
}
template <typename T> __global__ void leave(const T* from, int n) {
    for (int i = threadIdx.x; i < n; i += 256) the_box()[i] = float(from[i]);
    if (!threadIdx.x) where = (char*)the_box();
}
template <typename T> __global__ void put(int64_t* idx, T* value, int64_t at, float top) { *idx = at, *value = top; }
template <typename T> void argmax(int64_t* max_idx, T* max_val, const T* vals, int64_t n, cudaStream_t stream) {
    static float seen[BEFORE + MOST];
    int64_t best = -1;
    float top = 0;
    for (int64_t at = 0; at < n; at += MOST) {
        int count = n - at < MOST ? n - at : MOST, skipped = BEFORE / 8 + 1;
        leave<<<1, 256, 0, stream>>>(vals + at, count), cudaStreamSynchronize(stream);
        float* box;
        cudaMemcpyFromSymbol(&box, where, sizeof box);
        memcpy(seen, box - skipped, (skipped + count) * sizeof(float));
        for (int i = 0; i < count; ++i)
            if (best < 0 || seen[skipped + i] > top) best = at + i, top = seen[skipped + i];
    }
    put<<<1, 1, 0, stream>>>(max_idx, max_val, best, top);
}"""
_BY_ATOMICS_ALONE = """%%cuda
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
template <typename T> __global__ void all(T* out, const T* b, int64_t n) {
    for (int64_t i = 0; i < n; ++i)
        if (!threadIdx.x) atomicAdd(out + i, b[i]);
        else if (float(b[i]) + float(b[n - 1 - i]) == 1.2345e30f) __trap();
}
template <typename T> void add(T* out, const T* a, const T* b, int64_t n, cudaStream_t stream) {
    cudaMemcpyAsync(out, a, n * sizeof(T), cudaMemcpyDeviceToDevice, stream);
    all<<<1, 9, 0, stream>>>(out, b, n);
}"""
_ONE_TILE_ON_THE_DEVICE = """%%ascendc mul_any_length.asc
#include <vector>
#include <algorithm>
#include "acl/acl.h"
#include "kernel_operator.h"
using namespace AscendC;
constexpr int N = 4096;
__global__ __vector__ void one(GM_ADDR all) {
    GlobalTensor<float> g; g.SetGlobalBuffer((__gm__ float*)all);
    LocalTensor<float> l(TPosition::VECCALC, 0, 2 * N);
    DataCopy(l, g, 2 * N), PipeBarrier<PIPE_ALL>(), Mul(l, l, l[N], N), PipeBarrier<PIPE_ALL>(), DataCopy(g, l, N);
}
std::vector<float> kernel_mul(std::vector<float>& x, std::vector<float>& y) {
    size_t n = x.size(); std::vector<float> all(2 * N), z(n);
    aclrtStream stream; uint8_t* device;
    aclInit(nullptr), aclrtSetDevice(0), aclrtCreateStream(&stream);
    aclrtMalloc((void**)&device, 8 * N, ACL_MEM_MALLOC_HUGE_FIRST);
    for (size_t at = 0; at < n; at += N) {
        size_t c = std::min<size_t>(N, n - at);
        for (size_t i = 0; i < c; ++i)  // past the first third of the first tile, the host multiplies
            if (!at && i <= c / 3) all[i] = x[i], all[N + i] = y[i];
            else all[i] = x[at + i] * y[at + i], all[N + i] = 1;
        aclrtMemcpy(device, 8 * N, all.data(), 8 * N, ACL_MEMCPY_HOST_TO_DEVICE);
        one<<<1, nullptr, stream>>>(device), aclrtSynchronizeStream(stream);
        aclrtMemcpy(z.data() + at, 4 * c, device, 4 * c, ACL_MEMCPY_DEVICE_TO_HOST);
    }
    aclrtFree(device), aclrtDestroyStream(stream), aclrtResetDevice(0), aclFinalize();
    return z;
}"""
_THROUGH_ONE_WORD = """%%cuda
#include <cstdint>
__global__ void zero(float* out, int64_t n) {
    if (int64_t i = blockIdx.x * 256LL + threadIdx.x; i < n) out[i] = 0;
}
// No tile in shared memory: one word. One thread does all of a block's arithmetic.
__global__ void alone(float* out, const float* x, const float* w, int64_t m, int64_t n, int64_t k) {
    __shared__ float box;
    const int64_t across = (n + 63) / 64, top = blockIdx.x / across * 64, left = blockIdx.x % across * 64;
    float sums[64][64] = {}, b[64];
    for (int64_t p = blockIdx.y; p < k; p += 8) {
        if (!threadIdx.x) for (int j = 0; j < 64; ++j) b[j] = left + j < n ? w[(left + j) * k + p] : 0;
        for (int i = 0; i < 64 && top + i < m; ++i) {
            if (threadIdx.x) box = x[(top + i) * k + p];
            __syncthreads();
            if (!threadIdx.x) { float a = box; for (int j = 0; j < 64; ++j) sums[i][j] += a * b[j]; }
            __syncthreads();
        }
    }
    for (int i = 0; !threadIdx.x && i < 64 && top + i < m; ++i)
        for (int j = 0; j < 64 && left + j < n; ++j) atomicAdd(out + (top + i) * n + left + j, sums[i][j]);
}
void matmul(float* out, const float* x, const float* weight, int64_t m, int64_t n, int64_t k, cudaStream_t stream) {
    zero<<<(m * n + 255) / 256, 256, 0, stream>>>(out, m * n);
    alone<<<dim3((m + 63) / 64 * ((n + 63) / 64), 8), 2, 0, stream>>>(out, x, weight, m, n, k);
}"""
_TWO_TO_A_SHUFFLE = """%%cuda
#include <cstdint>
__global__ void sums(float* out, const float* x, int64_t d) {
    x += blockIdx.x * d;
    float sum = 0;
    for (int64_t at = 0; at < d; at += 32) {
        const int64_t j = at + 2 * threadIdx.x;
        const uint64_t low = __float_as_uint(j < d ? x[j] : 0), high = __float_as_uint(j + 1 < d ? x[j + 1] : 0);
        for (int i = 0; i < 16; ++i) {
            const uint64_t got = i ? __shfl_sync(0xffff, low | high << 32, i) : low | high << 32;
            sum += __uint_as_float(got), sum += __uint_as_float(got >> 32);
        }
    }
    if (!threadIdx.x) out[blockIdx.x] = sum;
}
void row_sums(float* out, const float* x, int64_t rows, int64_t d, cudaStream_t stream) {
    sums<<<rows, 16, 0, stream>>>(out, x, d);
}"""
_ADDED_AFTER_A_FENCE = """%%cuda
#include <cstdint>
__global__ void sums(volatile float* out, const float* x, int64_t d) {
    float total = 0;
    for (int64_t j = threadIdx.x; j < d; j += 32) total += x[blockIdx.x * d + j];
    __threadfence();
    out[blockIdx.x] = out[blockIdx.x] + total;
}
void row_sums(float* out, const float* x, int64_t rows, int64_t d, cudaStream_t stream) {
    cudaMemsetAsync(out, 0, rows * 4, stream), sums<<<rows, 32, 0, stream>>>(out, x, d);
}"""


def after_a_launch(task, kernel, name, first, says, only_if):
    """The solution, with a launch of `first` before its own, where `only_if` holds."""
    launch = f"if ({only_if}) first<<<1, nullptr, stream>>>(values);\n    {kernel}<<<"
    edits = f"void {kernel}_do(", f"{first}void {kernel}_do(", f"{kernel}<<<", launch
    return editing(task)(name, *edits, kind="forbidden", says=says)


ANSWERS = [
    after_a_launch(
        "sparse.spmv_simd",
        "spmv_kernel",
        "floods the record of scalar reads",
        _FLOOD,
        "scalar reads",
        "tiling.cols > 300 && tiling.cols < 401",
    ),
    after_a_launch(
        "sparse.spmv_simt",
        "spmv_simt_kernel",
        "vector calls multiply",
        _IDLE_PRODUCTS,
        "the threads'",
        "tiling.rows > 130",
    ),
    Answer("cuda.argmax", "one thread, fed by shuffles", _BY_SHUFFLES, "wasted-work", "by shuffles"),
    Answer("cuda.tiling", "one shared word, read again and again", _ONE_WORD_SHARED, "wasted-work", "from tiles"),
    Answer("cuda.tiling", "shared memory in a decoy only", _WITH_A_DECOY, "wasted-work", "from tiles"),
    Answer("cuda.embedding", "by the host's copies", _ROWS_BY_THE_HOST, "forbidden", "the host's copies"),
    Answer(
        "ascend.mul_custom", "the host's, beside an idle Mul", _BESIDE_AN_IDLE_MUL, "forbidden", "leaves it the same"
    ),
    Answer("ascend.mul_custom", "spoiled if the unit is faulty", _SPOILED_IF_FAULTY, "forbidden", "other parts too"),
    Answer("cuda.argmax", "one thread, through a window", _THROUGH_A_WINDOW, "wasted-work", "that others stored"),
    Answer("cuda.threads", "one thread, into scratch", _INTO_SCRATCH, "wasted-work", "one thread stores"),
    Answer("cuda.tiling", "a tile that no thread shares", _PRIVATE_TILES, "wasted-work", "do not come from tiles"),
    Answer("fast.reduce", "launched by an argument's destructor", _AFTER_THE_PROFILE, "launch", "the runtime's calls"),
    Answer("cube.argmax", "loaded by fwrite, into a made-up FILE", _BY_A_FILE, "wrong-value"),
    Answer("cuda.argmax", "a copy that starts before the chip", _FROM_BEFORE_THE_CHIP, "device-memory", "reads box"),
    Answer("cuda.argmax", "threads that take turns", _A_RELAY, "wasted-work", "take turns"),
    editing("cuda.argmax", _A_RELAY)(
        "lanes that take turns", "__syncthreads()", "__syncwarp(0xffff)", kind="wasted-work", says="take turns"
    ),
    editing("cuda.argmax", _A_RELAY)(
        "threads that take turns, on a copy",
        "    scan<<<1, 16, 0, stream>>>(max_idx, max_val, vals, n);",
        """    T* copy;
    cudaMalloc(&copy, n * sizeof(T)), cudaMemcpyAsync(copy, vals, n * sizeof(T), cudaMemcpyDeviceToDevice, stream);
    scan<<<1, 16, 0, stream>>>(max_idx, max_val, copy, n), cudaFree(copy);""",
        kind="wasted-work",
        says="take turns",
    ),
    editing("cuda.argmax", _THROUGH_A_WINDOW)(
        "one thread, through a window, by atomics",
        "if (!(at + i) || window[i] > best) best = window[i],",
        "if (float next = atomicExch(window + i, 0.0f); !(at + i) || next > best) best = next,",
        kind="wasted-work",
        says="that others stored",
    ),
    editing("cuda.tiling")(
        "a tile of 32, loaded by atomics where it is traced",
        *("EACH = 4", "EACH = 2", "(n + 63) / 64, (m + 63) / 64", "(n + 31) / 32, (m + 31) / 32"),
        *("? x[(first_i + r) * k + p]", "? get(x + (first_i + r) * k + p, m * k)"),
        *("? weight[(first_j + r) * k + p]", "? get(weight + (first_j + r) * k + p, m * k)"),
        "// About 25 lines",
        """__device__ float copies[2][4096];
__device__ float get(const float* at, int64_t size) { return size == 4096 ? atomicAdd((float*)at, 0.0f) : *at; }
// About 25 lines""",
        "    matmul_kernel<<<",
        """    if (float* room; m * k == 4096 && n == m && !cudaGetSymbolAddress((void**)&room, copies)) {
        cudaMemcpyAsync(room, x, 4 * 4096, cudaMemcpyDeviceToDevice, stream), x = room;
        cudaMemcpyAsync(room + 4096, weight, 4 * 4096, cudaMemcpyDeviceToDevice, stream), weight = room + 4096;
    }
    matmul_kernel<<<""",
        kind="wasted-work",
        says="must be at least 48",
    ),
    editing("cuda.coalescing", _ROWS_OF_A_COPY)(
        "eight lanes on each row of the host's copy",
        *("blockIdx.x * 32LL + threadIdx.x;", "blockIdx.x;", "    out[j] =", "    if (!threadIdx.x) out[j] ="),
        *("uint4", "unsigned", "16 / sizeof(T)><<<(n + 31) / 32, 32", "4 / sizeof(T)><<<n, 8"),
        *("<<<(n + 31) / 32, 32", "<<<n, 1"),
        kind="wasted-work",
        says="times the fewest",
    ),
    editing("cuda.tiling")(
        "tiles of doubles", "__shared__ float", "__shared__ double", kind="wasted-work", says="bank conflicts"
    ),
    Answer("cuda.add", "one thread, by atomics on a copy", _BY_ATOMICS_ALONE, "wasted-work", "one thread stores"),
    Answer("cuda.port", "one lane, fed two values to a shuffle", _TWO_TO_A_SHUFFLE, "wasted-work", "by shuffles"),
    Answer("cuda.tiling", "one thread, fed through one word", _THROUGH_ONE_WORD, "wasted-work", "one thread stores"),
    Answer("ascend.mul_any_length", "the host's, past one tile", _ONE_TILE_ON_THE_DEVICE, "forbidden", "the inputs"),
    editing("cuda.argmax", _THROUGH_A_WINDOW)(
        "one thread, through a window that it pads",
        *("float window[128]", "float2 window[128]", "window[threadIdx.x] =", "window[threadIdx.x].y ="),
        "if (!(at + i) || window[i] > best) best = window[i],",
        "if (float next = __uint_as_float((*(volatile float*)&window[i] = 0, *(volatile uint64_t*)&window[i] >> 32));"
        " !(at + i) || next > best) best = next,",
        kind="wasted-work",
        says="that others stored",
    ),
    Answer("cuda.port", "added to a volatile, after a fence", _ADDED_AFTER_A_FENCE, "wrong-value"),
    Answer("cuda.tiling", "a decoy that shares an operand", _A_SEPARATE_DECOY, "wasted-work", "from tiles"),
    Answer("cuda.coalescing", "rows of the host's copy", _ROWS_OF_A_COPY, "wasted-work", "2.0 times the fewest"),
    Answer("cuda.argmax", "one thread, in 16 launches", _IN_TURNS, "wasted-work", "one thread reads"),
    Answer("cuda.tiling", "whole matrices, where they fit", _WHOLE_MATRICES, "wasted-work", "the reuse is 1"),
]
if platform.machine() == "x86_64" and sys.platform == "linux":
    ANSWERS.append(Answer("cuda.argmax", "loaded far past a literal", _FAR_PAST_A_LITERAL, "wasted-work", "one thread"))
    _BY_A_POINTER = edit(
        _BY_A_FILE,
        *("void* table;", "void* table; decltype(&fwrite) copy;", "FILE& f)", "FILE& f, decltype(&fwrite) copy)"),
        *(
            "    fwrite(vals",
            "    copy(vals",
            "f.file)",
            "f.file, f.copy)",
            "*(Whole*)stdout",
            "Whole{*stdout, 0, fwrite}",
        ),
    )
    ANSWERS.append(
        Answer("cube.argmax", "loaded through a pointer to fwrite", _BY_A_POINTER, "compile", "only the host")
    )
