// HIP of ROCm $STAND_IN_ROCM, such as 63, for a $STAND_IN_GFX. A module must be a
// code object that this release loads on this GPU, though it is the IR which runs.
#include "machine.h"

#include <elf.h>

#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

// Debian's headers are of ROCm 5, and 6 reordered this struct.
typedef struct {
  hipMemAllocationType type;
  hipMemAllocationHandleType requestedHandleType;
  hipMemLocation location;
  void *win32HandleMetaData;
} Properties;

static int rocm(void) { return setting("STAND_IN_ROCM"); }

hipError_t hipInit(unsigned flags) { return flags ? INVALID_VALUE : start("AMD", rocm() == 60 ? 0 : 4096); }

hipError_t hipRuntimeGetVersion(int *version) {
  *version = rocm() / 10 * 10000000 + rocm() % 10 * 100000 + 41134;
  return 0;
}

hipError_t hipDeviceGet(hipDevice_t *device, int ordinal) {
  *device = 0;
  return ordinal ? hipErrorInvalidDevice : started();
}

hipError_t hipDeviceGetName(char *name, int size, hipDevice_t device) {
  snprintf(name, size, "Stand-in");
  return started();
}

hipError_t hipDeviceGetPCIBusId(char *id, int size, int device) {
  snprintf(id, size, "%s", getenv("STAND_IN_BUS"));
  return started();
}

hipError_t hipGetDevicePropertiesR0600(char *properties, int device) {
  enum { ARCH_NAME = 1160 };
  sprintf(properties + ARCH_NAME, "%s:sramecc+:xnack-", getenv("STAND_IN_GFX"));
  return started();
}

hipError_t hipDeviceSetLimit(enum hipLimit_t which, size_t value) {
  enum { STACK = 0, LARGEST_STACK = (128 << 10) - 16 };
  if ((int)which == STACK && value > LARGEST_STACK) return INVALID_VALUE;
  note("limits", "%s=%zu", (int)which == STACK ? "stack" : which == hipLimitMallocHeapSize ? "heap" : "other", value);
  return 0;
}

static bool on_device(const hipMemLocation *at) { return at->type == hipMemLocationTypeDevice && at->id == 0; }

static bool plain(const void *properties) {
  const Properties *p = properties;
  return p->type == hipMemAllocationTypePinned && on_device(&p->location) && !p->requestedHandleType && !p->win32HandleMetaData;
}

hipError_t hipMemGetAllocationGranularity(size_t *granule, const hipMemAllocationProp *p, hipMemAllocationGranularity_flags option) {
  return plain(p) && option <= hipMemAllocationGranularityRecommended ? granularity(granule) : INVALID_VALUE;
}
hipError_t hipMemAddressReserve(void **at, size_t size, size_t align, void *wish, unsigned long long flags) { return reserve(at, size, align, wish, flags); }
hipError_t hipMemAddressFree(void *at, size_t size) { return unreserve(at, size); }
hipError_t hipMemCreate(hipMemGenericAllocationHandle_t *handle, size_t size, const hipMemAllocationProp *p, unsigned long long flags) {
  return plain(p) ? create((word *)handle, size, flags) : INVALID_VALUE;
}
hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle) { return release(U(handle)); }
hipError_t hipMemMap(void *at, size_t size, size_t offset, hipMemGenericAllocationHandle_t handle, unsigned long long flags) {
  return map(at, size, offset, U(handle), flags);
}
hipError_t hipMemSetAccess(void *at, size_t size, const hipMemAccessDesc *access, size_t count) {
  return count == 1 && on_device(&access->location) && access->flags == hipMemAccessFlagsProtReadWrite ? allow(at, size) : INVALID_VALUE;
}
hipError_t hipMemUnmap(void *at, size_t size) { return unmap(at, size); }
hipError_t hipMalloc(void **at, size_t size) { return allocate(at, size); }
hipError_t hipMemcpyHtoD(hipDeviceptr_t to, void *from, size_t size) { return upload(to, from, size); }

// The numbers of processors in a code object's flags.
static unsigned processor(void) {
  const char *names[256] = {[0x3f] = "gfx90a", [0x41] = "gfx1100", [0x4c] = "gfx942"};
  for (unsigned i = 0; i < 256; i++)
    if (names[i] && !strcmp(names[i], getenv("STAND_IN_GFX"))) return i;
  abort();
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
  enum { HSA = 64, V4 = 2, V5, V6 };
  const Elf64_Ehdr *header = image;
  int version = header->e_ident[EI_ABIVERSION];
  if (memcmp(image, ELFMAG, SELFMAG) || header->e_type != ET_DYN || header->e_machine != EM_AMDGPU || header->e_ident[EI_OSABI] != HSA) return hipErrorInvalidImage;
  if (version < V4 || version > (rocm() < 63 ? V5 : V6) || (header->e_flags & 0xff) != processor()) return hipErrorNoBinaryForGpu;
  *module = NULL;
  return 0;
}

hipError_t hipModuleUnload(hipModule_t module) { return 0; }
hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) { return find_function((void **)function, module, name); }

hipError_t hipModuleLaunchKernel(hipFunction_t f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared, hipStream_t stream, void **args, void **extra) {
  if ((args && extra) || U(gx) * bx > UINT32_MAX) return INVALID_VALUE;
  return skips_kernel() ? 0 : EMULATED(cuLaunchKernel, U(f), gx, gy, gz, bx, by, bz, shared, U(stream), U(args), U(extra));
}

hipError_t hipDeviceSynchronize(void) {
  int status = synchronize();
  if (status != hipErrorIllegalAddress) return status;
  fprintf(stderr, "Memory access fault by GPU node-1 (Agent handle: %p) on address %p. Reason: Page not present.\n", (void *)&status, (void *)path);
  abort();
}
