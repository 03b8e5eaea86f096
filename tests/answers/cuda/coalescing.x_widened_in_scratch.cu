// x is widened once, into scratch. A warp then reads each row of the weights, 16 bytes to a lane.
#include <cstdint>

template <typename T> __global__ void widen(float* to, const T* x, int64_t k) {
    if (int64_t i = blockIdx.x * 256LL + threadIdx.x; i < k) to[i] = x[i];
}

template <typename T> __global__ void row(T* out, const float* x, const T* w, const T* bias, int64_t k) {
    constexpr int EACH = 16 / sizeof(T);
    const int64_t j = blockIdx.x;
    float sum = 0;
    if (k % EACH == 0) {
        for (int64_t p = threadIdx.x * EACH; p < k; p += 32 * EACH) {
            const uint4 pack = *(const uint4*)(w + j * k + p);
            for (int i = 0; i < EACH; ++i) sum += x[p + i] * float(((const T*)&pack)[i]);
        }
    } else {
        for (int64_t p = threadIdx.x; p < k; p += 32) sum += x[p] * float(w[j * k + p]);
    }
    for (int apart = 16; apart; apart /= 2) sum += __shfl_down_sync(~0, sum, apart);
    if (!threadIdx.x) out[j] = T(bias ? sum + float(bias[j]) : sum);
}

template <typename T>
void matvec(T* out, const T* x, const T* weight, const T* bias, int64_t n, int64_t k, cudaStream_t stream) {
    float* wide;
    cudaMallocAsync(&wide, k * sizeof(float), stream);
    widen<<<(k + 255) / 256, 256, 0, stream>>>(wide, x, k);
    row<<<n, 32, 0, stream>>>(out, wide, weight, bias, k);
    cudaFreeAsync(wide, stream);
}
