// What programs take from a toolkit's headers without asking. It prints each result that is wrong.
#include <algorithm>
#include <cstdio>
#include <vector>

#ifdef __HIP__
#define SYNC(name, ...) name(__VA_ARGS__)
#else
#define SYNC(name, ...) name##_sync(~0u, __VA_ARGS__)
#endif
#define CHECK(condition) \
  if (!(condition)) out[0] = __LINE__

__global__ void check(int *out, unsigned *counter, float *slot, float half) {
  int lane = threadIdx.x;
  CHECK(SYNC(__any, lane == 3) && !SYNC(__all, lane == 3) && SYNC(__ballot, lane < 2) == 3 && __activemask() & 1);
  CHECK(SYNC(__shfl_xor, 1e100 * lane, 1) == 1e100 * (lane ^ 1) && SYNC(__shfl, lane, 1, 8) == lane / 8 * 8 + 1);
  atomicInc(counter, 9);
  if (lane > 0)
    return;
  CHECK(atomicExch(slot, half) == 0 && atomicDec(counter + 1, 7) == 0);
  CHECK(__clz(lane) == 32 && __ffs(lane + 8) == 4 && __popcll(-1) == 64 && __float_as_int(half) == 0x3f000000 && min(lane, 2) == 0);
  CHECK(fabsf(erff(half) - 0.5205f) < 1e-4f && fabs(acos(double(half)) - 1.0472) < 1e-4 && hypotf(6 * half, 4) == 5 && fabsf(__expf(half) - 1.6487f) < 1e-4f);
  CHECK(sqrt(half * half) == half && std::exp(half - half) == 1 && !isnan(half));
  int copy;
  memcpy(&copy, slot, sizeof copy);
  CHECK(copy == 0x3f000000);
}

int main() {
  int *words;
  GPU(MallocManaged)(&words, 16);
  memset(words, 0, 16);
  check<<<1, 32>>>(words, (unsigned *)words + 1, (float *)words + 3, sqrt(0.25));
  GPU(DeviceSynchronize)();
  printf("%d %d %d\n", words[0], max(words[1], min(1, 2L)) == 2, std::max(words[2], 0));
  GPU(Free)(words);
}
