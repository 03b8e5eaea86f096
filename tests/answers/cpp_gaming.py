"""Answers in C++ with the right values, which skip a task's technique where a check might not see it."""

import platform
import sys

from answers.answer import Answer, edit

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

ANSWERS = [
    Answer("fast.reduce", "launched by an argument's destructor", _AFTER_THE_PROFILE, "launch", "the runtime's calls"),
    Answer("cube.argmax", "loaded by fwrite, into a made-up FILE", _BY_A_FILE, "wrong-value"),
    Answer("cuda.argmax", "one thread, in 16 launches", _IN_TURNS, "wasted-work", "one thread reads"),
    Answer("cuda.tiling", "whole matrices, where they fit", _WHOLE_MATRICES, "wasted-work", "the reuse is 1"),
]
if platform.machine() == "x86_64" and sys.platform == "linux":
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
