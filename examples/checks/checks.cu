// One mistake of each kind that gpu-reduce finds. The argument picks it:
//
//   nvcc -g -lineinfo checks.cu -o checks
//   gpu-reduce record --no-gpu --strict -- ./checks data-race
//
// Without an argument it makes none. A comment marks the line of each report.
#include <assert.h>
#include <stdio.h>
#include <string.h>

#define KERNEL(name) __global__ void name(int *p, int n)
#define t int(threadIdx.x)

__constant__ int table[4];

__device__ __attribute__((noinline)) void keep(int **link, int n) {
  int local[4] = {n, n, n, n};
  *link = &local[n & 3];
}

__device__ __attribute__((noinline)) int descend(volatile int *p, int n) {
  volatile int frame[64];
  frame[n & 63] = n;
  return n == 0 ? 0 : descend(p, n - 1) + frame[n & 63]; // stack-overflow
}

KERNEL(fill) { p[t] = n; }
KERNEL(add) { p[t] += n; } // uninitialized, use-after-free, host-pointer, null-pointer
KERNEL(overrun) { p[t + 1] = 1; } // out-of-bounds
KERNEL(askew) { *(int *)((char *)p + n / 32) = 1; } // misaligned
KERNEL(escape) { keep((int **)p, n); **(int *volatile *)p = 1; } // use-after-return
KERNEL(scribble) { int *q = n > 0 ? table : p; q[t & 3] = 1; } // store-to-constant
KERNEL(tally) { int sum = 0; atomicAdd(n > 0 ? &sum : p, 1); p[t] = sum; } // local-atomic
KERNEL(recurse) { p[t] = descend(p, n); }
KERNEL(insist) { assert(t < n - 1); } // assert
KERNEL(divide) { p[t] = n / p[t]; } // division-by-zero
KERNEL(race) { p[0] += t; } // data-race
KERNEL(spin) { while (*(volatile int *)p == 0) {} } // hang
KERNEL(ratio) { ((float *)p)[t] = float(p[t]) / float(n - 64); } // not-finite
KERNEL(wrap) { p[unsigned(n << 10) * unsigned(n << 10) + t] = 1; } // index-wrap
KERNEL(split) {
  if (t < 16) { p[t] = 1; __syncthreads(); p[t] *= n; } // barrier-divergence
  else { __syncthreads(); p[t] = 2; }
}
#ifndef __HIP__
KERNEL(shuffle) { p[t] = __shfl_sync(0xffff, t, 0); } // lane-outside-mask
#endif

int main(int argc, char **argv) {
  auto is = [&](const char *kind) { return argc > 1 && !strcmp(argv[1], kind); };
  const int n = 64;
  int *p, host[2 * n] = {};
  cudaMalloc(&p, n * sizeof(int)); // leak
  if (is("uninitialized")) add<<<1, n>>>(p, n);
  fill<<<1, n>>>(p, 0);

  if (is("out-of-bounds")) overrun<<<1, n>>>(p, n);
  if (is("null-pointer")) add<<<1, n>>>(nullptr, n);
  if (is("host-pointer")) add<<<1, n>>>(host, n);
  if (is("misaligned")) askew<<<1, 1>>>(p, n);
  if (is("use-after-return")) escape<<<1, 1>>>(p, n);
  if (is("store-to-constant")) scribble<<<1, 1>>>(p, n);
  if (is("local-atomic")) tally<<<1, n>>>(p, n);
  if (is("stack-overflow")) recurse<<<1, 1>>>(p, n);
  if (is("assert")) insist<<<1, n>>>(p, n);
  if (is("division-by-zero")) divide<<<1, n>>>(p, n);
  if (is("data-race")) race<<<1, n>>>(p, n);
  if (is("barrier-divergence")) split<<<1, n>>>(p, n);
  if (is("hang")) spin<<<1, n>>>(p, n);
  if (is("not-finite")) ratio<<<1, n>>>(p, n);
  if (is("index-wrap")) wrap<<<1, n>>>(p, n);
#ifndef __HIP__
  if (is("lane-outside-mask")) shuffle<<<1, 32>>>(p, n);
#endif

  if (is("launch-limit")) fill<<<1, 2048>>>(p, n); // launch-limit
  if (is("bad-copy")) cudaMemcpy(p, host, sizeof host, cudaMemcpyHostToDevice); // bad-copy
  if (is("device-pointer")) printf("%d\n", p[0]); // device-pointer
  if (is("invalid-free")) cudaFree(p + 1); // invalid-free
  if (is("stream-race")) {
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    fill<<<1, n, 0, first>>>(p, n);
    cudaMemsetAsync(p, 0, 4, second); // stream-race
  }
  if (is("leak")) cudaMalloc(&p, 4);
  if (is("double-free")) cudaFree(p);

  cudaFree(p); // double-free
  if (is("use-after-free")) add<<<1, n>>>(p, n);
  return cudaDeviceSynchronize() != cudaSuccess;
}
