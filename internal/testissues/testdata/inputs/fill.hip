#include <hip/hip_runtime.h>

__global__ void fill(int *cells, int n)
{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= n) cells[i] = i;
}

int main(int argc, char **argv)
{
  int *cells;
  hipMalloc(&cells, 100 * sizeof(int));
  fill<<<2, 64>>>(cells, 100);
  return hipDeviceSynchronize() != hipSuccess;
}
