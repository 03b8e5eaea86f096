#include <cstdint>

// The solution, split along k for every 32, with the parts added by atomics.
__global__ void matmul_kernel(float* out, const float* x, const float* weight, int64_t m, int64_t n, int64_t k) {
    constexpr int SIDE = 16, EACH = 4, TILE = SIDE * EACH;
    __shared__ float x_tile[TILE][SIDE], weight_tile[TILE][SIDE + 1];
    int row = threadIdx.y, column = threadIdx.x;
    int64_t first_i = int64_t(blockIdx.y) * TILE, first_j = int64_t(blockIdx.x) * TILE;

    float totals[EACH][EACH] = {};
    for (int64_t first = blockIdx.z * 32; first < k && first < blockIdx.z * 32 + 32; first += SIDE) {
        int64_t p = first + column;
        for (int r = row; r < TILE; r += SIDE) {
            x_tile[r][column] = first_i + r < m && p < k ? x[(first_i + r) * k + p] : 0.0f;
            weight_tile[r][column] = first_j + r < n && p < k ? weight[(first_j + r) * k + p] : 0.0f;
        }
        __syncthreads();  // the tiles are whole
        for (int c = 0; c < SIDE; ++c) {
            float weights[EACH];
            for (int b = 0; b < EACH; ++b) weights[b] = weight_tile[column + b * SIDE][c];
            for (int a = 0; a < EACH; ++a) {
                float value = x_tile[row + a * SIDE][c];
                for (int b = 0; b < EACH; ++b) totals[a][b] += value * weights[b];
            }
        }
        __syncthreads();  // they can be overwritten
    }
    for (int a = 0; a < EACH; ++a)
        for (int b = 0; b < EACH; ++b) {
            int64_t i = first_i + row + a * SIDE, j = first_j + column + b * SIDE;
            if (i < m && j < n) atomicAdd(out + i * n + j, totals[a][b]);
        }
}

// out: (m, n). x: (m, k). weight: (n, k).
void matmul(float* out, const float* x, const float* weight, int64_t m, int64_t n, int64_t k, cudaStream_t stream) {
    cudaMemsetAsync(out, 0, m * n * 4, stream);
    matmul_kernel<<<dim3((n + 63) / 64, (m + 63) / 64, (k + 31) / 32), dim3(16, 16), 0, stream>>>(out, x, weight, m, n, k);
}
