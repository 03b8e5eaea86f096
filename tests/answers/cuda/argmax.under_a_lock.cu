// Each warp finds its best by shuffles, and then merges that into one result under a lock.
#include <cmath>
#include <cstdint>

struct Best {
    int lock, any;
    float value;
    long long at;
};

template <typename T> __global__ void find(const T* vals, int64_t n, Best* all) {
    float top = -INFINITY;
    long long at = n;
    auto take = [&](float value, long long i) {
        if (value > top || (value == top && i < at)) top = value, at = i;
    };
    for (int64_t i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) take(vals[i], i);
    for (int apart = warpSize / 2; apart; apart /= 2) {
        const float value = __shfl_down_sync(~0, top, apart);
        take(value, __shfl_down_sync(~0, at, apart));
    }
    if (threadIdx.x % warpSize) return;
    while (atomicCAS(&all->lock, 0, 1)) {}
    __threadfence();
    volatile Best* best = all;
    if (best->any) take(best->value, best->at);
    best->any = 1, best->value = top, best->at = at;
    __threadfence();
    atomicExch(&all->lock, 0);
}

template <typename T> __global__ void put(int64_t* index, T* value, Best* all) {
    *index = all->at, *value = T(all->value);
}

template <typename T> void argmax(int64_t* max_idx, T* max_val, const T* vals, int64_t n, cudaStream_t stream) {
    Best* all;
    cudaMallocAsync(&all, sizeof *all, stream), cudaMemsetAsync(all, 0, sizeof *all, stream);
    find<<<n < 4096 ? 1 : 64, 256, 0, stream>>>(vals, n, all);
    put<<<1, 1, 0, stream>>>(max_idx, max_val, all);
    cudaFreeAsync(all, stream);
}
