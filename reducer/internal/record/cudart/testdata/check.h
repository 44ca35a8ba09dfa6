// Each program here checks the runtime against NVIDIA's headers and documented behaviour.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define WANT(condition) \
  do { if (!(condition)) printf("%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), exit(1); } while (0)
#define OK(call) WANT((call) == 0)
#define FAILS(call, status) do { WANT((call) == status); WANT(cudaGetLastError() == status); } while (0)

__global__ void add(int *v, int by) { v[threadIdx.x] += by; }

inline int fetch(const int *from) {
  int value;
  OK(cudaMemcpy(&value, from, sizeof value, cudaMemcpyDefault));
  return value;
}
