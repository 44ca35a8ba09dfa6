// The second launch goes one element too far.
__device__ int step = 1;

__device__ __noinline__ int doubled(int x) { return 2 * x; }

__global__ void ramp(int *v, int n) {
  if (threadIdx.x < n) v[threadIdx.x] = doubled(threadIdx.x) * step; // the overrun
}

int main() {
  int *v, last, three = 3;
  cudaMalloc(&v, 40 * sizeof *v);
  cudaMemcpyToSymbol(step, &three, sizeof three);
  ramp<<<1, 64>>>(v, 40);
  cudaMemcpy(&last, v + 39, sizeof last, cudaMemcpyDeviceToHost);
  if (last != 234) return 2;
  ramp<<<1, 64>>>(v, 41);
  return cudaDeviceSynchronize() != cudaSuccess;
}
