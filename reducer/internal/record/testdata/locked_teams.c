#include <omp.h>
#include <string.h>

int main(int argc, char **argv) {
  int count = 0;
  omp_lock_t lock = {0};
  if (!strcmp(argv[1], "by_critical")) {
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(4) dist_schedule(static, 4) map(count)
    for (int i = 0; i < 8; i++) {
#pragma omp critical
      count++; // by_critical
    }
  } else if (!strcmp(argv[1], "by_lock")) {
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(4) dist_schedule(static, 4) map(count, lock)
    for (int i = 0; i < 8; i++) {
      omp_set_lock(&lock);
      count++; // by_lock
      omp_unset_lock(&lock);
    }
  } else {
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(4) dist_schedule(static, 4) map(count)
    for (int i = 0; i < 8; i++) {
#pragma omp atomic
      count++;
    }
  }
  return count != 8;
}
