// OpenMP's device runtime, for programs whose compiler linked none. It is written to be
// plain and free of races, since the emulator checks it like any other code.
#include <gpuintrin.h>
#include <stdbool.h>
#include <stdint.h>

void *malloc(uint64_t);
void free(void *);

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define TID ((int)__gpu_thread_id_x())
#define BLOCK ((int)__gpu_num_threads_x())
#define WARP ((int)__gpu_num_lanes())

// The compiler and the host's runtime lay these out.
struct kernel_environment {
  uint8_t uses_state_machine, may_nest, mode;
};
struct launch_environment {
  uint32_t teams_done, lock;
  void *buffer;
};
[[clang::loader_uninitialized]] struct {
  uint32_t debug_kind, devices, device, dynamic_bytes;
  uint64_t clock_rate;
  void *(*indirect)[2]; // the host's and the device's address of each function
  uint64_t indirect_count, parallelism;
} __omp_rtl_device_environment;

// A thread is in a team of size threads from active_level on, and alone at every other level.
struct thread {
  uint16_t size, wanted;
  uint8_t level, active_level, in_task, spmd;
  struct loop *loop;
};
[[clang::loader_uninitialized]] static __gpu_local struct thread __kmpc_threads[1024];
#define SELF (__kmpc_threads[TID])

[[clang::loader_uninitialized]] static __gpu_local struct {
  struct launch_environment *launch;
  void (*work)(int16_t, int); // that the main thread of a generic kernel has for the others
  void **shared;
  int size, arrived, round;
} __kmpc_team;

static void meet(void) {
#ifdef __NVPTX__
  __nvvm_barrier_sync(0); // which threads may reach at different places
#else
  __gpu_sync_threads();
#endif
}

static void fence_team(void) {
#ifdef __NVPTX__
  __nvvm_membar_cta(); // for NVIDIA, clang drops the scope of __scoped_atomic_thread_fence
#else
  __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
#endif
}

// A generic kernel keeps its last warp for the main thread.
static int workers(int spmd) { return spmd ? BLOCK : BLOCK > WARP ? BLOCK - WARP : 1; }
static int main_thread(int spmd) { return spmd ? 0 : (BLOCK - 1) & -WARP; }

#include "api.h"
#include "loops.h"
#include "parallel.h"
#include "reductions.h"
#include "tasks.h"
