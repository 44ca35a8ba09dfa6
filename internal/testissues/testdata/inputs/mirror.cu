#include <cassert>

__global__ void mirror(int *out) {
  __shared__ int row[64];
  row[threadIdx.x] = threadIdx.x;
  out[threadIdx.x] = row[63 - threadIdx.x];
}

int main() {
  int *out, first;
  cudaMalloc(&out, 64 * sizeof(int));
  mirror<<<1, 64>>>(out);
  cudaMemcpy(&first, out, sizeof first, cudaMemcpyDeviceToHost);
  assert(first == 63);
}
