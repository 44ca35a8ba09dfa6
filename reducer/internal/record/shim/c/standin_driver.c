// As much of the CUDA driver as LLVM's offload runtime asks for, over the
// recorder's emulated device. It serves programs for AMD GPUs too.
#include "standin.h"

#include <elf.h>

// The runtime is shown a cubin that has the IR's symbols and no code. So it
// needs neither its JIT nor ptxas.
static struct replacement {
  struct offload_library *original, library;
  struct offload_image image;
  struct replacement *next;
} *replacements;

void __tgt_register_lib(struct offload_library *library) {
  for (int i = 0; i < library->count; i++) {
    struct offload_image image = library->images[i];
    TELL(IMAGE, U(image.start), U(image.start));
    size_t size = ask(REQUEST(CUBIN, U(image.start), 0, i == library->count - 1), NULL, NULL).values[1];
    if (!size) continue;
    struct replacement *r = malloc(sizeof *r);
    *r = (struct replacement){library, *library, image, replacements};
    r->image.start = malloc(size), r->image.end = r->image.start + size;
    r->library.count = 1, r->library.images = &r->image;
    TELL(CUBIN, U(image.start), U(r->image.start));
    replacements = r, library = &r->library;
    break;
  }
  NEXT(__tgt_register_lib)(library);
}

void __tgt_unregister_lib(struct offload_library *library) {
  struct replacement *r = replacements;
  while (r && r->original != library) r = r->next;
  NEXT(__tgt_unregister_lib)(r ? &r->library : library);
}

// Weak, so that a test can replace one.
#define API(name, parameters, status) __attribute__((weak)) int name parameters { return status; }
#define API_V2(name, parameters, status) API(name, parameters, status) API(name##_v2, parameters, status)
#define IGNORED(name) API(name, (void), 0)
#define WAITS(name) API(name, (void), TELL(STATUS, 0))
#define UNSUPPORTED(name) API(name, (void), NOT_SUPPORTED)

static int get_function(void **function, void *module, const char *name) {
  *function = strdup(name); // any unique pointer would do
  return ask(REQUEST(FUNCTION, U(module), U(*function)), name, NULL).values[0];
}

static int parameter(void *function, size_t index, size_t *offset, size_t *size) {
  struct message reply = ask(REQUEST(PARAMETER, U(function), index), NULL, NULL);
  *offset = reply.values[1], *size = reply.values[2];
  return reply.values[0];
}

__attribute__((weak)) int cuLaunchKernel(void *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                                         unsigned shared, void *stream, void **arguments, void **extra) {
  dim3 grid = {gx, gy, gz}, block = {bx, by, bz};
  fflush(stdout); // what the kernel prints comes after it
  return ask(LAUNCH_OF(function, grid, block, shared, arguments, packed_arguments(extra)), NULL, NULL).values[0];
}

API(cuModuleLoadDataEx, (void **module, Elf64_Ehdr *cubin), (*module = (void *)cubin->e_entry, 0))
API(cuModuleGetFunction, (void **function, void *module, const char *name), get_function(function, module, name))
API_V2(cuModuleGetGlobal, (void **address, size_t *size, void *module, const char *name), find_symbol(address, size, module, NULL, name))
API(cuFuncGetAttribute, (int *value, int attribute), (*value = attribute == 0 ? MAX_THREADS : attribute == 8 ? MAX_SHARED : 0, 0))
API(cuFuncGetParamInfo, (void *function, size_t index, size_t *offset, size_t *size), parameter(function, index, offset, size))

API_V2(cuMemAlloc, (void **address, size_t size), allocate(address, size))
API(cuMemAllocAsync, (void **address, size_t size), allocate(address, size))
API_V2(cuMemAllocHost, (void **address, size_t size), allocate_mapped(address, size))
API(cuMemAllocManaged, (void **address, size_t size), allocate_mapped(address, size))
API_V2(cuMemFree, (void *address), release(address))
API(cuMemFreeAsync, (void *address), release(address))
API(cuMemFreeHost, (void *address), release(address))
API_V2(cuMemGetInfo, (size_t *free, size_t *total), (*free = *total = DEVICE_MEMORY, 0))

#define COPIES(name) API_V2(name, (void *to, void *from, size_t size), TELL(COPY, U(to), U(from), size))
COPIES(cuMemcpyHtoD) COPIES(cuMemcpyHtoDAsync) COPIES(cuMemcpyDtoH) COPIES(cuMemcpyDtoHAsync) COPIES(cuMemcpyDtoDAsync)
#define FILLS(name, type) API(name, (void *to, type value, size_t count), TELL(FILL, U(to), value, sizeof value, count))
FILLS(cuMemsetD8Async, uint8_t) FILLS(cuMemsetD16Async, uint16_t) FILLS(cuMemsetD32Async, uint32_t)

API(cuDriverGetVersion, (int *version), (*version = VERSION, 0))
API(cuDeviceGetCount, (int *count), (*count = 1, 0))
API(cuDeviceGet, (int *device), (*device = 0, 0))
API(cuCtxGetDevice, (int *device), (*device = 0, 0))
API(cuDeviceGetName, (char *name, int size), (snprintf(name, size, DEVICE_NAME), 0))
API(cuDeviceGetUuid, (char *uuid), (memset(uuid, 0, 16), 0))
API(cuDeviceGetAttribute, (int *value, int attribute), device_attribute(value, attribute))
API_V2(cuDeviceTotalMem, (size_t *total), (*total = DEVICE_MEMORY, 0))
API(cuDeviceCanAccessPeer, (int *can), (*can = 0, 0))
API(cuDevicePrimaryCtxGetState, (int device, unsigned *flags, int *active), (*flags = *active = 0, 0))
API(cuDevicePrimaryCtxRetain, (void **context), new_handle(context))
API(cuCtxGetLimit, (size_t *value), (*value = 0, 0))
API(cuGetErrorString, (int status, const char **text), (*text = error_text(status), 0))

API(cuStreamCreate, (void **stream), new_handle(stream))
API_V2(cuStreamDestroy, (void *stream), free_handle(stream))
API(cuEventCreate, (void **event), new_handle(event))
API_V2(cuEventDestroy, (void *event), free_handle(event))
API(cuLaunchHostFunc, (void *stream, void (*function)(void *), void *data), (function(data), 0))
API(cuStreamAddCallback, (void *stream, void (*function)(void *, int, void *), void *data), (function(stream, 0, data), 0))

WAITS(cuCtxSynchronize) WAITS(cuStreamSynchronize) WAITS(cuStreamQuery) WAITS(cuEventSynchronize) WAITS(cuEventQuery)
IGNORED(cuInit) IGNORED(cuCtxSetCurrent) IGNORED(cuCtxSetLimit) IGNORED(cuModuleUnload) IGNORED(cuFuncSetAttribute)
IGNORED(cuDevicePrimaryCtxSetFlags) IGNORED(cuDevicePrimaryCtxSetFlags_v2) IGNORED(cuDevicePrimaryCtxRelease) IGNORED(cuDevicePrimaryCtxRelease_v2)
IGNORED(cuEventRecord) IGNORED(cuStreamWaitEvent)

// The offload runtime ignores a driver that lacks any function that it knows of.
UNSUPPORTED(cuCtxEnablePeerAccess) UNSUPPORTED(cuMemcpyPeerAsync) UNSUPPORTED(cuLaunchKernelEx)
UNSUPPORTED(cuMemsetD2D8Async) UNSUPPORTED(cuMemsetD2D16Async) UNSUPPORTED(cuMemsetD2D32Async)
UNSUPPORTED(cuOccupancyMaxPotentialBlockSize) UNSUPPORTED(cuOccupancyMaxActiveBlocksPerMultiprocessor)
UNSUPPORTED(cuMemGetAllocationGranularity) UNSUPPORTED(cuMemAddressReserve) UNSUPPORTED(cuMemAddressFree)
UNSUPPORTED(cuMemCreate) UNSUPPORTED(cuMemRelease) UNSUPPORTED(cuMemMap) UNSUPPORTED(cuMemUnmap) UNSUPPORTED(cuMemSetAccess)
