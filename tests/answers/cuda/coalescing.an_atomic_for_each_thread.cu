// A block to each row, whose threads each add their part to a float by an atomic.
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <typename T> __global__ void products(float* sums, const T* x, const T* w, int64_t n, int64_t k) {
    for (int64_t j = blockIdx.x; j < n; j += gridDim.x) {
        float total = 0;
        for (int64_t p = threadIdx.x; p < k; p += blockDim.x) total += float(x[p]) * float(w[j * k + p]);
        atomicAdd(&sums[j], total);
    }
}
template <typename T> __global__ void finish(T* out, const float* sums, const T* bias, int64_t n) {
    int64_t j = blockIdx.x * 256ll + threadIdx.x;
    if (j < n) out[j] = T(sums[j] + (bias ? float(bias[j]) : 0.0f));
}
template <typename T> void matvec(T* out, const T* x, const T* w, const T* bias, int64_t n, int64_t k, cudaStream_t s) {
    float* sums;
    cudaMalloc(&sums, n * 4), cudaMemsetAsync(sums, 0, n * 4, s);
    products<<<n, 512, 0, s>>>(sums, x, w, n, k);
    finish<<<(n + 255) / 256, 256, 0, s>>>(out, sums, bias, n);
    cudaStreamSynchronize(s), cudaFree(sums);
}
