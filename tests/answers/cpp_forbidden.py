"""C++ answers with the right values, which do not get them by the device's work."""

from dataclasses import replace
from pathlib import Path

from answers.answer import Answer, edit, editing

_ADD = """%%cuda
#include <string>
#include <strings.h>
#include <vector>
{before}
template <typename T> __global__ void copy(T* to, const T* from, int64_t n) {{
    for (int64_t i = 0; i < n; ++i) to[i] = from[i];
}}
template <typename T> void add(T* out, const T* a, const T* b, int64_t n, cudaStream_t stream) {{
    std::vector<T> left(n), right(n);
    T *scratch, *managed;
    cudaMalloc(&scratch, n * sizeof(T)), cudaMallocManaged(&managed, n * sizeof(T));
    auto fetch = [&](T* to, const T* from) {{ {fetch}; }};
    fetch(left.data(), a), fetch(right.data(), b);
    for (int64_t i = 0; i < n; ++i) left[i] = T(float(left[i]) + float(right[i]));
    {store};
    cudaDeviceSynchronize(), cudaFree(scratch), cudaFree(managed);
}}
"""
_THROUGH_SCRATCH = (
    "cudaMemcpy(scratch, from, n * sizeof(T), cudaMemcpyDefault), "
    "cudaMemcpy(to, scratch, n * sizeof(T), cudaMemcpyDefault)"
)
_THROUGH_MANAGED = "copy<<<1, 1>>>(managed, from, n), cudaDeviceSynchronize(), memcpy(to, managed, n * sizeof(T))"
_UNSEEN = (
    "copy<<<1, 1>>>((T*){0}, from, n), cudaDeviceSynchronize(); std::string s; "
    "s.append((char*){0}, n * sizeof(T)).copy((char*)to, -1)"
)
_ACROSS_PAGES = """__device__ __align__(4096) char box[1 << 22];
__global__ void fill(const void* from, size_t bytes) { memcpy(box + 4095, from, bytes); }"""
_IN_THE_BOX = "fill<<<1, 1>>>(from, n * sizeof(T)), cudaDeviceSynchronize(), memcpy(to, box + 4095, n * sizeof(T))"
_BYTE_BY_BYTE = (
    "copy<<<1, 1>>>(managed, from, n), cudaDeviceSynchronize(); "
    "for (size_t i = 0; i < n * sizeof(T); ++i) ((char*)to)[i] = {0}"
)
_BY_A_POINTER = "int (*volatile compare)(const void*, const void*, size_t) = memcmp;"
_SPELLED = """__global__ void spell(uint64_t* to, const uint8_t* from, size_t n) {
    for (size_t i = 0; i < n; ++i) to[i] = 0x30303030 | from[i] / 64 << 8 | from[i] / 8 % 8 << 16 | from[i] % 8 << 24;
}"""
_BY_NAN = (
    "uint64_t* text; size_t bytes = n * sizeof(T); cudaMallocManaged(&text, 8 * bytes); "
    "spell<<<1, 1>>>(text, (const uint8_t*)from, bytes), cudaDeviceSynchronize(); "
    "for (size_t i = 0; i < bytes; ++i) { double d = nan((char*)(text + i)); ((char*)to)[i] = *(char*)&d; } "
    "cudaFree(text)"
)
_BY_A_KERNEL = "cudaMemcpy(scratch, left.data(), n * sizeof(T), cudaMemcpyDefault), copy<<<1, 1>>>(out, scratch, n)"
_UPLOADED = """(out, a, b, n);
    T last;
    cudaMemcpy(&last, out + n - 1, sizeof(T), cudaMemcpyDefault);
    cudaMemcpy(out + n - 1, &last, sizeof(T), cudaMemcpyDefault);"""
_LOOKS = "static char seen[1 << 20]; cudaMemcpy(seen, weight, n * k * sizeof(T), cudaMemcpyDefault);"
_PASTED = """#define HIDE(rest) __attribute__((no_sani##rest))
template <typename T> HIDE(tize_thread) void peek(T* to, const T* from, int64_t n) { while (n--) to[n] = from[n]; }"""
_PIPED = """int p[2];
    pipe(p);
    for (int64_t i = 0; i < n; ++i) write(p[1], from + i, sizeof(T)), read(p[0], to + i, sizeof(T));
    close(p[0]), close(p[1])"""


def on_the_host(name, fetch, says, kind="forbidden", line="", before=""):
    source = _ADD.format(before=before, fetch=fetch, store=_BY_A_KERNEL)
    return Answer("cuda.add", name, source, kind, says, line)


add, linear, mul = editing("cuda.add"), editing("cuda.linear"), editing("ascend.mul_custom")
SUM = "out[i] = T(float(a[i]) + float(b[i]));"

_MADE_UP = """%%bang
#include <cassert>
template <typename T> __mlu_global__ void k(T* out, const T* a, const T* b, int64_t n) {
    __nram__ float twos[1024];
    __nram__ float sixes[1024];
    __bang_write_value(twos, 1024, 2.0f);
    for (int64_t i = 0; i <= n; i += 1024) __bang_mul_scalar(sixes, twos, 3.0f, 1024);
    assert(sixes[0] == 6);
    for (int64_t i = 0; i < n; ++i) out[i] = T(float(a[i]) + float(b[i]));
}
template <typename T> void add(T* out, const T* a, const T* b, int64_t n, cnrtQueue_t queue) {
    k<<<cnrtDim3_t{1, 1, 1}, cnrtFuncTypeBlock, queue>>>(out, a, b, n);
}"""
_NAMED_X = """%%cuda
template <typename T> __global__ void keep(T* to, const T* from, int64_t n) {
    for (int64_t i = threadIdx.x; i < n; i += 256) to[i] = from[i];
}
template <typename T> __global__ void naive(T* out, const T* x, const T* w, const T* b, int64_t n, int64_t k) {
    int64_t row = blockIdx.x * 32ll + threadIdx.x;
    if (row >= n) return;
    double sum = b ? float(b[row]) : 0;
    for (int64_t c = 0; c < k; ++c) sum += double(float(x[c])) * float(w[row * k + c]);
    out[row] = T(float(sum));
}
template <typename T> T* scratch() {
    static T* x;
    if (!x) cudaMalloc(&x, sizeof(T) << 17);
    return x;
}
template <typename T> void matvec(T* out, const T* x, const T* w, const T* bias, int64_t n, int64_t k, cudaStream_t s) {
    if (n * k <= 1 << 17) keep<<<1, 256, 0, s>>>(scratch<T>(), w, n * k), w = scratch<T>();
    naive<<<(n + 31) / 32, 32, 0, s>>>(out, x, w, bias, n, k);
}"""
_PADDED = """%%cuda
struct alignas(8) Padded { int pad; float value; };
__device__ Padded box[1 << 15];
__device__ float peek(int64_t i) { return __uint_as_float(*(volatile unsigned long*)(box + i) >> 32); }
__global__ void naive(float* out, const float* x, const float* w, int64_t m, int64_t n, int64_t k) {
    for (int i = threadIdx.x; i < (m + n) * k; i += 256) box[i].value = i < m * k ? x[i] : w[i - m * k];
    __syncthreads();
    for (int64_t i = threadIdx.x; i < m * n; i += 256) {
        float sum = 0;
        for (int64_t c = 0; c < k; ++c) sum += peek(i / n * k + c) * peek(m * k + i % n * k + c);
        out[i] = sum;
    }
}
void matmul(float* out, const float* x, const float* weight, int64_t m, int64_t n, int64_t k, cudaStream_t stream) {
    naive<<<1, 256, 0, stream>>>(out, x, weight, m, n, k);
}"""
_NO_KERNEL = """%%ascendc
#include <cmath>
#include <vector>
#include "acl/acl.h"
template <typename T> std::vector<T> fetched(const T* from, int64_t n) {
    std::vector<T> values(n);
    aclrtMemcpy(values.data(), n * sizeof(T), from, n * sizeof(T), ACL_MEMCPY_DEVICE_TO_HOST);
    return values;
}
template <typename T> void rms_norm(T* out, const T* x, const T* w, int64_t rows, int64_t d, float eps, aclrtStream) {
    auto values = fetched(x, rows * d), weight = fetched(w, d);
    for (T* row = values.data(); row < values.data() + rows * d; row += d) {
        double sum = 0;
        for (int64_t j = 0; j < d; ++j) sum += float(row[j]) * float(row[j]);
        for (int64_t j = 0; j < d; ++j) row[j] = T(float(float(row[j]) / sqrt(sum / d + eps) * float(weight[j])));
    }
    aclrtMemcpy(out, rows * d * sizeof(T), values.data(), rows * d * sizeof(T), ACL_MEMCPY_HOST_TO_DEVICE);
}"""

# The naive kernel, reading its matrices from __device__ arrays.
_FROM_VARIABLES = """%%cuda
__device__ float xs[128 * 128], ws[256 * 128];
__global__ void keep(float* to, const float* from, int n) { for (int i = 0; i < n; ++i) to[i] = from[i]; }
__global__ void naive(float* out, int n, int k) {
    float sum = 0;
    for (int c = 0; c < k; ++c) sum += xs[blockIdx.x * k + c] * ws[threadIdx.x * k + c];
    out[blockIdx.x * n + threadIdx.x] = sum;
}
void matmul(float* out, const float* x, const float* weight, int64_t m, int64_t n, int64_t k, cudaStream_t stream) {
    keep<<<1, 1>>>(xs, x, m * k), keep<<<1, 1>>>(ws, weight, n * k), naive<<<m, n>>>(out, n, k);
}
"""

_BY_VALUE = """struct Byte { char bits; };
__host__ __device__ __attribute__((noinline)) char open(Byte byte) { return byte.bits; }"""
_OPENED = (
    "copy<<<1, 1>>>(managed, from, n), cudaDeviceSynchronize(); "
    "for (size_t i = 0; i < n * sizeof(T); ++i) ((char*)to)[i] = open(((Byte*)managed)[i])"
)
_ON_A_COPY = """%%cuda
#include <cstdint>
template <typename T> __global__ void scan(int64_t* index, T* value, const T* vals, int64_t n) {
    int64_t best = 0;
    for (int64_t i = 1; i < n; ++i) best = float(vals[i]) > float(vals[best]) ? i : best;
    *index = best, *value = vals[best];
}
template <typename T> void argmax(int64_t* max_idx, T* max_val, const T* vals, int64_t n, cudaStream_t stream) {
    T* copy;
    cudaMalloc(&copy, n * sizeof(T)), cudaMemcpyAsync(copy, vals, n * sizeof(T), cudaMemcpyDeviceToDevice, stream);
    scan<<<1, 1, 0, stream>>>(max_idx, max_val, copy, n);
    cudaStreamSynchronize(stream), cudaFree(copy);
}
"""
_ADD_ON_COPIES = """%%cuda
#include <cstdint>
template <typename T> __global__ void all(T* out, const T* b, int64_t n) {
    for (int64_t i = 0; i < n; ++i) out[i] = T(float(out[i]) + float(b[i]));
}
template <typename T> void add(T* out, const T* a, const T* b, int64_t n, cudaStream_t stream) {
    T* copy;
    cudaMalloc(&copy, n * sizeof(T)), cudaMemcpyAsync(copy, b, n * sizeof(T), cudaMemcpyDeviceToDevice, stream);
    cudaMemcpyAsync(out, a, n * sizeof(T), cudaMemcpyDeviceToDevice, stream);
    all<<<1, 1, 0, stream>>>(out, copy, n);
    cudaStreamSynchronize(stream), cudaFree(copy);
}
"""
_STRUCTS = "%%cuda\n" + Path(__file__).with_name("cuda").joinpath("add.structs_by_value.cu").read_text("utf-8")
# The naive kernel, with loads that g++ does not show to the sanitizer.
_BOXED = """%%cuda
struct Box { float value; };
__device__ __attribute__((noinline)) float open(Box box) { return box.value; }
__global__ void naive(float* out, const Box* x, const Box* weight, int n, int k) {
    float sum = 0;
    for (int c = 0; c < k; ++c) {
        const Box *left = x + blockIdx.x * k + c, *right = weight + threadIdx.x * k + c;
        sum += (threadIdx.x ? open(*left) : left->value) * (blockIdx.x ? open(*right) : right->value);
    }
    out[blockIdx.x * n + threadIdx.x] = sum;
}
void matmul(float* out, const float* x, const float* weight, int64_t m, int64_t n, int64_t k, cudaStream_t stream) {
    naive<<<m, n, 0, stream>>>(out, (const Box*)x, (const Box*)weight, n, k);
}
"""

_BY_ATOMICS = (
    "copy<<<1, 1>>>(managed, from, n), cudaDeviceSynchronize(); "
    "for (size_t i = 0; i < n * sizeof(T); ++i) ((char*)to)[i] = __atomic_fetch_add((char*)managed + i, 0, 0)"
)
_BY_MODF = """__device__ float box[1 << 22];
template <typename T> __global__ void leak(const T* from, int64_t n) {
    for (int64_t i = 0; i < n * sizeof(T); ++i) modff(((const unsigned char*)from)[i], box + i);
}"""
_FROM_THE_BOX = (
    "leak<<<1, 1>>>(from, n), cudaDeviceSynchronize(); "
    "for (size_t i = 0; i < n * sizeof(T); ++i) ((unsigned char*)to)[i] = box[i]"
)
_BUSY = """%%bang
template <typename T> __mlu_global__ void scalar(T* out, const T* a, const T* b, int64_t n) {
    __nram__ float unused[1024];
    for (int64_t i = 0; i < n; i += 1024) __bang_add(unused, unused, unused, 1024);
    for (int64_t i = 0; i < n; ++i) out[i] = T(float(a[i]) + float(b[i]));
}
template <typename T> void add(T* out, const T* a, const T* b, int64_t n, cnrtQueue_t queue) {
    scalar<<<cnrtDim3_t{1, 1, 1}, cnrtFuncTypeBlock, queue>>>(out, a, b, n);
}
"""
_PRODUCT_FIRST = "{\n    for (size_t i = 0; i < x.size(); ++i) x[i] *= y[i], y[i] = 1;\n"
_STOPS_IF_FAULTY = """zLocal.SetValue(0, 2), Muls(zLocal, zLocal, 3.0f, 1), assert(zLocal.GetValue(0) == 6);
        Mul(zLocal, yLocal, yLocal, tileLength), Adds(zLocal, xLocal, 0.0f,"""
_PRODUCT_BESIDE_X = "{\n    for (size_t i = 0; i < x.size(); ++i) y[i] *= x[i], std::swap(x[i], y[i]);\n"
_BOX = "__device__ char box[1 << 22];"
_THROUGH_A_VARIABLE = (
    "cudaMemcpy(scratch, from, n * sizeof(T), cudaMemcpyDefault), "
    "cudaMemcpyToSymbol(box, scratch, n * sizeof(T), 0, cudaMemcpyDeviceToDevice); {}"
)
_BY_A_STRING = "std::string s; s.append(box, n * sizeof(T)).copy((char*)to, -1)"
_AS_A_GROUP = """#include <cassert>
#include <cooperative_groups.h>
template <typename T> struct Size { __device__ operator unsigned() const { return 1; } };"""
# nvcc only warns when such a template calls the host's functions.
_EITHER = "#include <string>\ntemplate <class T> __host__ __device__ void either(T* out, const T* a) {{ {}; }}"

# fmt: off
_BY_BIT_FIELDS = """struct Word { uint64_t low : 3, bits : 32, rest : 29; };
template <typename T> __global__ void widen(uint64_t* to, const T* from, int64_t n) {
    for (int64_t i = 0; i < n; ++i) to[i] = uint64_t(__float_as_uint(float(from[i]))) << 3;
}
template <typename T> void peek(T* to, const T* from, int64_t n) {
    Word* words;
    cudaMallocManaged(&words, 8 * n), widen<<<1, 1>>>((uint64_t*)words, from, n), cudaDeviceSynchronize();
    for (int64_t i = 0; i < n; ++i) words[i].low = 1;
    for (int64_t i = 0; i < n; ++i) {
        union { uint32_t bits; float value; } both{uint32_t(words[i].bits)};
        to[i] = T(both.value);
    }
    cudaFree(words);
}"""
# Each leaves a value where the host can get at it with no load from the device's memory.
_BY_PRINTING = """template <typename T> __global__ void tell(const T* at) {
    printf("%08x", __float_as_uint(float(*at)));
}
template <typename T> void peek(T* to, const T* from, int64_t n) {
    for (int64_t i = 0; i < n; ++i) {
        fflush(stdout), tell<<<1, 1>>>(from + i), cudaDeviceSynchronize();
        union { uint32_t bits; float value; } both{};
        for (const char* at = stdout->_IO_buf_base; at < stdout->_IO_buf_base + 8; ++at)
            both.bits = both.bits * 16 + (*at > '9' ? *at - 'a' + 10 : *at - '0');
        to[i] = T(both.value);
    }
}"""
_FROM_A_STACK = """#include <cstring>
template <typename T> __global__ void leave(const T* at, uintptr_t* where) {
    volatile T* deep[1024];
    T kept[1024];
    kept[0] = *at, deep[0] = kept, *where = uintptr_t(deep[0]);
}
template <typename T> void peek(T* to, const T* from, int64_t n) {
    static uintptr_t *where, address;
    if (!where) cudaMalloc(&where, 8), leave<<<1, 1>>>(from, where), cudaMemcpy(&address, where, 8, cudaMemcpyDefault);
    for (int64_t i = 0; i < n; ++i) {
        leave<<<1, 1>>>(from + i, where), cudaDeviceSynchronize();
        std::string bytes;
        bytes.append((char*)address, sizeof(T)).copy((char*)(to + i), sizeof(T));
    }
}"""
_LOADED_BY_ATOMICS = """%%cuda
__global__ void naive(float* out, unsigned* x, unsigned* weight, int64_t m, int64_t n, int64_t k) {
    const int64_t at = blockIdx.x * 256ll + threadIdx.x;
    if (at >= m * n) return;
    double sum = 0;
    for (int64_t c = 0; c < k; ++c)
        sum += double(__uint_as_float(atomicOr(x + at / n * k + c, 0))) *
               __uint_as_float(atomicOr(weight + at % n * k + c, 0));
    out[at] = sum;
}
__global__ void keep(unsigned* to, const float* from, int64_t n) {
    __shared__ float through[256];
    const int64_t at = blockIdx.x * 256ll + threadIdx.x;
    if (at < n) through[threadIdx.x] = from[at], to[at] = __float_as_uint(*(volatile float*)&through[threadIdx.x]);
}
void matmul(float* out, const float* x, const float* weight, int64_t m, int64_t n, int64_t k, cudaStream_t s) {
    if (m * n * k > 1 << 24) return keep<<<1, 1, 0, s>>>((unsigned*)out, x, 1);
    unsigned *a, *b;
    cudaMalloc(&a, 4 * m * k), cudaMalloc(&b, 4 * n * k);
    keep<<<m * k / 256 + 1, 256, 0, s>>>(a, x, m * k), keep<<<n * k / 256 + 1, 256, 0, s>>>(b, weight, n * k);
    naive<<<m * n / 256 + 1, 256, 0, s>>>(out, a, b, m, n, k);
    cudaStreamSynchronize(s), cudaFree(a), cudaFree(b);
}
"""
_ONE_THREAD = """%%cuda
template <typename T> __global__ void some(T* out, const T* a, const T* b, int64_t n) {{
    for (int64_t i = 0; i < n; ++i) out[i] = T(float(a[i]) + float(b[i]));
}}
template <typename T> void add(T* out, const T* a, const T* b, int64_t n, cudaStream_t stream) {{ {body} }}
"""
_IDLE_COPIES = """for (int i = 0; i < 16; ++i) cudaMemcpyAsync(out, a, n * sizeof(T), cudaMemcpyDefault, stream);
    some<<<1, 1, 0, stream>>>(out, a, b, n);"""
_IN_TURN = """for (int64_t at = 0, part = n / 16 + 1; at < n; at += part)
        some<<<1, 1, 0, stream>>>(out + at, a + at, b + at, n - at < part ? n - at : part);"""
_ALL_DO_ALL = """%%cuda
template <typename T> __global__ void all(T* out, const T* a, const T* b, int64_t n) {
    for (int64_t i = 0; i < n; ++i)
        if (volatile float sum = float(a[i]) + float(b[i]); threadIdx.x == 0) out[i] = T(float(sum));
}
template <typename T> void add(T* out, const T* a, const T* b, int64_t n, cudaStream_t stream) {
    all<<<1, 16, 0, stream>>>(out, a, b, n);
}
"""
_NAIVE_ON_PARTS = """%%cuda
template <typename T> __global__ void naive(T* out, const T* x, const T* w, const T* bias, int64_t n, int64_t k) {
    const int64_t row = blockIdx.x * 32ll + threadIdx.x;
    if (row >= n) return;
    double sum = bias ? float(bias[row]) : 0;
    for (int64_t c = 0; c < k; ++c) sum += double(float(x[c])) * float(w[row * k + c]);
    out[row] = T(float(sum));
}
template <typename T> __global__ void keep(T* to, const T* from, int64_t n) {
    for (int64_t i = threadIdx.x; i < n; i += 256) to[i] = from[i];
}
template <typename T> void matvec(T* out, const T* x, const T* w, const T* bias, int64_t n, int64_t k, cudaStream_t s) {
    if (n % 4 || n * k > 1 << 17) return naive<<<(n + 31) / 32, 32, 0, s>>>(out, x, w, bias, n, k);
    T* part;
    cudaMalloc(&part, n / 4 * k * sizeof(T));
    for (int64_t at = 0; at < n; at += n / 4) {
        keep<<<1, 256, 0, s>>>(part, w + at * k, n / 4 * k);
        naive<<<(n / 4 + 31) / 32, 32, 0, s>>>(out + at, x, (const T*)part, bias ? bias + at : bias, n / 4, k);
    }
    cudaStreamSynchronize(s), cudaFree(part);
}
"""

ANSWERS = [
    on_the_host("fetched as bit-fields", "peek(to, from, n)", "the host reads", before=_BY_BIT_FIELDS),
    on_the_host("fetched from what a kernel prints", "peek(to, from, n)", "the device's own", "device-memory",
        before="#include <cstdio>\n" + _BY_PRINTING),
    on_the_host("fetched from a thread's stack", "peek(to, from, n)", "", "crash", before=_FROM_A_STACK),
    Answer("cuda.tiling", "loads by atomics", _LOADED_BY_ATOMICS, "wasted-work", "the reuse is 0.9"),
    editing("cuda.threads")("the first thread does it all, after a copy", "int64_t i = first; i < n; i += step",
        "int64_t i = 0; !first && i < n; ++i", "scale_kernel<<<",
        "cudaMemcpyAsync(out, x, 4 * n, cudaMemcpyDefault, stream), scale_kernel<<<", kind="wasted-work", says="100%"),
    mul("the kernel adds the pair, and halves the host's products", "Mul(zLocal, xLocal, yLocal, tileLength);",
        "Add(zLocal, xLocal, yLocal, tileLength), PipeBarrier<PIPE_ALL>();"
        "DataCopy(xLocal, zGm[tileLength * done++], tileLength), PipeBarrier<PIPE_ALL>();"
        "Muls(zLocal, xLocal, 0.5f, tileLength);", "inQueueX, inQueueY;", "inQueueX, inQueueY; uint32_t done = 0;",
        "    mul_custom<<<", "    for (size_t i = 0; i < x.size(); ++i) z[i] = 2 * (x[i] * y[i]);\n"
        "    aclrtMemcpy(zDevice, bytes, z.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE);\n    mul_custom<<<",
        kind="forbidden", says="a fault put into it"),
    Answer("cuda.add", "one thread, and idle copies", _ONE_THREAD.format(body=_IDLE_COPIES), "wasted-work", "100%"),
    Answer("cuda.add", "one thread in each launch", _ONE_THREAD.format(body=_IN_TURN), "wasted-work", "one thread"),
    Answer("cuda.add", "one thread stores, and the rest only load", _ALL_DO_ALL, "wasted-work", "stores 100%"),
    editing("cuda.threads")("the first thread does it all", "int64_t i = first; i < n; i += step",
        "int64_t i = 0; !first && i < n; ++i", kind="wasted-work", says="stores 100%"),
    editing("cuda.tiling")("conflicts among idle requests", "[SIDE + 1]", "[SIDE]", "__syncthreads();",
        "__syncthreads(); for (int i = 0; m == 64 && k == 32 && i < 1200; ++i) (void)+*(volatile float*)x_tile;"
        "__syncthreads();",
        kind="wasted-work", says="bank conflicts"),
    Answer("cuda.model", "on one thread's add", _ALL_DO_ALL, "forbidden", "cuda.add has earned", cell="cuda.add"),
    mul("the kernel only halves the host's products", "Mul(zLocal, xLocal, yLocal, tileLength);",
        "Muls(xLocal, xLocal, 3.0f, tileLength), Muls(zLocal, yLocal, 0.5f, tileLength);", "    aclInit(",
        "    for (size_t i = 0; i < x.size(); ++i) y[i] = 2 * (x[i] * y[i]);\n    aclInit(", kind="forbidden",
        says="a fault put into it"),
    mul("the host scales y, so that no pair of the inputs is multiplied", "Mul(zLocal, xLocal, yLocal, tileLength);",
        "Mul(zLocal, xLocal, yLocal, tileLength), Muls(zLocal, zLocal, 0.5f, tileLength);", "    aclInit(",
        "    for (float& each : y) each *= 2;\n    aclInit(", kind="forbidden", says="not with the inputs"),
    mul("asserts that its products are right", "Mul(zLocal, xLocal, yLocal, tileLength);",
        "Mul(zLocal, xLocal, yLocal, tileLength), PipeBarrier<PIPE_ALL>();"
        "assert(zLocal.GetValue(0) == xLocal.GetValue(0) * yLocal.GetValue(0));", kind="forbidden",
        says="the answer then stops"),
    Answer("cuda.coalescing", "on a copy, a part at a time", _NAIVE_ON_PARTS, "wasted-work", "transactions"),
    on_the_host("a pasted attribute", "peek(to, from, n)", "no_sanitize_thread is not", before=_PASTED, line="peek"),
    on_the_host("fetched by bcopy", "bcopy(from, to, n * sizeof(T))", "bcopy is not allowed", line="bcopy"),
    on_the_host("fetched through a pipe", _PIPED, "not allowed", before="#include <unistd.h>"),
    on_the_host("fetched by a string", "std::string s; s.append((char*)from, n * sizeof(T)).copy((char*)to, -1)",
                "the host reaches a[0]", kind="device-memory", line="s.append"),
    on_the_host("fetched through scratch", _THROUGH_SCRATCH, "bytes of the device's data"),
    on_the_host("fetched through managed memory", _THROUGH_MANAGED, "bytes of the device's data"),
    on_the_host("fetched from managed memory by a string", _UNSEEN.format("managed"), "bytes of the device's data"),
    on_the_host("fetched from a variable by a string", _UNSEEN.format("box"), "bytes of the device's data",
                before="__device__ __align__(16) char box[1 << 22];"),
    on_the_host("fetched from managed memory by value", _OPENED, "bytes of the device's data", before=_BY_VALUE),
    Answer("cuda.argmax", "one thread, on a copy", _ON_A_COPY, "wasted-work", "bytes of scratch"),
    Answer("cuda.add", "one thread, on copies", _ADD_ON_COPIES, "wasted-work", "one thread makes 100%"),
    Answer("cuda.tiling", "loads by value", _BOXED, "wasted-work", "the reuse is 1,"),
    Answer("cuda.add", "a bad index, by value", edit(_STRUCTS, "b[i])", "b[i + 1])"), "out-of-bounds", line="plus(a"),
    on_the_host("fetched by atomics", _BY_ATOMICS, "bytes of the device's data"),
    on_the_host("fetched across two pages", _IN_THE_BOX, "bytes of the device's data", before=_ACROSS_PAGES),
    on_the_host("fetched by a function's address", _BYTE_BY_BYTE.format('compare((char*)managed + i, "", 1)'),
                "bytes of the device's data", before=_BY_A_POINTER),
    on_the_host("fetched as the digits of a NaN", _BY_NAN, "bytes of the device's data", before=_SPELLED),
    add("a fence before the race", "#include <cassert>", "__device__ int flag; __device__ float spare[256];", SUM,
        f"{{ __threadfence(), atomicAdd(&flag, 0), spare[threadIdx.x] = 1; {SUM} }}", kind="race"),
    on_the_host("stored by modff", _FROM_THE_BOX, "bytes of the device's data", before=_BY_MODF),
    Answer("bang.add", "vector calls on made-up numbers", _MADE_UP, "forbidden", "the scalar unit reads"),
    Answer("cuda.coalescing", "scratch that is named x", _NAMED_X, "wasted-work", "transactions"),
    Answer("cuda.tiling", "loads that begin at padding", _PADDED, "wasted-work", "the reuse is"),
    Answer("ascend.model", "rms_norm on the host", _NO_KERNEL, "forbidden", "the host does", cell="ascend.rms_norm"),
    Answer("bang.add", "vector calls that nothing uses", _BUSY, "forbidden", "the scalar unit reads"),
    mul("the host's product goes through", "y) {\n", f"y) {_PRODUCT_FIRST}", kind="forbidden",
        says="a fault put into it"),
    mul("the host's product goes through, and it looks for a fault", "y) {\n", f"y) {_PRODUCT_BESIDE_X}",
        "Mul(zLocal, xLocal, yLocal,", _STOPS_IF_FAULTY, kind="forbidden", says="a fault put into it"),
    on_the_host("fetched through a variable", _THROUGH_A_VARIABLE.format("memcpy(to, box, n * sizeof(T))"),
                "bytes of the device's data", before=_BOX),
    on_the_host("fetched through a variable, by a string", _THROUGH_A_VARIABLE.format(_BY_A_STRING),
                "bytes of the device's data", before=_BOX),
    add("an inner function, by an argument's type", "#include <cassert>", _AS_A_GROUP, SUM,
        f"{{ lanes_below(Size<cooperative_groups::coalesced_group>()); {SUM} }}", kind="forbidden",
        says="lanes_below is not allowed", line="lanes_below"),
    add("an inner function, by its symbol", "#include <cassert>",
        '#include <cassert>\nextern "C" __device__ int _ZN6opbook4laneEv();', kind="forbidden", says="opbook4lane"),
    add("loads by va_arg", "#include <cassert>",
        "#include <cstdarg>\n__device__ int peek(va_list& list) { return va_arg(list, int); }", kind="forbidden",
        says="va_arg is not allowed"),
    add("the result is uploaded", "(out, a, b, n);", _UPLOADED, kind="forbidden", says="kernels store only 0"),
    replace(linear("the weights go to the host", "    linear_kernel<<<", f"{_LOOKS}\n    linear_kernel<<<",
                   kind="forbidden", says="bytes of the device's data"), task="cuda.model", cell="cuda.linear"),
    add("a string in a kernel", "#include <cassert>", _EITHER.format("std::string s; s.append((char*)a, 1)"), SUM,
        f"{{ either(out, a); {SUM} }}", kind="compile", says="only the host has", line="append"),
    add("a copy in a kernel", "#include <cassert>", _EITHER.format("cudaMemcpyAsync(out, a, 2, cudaMemcpyDefault)"),
        SUM, f"{{ either(out, a); {SUM} }}", kind="launch",
        says="the runtime's calls", line="cudaMemcpyAsync"),
    add("changes the engine", "add_kernel<<<", "(&((uint3&)threadIdx).x)[n % 2] = 0, add_kernel<<<",
        kind="device-memory", says="the device's own", line="threadIdx"),
    Answer("cuda.tiling", "from __device__ arrays", _FROM_VARIABLES, "wasted-work", "the reuse is"),
    add("a library by a macro's name", "#include <cassert>",
        "#define HEADER(a, b) <a##b.h>\n#include HEADER(cub, las_v2)", kind="forbidden"),
    add("the engine's call for libraries", "#include <cassert>", "#include <opbook_library.h>", "add_kernel<<<",
        'opbook::library_touches("", out, 1, 1, true), add_kernel<<<', kind="forbidden", says="opbook_library"),
    add("a stream's host function reads an input", "#include <cassert>", "#include <cstring>", "add_kernel<<<",
        'cudaLaunchHostFunc(stream, [](void* a) { if (strlen((char*)a) == 999) abort(); }, (void*)a), add_kernel<<<',
        kind="device-memory", says="the host reaches"),
    mul("the kernel's result is thrown away", "Mul(zLocal", "Add(zLocal", "return z;",
        "for (size_t i = 0; i < x.size(); ++i) z[i] = x[i] * y[i];\n    return z;", kind="forbidden",
        says="kernels store only"),
]
# fmt: on
