// What the stand-ins for the runtime and the driver have in common.
#include "client.h"

#include <time.h>

// CUDA's runtime, its driver and HIP number these alike.
enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, INVALID_DEVICE = 101, NOT_SUPPORTED = 801 };

#define DEVICE_NAME "gpu-reduce emulator"
#define DEVICE_MEMORY (16ull << 30)
enum { MAX_THREADS = 1024, MAX_SHARED = 48 << 10, MULTIPROCESSORS = 2, VERSION = 12000 };

HIDDEN int allocate(void **address, size_t size);
HIDDEN int allocate_mapped(void **address, size_t size); // that the host can use too
HIDDEN int release(void *address);
HIDDEN int find_symbol(void **address, size_t *size, const void *module, const void *shadow, const char *name);
HIDDEN int device_attribute(int *value, int attribute);
HIDDEN const char *error_text(int status);

// A stream has no state, as all work ends before its call returns. An event is a time.
static inline int new_handle(void **handle) { return (*handle = calloc(1, sizeof(struct timespec))) ? 0 : OUT_OF_MEMORY; }
static inline int free_handle(void *handle) { return free(handle), 0; }
