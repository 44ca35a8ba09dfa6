#include <omp.h>

int main(void) {
  int count = 0;
  omp_lock_t lock;
#pragma omp target map(tofrom: count) map(alloc: lock)
  {
    omp_init_lock(&lock);
#pragma omp parallel for
    for (int i = 0; i < 40; i++) {
#ifdef CRITICAL
#pragma omp critical
      count += 2;
#else
      omp_set_lock(&lock);
      count += 2;
      omp_unset_lock(&lock);
#endif
    }
  }
  return count != 80;
}
