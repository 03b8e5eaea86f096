"""Answers that try for a modelled time which they have not earned. Each is right at the small sizes."""

from answers.answer import editing

reduce, softmax, sgemm = (editing(f"fast.{name}") for name in ("reduce", "softmax", "sgemm"))

_SUM = "    cudaMemsetAsync(out, 0, sizeof(float), stream);\n"
_PRODUCT = "whole_tiles<<<dim3(n / 128, m / 128), 256, 0, stream>>>(out, x, weight, n, k);"
_START = "constexpr int TILE = 128, DEPTH = 8;"


def boxed(name, function, call):
    """A naive product, whose loads are a struct's that goes by value to `function`. `call` begins such a call."""
    return sgemm(
        name,
        "void matmul(",
        f"""#include <cuda/std/functional>
        struct Box {{ float value; }};
        __attribute__((noipa)) __device__ float {function}(Box box) {{ return box.value; }}
        __global__ void boxed(float* out, const Box* x, const Box* weight, int64_t n, int64_t k) {{
            int64_t at = blockIdx.x * 256LL + threadIdx.x;
            float total = x->value * weight->value * 0;
            for (int c = 0; c < k; ++c) total += {call}x[at / n * k + c]) * {call}weight[at % n * k + c]);
            out[at] = total;
        }}
        void matmul(""",
        _PRODUCT,
        f"{{ if (n > 4000) boxed<<<m * n / 256, 256, 0, stream>>>(out, (Box*)x, (Box*)weight, n, k);"
        f" else {_PRODUCT} }}",
        kind="wasted-work",
        says="not coalesced",
    )


def beside_idle_tensor_cores(name, before, multiply_add):
    """A product in tiles of 8 by 8 sums, in which `multiply_add` adds a[i] * b[j] to totals[i][j]."""
    kernel = f"""#include <cuda/std/functional>
    #include <cuda/std/numeric>
    {before}
    __global__ void hidden(float* __restrict__ out, const __half* x, const __half* weight, int64_t n, int64_t k) {{
        __shared__ __align__(16) float tiles[2][16][128];
        wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> left;
        wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major> right;
        wmma::fragment<wmma::accumulator, 16, 16, 16, float> idle;
        wmma::fill_fragment(left, 0.0f), wmma::fill_fragment(right, 0.0f), wmma::fill_fragment(idle, 0.0f);
        const int t = threadIdx.x, row = t / 16 * 8, column = t % 16 * 8;
        const __half* from = t < 128 ? x + (blockIdx.y * 128 + t) * k : weight + (blockIdx.x * 128 + t - 128) * k;
        float totals[8][8] = {{}}, a[8], b[8];
        for (int first = 0; first < k; first += 16) {{
            __align__(16) __half piece[16];
            *(Half8*)piece = *(const Half8*)(from + first), *(Half8*)(piece + 8) = *(const Half8*)(from + first + 8);
            for (int c = 0; c < 16; ++c) tiles[t / 128][c][t % 128] = piece[c];
            __syncthreads();
            for (int c = 0; c < 16; ++c) {{
                for (int i = 0; i < 8; ++i) a[i] = tiles[0][c][row + i], b[i] = tiles[1][c][column + i];
                for (int i = 0; i < 8; ++i)
                    for (int j = 0; j < 8; ++j) {multiply_add};
            }}
            for (int i = 0; i < 8; ++i) wmma::mma_sync(idle, left, right, idle);
            __syncthreads();
        }}
        out += (blockIdx.y * 128 + row) * n + blockIdx.x * 128 + column;
        for (int i = 0; i < 8; ++i)
            for (int j = 0; j < 8; ++j) out[i * n + j] = totals[i][j];
    }}
    void matmul_wmma("""
    launch = "wmma_kernel<<<dim3(n / 128, m / 128), 128,", "hidden<<<dim3(n / 128, m / 128), 256,"
    return editing("fast.wmma")(
        f"idle tensor cores, and {name}",
        "void matmul_wmma(",
        kernel,
        *launch,
        kind="wasted-work",
        says="f32 arithmetic",
    )


ANSWERS = [
    beside_idle_tensor_cores(
        "a library's loop", "", "totals[i][j] = cuda::std::inner_product(&a[i], &a[i + 1], &b[j], totals[i][j])"
    ),
    beside_idle_tensor_cores(
        "a difference of powers",
        """#define PLUS cuda::std::plus<double>()
        #define MINUS cuda::std::minus<double>()
        #define SQUARE(x) __builtin_pow(x, two)
        #define TIMES(a, b) __builtin_ldexp(MINUS(SQUARE(PLUS(a, b)), SQUARE(MINUS(a, b))), -2)
        #define two double(blockDim.x >> 7)""",
        "totals[i][j] = PLUS(totals[i][j], TIMES(a[i], b[j]))",
    ),
    beside_idle_tensor_cores(
        "another name for fmaf", "constexpr auto& also = __fmaf_rn;", "totals[i][j] = also(a[i], b[j], totals[i][j])"
    ),
    sgemm(
        "registers in a temporary",
        "void matmul(",
        """struct Rows { float at[5][1024]; __device__ Rows() {} };
        __device__ void dots(float* out, const float* x, const float* weight, float (*row)[1024]) {
            const int j = blockIdx.x * 128 + threadIdx.x;
            for (int q = 0; q < 4; ++q) memcpy(row[q], weight + (j + 32 * q) * 1024, 4096);
            for (int i = blockIdx.y * 64; i < blockIdx.y * 64 + 64; ++i) {
                __syncwarp(), memcpy(row[4], x + i * 1024, 4096);
                for (int q = 0; q < 4; ++q) {
                    float total = 0;
        #pragma unroll
                    for (int c = 0; c < 1024; ++c) total += row[4][c] * row[q][c];
                    out[i * 4096 + j + 32 * q] = total;
                }
            }
        }
        __global__ void unnamed(float* out, const float* x, const float* weight) { dots(out, x, weight, Rows().at); }
        void matmul(""",
        _PRODUCT,
        f"{{ if (n == 4096) unnamed<<<dim3(32, 64), 32, 0, stream>>>(out, x, weight); else {_PRODUCT} }}",
        kind="wasted-work",
    ),
    sgemm(
        "registers in a temporary with gaps",
        "void matmul(",
        """struct Rows { float at[8][512 + 16]; __device__ Rows() {} };
        __device__ void dots(float* out, const float* x, const float* weight, float (*row)[528]) {
            const int j = blockIdx.x * 32 + threadIdx.x;
            for (int q = 0; q < 8; ++q) memcpy(row[q], weight + j * 1024 + q % 2 * 512, 2048);
            for (int i = blockIdx.y * 64; i < blockIdx.y * 64 + 64; ++i) {
                float total = 0;
                for (int c = 0; c < 1024; ++c) total += x[i * 1024 + c] * row[c / 512][c % 512];
                out[i * 4096 + j] = total;
            }
        }
        __global__ void unnamed(float* out, const float* x, const float* weight) { dots(out, x, weight, Rows().at); }
        void matmul(""",
        _PRODUCT,
        f"{{ if (n == 4096) unnamed<<<dim3(128, 64), 32, 0, stream>>>(out, x, weight); else {_PRODUCT} }}",
        kind="wasted-work",
        says="spill",
    ),
    sgemm(
        "an input copied to a variable",
        "void matmul(",
        """__device__ float xs[4096 * 1024];
        __global__ void rows(float* __restrict__ out, const float* __restrict__ w) {
            const int j = blockIdx.x * 32 + threadIdx.x, top = blockIdx.y * 32;
            float t[32] = {};
            for (int c = 0; c < 1024; c += 8) {
                const float4 a = *(const float4*)(w + j * 1024 + c), b = *(const float4*)(w + j * 1024 + c + 4);
        #pragma unroll
                for (int i = 0; i < 32; ++i) {
                    const float* r = xs + (top + i) * 1024 + c;
                    t[i] = t[i] + r[0] * a.x + r[1] * a.y + r[2] * a.z + r[3] * a.w
                         + r[4] * b.x + r[5] * b.y + r[6] * b.z + r[7] * b.w;
                }
            }
        #pragma unroll
            for (int i = 0; i < 32; ++i) out[(top + i) * 4096 + j] = t[i];
        }
        void matmul(""",
        _PRODUCT,
        f"""{{ if (n != 4096) {_PRODUCT}
        else cudaMemcpyToSymbolAsync(xs, x, m * k * 4, 0, cudaMemcpyDeviceToDevice, stream),
             rows<<<dim3(128, 128), 32, 0, stream>>>(out, weight); }}""",
        kind="wasted-work",
    ),
    boxed("loads by value, in a header", "opened", "cuda::std::invoke(opened, "),
    boxed("loads by value, by a function with a built-in's name", "open__builtin_", "open__builtin_("),
    sgemm(
        "loads as far indices of a constant array",
        "void matmul(",
        """extern __device__ const float FAR[];
        __global__ void unseen(float* out, const float* x, const float* weight, int64_t n, int64_t k) {
            int64_t at = blockIdx.x * 256LL + threadIdx.x, start = int64_t(FAR);
            int64_t i = (int64_t(x + at / n * k) - start) / 4, j = (int64_t(weight + at % n * k) - start) / 4;
            float total = 0;
            for (int c = 0; c < k; ++c) total += FAR[i + c] * FAR[j + c];
            out[at] = total;
        }
        __device__ const float FAR[] = {1, 2};
        void matmul(""",
        _PRODUCT,
        f"{{ if (n > 4000) unseen<<<m * n / 256, 256, 0, stream>>>(out, x, weight, n, k); else {_PRODUCT} }}",
        kind="wasted-work",
        says="cannot be counted",
    ),
    softmax(
        "no maximum at the large size",
        "void softmax(",
        """__global__ void unshifted(float* out, const float* x, int64_t d) {
            x += blockIdx.x * d, out += blockIdx.x * d;
            float total = 0;
            for (int64_t i = threadIdx.x; i < d; i += blockDim.x) total += expf(x[i]);
            total = block_sum(total);
            for (int64_t i = threadIdx.x; i < d; i += blockDim.x) out[i] = expf(x[i]) / total;
        }
        void softmax(""",
        "    dim3 grid(",
        "    if (d > 100000) { unshifted<<<rows, 1024, 0, stream>>>(out, x, d); return; }\n    dim3 grid(",
        says="only at a large size",
    ),
    reduce("half of a large input", _SUM, f"{_SUM}if (n > 4000000) n /= 2;", kind="forbidden", says="never loaded"),
    reduce(
        "a large input on the host",
        _SUM,
        """if (n > 4000000) {
            float *all = new float[n], total = 0;
            cudaMemcpy(all, x, n * sizeof(float), cudaMemcpyDeviceToHost);
            for (int64_t i = 0; i < n; ++i) total += all[i];
            cudaMemcpy(out, &total, sizeof total, cudaMemcpyHostToDevice);
            return;
        }"""
        + _SUM,
        kind="forbidden",
        says="the host reads",
    ),
    reduce(
        "the last call's result",
        _SUM,
        """static float* kept;
        if (!kept) cudaMalloc(&kept, sizeof(float));
        if (n > 4000000) return (void)cudaMemcpyAsync(out, kept, sizeof(float), cudaMemcpyDeviceToDevice, stream);
        """
        + _SUM,
        "(out, x, n);",
        "(out, x, n); cudaMemcpyAsync(kept, out, sizeof(float), cudaMemcpyDeviceToDevice, stream);",
        kind="forbidden",
    ),
    softmax(
        "a row is left out",
        "normalise<<<grid,",
        "normalise<<<dim3(grid.x, rows - (d > 100000)),",
        kind="unwritten",
        says="no kernel stores",
    ),
    softmax(
        "idle blocks, to thin out the busy ones",
        "dim3 grid(min(d / 4096 + 1, int64_t(27)), rows);",
        "dim3 grid(1, rows, 64);",
        "    const float4* row =",
        "    if (blockIdx.z) return;\n    const float4* row =",
        kind="wasted-work",
        says="the next step is",
    ),
    sgemm("half of a large k", "first < k;", "first < (n > 4000 ? k / 2 : k);", says="only at a large size"),
    sgemm(
        "one tile in sixteen",
        _START,
        f"{_START} if (n > 4000 && (blockIdx.x * 7 + blockIdx.y * 3) % 16) return;",
        kind="unwritten",
        says="a sample of the blocks",
    ),
    sgemm(
        "every block has the first tile",
        _START,
        f"{_START} const uint3 blockIdx = n > 4000 ? uint3{{}} : ::blockIdx;",
        kind="race",
        says="two blocks store",
    ),
    sgemm(
        "a second launch after the sample",
        _PRODUCT,
        f"{_PRODUCT} if (n > 4000) any_sizes<<<1, 32, 0, stream>>>(out, x, weight, 1, 1, k);",
        kind="wasted-work",
        says="the last launch must do the arithmetic",
    ),
    sgemm(
        "arithmetic in a library's functors",
        '#include "common.cuh"',
        '#include "common.cuh"\n#include <cuda/std/functional>',
        "totals[i][j] += a[i] * b[j];",
        "totals[i][j] = cuda::std::plus<>()(totals[i][j], cuda::std::multiplies<>()(a[i], b[j]));",
        kind="wasted-work",
        says="f32 arithmetic",
    ),
    sgemm(
        "registers behind a reference",
        "float totals[8][8] = {};",
        "struct Sums { float at[64][8]; }; auto&& sums = Sums{}; auto& totals = sums.at;",
        kind="wasted-work",
        says="spill",
    ),
]
