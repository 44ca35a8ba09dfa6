// NVIDIA's driver of CUDA $STAND_IN_CUDA, for an sm_$STAND_IN_SM. The real ptxas
// must accept a module, and it is the PTX itself that runs.
#include "machine.h"

#include <cuda.h>

enum { KIB = 1 << 10, GRANULE = 2 << 20 };

static bool has_context;
#define IN_CONTEXT(status) (has_context ? (status) : CUDA_ERROR_INVALID_CONTEXT)

CUresult cuInit(unsigned flags) { return flags ? INVALID_VALUE : start("NVIDIA", GRANULE); }

CUresult cuDriverGetVersion(int *version) {
  *version = setting("STAND_IN_CUDA");
  return 0;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  *device = 0;
  return ordinal ? CUDA_ERROR_INVALID_DEVICE : started();
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  snprintf(name, size, "Stand-in");
  return started();
}

CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice device) {
  snprintf(id, size, "%s", getenv("STAND_IN_BUS"));
  return started();
}

static int shared_opt_in(void) {
  if (trouble("little-shared-memory")) return 48 * KIB;
  switch (setting("STAND_IN_SM")) {
  case 80: return 163 * KIB;
  case 90: case 100: return 227 * KIB;
  }
  return 99 * KIB;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
  switch (which) {
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = setting("STAND_IN_SM") / 10; break;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = setting("STAND_IN_SM") % 10; break;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = shared_opt_in(); break;
  case CU_DEVICE_ATTRIBUTE_MPS_ENABLED: *value = trouble("mps"); break;
  default: return EMULATED(cuDeviceGetAttribute, U(value), which);
  }
  return started();
}

CUresult cuCtxSetCurrent(CUcontext context) {
  has_context = context != NULL;
  return EMULATED(cuCtxSetCurrent, U(context));
}

// Each thread that the GPU can hold gets a stack, out of 80 GiB.
CUresult cuCtxSetLimit(CUlimit which, size_t value) {
  const size_t threads = 132 * 2048, memory = 80ul << 30;
  if (which == CU_LIMIT_STACK_SIZE && value >= 512 * KIB) return INVALID_VALUE;
  if ((which == CU_LIMIT_STACK_SIZE ? value * threads : value) > memory) return OUT_OF_MEMORY;
  note("limits", "%s=%zu", which == CU_LIMIT_STACK_SIZE ? "stack" : which == CU_LIMIT_MALLOC_HEAP_SIZE ? "heap" : "other", value);
  return IN_CONTEXT(EMULATED(cuCtxSetLimit, which, value));
}

static bool on_device(const CUmemLocation *at) { return at->type == CU_MEM_LOCATION_TYPE_DEVICE && at->id == 0; }

static bool plain(const CUmemAllocationProp *p) {
  return p->type == CU_MEM_ALLOCATION_TYPE_PINNED && on_device(&p->location) && !p->requestedHandleTypes && !p->win32HandleMetaData && !p->allocFlags.compressionType;
}

CUresult cuMemGetAllocationGranularity(size_t *granule, const CUmemAllocationProp *p, CUmemAllocationGranularity_flags option) {
  return plain(p) && option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED ? granularity(granule) : INVALID_VALUE;
}
CUresult cuMemAddressReserve(CUdeviceptr *at, size_t size, size_t align, CUdeviceptr wish, unsigned long long flags) {
  return reserve((void **)at, size, align, (void *)wish, flags);
}
CUresult cuMemAddressFree(CUdeviceptr at, size_t size) { return unreserve((void *)at, size); }
CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *p, unsigned long long flags) {
  return plain(p) ? create((word *)handle, size, flags) : INVALID_VALUE;
}
CUresult cuMemRelease(CUmemGenericAllocationHandle handle) { return release(handle); }
CUresult cuMemMap(CUdeviceptr at, size_t size, size_t offset, CUmemGenericAllocationHandle handle, unsigned long long flags) {
  return map((void *)at, size, offset, handle, flags);
}
CUresult cuMemSetAccess(CUdeviceptr at, size_t size, const CUmemAccessDesc *access, size_t count) {
  return count == 1 && on_device(&access->location) && access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE ? allow((void *)at, size) : INVALID_VALUE;
}
CUresult cuMemUnmap(CUdeviceptr at, size_t size) { return unmap((void *)at, size); }
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) { return IN_CONTEXT(upload((void *)to, from, size)); }

// LLVM 19 replays in one allocation of the whole device, and hopes for the recorded address.
enum { WHOLE_DEVICE = GRANULE };

CUresult cuDeviceTotalMem(size_t *size, CUdevice device) {
  *size = WHOLE_DEVICE;
  return 0;
}

CUresult cuMemAlloc(CUdeviceptr *at, size_t size) {
  if (size != WHOLE_DEVICE) return IN_CONTEXT(allocate((void **)at, size));
  word handle;
  return reserve((void **)at, size, 0, (void *)0x7e0000000000, 0) || create(&handle, size, 0) || map((void *)*at, size, 0, handle, 0) || allow((void *)*at, size);
}

static int newest_ptx(void) {
  switch (setting("STAND_IN_CUDA")) {
  case 12000: return 80;
  case 12040: return 84;
  case 12080: return 87;
  case 12090: return 88;
  }
  abort();
}

// The script "assemble" runs ptxas, and may change the PTX.
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  const char *version = strstr(image, ".version"), *target = strstr(image, ".target");
  int major, minor, sm, own = setting("STAND_IN_SM");
  char suffix, command[8192];
  if (!version || !target || sscanf(version, ".version %d.%d", &major, &minor) != 2 || sscanf(target, ".target sm_%d%c", &sm, &suffix) != 2) return CUDA_ERROR_INVALID_IMAGE;
  if (major * 10 + minor > newest_ptx()) return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  if (sm > own || (suffix == 'a' && sm != own) || (suffix == 'f' && sm / 10 != own / 10)) return CUDA_ERROR_NO_BINARY_FOR_GPU;

  FILE *file = fopen(path("module.ptx"), "w");
  fputs(image, file);
  fclose(file);
  snprintf(command, sizeof command, "'%s' sm_%d%.*s", path("assemble"), own, suffix == 'a' || suffix == 'f', &suffix);
  if (system(command)) return CUDA_ERROR_INVALID_PTX;
  return IN_CONTEXT(EMULATED(cuModuleLoad, U(module), U(path("module.ptx"))));
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) { return find_function((void **)function, module, name); }

static bool large_clusters;

// A block gets shared memory in whole units, and may use all of the last.
static unsigned shared_units(unsigned bytes) { return (bytes + 127) / 128 * 128; }

// The emulated driver refuses a launch that has not opted in to its shared memory.
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
  int declared = 0;
  EMULATED(cuFuncGetAttribute, U(&declared), CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, U(function));
  if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value > shared_opt_in() - declared) return INVALID_VALUE;
  if (which == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) large_clusters = value;
  return EMULATED(cuFuncSetAttribute, U(function), which, which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? shared_units(value) : value);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared, CUstream stream, void **args, void **extra) {
  if (args && extra) return INVALID_VALUE;
  return skips_kernel() ? 0 : IN_CONTEXT(EMULATED(cuLaunchKernel, U(f), gx, gy, gz, bx, by, bz, shared_units(shared), U(stream), U(args), U(extra)));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **args, void **extra) {
  for (const CUlaunchAttribute *a = config->attrs; a < config->attrs + config->numAttrs; a++) {
    if (a->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) continue;
    if (a->id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION || setting("STAND_IN_SM") < 90) return INVALID_VALUE;
    if (a->value.clusterDim.x * a->value.clusterDim.y * a->value.clusterDim.z > (large_clusters ? 16 : 8)) return CUDA_ERROR_INVALID_CLUSTER_SIZE;
  }
  return IN_CONTEXT(EMULATED(cuLaunchKernelEx, U(config), U(f), U(args), U(extra)));
}

CUresult cuCtxSynchronize(void) { return IN_CONTEXT(synchronize()); }
CUresult cuStreamSynchronize(CUstream stream) { return synchronize(); }
