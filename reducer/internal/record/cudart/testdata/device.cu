#include "check.h"

#include <cstddef>

__global__ void __launch_bounds__(256) bounded(int *out) {
  __shared__ int fixed[1000];
  extern __shared__ int more[];
  fixed[threadIdx.x] = more[threadIdx.x] = 3;
  __syncthreads();
  *out = fixed[*out] + more[*out];
}

__device__ int counter = 5;
__global__ void count() { counter++; }

static int attribute(cudaDeviceAttr which) {
  int value;
  OK(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

static void properties() {
  struct { cudaDeviceProp p; char after = 7; } guarded;
  cudaDeviceProp &p = guarded.p;
  memset(&p, 0xff, sizeof p);
  OK(cudaGetDeviceProperties(&p, 0));
  WANT(guarded.after == 7 && ((char *)&p)[sizeof p - 1] == 0);
  WANT(p.major == 8 && p.minor == 6 && p.sharedMemPerBlockOptin == 99 << 10 && p.maxThreadsPerMultiProcessor == 1536);
#define SAME(field, name) WANT(p.field > 0 && p.field == (size_t)attribute(cudaDevAttr##name))
  SAME(warpSize, WarpSize);
  SAME(maxGridSize[2], MaxGridDimZ);
  SAME(totalConstMem, TotalConstantMemory);
  SAME(multiProcessorCount, MultiProcessorCount);
  SAME(canMapHostMemory, CanMapHostMemory);
  SAME(maxTexture2DLinear[2], MaxTexture2DLinearPitch);
  SAME(maxSurfaceCubemapLayered[1], MaxSurfaceCubemapLayeredLayers);
  SAME(l2CacheSize, L2CacheSize);
  SAME(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor);
  SAME(cooperativeLaunch, CooperativeLaunch);
  SAME(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
  SAME(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock);
  SAME(memoryPoolsSupported, MemoryPoolsSupported);
  FAILS(cudaGetDeviceProperties(&p, 2), cudaErrorInvalidDevice);
  WANT(!strcmp(cudaGetErrorName(cudaErrorInvalidDevice), "cudaErrorInvalidDevice"));
}

static void functions() {
  cudaFuncAttributes a;
  OK(cudaFuncGetAttributes(&a, bounded));
  WANT(a.sharedSizeBytes == 4000 && a.maxThreadsPerBlock == 256 && a.ptxVersion == 86 && a.maxDynamicSharedSizeBytes == (48 << 10) - 4000);
  int blocks, grid, block;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 256, 0));
  WANT(blocks == 6);
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 256, 40 << 10));
  WANT(blocks == 2);
  OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, add));
  WANT(block == 768 && grid == 2 * attribute(cudaDevAttrMultiProcessorCount));

  FAILS(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 99 << 10), cudaErrorInvalidValue);
  OK(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 90 << 10));
  int *out;
  OK(cudaMalloc(&out, sizeof *out));
  OK(cudaMemset(out, 0, sizeof *out));
  cudaLaunchConfig_t config = {1, 1, 90 << 10};
  OK(cudaLaunchKernelEx(&config, bounded, out));
  WANT(fetch(out) == 6);
}

static int counted() {
  int value;
  OK(cudaMemcpyFromSymbol(&value, counter, sizeof value));
  return value;
}

static void twoDevices() {
  int n, *memory[2];
  OK(cudaGetDeviceCount(&n));
  WANT(n == 2);
  for (int d = 0; d < n; d++) {
    OK(cudaSetDevice(d));
    OK(cudaMalloc(&memory[d], sizeof(int)));
    OK(cudaMemset(memory[d], d, sizeof(int)));
  }
  count<<<1, 1>>>();
  WANT(counted() == 6);
  OK(cudaDeviceEnablePeerAccess(0, 0));
  FAILS(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessAlreadyEnabled);
  OK(cudaMemcpyPeer(memory[0], 0, memory[1], 1, sizeof(int)));
  OK(cudaDeviceReset());
  WANT(counted() == 5);
  OK(cudaSetDevice(0));
  WANT(counted() == 5 && fetch(memory[0]) == 0x01010101);
}

int main() {
  properties();
  functions();
  twoDevices();
  size_t heap;
  OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 25));
  OK(cudaDeviceGetLimit(&heap, cudaLimitMallocHeapSize));
  WANT(heap == 1 << 25);
}
