// The connection to the recorder, which holds all state. protocol.go is the
// other end, and says what each request carries.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HIDDEN __attribute__((visibility("hidden")))

enum operation {
  DONE, IMAGE, FUNCTION, VARIABLE, TRACK, FREE, LAUNCH, FINISHED,
  ALLOCATE, COPY, FILL, SYMBOL, PARAMETER, CUBIN, WARP_SIZE, STATUS,
  READ, WRITE, READ_DEVICE, LOCATE,
};

struct message {
  uint64_t operation;
  uint64_t values[10];
  uint64_t length; // of the bytes that follow
};

// How the recorder reaches a real device while it takes a launch's snapshot.
struct device {
  int (*read)(void *to, uint64_t from, size_t size);
  uint64_t (*locate)(void *module, void *shadow, const char *name);
};

// In the reply, values[0] is the status for the program. name and device may be NULL.
HIDDEN struct message ask(struct message request, const char *name, const struct device *device);

#define U(x) ((uint64_t)(x))
#define REQUEST(operation, ...) ((struct message){operation, {__VA_ARGS__}, 0})
#define TELL(operation, ...) ((int)ask(REQUEST(operation, __VA_ARGS__), NULL, NULL).values[0])

// Keeps other threads' requests out. It nests.
HIDDEN void lock(void);
HIDDEN void unlock(void);

// The definition that this library hides.
HIDDEN void *next(const char *name);
#define NEXT(name) ((__typeof__(name) *)next(#name))

typedef struct { unsigned x, y, z; } dim3;

// The values of a LAUNCH, whose arguments are either pointers or one block.
#define LAUNCH_OF(function, grid, block, shared, pointers, packed) \
  REQUEST(LAUNCH, U(function), grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, U(pointers), U(packed))

// The block of arguments among the "extra" options of cuLaunchKernel.
static inline void *packed_arguments(void **extra) {
  for (; extra && U(extra[0]) == 2; extra += 2) {} // the block's size
  return extra && U(extra[0]) == 1 ? extra[1] : NULL;
}

// What clang passes to __cudaRegisterFatBinary and __hipRegisterFatBinary.
struct fat_binary { int magic, version; void *image; };

// What clang passes to __tgt_register_lib.
struct offload_image { char *start, *end; void *first_entry, *last_entry; };
struct offload_library { int count; struct offload_image *images; void *first_entry, *last_entry; };
