// What a program may ask.

static int is_in_team(void) { return SELF.level > 0 && SELF.level == SELF.active_level; }

int omp_get_thread_num(void) { return is_in_team() ? TID : 0; }
int omp_get_num_threads(void) { return is_in_team() ? SELF.size : 1; }
int omp_get_thread_limit(void) { return workers(SELF.spmd); }
int omp_get_teams_thread_limit(void) { return omp_get_thread_limit(); }
int omp_get_max_threads(void) { return SELF.wanted ? SELF.wanted : omp_get_thread_limit(); }
void omp_set_num_threads(int n) { SELF.wanted = MIN(n, UINT16_MAX); }
int omp_get_num_procs(void) { return BLOCK; }
int omp_get_team_num(void) { return __gpu_block_id_x(); }
int omp_get_num_teams(void) { return __gpu_num_blocks_x(); }
int omp_get_max_teams(void) { return 0; } // nteams-var, which nothing sets on a device
int omp_get_level(void) { return SELF.level; }
int omp_get_active_level(void) { return SELF.active_level > 0; }
int omp_in_parallel(void) { return SELF.active_level > 0; }
int omp_get_team_size(int level) { return level < 0 || level > SELF.level ? -1 : level > 0 && level == SELF.active_level ? SELF.size : 1; }
int omp_get_ancestor_thread_num(int level) { return level < 0 || level > SELF.level ? -1 : level > 0 && level == SELF.active_level ? TID : 0; }
int omp_get_max_active_levels(void) { return 1; }
int omp_get_supported_active_levels(void) { return 1; }
void omp_set_max_active_levels(int) {}
int omp_get_dynamic(void) { return 0; }
void omp_set_dynamic(int) {}
int omp_get_nested(void) { return 0; }
void omp_set_nested(int) {}
int omp_get_cancellation(void) { return 0; }
int omp_get_proc_bind(void) { return 0; }
int omp_is_initial_device(void) { return 0; }
int omp_get_num_devices(void) { return __omp_rtl_device_environment.devices; }
int omp_get_initial_device(void) { return __omp_rtl_device_environment.devices; }
int omp_get_device_num(void) { return __omp_rtl_device_environment.device; }
double omp_get_wtick(void) { return 1e-9; }
double omp_get_wtime(void) { return __builtin_readcyclecounter() * omp_get_wtick(); }

// Every allocator is the heap.
uint64_t omp_init_allocator(uint64_t, int, void *) { return 1; }
void omp_destroy_allocator(uint64_t) {}
void *omp_alloc(uint64_t size, uint64_t) { return malloc(size); }
void *omp_calloc(uint64_t count, uint64_t size, uint64_t) { return __builtin_memset(malloc(count * size), 0, count * size); }
void omp_free(void *memory, uint64_t) { free(memory); }
void *__kmpc_alloc(int, uint64_t size, void *) { return malloc(size); }
void __kmpc_free(int, void *memory, void *) { free(memory); }
void *__kmpc_alloc_shared(uint64_t size) { return malloc(size); }
void __kmpc_free_shared(void *memory, uint64_t) { free(memory); }

// OpenMP promises that a lock orders the threads of one team and no more, so teams that rely on one race.
void omp_init_lock(uint32_t *lock) { *lock = 0; }
void omp_destroy_lock(uint32_t *) {}
int omp_test_lock(uint32_t *lock) {
  int is_taken = __atomic_compare_exchange_n(lock, &(uint32_t){0}, 1, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  fence_team();
  return is_taken;
}
void omp_unset_lock(uint32_t *lock) {
  fence_team();
  __atomic_store_n(lock, 0, __ATOMIC_RELAXED);
}
void omp_set_lock(uint32_t *lock) {
  while (!omp_test_lock(lock)) {
  }
}

void *__llvm_omp_indirect_call_lookup(void *function) {
  for (uint64_t i = 0; i < __omp_rtl_device_environment.indirect_count; i++)
    if (__omp_rtl_device_environment.indirect[i][0] == function)
      return __omp_rtl_device_environment.indirect[i][1];
  return function;
}

// What the compiler asks.
int __kmpc_global_thread_num(void *) { return omp_get_thread_num(); }
int __kmpc_get_hardware_thread_id_in_block(void) { return TID; }
int __kmpc_get_hardware_num_threads_in_block(void) { return BLOCK; }
int __kmpc_get_hardware_num_blocks(void) { return omp_get_num_teams(); }
int __kmpc_get_warp_size(void) { return WARP; }
int8_t __kmpc_is_spmd_exec_mode(void) { return SELF.spmd; }
uint16_t __kmpc_parallel_level(void *, int) { return SELF.level; }
