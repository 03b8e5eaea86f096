// One fault: the dot product goes four at a time with no tail.
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
template <typename T>
__global__ void attend(T* out, const T* q, const T* k, const T* v, int ql, int kl, int h, int kh, int d, int dv, float scale) {
    extern __shared__ float sums[];
    int i = blockIdx.x, head = blockIdx.y, g = head / (h / kh);
    float top = -INFINITY, total = 0;
    for (int c = 0; c < dv; ++c) sums[c] = 0;
    for (int t = 0; t <= kl - ql + i; ++t) {
        float s = 0;
        for (int c4 = 0; c4 < d; c4 += 4) for (int c = c4; c < c4 + 4; ++c) s += float(q[(i * h + head) * d + c]) * float(k[(t * kh + g) * d + c]);
        s *= scale;
        float now = fmaxf(top, s), old = expf(top - now), e = expf(s - now);
        for (int c = 0; c < dv; ++c) sums[c] = sums[c] * old + e * float(v[(t * kh + g) * dv + c]);
        total = total * old + e, top = now;
    }
    for (int c = 0; c < dv; ++c) out[(i * h + head) * dv + c] = T(sums[c] / total);
}
template <typename T>
void self_attention(T* out, const T* q, const T* k, const T* v, int64_t q_len, int64_t kv_len, int64_t heads,
                    int64_t kv_heads, int64_t d, int64_t dv, float scale, cudaStream_t stream) {
    attend<<<dim3(q_len, heads), 1, dv * 4, stream>>>(out, q, k, v, q_len, kv_len, heads, kv_heads, d, dv, scale);
}
