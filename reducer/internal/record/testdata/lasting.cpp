// OpenMP's side of a device's life: a constructor that runs once, and memory that is mapped but never written.
#include <stdio.h>

#pragma omp declare target
extern volatile int seed;
struct Counter {
  int value;
  Counter() : value(seed + 1) {}
};
volatile int seed = 40;
Counter counter;
#pragma omp end declare target

int main(int argc, char **) {
  int got = 0, sums[8] = {};
  for (int i = 0; i < 2; i++) {
#pragma omp target map(from : got)
    got = ++counter.value;
  }
  printf("%d\n", got);
  if (argc > 1) {
#pragma omp target teams distribute parallel for map(from : sums)
    for (int i = 0; i < 8; i++) sums[i] += i; // never copied in
  }
}
