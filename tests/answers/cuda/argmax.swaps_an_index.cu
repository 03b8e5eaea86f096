// A thread for each element offers its index in a loop of atomicCAS. The fence is needless, and harmless.
#include <cstdint>

template <typename T> __global__ void offer(unsigned long long* best, const T* vals, int64_t n) {
    const int64_t mine = blockIdx.x * 128LL + threadIdx.x;
    if (mine >= n) return;
    const float value = vals[mine];
    unsigned long long seen = 0, assumed;
    __threadfence();
    do {
        assumed = seen;
        const float held = vals[assumed];
        const bool wins = value > held || (value == held && mine < int64_t(assumed));
        seen = atomicCAS(best, assumed, wins ? mine : assumed);
    } while (seen != assumed);
}

template <typename T> __global__ void look_up(T* value, const int64_t* index, const T* vals) { *value = vals[*index]; }

template <typename T> void argmax(int64_t* max_idx, T* max_val, const T* vals, int64_t n, cudaStream_t stream) {
    cudaMemsetAsync(max_idx, 0, sizeof *max_idx, stream);
    offer<<<(n + 127) / 128, 128, 0, stream>>>((unsigned long long*)max_idx, vals, n);
    look_up<<<1, 1, 0, stream>>>(max_val, max_idx, vals);
}
