// Stores 32 bytes at a time with memcpy, into scratch that is then copied, and reads its result back to look at it.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <vector>

template <typename T> __global__ void add_packs(T* out, const T* a, const T* b, int64_t n) {
    constexpr int PACK = 32 / sizeof(T);
    int64_t first = (int64_t(blockIdx.x) * blockDim.x + threadIdx.x) * PACK;
    T sums[PACK];
    for (int i = 0; i < PACK && first + i < n; ++i) sums[i] = T(float(a[first + i]) + float(b[first + i]));
    if (first + PACK <= n)
        __builtin_memcpy(out + first, sums, 32);
    else if (first < n)
        memcpy(out + first, sums, (n - first) * sizeof(T));
}

template <typename T> void add(T* out, const T* a, const T* b, int64_t n, cudaStream_t stream) {
    T* scratch;
    cudaMalloc(&scratch, n * sizeof(T));
    add_packs<<<(n + 1023) / 1024, 128, 0, stream>>>(scratch, a, b, n);
    cudaMemcpyAsync(out, scratch, n * sizeof(T), cudaMemcpyDeviceToDevice, stream);
    std::vector<T> result(n);
    cudaMemcpy(result.data(), out, n * sizeof(T), cudaMemcpyDeviceToHost);
    cudaFree(scratch);
}
