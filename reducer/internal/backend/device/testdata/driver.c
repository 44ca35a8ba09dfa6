// What a replay needs of the CUDA driver and HIP, on top of the stand-in that
// record --no-gpu uses. Mapped memory is real, and the emulator sees each mapping
// as one buffer, so like a GPU it misses an overrun that stays inside a granule.
//
// A file in $STAND_IN_DIR switches on the trouble of the same name.
#include "relay.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GRANULE = 64 << 10 };
enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_SUPPORTED = 801 };

// Calls the stand-in's own function.
#define U(x) ((word)(x))
#define STAND_IN(name, ...) ((int)relay(#name, (word[WORDS]){__VA_ARGS__}, NULL))

static char *path(const char *name) {
  static char text[4096];
  snprintf(text, sizeof text, "%s/%s", getenv("STAND_IN_DIR"), name);
  return text;
}
static int trouble(const char *name) { return !access(path(name), F_OK); }

static void note(const char *file, const char *line) {
  FILE *log = fopen(path(file), "a");
  fprintf(log, "%s\n", line);
  fclose(log);
}

#define ALIAS(name, of) extern __typeof__(of) name __attribute__((alias(#of)))
#define BOTH(name, parameters) int cu##name parameters; ALIAS(hip##name, cu##name); int cu##name parameters

BOTH(Init, (void)) { return note("log", "start"), trouble("no-device") ? 100 : 0; }
BOTH(DeviceGet, (int *device)) { return *device = 0; }
BOTH(DeviceGetName, (char *name, int size)) { return snprintf(name, size, "Stand-in"), 0; }
BOTH(DeviceGetPCIBusId, (char *id, int size)) { return snprintf(id, size, "%s", getenv("STAND_IN_BUS")), 0; }
int cuDeviceGetAttribute(int *value, int which) { // less shared memory than the table of devices has
  return which == 97 ? (*value = 48 << 10, 0) : STAND_IN(cuDeviceGetAttribute, U(value), which);
}

BOTH(MemGetAllocationGranularity, (size_t *granule, int *properties)) {
  *granule = GRANULE;
  return trouble("no-virtual-memory") ? NOT_SUPPORTED : properties[0] == 1 && properties[2] == 1 ? 0 : INVALID_VALUE;
}
BOTH(MemAddressReserve, (char **address, size_t size, size_t align, char *wish)) {
  if (size % GRANULE || U(wish) % GRANULE) return INVALID_VALUE;
  *address = mmap(trouble("moved") ? NULL : wish, size + GRANULE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (*address == MAP_FAILED) return OUT_OF_MEMORY;
  *address += -U(*address) % GRANULE;
  return 0;
}
BOTH(MemAddressFree, (void *address, size_t size)) { return munmap(address, size) ? INVALID_VALUE : 0; }
BOTH(MemCreate, (uint64_t *handle, size_t size)) { return *handle = size, trouble("full") ? OUT_OF_MEMORY : 0; }
BOTH(MemRelease, (void)) { return 0; }
BOTH(MemMap, (void *address, size_t size, size_t offset, uint64_t handle)) { return size != handle || offset || U(address) % GRANULE ? INVALID_VALUE : 0; }
BOTH(MemSetAccess, (void *address, size_t size, int *access)) {
  return access[2] != 3 || mprotect(address, size, PROT_READ | PROT_WRITE) ? INVALID_VALUE : STAND_IN(cuMemHostRegister_v2, U(address), size);
}
BOTH(MemUnmap, (void *address, size_t size)) { return mprotect(address, size, PROT_NONE), STAND_IN(cuMemHostUnregister, U(address)); }

// LLVM 19 replays in one allocation of the whole device, and hopes for the recorded address.
enum { WHOLE_DEVICE = 2 << 20 };
int cuDeviceTotalMem_v2(size_t *size) { return *size = WHOLE_DEVICE, 0; }
int cuMemAlloc_v2(void **address, size_t size) {
  if (size != WHOLE_DEVICE) return STAND_IN(cuMemAlloc_v2, U(address), size);
  return cuMemAddressReserve((char **)address, size, 0, (char *)0x7e0000000000) || cuMemSetAccess(*address, size, (int[]){1, 0, 3});
}

// The image must be the vendor's kind, though it is the IR which runs.
int cuModuleLoadData(void **module, const char *image) { return *module = NULL, strstr(image, ".entry") ? 0 : 218; }
int hipModuleLoadData(void **module, const char *image) { return *module = NULL, !memcmp(image, "\177ELF", 4) && image[16] == 3 ? 0 : 200; }
BOTH(ModuleUnload, (void)) { return 0; }

static int is_probe;
BOTH(ModuleGetFunction, (void **function, void *module, const char *name)) {
  note("log", (is_probe = !strcmp(name, "gpu_reduce_probe")) ? "probe" : "kernel");
  return STAND_IN(cuModuleGetFunction, U(function), U(module), U(name));
}

int cuLaunchKernel(void *f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared, void *stream, void **args, void **extra) {
  return !is_probe && trouble("idle") ? 0 : STAND_IN(cuLaunchKernel, U(f), gx, gy, gz, bx, by, bz, shared, U(stream), U(args), U(extra));
}
ALIAS(hipModuleLaunchKernel, cuLaunchKernel);

static int synchronize(void) {
  if (trouble("sick")) return 999;
  if (!is_probe && trouble("sickens")) note("sick", "");
  while (!is_probe && trouble("hang")) pause();
  return STAND_IN(cuCtxSynchronize, 0);
}
int cuCtxSynchronize(void) { return synchronize(); }
int cuStreamSynchronize(void) { return synchronize(); }

int hipGetDevicePropertiesR0600(char *properties) { return strcpy(properties + 1160, "gfx90a:sramecc+:xnack-"), 0; }

int hipDeviceSynchronize(void) {
  int status = synchronize();
  if (status != 700) return status;
  fprintf(stderr, "Memory access fault by GPU node-1 (Agent handle: %p) on address %p. Reason: Page not present.\n", (void *)&status, (void *)path);
  abort();
}
