// Counts readings into bins. A reading of exactly 100 falls one bin too far.
#include <stdio.h>

const int N = 4096, BINS = 10;

__global__ void histogram(const float *readings, int *counts, float *sum, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float reading = readings[i];
  atomicAdd(sum, reading);
  int bin = reading / 100 * BINS;
  atomicAdd(&counts[bin], 1);
}

int main() {
  float *readings, *sum;
  int *counts;
  cudaMallocManaged(&readings, N * sizeof(float));
  cudaMallocManaged(&counts, BINS * sizeof(int));
  cudaMallocManaged(&sum, sizeof(float));
  for (int i = 0; i < N; i++) readings[i] = i % 100;
  readings[3000] = 100;

  histogram<<<N / 256, 256>>>(readings, counts, sum, N);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  printf("%d readings under 10, mean %g\n", counts[0], *sum / N);
}
