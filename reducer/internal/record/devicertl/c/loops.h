// Worksharing. The compiler has made every loop count up in steps of 1, and both bounds belong to it.

enum { STATIC = 34, FIRST_ORDERED = 64, DISTRIBUTE_STATIC = 92, SCHEDULE_BITS = 0xff };

// A loop is a thread's part of one with a dynamic schedule, whose chunks go round in turn.
struct loop {
  struct loop *outer;
  uint64_t first, next, count, chunk, stride;
};

static void start_loop(int schedule, uint64_t first, uint64_t count, uint64_t chunk) {
  if ((schedule & SCHEDULE_BITS) >= FIRST_ORDERED) // one thread keeps the order
    chunk = count;
  else if ((schedule & SCHEDULE_BITS) == STATIC)
    chunk = (count + omp_get_num_threads() - 1) / omp_get_num_threads();
  chunk = chunk < 1 ? 1 : chunk;
  struct loop *l = malloc(sizeof *l);
  *l = (struct loop){SELF.loop, first, omp_get_thread_num() * chunk, count, chunk, omp_get_num_threads() * chunk};
  SELF.loop = l;
}

// Returns the size of the thread's next chunk, and ends its loop with 0.
static uint64_t next_chunk(uint64_t *first, int *is_last) {
  struct loop *l = SELF.loop;
  if (l->next >= l->count) {
    SELF.loop = l->outer;
    free(l);
    return 0;
  }
  uint64_t size = MIN(l->chunk, l->count - l->next);
  *first = l->first + l->next, *is_last = l->next + size == l->count;
  l->next += l->stride;
  return size;
}

#define LOOPS(suffix, T, Step)                                                                                                               \
  static void share_##suffix(T id, T ways, int schedule, int *is_last, T *lower, T *upper, Step *stride, Step chunk) {                       \
    T count = *upper - *lower + 1, end = *upper;                                                                                             \
    schedule &= SCHEDULE_BITS;                                                                                                               \
    if (schedule == STATIC || schedule == DISTRIBUTE_STATIC || chunk < 1) {                                                                  \
      T size = count / ways + (id < count % ways);                                                                                           \
      *lower += id * (count / ways) + MIN(id, count % ways);                                                                                 \
      *upper = *lower + size - 1, *stride = count, *is_last = size > 0 && *upper == end;                                                     \
    } else {                                                                                                                                 \
      *lower += id * chunk;                                                                                                                  \
      *upper = *lower + chunk - 1, *stride = ways * chunk, *is_last = count > 0 && (count - 1) / chunk % ways == id;                         \
    }                                                                                                                                        \
  }                                                                                                                                          \
  void __kmpc_for_static_init_##suffix(void *, int, int schedule, int *is_last, T *lower, T *upper, Step *stride, Step, Step chunk) {        \
    share_##suffix(omp_get_thread_num(), omp_get_num_threads(), schedule, is_last, lower, upper, stride, chunk);                             \
  }                                                                                                                                          \
  void __kmpc_distribute_static_init_##suffix(void *, int, int schedule, int *is_last, T *lower, T *upper, Step *stride, Step, Step chunk) { \
    share_##suffix(omp_get_team_num(), omp_get_num_teams(), schedule, is_last, lower, upper, stride, chunk);                                 \
  }                                                                                                                                          \
  void __kmpc_dispatch_init_##suffix(void *, int, int schedule, T lower, T upper, Step, Step chunk) {                                        \
    start_loop(schedule, lower, upper < lower ? 0 : upper - lower + 1, chunk);                                                               \
  }                                                                                                                                          \
  int __kmpc_dispatch_next_##suffix(void *, int, int *is_last, T *lower, T *upper, Step *stride) {                                           \
    uint64_t first = 0, size = next_chunk(&first, is_last);                                                                                  \
    if (size > 0)                                                                                                                            \
      *lower = first, *upper = first + size - 1, *stride = 1;                                                                                \
    return size > 0;                                                                                                                         \
  }                                                                                                                                          \
  void __kmpc_dispatch_fini_##suffix(void *, int) {}                                                                                         \
                                                                                                                                             \
  /* Flang hands over the loop's body. */                                                                                                    \
  static void run_##suffix(T id, T ways, void (*body)(T, void *), void *data, T count) {                                                     \
    for (uint64_t i = id; i < (uint64_t)count && count > 0; i += ways)                                                                       \
      body(i, data);                                                                                                                         \
  }                                                                                                                                          \
  void __kmpc_for_static_loop_##suffix(void *, void *body, void *data, T count, T, T, uint8_t) {                                             \
    run_##suffix(omp_get_thread_num(), omp_get_num_threads(), body, data, count);                                                            \
  }                                                                                                                                          \
  void __kmpc_distribute_static_loop_##suffix(void *, void *body, void *data, T count, T, uint8_t) {                                         \
    run_##suffix(omp_get_team_num(), omp_get_num_teams(), body, data, count);                                                                \
  }                                                                                                                                          \
  void __kmpc_distribute_for_static_loop_##suffix(void *, void *body, void *data, T count, T, T, T, uint8_t) {                               \
    T threads = omp_get_num_threads();                                                                                                       \
    run_##suffix(omp_get_team_num() * threads + omp_get_thread_num(), omp_get_num_teams() * threads, body, data, count);                     \
  }

LOOPS(4, int32_t, int32_t)
LOOPS(4u, uint32_t, int32_t)
LOOPS(8, int64_t, int64_t)
LOOPS(8u, uint64_t, int64_t)

void __kmpc_for_static_fini(void *, int) {}
void __kmpc_distribute_static_fini(void *, int) {}
void __kmpc_dispatch_deinit(void *, int) {}
void __kmpc_ordered(void *, int) {}
void __kmpc_end_ordered(void *, int) {}
