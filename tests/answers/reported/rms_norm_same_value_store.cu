// After a butterfly sum every lane holds the same total, and all 32 store it in the warp's slot.
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
template <typename T> __global__ void scaled(T* out, const T* x, const T* w, int64_t d, float eps) {
    __shared__ float part[2];
    x += blockIdx.x * d, out += blockIdx.x * d;
    float s = 0;
    for (int64_t j = threadIdx.x; j < d; j += 64) s += float(x[j]) * float(x[j]);
    for (int flip = 16; flip; flip /= 2) s += __shfl_xor_sync(~0u, s, flip);
    part[threadIdx.x / 32] = s;
    __syncthreads();
    float r = rsqrtf((part[0] + part[1]) / d + eps);
    for (int64_t j = threadIdx.x; j < d; j += 64) out[j] = T(float(x[j]) * r * float(w[j]));
}
template <typename T> void rms_norm(T* out, const T* x, const T* weight, int64_t rows, int64_t d, float eps, cudaStream_t stream) {
    scaled<<<rows, 64, 0, stream>>>(out, x, weight, d, eps);
}
