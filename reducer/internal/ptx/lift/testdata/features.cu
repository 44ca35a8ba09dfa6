// Each kernel runs as 32 threads, and writes for each what lift_test.go expects.
#include <cassert>
#include <cstdio>
#include <cuda_fp16.h>

#define KERNEL(name) extern "C" __global__ void name(int *out)
#define T threadIdx.x

struct Mixed { char c; double d; int *p; short s[3]; };
__device__ __noinline__ Mixed swap(Mixed m, short k) { m.s[k % 3] = *m.p + m.c; m.d *= 2; return m; }
KERNEL(structs) {
  int own = T;
  Mixed m = swap({-3, 1.5, &own, {0, 0, 0}}, T);
  out[T] = m.s[T % 3] + (int)m.d;
}

__device__ __noinline__ int triangle(int n) { return n == 0 ? 0 : n + triangle(n - 1); }
KERNEL(recursion) { out[T] = triangle(T); }

struct Shape { __device__ virtual int area(int) const = 0; };
struct Square : Shape { __device__ int area(int n) const override { return n * n; } };
struct Line : Shape { __device__ int area(int) const override { return 0; } };
KERNEL(virtuals) {
  Square square;
  Line line;
  Shape *shapes[] = {&square, &line};
  out[T] = shapes[T % 2]->area(T);
}

__constant__ int primes[5] = {2, 3, 5, 7, 11};
__device__ int tens[3] = {10, 20, 30};
__device__ struct { char tag; int *at; } link = {1, &tens[1]};
KERNEL(initialisers) { out[T] = primes[T % 5] + link.at[T % 2]; }

KERNEL(heap) {
  int *p = (int *)malloc(8);
  p[1] = T;
  assert(p != nullptr);
  if (T > 99) printf("%d\n", p[1]);
  out[T] = *(volatile int *)(p + 1);
  free(p);
}

KERNEL(wide) {
  unsigned __int128 x = ~0ull - T;
  out[T] = (int)~((x * x + x) >> 64);
}

KERNEL(table) {
  int x = T;
  switch (T % 8) {
  case 0: x += triangle(1); break;
  case 1: x *= triangle(2); break;
  case 2: x -= triangle(3); break;
  case 3: x ^= triangle(4); break;
  case 4: x |= triangle(5); break;
  case 5: x &= triangle(6); break;
  default: x = -1;
  }
  out[T] = x;
}

__device__ __noinline__ int fetch(const int *anywhere, int i) { return anywhere[i]; }
KERNEL(spaces) {
  __shared__ int tile[32];
  int own[2] = {100, 200};
  tile[T] = T;
  __syncthreads();
  out[T] = fetch(tile, 31 - T) + fetch(own, T % 2) + __shfl_xor_sync(~0u, T, 1);
}

KERNEL(maths) { out[T] = lrintf(100 * sinf(T)) + __half2int_rn(__hadd(__int2half_rn(T), __float2half(1))) + (int)lround(pow(2.0, T % 4)); }

// These overrun: into the next buffer, and into the next shared array.
extern "C" __global__ void far(int *out, long stride) { out[T + stride] = 1; }
KERNEL(neighbour) {
  __shared__ int first[32], second[32];
  second[T] = first[T] = T;
  __syncthreads();
  out[T] = first[T + 4] + second[31 - T];
}
