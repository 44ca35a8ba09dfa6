// A stand-in for a GPU's driver, on top of the one that record --no-gpu uses.
// cuda.c and hip.c define the vendors' functions as their own headers declare them,
// and refuse what their manuals forbid. machine.c is the GPU that they share.
//
// Mapped memory is real, and the emulator sees each mapping as one buffer, so
// like a GPU it misses an overrun that stays inside a granule.
//
// A file in $STAND_IN_DIR switches on the trouble of the same name.
#include "relay.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Calls the function that runs in the emulator.
#define U(x) ((word)(x))
#define EMULATED(name, ...) ((int)relay(#name, (word[WORDS]){__VA_ARGS__}, NULL))

// Both vendors number these alike.
enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_INITIALIZED = 3, NO_DEVICE = 100, NOT_SUPPORTED = 801 };

#pragma GCC visibility push(hidden)
char *path(const char *name);
bool trouble(const char *name);
void note(const char *file, const char *format, ...);
int setting(const char *variable);

// Each returns a status.
int start(const char *vendor, size_t granule);
int started(void);
int granularity(size_t *granule);
int reserve(void **address, size_t size, size_t align, void *wish, unsigned long long flags);
int unreserve(void *address, size_t size);
int create(word *handle, size_t size, unsigned long long flags);
int release(word handle);
int map(void *address, size_t size, size_t offset, word handle, unsigned long long flags);
int allow(void *address, size_t size);
int unmap(void *address, size_t size);
int allocate(void **address, size_t size);
int upload(void *to, const void *from, size_t size);
int find_function(void **function, void *module, const char *name);
int synchronize(void);

bool skips_kernel(void);
#pragma GCC visibility pop
