// One mistake in a mapping for each name that can be given, and correct programs for the rest.
#include <assert.h>
#include <complex.h>
#include <stdlib.h>
#include <string.h>

#define N 64
#define LOOP for (int i = 0; i < n; i++)

struct mesh {
  int mass[N], charge[N], spin[N], last[N];
  double *rho;
};

static int n = N;
static double *a, *b;

static int section_short(double *u) {
#pragma omp target teams distribute parallel for map(tofrom: u[0:n - 2]) // section_short
  LOOP u[i] = 1;
  return 0;
}

static int section_late(double *u) {
#pragma omp target teams distribute parallel for map(tofrom: u[1:n - 1]) // section_late
  LOOP u[i] = 1;
  return 0;
}

static int not_copied_in(double *u) {
#pragma omp target teams distribute parallel for map(from: u[0:n]) // not_copied_in
  LOOP u[i] += 1;
  return 0;
}

static int not_copied_back(double *u) {
#pragma omp target teams distribute parallel for map(to: u[0:n]) // not_copied_back
  LOOP u[i] = 1;
  return u[0] != 1;
}

static int no_section(double *u) {
#pragma omp target teams distribute parallel for // no_section
  LOOP u[i] = 1;
  return 0;
}

static int unmapped(double *u) {
#pragma omp target enter data map(to: u[0:n])
#pragma omp target exit data map(release: u[0:n]) // unmapped
#pragma omp target
  u[3] = 1;
  return 0;
}

static int extended(double *u) {
#pragma omp target enter data map(to: u[0:n / 2]) // extended
#pragma omp target map(u[0:n])
  u[0] = 1;
  return 0;
}

static int too_large(double *u) {
#pragma omp target map(to: u[0:n + 8]) // too_large
  assert(u[0] == 0);
  return 1;
}

static int pointer_member(double *u) {
  struct mesh m = {.rho = u};
#pragma omp target map(tofrom: m) // pointer_member
  m.rho[1] = 2;
  return 0;
}

#pragma omp declare target
static void step(struct mesh *m, int i) { m->mass[i] += m->charge[i]; }
static void finish(struct mesh *m, int i) { m->mass[i] += m->last[i]; }
#pragma omp end declare target

static int member_between(double *u) {
  struct mesh *p = calloc(1, sizeof *p);
#pragma omp target map(tofrom: p->mass, p->spin) // member_between
  step(p, 1);
  return 0;
}

static int member_outside(double *u) {
  struct mesh *p = calloc(1, sizeof *p);
#pragma omp target map(tofrom: p->mass, p->spin) // member_outside
  finish(p, 1);
  return 0;
}

static int stale_device(double *u) {
#pragma omp target data map(to: u[0:n]) map(from: a[0:n]) // stale_device
  {
    u[5] = 7;
#pragma omp target teams distribute parallel for
    LOOP a[i] = u[i];
  }
  return a[5] != 7;
}

static int stale_host(double *u) {
  double error = 0, seen;
#pragma omp target data map(tofrom: error)
  {
#pragma omp target map(tofrom: error)
    error = 3;
    seen = error; // stale_host
  }
  return seen != 3;
}

static int no_depend(double *u) {
#pragma omp target data map(tofrom: u[0:n])
  {
#pragma omp target nowait // no_depend
    u[0] = 1;
#pragma omp target nowait
    u[0] = 2;
#pragma omp taskwait
  }
  return 1;
}

static int private_sum(double *u) {
  double total = 0;
#pragma omp target teams distribute parallel for // private_sum
  for (int i = 0; i < n; i++) total += i;
  return total == 0;
}

#pragma omp declare target
double dt;
#pragma omp end declare target

static int stale_variable(double *u) {
  dt = 2;
#pragma omp target map(from: u[0:1]) // stale_variable
  u[0] = dt;
  return u[0] != 2;
}

__attribute__((noinline)) static void fetch(double *u) {
#pragma omp target update from(u[0:n])
}

static int fetched(double *u) {
  double seen;
  int i;
  dt = 3;
#pragma omp target update to(dt)
#pragma omp target data map(to: u[0:n])
  {
#pragma omp target
    for (i = 0; i < n; i++) u[i] = dt;
    fetch(u);
    for (i = 0; i < n; i++) seen = u[i];
  }
  return seen != 3;
}

static int no_reduction(double *u) {
  double total = 1;
#pragma omp target teams distribute parallel for map(tofrom: total) // no_reduction
  LOOP total *= i + 2;
  return 0;
}

static int assertion(double *u) {
#pragma omp target teams distribute parallel for map(to: u[0:n])
  LOOP assert(u[i] > 0); // assertion
  return 0;
}

static int slabs(double *u) {
  const long slab = 3 << 20; // more than lies between two allocations
  double *in = calloc(4 * slab, sizeof *in), *out = calloc(4 * slab, sizeof *out);
  for (long lo = 0; lo < 4 * slab; lo += slab / 3) {
#pragma omp target map(to: in[lo:1000]) map(from: out[lo:1])
    out[lo] = in[lo + 999] + 1;
  }
  return out[3 * slab] != 1;
}

static int in_step(double *u) {
  double *scratch = b, total = 0;
#pragma omp target data map(to: u[0:n]) map(alloc: scratch[0:n])
  for (int round = 1; round <= 3; round++) {
    LOOP u[i] = round;
#pragma omp target update to(u[0:n])
#pragma omp target teams distribute parallel for nowait depend(out: scratch[0])
    LOOP scratch[i] = 2 * u[i];
#pragma omp target teams distribute parallel for reduction(+: total) depend(in: scratch[0])
    LOOP total += scratch[i];
  }
  return total != 12 * N;
}

static int complex_numbers(double *u) {
  double complex z = 6, d = n / N + I;
#pragma omp target map(tofrom: z)
  z /= d;
  return z != 3 - 3 * I;
}

#define CASE(name) \
  if (strcmp(argv[1], #name) == 0) return name(u)

int main(int argc, char **argv) {
  double *u = calloc(N, sizeof *u);
  a = calloc(N, sizeof *a), b = calloc(N, sizeof *b);
  CASE(section_short); CASE(section_late); CASE(not_copied_in); CASE(not_copied_back); CASE(no_section); CASE(unmapped);
  CASE(extended); CASE(too_large); CASE(pointer_member); CASE(member_between); CASE(member_outside); CASE(stale_device);
  CASE(stale_host); CASE(no_depend); CASE(no_reduction); CASE(assertion); CASE(slabs); CASE(in_step); CASE(complex_numbers);
  CASE(private_sum); CASE(stale_variable); CASE(fetched);
  return 2;
}
