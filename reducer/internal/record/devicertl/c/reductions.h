// Reductions. The compiler gives the functions that combine and move a list of variables,
// and the thread that is answered 1 adds its list to the original.

typedef void shuffler(void *list, int16_t lane, int16_t distance, int16_t method);
typedef void gatherer(void *list, int warps);
typedef void mover(void *buffer, int index, void *list);

static int lanes_in_team(void) { return MIN(WARP, omp_get_num_threads() - (TID & -WARP)); }

int __kmpc_shuffle_int32(int value, int16_t distance, int16_t) {
  int lane = TID % WARP, lanes = lanes_in_team();
  return __gpu_shuffle_idx_u32(UINT64_MAX >> (64 - lanes), lane + distance < lanes ? lane + distance : lane, value, WARP);
}

int64_t __kmpc_shuffle_int64(int64_t value, int16_t distance, int16_t width) {
  return (uint32_t)__kmpc_shuffle_int32(value, distance, width) | (uint64_t)__kmpc_shuffle_int32(value >> 32, distance, width) << 32;
}

// The lower half combines its lists with those above it, and a lane that is left over moves down.
static void fold(void *list, shuffler *shuffle, int lanes) {
  const int of_leading_lanes = 1;
  for (; lanes > 1; lanes = (lanes + 1) / 2)
    shuffle(list, TID % WARP, lanes / 2, of_leading_lanes);
}

int __kmpc_nvptx_parallel_reduce_nowait_v2(void *, uint64_t, void *list, shuffler *shuffle, gatherer *gather) {
  int warps = (omp_get_num_threads() + WARP - 1) / WARP;
  if (omp_get_num_threads() == 1)
    return 1;
  fold(list, shuffle, lanes_in_team());
  if (warps > 1)
    gather(list, warps);
  if (TID < WARP)
    fold(list, shuffle, warps);
  return TID == 0;
}

void *__kmpc_reduction_get_fixed_buffer(void) { return __kmpc_team.launch->buffer; }

// Each team adds its list to the buffer's first, and the last takes that.
int __kmpc_nvptx_teams_reduce_nowait_v2(void *, void *buffer, int, uint64_t, void *list, shuffler *, gatherer *, mover *put, mover *add, mover *take, mover *) {
  if (TID != main_thread(SELF.spmd))
    return 0;
  struct launch_environment *launch = __kmpc_team.launch;
  while (__atomic_exchange_n(&launch->lock, 1, __ATOMIC_ACQUIRE)) {
  }
  (launch->teams_done == 0 ? put : add)(buffer, 0, list);
  int is_last = ++launch->teams_done == omp_get_num_teams();
  if (is_last) {
    take(buffer, 0, list);
    launch->teams_done = 0;
  }
  __atomic_store_n(&launch->lock, 0, __ATOMIC_RELEASE);
  return is_last;
}
