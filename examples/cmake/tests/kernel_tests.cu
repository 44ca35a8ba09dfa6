#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

static void must(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(status));
  exit(1);
}

static bool test_saxpy(int n) {
  float *x, *y;
  must(cudaMallocManaged(&x, n * sizeof *x));
  must(cudaMallocManaged(&y, n * sizeof *y));
  for (int i = 0; i < n; i++) x[i] = i, y[i] = 1;
  saxpy(n, 2, x, y);
  must(cudaDeviceSynchronize());
  bool right = true;
  for (int i = 0; i < n; i++) right &= y[i] == 2 * i + 1;
  must(cudaFree(x));
  must(cudaFree(y));
  return right;
}

static bool test_sum(int n) {
  int *values, *total;
  must(cudaMallocManaged(&values, n * sizeof *values));
  must(cudaMallocManaged(&total, sizeof *total));
  for (int i = 0; i < n; i++) values[i] = i;
  *total = 0;
  sum(n, values, total);
  must(cudaDeviceSynchronize());
  bool right = *total == n * (n - 1) / 2;
  must(cudaFree(values));
  must(cudaFree(total));
  return right;
}

int main(int argc, char **argv) {
  if (argc != 2 || (strcmp(argv[1], "saxpy") && strcmp(argv[1], "sum"))) {
    fprintf(stderr, "usage: %s saxpy|sum\n", argv[0]);
    return 2;
  }
  bool (*test)(int) = strcmp(argv[1], "saxpy") ? test_sum : test_saxpy;
  const int sizes[] = {1000, 1024, 1};
  for (int n : sizes) {
    if (test(n)) continue;
    fprintf(stderr, "%s is wrong for %d elements\n", argv[1], n);
    return 1;
  }
  return 0;
}
