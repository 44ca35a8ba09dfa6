#include <stdlib.h>

int main(void) {
  int n = 32;
  double *a = calloc(n, sizeof *a), *b = calloc(n, sizeof *b);
#pragma omp target teams distribute parallel for map(to: a[0:n]) map(from: b[0:n])
  for (int i = 0; i < n; i++)
    b[i] = a[i] + a[i + 1];
  return b[0] != 0;
}
