// Each launch would cost a copy of 100 MiB. The sixth fails, if the file that is named is not there yet or "always" follows.
#include <cstdio>

__device__ __noinline__ int ways(int n) { return n < 2 ? 1 : ways(n - 1) + ways(n - 2); }

__global__ void mark(char *marks, long index) { marks[index] = ways(index & 1); }

int main(int argc, char **argv) {
  const long size = 100 << 20;
  bool fails = argc > 2 || !fopen(argv[1], "r");
  fclose(fopen(argv[1], "w"));
  char *marks;
  cudaMalloc(&marks, size);
  cudaDeviceSetLimit(cudaLimitStackSize, 4096);
  puts("started");
  for (int i = 1; i <= 6; i++) mark<<<1, 1>>>(marks, i == 6 && fails ? size : i);
  return cudaDeviceSynchronize();
}
