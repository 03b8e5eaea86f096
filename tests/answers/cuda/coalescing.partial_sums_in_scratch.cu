// Each thread leaves its part of a row's sum in scratch, and a warp of a second kernel adds those up.
#include <cstdint>
#include <string>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <typename T> __global__ void parts(float* sums, const T* x, const T* weight, int64_t k) {
    float total = 0;
    for (int64_t p = threadIdx.x; p < k; p += 256) total += float(x[p]) * float(weight[blockIdx.x * k + p]);
    sums[blockIdx.x * 256ll + threadIdx.x] = total;
}

template <typename T> __global__ void finish(T* out, const float* sums, const T* bias) {
    float total = 0;
    for (int i = threadIdx.x; i < 256; i += 32) total += sums[blockIdx.x * 256ll + i];
    for (int step = 16; step; step /= 2) total += __shfl_down_sync(~0u, total, step);
    if (threadIdx.x == 0) out[blockIdx.x] = T(total + (bias ? float(bias[blockIdx.x]) : 0.0f));
}

template <typename T>
void matvec(T* out, const T* x, const T* weight, const T* bias, int64_t n, int64_t k, cudaStream_t stream) {
    float* sums;
    if (cudaMallocAsync(&sums, n * 1024, stream)) fputs((std::to_string(n) + " rows are too many").c_str(), stderr);
    parts<<<n, 256, 0, stream>>>(sums, x, weight, k);
    finish<<<n, 32, 0, stream>>>(out, sums, bias);
    cudaFreeAsync(sums, stream);
}
