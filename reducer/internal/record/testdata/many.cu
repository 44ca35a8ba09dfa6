// Makes some launches, each on two of some buffers of some length.
#include <cstdlib>
#include <vector>

__global__ void axpy(float *y, const float *x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    y[i] += 2 * x[i];
}

int main(int, char **argv) {
  int launches = atoi(argv[1]), n = atoi(argv[3]);
  std::vector<float *> buffers(atoi(argv[2]));
  for (float *&buffer : buffers) {
    cudaMalloc(&buffer, 4 * n);
    cudaMemset(buffer, 0, 4 * n);
  }
  for (int i = 0; i < launches; i++)
    axpy<<<(n + 255) / 256, 256>>>(buffers[i % buffers.size()], buffers[(i + 1) % buffers.size()], n);
  for (float *buffer : buffers)
    cudaFree(buffer);
}
