// A thread has one query, in every head. The scores are kept in scratch, from one launch to the next.
#include <cmath>
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

struct Sizes {
    int64_t q_len, kv_len, heads, kv_heads, d, dv;
    __device__ int64_t key(int64_t j, int64_t h) const { return j * kv_heads + h / (heads / kv_heads); }
};

template <typename T>
__global__ void step(int number, float* scores, T* out, const T* q, const T* k, const T* v, Sizes n, float scale) {
    const int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x, seen = n.kv_len - n.q_len + i + 1;
    for (int64_t h = 0; i < n.q_len && h < n.heads; ++h) {
        float *row = scores + (i * n.heads + h) * n.kv_len, top = -INFINITY, total = 0;
        const int64_t mine = i * n.heads + h;
        if (number == 0) {
            for (int64_t j = 0; j < seen; ++j) {
                float dot = 0;
                for (int64_t c = 0; c < n.d; ++c) dot += float(q[mine * n.d + c]) * float(k[n.key(j, h) * n.d + c]);
                row[j] = dot * scale;
            }
        } else if (number == 1) {
            for (int64_t j = 0; j < seen; ++j) top = fmaxf(top, row[j]);
            for (int64_t j = 0; j < seen; ++j) row[j] = expf(row[j] - top);
        } else if (number == 2) {
            for (int64_t j = 0; j < seen; ++j) total += row[j];
            for (int64_t j = 0; j < seen; ++j) row[j] /= total;
        } else {
            for (int64_t c = 0; c < n.dv; ++c) {
                float sum = 0;
                for (int64_t j = 0; j < seen; ++j) sum += row[j] * float(v[n.key(j, h) * n.dv + c]);
                out[mine * n.dv + c] = T(sum);
            }
        }
    }
}

template <typename T>
void self_attention(T* out, const T* q, const T* k, const T* v, int64_t q_len, int64_t kv_len, int64_t heads,
                    int64_t kv_heads, int64_t d, int64_t dv, float scale, cudaStream_t stream) {
    float* scores;
    cudaMallocAsync(&scores, q_len * heads * kv_len * sizeof(float), stream);
    const Sizes sizes{q_len, kv_len, heads, kv_heads, d, dv};
    for (int number = 0; number < 4; ++number)
        step<<<(q_len + 31) / 32, 32, 0, stream>>>(number, scores, out, q, k, v, sizes, scale);
    cudaFreeAsync(scores, stream);
}
