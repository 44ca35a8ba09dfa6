// What a region can ask of the device runtime, in memory that it shares with the host. It prints each line that goes wrong.
#include <cstdio>
#include <omp.h>
#include <vector>

#pragma omp requires unified_shared_memory

#define CHECK(condition) \
  if (!(condition)) std::printf("line %d\n", __LINE__)

int main() {
  std::vector<long> numbers(1000);
  long *v = numbers.data(), sum = 0, most = 0;
  int last = 0, count = 0, order = 0, tasks = 0;
#pragma omp target teams distribute parallel for num_teams(3) num_threads(70) reduction(+: sum) reduction(max: most)
  for (int i = 0; i < 1000; i++)
    v[i] = i, sum += i, most = i > most ? i : most;
#pragma omp target parallel for schedule(static, 7) lastprivate(last) map(last)
  for (int i = 0; i < 1000; i++)
    last = i;
  CHECK(v[999] == 999 && sum == 499500 && most == 999 && last == 999);

#pragma omp target map(count, order, tasks, sum)
  {
    omp_lock_t *lock = new omp_lock_t;
    omp_init_lock(lock);
#pragma omp parallel num_threads(5)
    {
#pragma omp for schedule(dynamic, 3) reduction(+: sum)
      for (unsigned i = 0; i < 100; i++)
        sum -= v[i];
      omp_set_lock(lock);
      v[0] += omp_get_num_threads();
      omp_unset_lock(lock);
#pragma omp for ordered
      for (int i = 0; i < 9; i++) {
#pragma omp ordered
        order = 10 * order + i;
      }
#pragma omp parallel
#pragma omp atomic
      count += omp_get_level();
#pragma omp single
#pragma omp taskloop reduction(+: tasks)
      for (int i = 0; i < 7; i++)
        tasks += i;
    }
    delete lock;
  }
  CHECK(sum == 499500 - 4950 && v[0] == 25 && order == 12345678 && count == 10 && tasks == 21);

  int most_teams = -1;
#pragma omp target map(most_teams)
  most_teams = omp_get_max_teams();
  CHECK(most_teams == 0);
}
