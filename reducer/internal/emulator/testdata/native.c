// The kernels that are timed beside native code. For the host, this is a program that
// runs one of them on an n by n grid, and prints its CPU time and a checksum.
#ifdef __NVCC__
#define KERNEL(name) extern "C" __global__ void name(int *out, const float *a, const float *b, int n)
#define ID(axis) int(blockIdx.axis * blockDim.axis + threadIdx.axis)
#elif defined __NVPTX__
#define KERNEL(name) __attribute__((nvptx_kernel)) void name(int *out, const float *a, const float *b, int n)
#define ID(axis) (__nvvm_read_ptx_sreg_ctaid_##axis() * __nvvm_read_ptx_sreg_ntid_##axis() + __nvvm_read_ptx_sreg_tid_##axis())
#else
#define KERNEL(name) static inline void name(int *out, const float *a, const float *b, int n, int x_id, int y_id)
#define ID(axis) axis##_id
#endif

KERNEL(naive_product) {
  int col = ID(x), row = ID(y);
  float sum = 0;
  for (int k = 0; k < n; k++)
    sum += a[row * n + k] * b[k * n + col];
  out[row * n + col] = sum;
}

KERNEL(all_pairs) {
  int i = ID(y) * n + ID(x);
  float x = a[i], y = b[i], force = 0;
  for (int j = 0; j < n * n; j++) {
    float dx = a[j] - x, dy = b[j] - y;
    float square = dx * dx;
    square += dy * dy;
    force += dx / (square + 1);
  }
  out[i] = force > 0;
}

KERNEL(stencil) {
  int x = ID(x), y = ID(y), i = y * n + x;
  float heat = a[i];
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
    heat = a[i - 1] + a[i + 1] + a[i - n] + a[i + n] - 4 * heat + b[i];
  out[i] = heat;
}

// Each thread goes round as often as its own numbers say.
KERNEL(divergent_hash) {
  int i = ID(y) * n + ID(x);
  unsigned h = i * 2654435761u + (int)a[i];
  for (int left = 16 + (h >> 26); left > 0; left--) {
    if (h & 256)
      h = (h ^ h >> 15) * 2246822519u;
    else
      h = h * 33 + (int)b[h >> 24];
  }
  out[i] = h;
}

KERNEL(in_place) {
  int i = ID(y) * n + ID(x), floor = a[i];
  out[i] = out[i] > floor ? out[i] : floor;
}

// These give the naive product's result, and are timed beside that.
#if defined __NVPTX__ && !defined __NVCC__
KERNEL(tiled_product) {
  static __attribute__((address_space(3), loader_uninitialized)) float left[16][16], right[16][16];
  int x = __nvvm_read_ptx_sreg_tid_x(), y = __nvvm_read_ptx_sreg_tid_y(), col = ID(x), row = ID(y);
  float sum = 0;
  for (int tile = 0; tile < n; tile += 16) {
    left[y][x] = a[row * n + tile + x];
    right[y][x] = b[(tile + y) * n + col];
    __syncthreads();
    for (int k = 0; k < 16; k++)
      sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  out[row * n + col] = sum;
}

// Two warps of each block compute 16 by 8 elements each.
KERNEL(tensor_product) {
  int thread = __nvvm_read_ptx_sreg_tid_y() * 16 + __nvvm_read_ptx_sreg_tid_x(), group = thread % 32 / 4, member = thread % 4;
  int row = __nvvm_read_ptx_sreg_ctaid_y() * 16 + group, col = __nvvm_read_ptx_sreg_ctaid_x() * 16 + thread / 32 * 8;
  if (thread >= 64)
    return;
  const int *upper = (const int *)a + row * n + member, *lower = upper + 8 * n, *right = (const int *)b + member * n + col + group;
  float c[4] = {0};
  for (int k = 0; k < n; k += 8)
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                 : "r"(upper[k]), "r"(lower[k]), "r"(upper[k + 4]), "r"(lower[k + 4]), "r"(right[k * n]), "r"(right[(k + 4) * n]));
  for (int i = 0; i < 4; i++)
    out[(row + i / 2 * 8) * n + col + 2 * member + i % 2] = c[i];
}
#endif

#if !defined __NVPTX__ && !defined __NVCC__
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv) {
  int n = atoi(argv[1]), period = atoi(argv[2]), repeats = 0;
  float *a = malloc(4 * n * n), *b = malloc(4 * n * n);
  int *out = malloc(4 * n * n);
  for (int i = 0; i < n * n; i++)
    a[i] = b[i] = out[i] = i % period;
  clock_t start = clock();
  for (; clock() - start < CLOCKS_PER_SEC / 2; repeats++)
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++)
        NAME(out, a, b, n, x, y);
  double seconds = (double)(clock() - start) / CLOCKS_PER_SEC / repeats;
  unsigned sum = 0;
  for (int i = 0; i < n * n; i++)
    sum = sum * 31 + out[i];
  printf("%g %u\n", seconds, sum);
}
#endif
