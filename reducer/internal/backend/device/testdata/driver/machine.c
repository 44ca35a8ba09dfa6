#include "machine.h"

#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

char *path(const char *name) {
  static char text[4096];
  snprintf(text, sizeof text, "%s/%s", getenv("STAND_IN_DIR"), name);
  return text;
}

bool trouble(const char *name) { return !access(path(name), F_OK); }

void note(const char *file, const char *format, ...) {
  va_list values;
  va_start(values, format);
  FILE *log = fopen(path(file), "a");
  vfprintf(log, format, values);
  fputc('\n', log);
  fclose(log);
  va_end(values);
}

int setting(const char *variable) { return getenv(variable) ? atoi(getenv(variable)) : 0; }

static bool running;
static size_t granule;

int start(const char *vendor, size_t unit) {
  unlink(path("vendor"));
  note("vendor", vendor);
  note("log", "start");
  running = !trouble("no-device");
  granule = unit;
  return running ? 0 : NO_DEVICE;
}

int started(void) { return running ? 0 : NOT_INITIALIZED; }

int granularity(size_t *unit) {
  *unit = granule;
  return trouble("no-virtual-memory") ? NOT_SUPPORTED : started();
}

// A Range is free if its size is 0.
typedef struct { char *start; size_t size; } Range;
enum { RANGES = 256 };
static Range reserved[RANGES], created[RANGES], mapped[RANGES];

static Range *add(Range *table, char *start, size_t size) {
  for (Range *r = table; r < table + RANGES; r++)
    if (!r->size) {
      *r = (Range){start, size};
      return r;
    }
  abort();
}

static Range *overlapping(Range *table, char *start, size_t size) {
  for (Range *r = table; r < table + RANGES; r++)
    if (r->size && r->start < start + size && start < r->start + r->size) return r;
  return NULL;
}

static Range *exactly(Range *table, char *start, size_t size) {
  Range *r = overlapping(table, start, size);
  return r && r->start == start && r->size == size ? r : NULL;
}

static bool whole(word n) { return granule && n % granule == 0; }

int reserve(void **address, size_t size, size_t align, void *wish, unsigned long long flags) {
  if (!size || !whole(size) || !whole(U(wish)) || align & (align - 1) || flags) return INVALID_VALUE;
  bool taken = U(wish) < 1ul << 46; // by the emulated driver's own allocations
  char *got = mmap(taken || trouble("moved") ? NULL : wish, size + granule, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (got == MAP_FAILED) return OUT_OF_MEMORY;
  size_t skipped = -U(got) % granule;
  munmap(got, skipped);
  munmap(got + skipped + size, granule - skipped);
  *address = add(reserved, got + skipped, size)->start;
  return 0;
}

int unreserve(void *address, size_t size) {
  Range *r = exactly(reserved, address, size);
  if (!r || overlapping(mapped, address, size)) return INVALID_VALUE;
  r->size = 0;
  return munmap(address, size);
}

int create(word *handle, size_t size, unsigned long long flags) {
  if (!size || !whole(size) || flags) return INVALID_VALUE;
  if (trouble("full")) return OUT_OF_MEMORY;
  *handle = U(add(created, NULL, size));
  return 0;
}

static Range *physical(word handle) {
  Range *r = (Range *)handle;
  return r >= created && r < created + RANGES && r->size ? r : NULL;
}

int release(word handle) {
  if (!physical(handle)) return INVALID_VALUE;
  physical(handle)->size = 0;
  return 0;
}

int map(void *address, size_t size, size_t offset, word handle, unsigned long long flags) {
  Range *room = overlapping(reserved, address, size);
  bool fits = room && room->start <= (char *)address && (char *)address + size <= room->start + room->size;
  if (!fits || !whole(U(address)) || offset || flags || overlapping(mapped, address, size)) return INVALID_VALUE;
  if (!physical(handle) || physical(handle)->size != size) return INVALID_VALUE;
  add(mapped, address, size);
  return 0;
}

int allow(void *address, size_t size) {
  if (!exactly(mapped, address, size) || mprotect(address, size, PROT_READ | PROT_WRITE)) return INVALID_VALUE;
  return EMULATED(cuMemHostRegister_v2, U(address), size);
}

int unmap(void *address, size_t size) {
  Range *r = exactly(mapped, address, size);
  if (!r) return INVALID_VALUE;
  r->size = 0;
  mprotect(address, size, PROT_NONE);
  return EMULATED(cuMemHostUnregister, U(address));
}

// Only compute-sanitizer sees where an allocation ends.
int allocate(void **address, size_t size) {
  enum { UNIT = 64 << 10 };
  if (!size) return INVALID_VALUE;
  return EMULATED(cuMemAlloc_v2, U(address), setting("STAND_IN_SANITIZER") ? size : (size + UNIT - 1) / UNIT * UNIT);
}

// The file "memory" has each copy to the device, and then the map that the kernel ran with.
int upload(void *to, const void *from, size_t size) {
  note("memory", "copy %lu %zu", U(to), size);
  return EMULATED(cuMemcpyHtoD_v2, U(to), U(from), size);
}

static bool is_probe;

int find_function(void **function, void *module, const char *name) {
  is_probe = !strcmp(name, "gpu_reduce_probe");
  note("log", is_probe ? "probe" : "kernel");
  return EMULATED(cuModuleGetFunction, U(function), U(module), U(name));
}

bool skips_kernel(void) { return !is_probe && trouble("idle"); }

int synchronize(void) {
  if (trouble("sick")) return 999;
  if (!is_probe && trouble("sickens")) note("sick", "");
  while (!is_probe && trouble("hang")) pause();
  for (Range *r = mapped; r < mapped + RANGES; r++)
    if (r->size) note("memory", "mapped %lu %zu", U(r->start), r->size);
  int status = EMULATED(cuCtxSynchronize, 0);
  note("memory", "status %d 0", status);
  return status;
}
