#include "kernels.h"

constexpr int threads = 128;

__global__ void sum_kernel(int n, const int *values, int *total) {
  __shared__ int partial[threads];
  int i = blockIdx.x * threads + threadIdx.x;
  partial[threadIdx.x] = i < n ? values[i] : 0;
  for (int half = threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}

void sum(int n, const int *values, int *total) {
  sum_kernel<<<(n + threads - 1) / threads, threads>>>(n, values, total);
}
