// Two common faults at once: the tree ignores ties, and the best so far starts at -1e20.
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
template <typename T> __global__ void top(int64_t* where, T* what, const T* v, int64_t n) {
    __shared__ float best[64];
    __shared__ int64_t at[64];
    int t = threadIdx.x;
    best[t] = -1e20f, at[t] = 0;
    for (int64_t i = t; i < n; i += 64)
        if (float(v[i]) > best[t]) best[t] = float(v[i]), at[t] = i;
    for (int w = 32; w; w /= 2) {
        __syncthreads();
        if (t < w && best[t + w] > best[t]) best[t] = best[t + w], at[t] = at[t + w];
    }
    if (t == 0) *where = at[0], *what = T(best[0]);
}
template <typename T> void argmax(int64_t* max_idx, T* max_val, const T* vals, int64_t n, cudaStream_t stream) {
    top<<<1, 64, 0, stream>>>(max_idx, max_val, vals, n);
}
