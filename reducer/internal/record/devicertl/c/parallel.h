// Kernels, parallel regions, and how their threads wait for each other.

void __kmpc_barrier_simple_spmd(void *, int) { meet(); }
void __kmpc_barrier_simple_generic(void *, int) { meet(); }
void __kmpc_get_shared_variables(void ***shared) { *shared = __kmpc_team.shared; }

// Gives a worker the next region, or none at the kernel's end, and says whether it takes part.
bool __kmpc_kernel_parallel(void (**work)(int16_t, int)) {
  *work = __kmpc_team.work;
  if (!*work || TID >= __kmpc_team.size)
    return false;
  SELF = (struct thread){.size = __kmpc_team.size, .level = 1, .active_level = 1};
  return true;
}

void __kmpc_kernel_end_parallel(void) { SELF.level = SELF.active_level = 0; }

static void serve(void) {
  for (void (*work)(int16_t, int);; meet()) {
    meet();
    if (__kmpc_kernel_parallel(&work))
      work(0, TID);
    if (!work)
      return;
  }
}

// Returns -1 to the threads that run the region's serial part.
int __kmpc_target_init(struct kernel_environment *kernel, struct launch_environment *launch) {
  int spmd = kernel->mode >> 1 & 1, is_main = TID == main_thread(spmd);
  SELF = (struct thread){.spmd = spmd};
  if (is_main) {
    __kmpc_team.launch = launch;
    __kmpc_team.arrived = __kmpc_team.round = 0;
  }
  if (spmd)
    meet();
  if (spmd || is_main)
    return -1;
  if (kernel->uses_state_machine && TID < workers(spmd))
    serve();
  return TID;
}

void __kmpc_target_deinit(void) {
  if (!SELF.spmd) {
    __kmpc_team.work = 0;
    meet();
  }
}

// A region takes each of its variables as an argument.
#define CALL(n, ...) if (count == n) return ((void (*)())region)(&id, &zero __VA_OPT__(,) __VA_ARGS__);
#define CALL1(n, ...) CALL(n + 1, __VA_ARGS__ __VA_OPT__(,) a[n])
#define CALL2(n, ...) CALL1(n, __VA_ARGS__) CALL1(n + 1, __VA_ARGS__ __VA_OPT__(,) a[n])
#define CALL4(n, ...) CALL2(n, __VA_ARGS__) CALL2(n + 2, __VA_ARGS__ __VA_OPT__(,) a[n], a[n + 1])
#define FOUR(n) a[n], a[n + 1], a[n + 2], a[n + 3]
#define CALL8(n, ...) CALL4(n, __VA_ARGS__) CALL4(n + 4, __VA_ARGS__ __VA_OPT__(,) FOUR(n))
#define EIGHT(n) FOUR(n), FOUR(n + 4)
#define CALL16(n, ...) CALL8(n, __VA_ARGS__) CALL8(n + 8, __VA_ARGS__ __VA_OPT__(,) EIGHT(n))

void __kmpc_parallel_region_with_more_than_32_variables(void); // whose call is unknown, by this name

[[clang::noinline]] static void __kmpc_invoke(void *region, void **a, int64_t count) {
  int id = omp_get_thread_num(), zero = 0;
  CALL(0) CALL16(0) CALL16(16, EIGHT(0), EIGHT(8))
  __kmpc_parallel_region_with_more_than_32_variables();
}

void __kmpc_parallel_51(void *, int, int is_parallel, int asked, int, void *region, void *wrapper, void **shared, int64_t count) {
  struct thread outer = SELF;
  int size = !is_parallel || outer.active_level ? 1 : MIN(asked > 0 ? asked : omp_get_max_threads(), workers(outer.spmd));
  if (outer.level > 0 || !outer.spmd && size == 1) {
    SELF.level++;
    __kmpc_invoke(region, shared, count);
  } else if (outer.spmd) {
    meet();
    SELF.size = size, SELF.level = 1, SELF.active_level = size > 1;
    if (TID < size)
      __kmpc_invoke(region, shared, count);
    meet();
  } else {
    void **copy = malloc(8 * count + 8); // as no thread can read another's stack
    for (int64_t i = 0; i < count; i++)
      copy[i] = shared[i];
    __kmpc_team.shared = copy, __kmpc_team.work = wrapper, __kmpc_team.size = size;
    meet();
    meet();
    free(copy);
  }
  SELF = outer;
}

void __kmpc_parallel_60(void *at, int id, int is_parallel, int asked, int binding, void *region, void *wrapper, void **shared, int64_t count, int) {
  __kmpc_parallel_51(at, id, is_parallel, asked, binding, region, wrapper, shared, count);
}

// A team that is not its whole block counts its arrivals in memory.
void __kmpc_barrier(void *, int) {
  int size = omp_get_num_threads();
  if (SELF.spmd && (SELF.level == 0 || size == BLOCK))
    return meet();
  if (size == 1)
    return;
  int round = __atomic_load_n(&__kmpc_team.round, __ATOMIC_RELAXED);
  if (__atomic_add_fetch(&__kmpc_team.arrived, 1, __ATOMIC_ACQ_REL) == size) {
    __atomic_store_n(&__kmpc_team.arrived, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&__kmpc_team.round, round + 1, __ATOMIC_RELEASE);
  }
  while (__atomic_load_n(&__kmpc_team.round, __ATOMIC_ACQUIRE) == round) {
  }
}

int __kmpc_cancel_barrier(void *at, int id) { return __kmpc_barrier(at, id), 0; }
void __kmpc_flush(void *) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __kmpc_push_num_threads(void *, int, int) {}
void __kmpc_push_proc_bind(void *, int, int) {}

int __kmpc_masked(void *, int, int filter) { return omp_get_thread_num() == filter; }
int __kmpc_master(void *, int) { return omp_get_thread_num() == 0; }
int __kmpc_single(void *, int) { return omp_get_thread_num() == 0; }
void __kmpc_end_masked(void *, int) {}
void __kmpc_end_master(void *, int) {}
void __kmpc_end_single(void *, int) {}

void __kmpc_critical(void *, int, uint32_t *lock) { omp_set_lock(lock); }
void __kmpc_critical_with_hint(void *, int, uint32_t *lock, int) { omp_set_lock(lock); }
void __kmpc_end_critical(void *, int, uint32_t *lock) { omp_unset_lock(lock); }

// The compiler gives a warp's lanes turns at a critical section, which this lock does not need.
uint64_t __kmpc_warp_active_thread_mask(void) { return 0; }
void __kmpc_syncwarp(uint64_t) {}
