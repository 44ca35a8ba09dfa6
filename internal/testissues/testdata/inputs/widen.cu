#include <cstdio>

__global__ void widen(const char *bytes, int *out, int skip) {
  out[threadIdx.x] = reinterpret_cast<const int *>(bytes + skip)[threadIdx.x];
}

int main() {
  char *bytes;
  int *out;
  cudaMalloc(&bytes, 256);
  cudaMalloc(&out, 128);
  cudaMemset(bytes, 1, 256);
  widen<<<1, 32>>>(bytes, out, 2);
  return cudaDeviceSynchronize() != cudaSuccess;
}
