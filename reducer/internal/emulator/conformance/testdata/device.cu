// What lasts beyond a thread: for nvcc, and in part for clang as HIP.
#ifdef __NVCC__
#include <cooperative_groups.h>
#include <cstdio>
#define THREAD threadIdx.x
#else
#define __global__ __attribute__((global))
#define THREAD __builtin_amdgcn_workitem_id_x()
extern "C" __attribute__((device)) int printf(const char *, ...);
#endif
#define KERNEL extern "C" __global__ void

KERNEL speak() {
  printf("%u: %5.2f|%-4s|%c|%lld|%#x|%g|%*d%%\n", THREAD, 3.14159f, "ab", 'z', -5000000000ll, 255, 1e-5, 3, -7);
}

#ifdef __NVCC__
__device__ __noinline__ void leave() { asm volatile("exit;"); }
KERNEL half_leave(int *out) {
  if (THREAD % 2) leave();
  __syncthreads();
  out[THREAD] = 1;
}

// Each block takes its neighbour's number, three times over, and keeps a sum in shared memory.
KERNEL rotate(int *out, int synchronised) {
  __shared__ int sum;
  auto grid = cooperative_groups::this_grid();
  if (THREAD == 0) sum = 0, out[blockIdx.x] = blockIdx.x;
  for (int turn = 0; turn < 3; ++turn) {
    grid.sync();
    int next = out[(blockIdx.x + 1) % gridDim.x];
    if (synchronised) grid.sync();
    if (THREAD == 0) sum += next, out[blockIdx.x] = next;
  }
  grid.sync();
  if (THREAD == 0) out[blockIdx.x] = sum;
}
KERNEL rank(int *out) { out[cooperative_groups::this_grid().thread_rank()] = blockIdx.x; }

struct Counter {
  int n = 40;
  __device__ virtual int next() { return ++n; }
};
__device__ Counter *counter;
KERNEL create() { counter = new Counter; }
KERNEL count(int *out) { *out = counter->next(); }
KERNEL destroy() { delete counter; }

KERNEL sample(float *out, int handle, const float2 *in) { out[THREAD] = tex2D<float>(handle, in[THREAD].x, in[THREAD].y); }
KERNEL fetch(int *out, int handle) { out[THREAD] = tex1Dfetch<int>(handle, (int)THREAD - 1); }
KERNEL shift(int handle, int traps) {
  int v = surf2Dread<int>(handle, 4 * THREAD + 4, 0, cudaBoundaryModeZero);
  surf2Dwrite(v, handle, 4 * THREAD, 1 + traps, cudaBoundaryModeTrap);
}
#endif
