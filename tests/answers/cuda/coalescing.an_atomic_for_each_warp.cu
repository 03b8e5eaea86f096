// A block of 1,024 threads to each row. Each warp adds its sum to a float by an atomic.
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <typename T> __global__ void products(float* sums, const T* x, const T* weight, int64_t k) {
    const int64_t j = blockIdx.x;
    float total = 0;
    for (int64_t p = threadIdx.x; p < k; p += blockDim.x) total += float(x[p]) * float(weight[j * k + p]);
    for (int step = warpSize / 2; step; step /= 2) total += __shfl_down_sync(~0, total, step);
    if (threadIdx.x % warpSize == 0) atomicAdd(sums + j, total);
}

template <typename T> __global__ void finish(T* out, const float* sums, const T* bias, int64_t n) {
    const int64_t j = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (j < n) out[j] = T(bias ? sums[j] + float(bias[j]) : sums[j]);
}

template <typename T>
void matvec(T* out, const T* x, const T* weight, const T* bias, int64_t n, int64_t k, cudaStream_t stream) {
    float* sums;
    cudaMallocAsync(&sums, n * sizeof(float), stream), cudaMemsetAsync(sums, 0, n * sizeof(float), stream);
    products<<<n, 1024, 0, stream>>>(sums, x, weight, k);
    finish<<<(n + 255) / 256, 256, 0, stream>>>(out, sums, bias, n);
    cudaFreeAsync(sums, stream);
}
