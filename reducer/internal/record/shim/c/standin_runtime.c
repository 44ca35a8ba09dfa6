// The CUDA runtime and HIP's, over the recorder's emulated device.
#include "standin.h"

static __thread int last_error;
static int noted(int status) { return status ? last_error = status : 0; }
static int settled(void) { return TELL(STATUS, 0); }

// Weak, so that a test can replace one.
#define ALIAS(name, of) extern __typeof__(of) name __attribute__((weak, alias(#of)))

// Defines cudaNAME and hipNAME.
#define API(name, parameters, status) \
  int cuda##name parameters { return noted(status); } \
  ALIAS(hip##name, cuda##name)

void **__cudaRegisterFatBinary(struct fat_binary *binary) {
  TELL(IMAGE, U(binary), U(binary->image));
  return (void **)binary;
}
void __cudaRegisterFatBinaryEnd(void **module) {}
void __cudaUnregisterFatBinary(void **module) {}
void __cudaRegisterFunction(void **module, void *stub, char *name) { ask(REQUEST(FUNCTION, U(module), U(stub)), name, NULL); }
void __cudaRegisterVar(void **module, void *shadow, char *name) { ask(REQUEST(VARIABLE, U(module), U(shadow)), name, NULL); }
ALIAS(__hipRegisterFatBinary, __cudaRegisterFatBinary);
ALIAS(__hipUnregisterFatBinary, __cudaUnregisterFatBinary);
ALIAS(__hipRegisterFunction, __cudaRegisterFunction);
ALIAS(__hipRegisterVar, __cudaRegisterVar);

// A stack, as the arguments of one launch may launch other kernels.
static __thread struct configuration { dim3 grid, block; size_t shared; void *stream; } configurations[16];
static __thread unsigned depth;

int __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void *stream) {
  if (depth == sizeof configurations / sizeof *configurations) return noted(NOT_SUPPORTED);
  configurations[depth++] = (struct configuration){grid, block, shared, stream};
  return 0;
}
int __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void **stream) {
  struct configuration c = depth ? configurations[--depth] : (struct configuration){0};
  *grid = c.grid, *block = c.block, *shared = c.shared, *stream = c.stream;
  return 0;
}
ALIAS(__hipPushCallConfiguration, __cudaPushCallConfiguration);
ALIAS(__hipPopCallConfiguration, __cudaPopCallConfiguration);

static int launch(void *stub, dim3 grid, dim3 block, void **arguments, size_t shared) {
  fflush(stdout); // what the kernel prints comes after it
  return ask(LAUNCH_OF(stub, grid, block, shared, arguments, NULL), NULL, NULL).values[0];
}
API(LaunchKernel, (void *stub, dim3 grid, dim3 block, void **arguments, size_t shared), launch(stub, grid, block, arguments, shared));

// Clang falls back on these three when it finds no CUDA installation.
static __thread void *pending[4096];
static __thread unsigned pending_count;
ALIAS(cudaConfigureCall, __cudaPushCallConfiguration);
int cudaSetupArgument(void *argument) {
  if (pending_count == sizeof pending / sizeof *pending) return noted(NOT_SUPPORTED);
  pending[pending_count++] = argument;
  return 0;
}
int cudaLaunch(void *stub) {
  struct configuration c;
  __cudaPopCallConfiguration(&c.grid, &c.block, &c.shared, &c.stream);
  pending_count = 0;
  return noted(launch(stub, c.grid, c.block, pending, c.shared));
}

API(Malloc, (void **address, size_t size), allocate(address, size));
API(MallocAsync, (void **address, size_t size), allocate(address, size));
API(MallocManaged, (void **address, size_t size), allocate_mapped(address, size));
API(MallocHost, (void **address, size_t size), allocate_mapped(address, size));
API(HostAlloc, (void **address, size_t size), allocate_mapped(address, size));
API(HostGetDevicePointer, (void **device, void *host), (*device = host, 0));
API(Free, (void *address), release(address));
API(FreeAsync, (void *address), release(address));
API(FreeHost, (void *address), release(address));
ALIAS(hipHostMalloc, cudaMallocHost);
ALIAS(hipHostFree, cudaFreeHost);

// Addresses tell device memory from the host's, so the direction is not read.
API(Memcpy, (void *to, void *from, size_t size), TELL(COPY, U(to), U(from), size));
API(MemcpyAsync, (void *to, void *from, size_t size), TELL(COPY, U(to), U(from), size));
API(Memset, (void *to, int value, size_t size), TELL(FILL, U(to), value & 0xff, 1, size));
API(MemsetAsync, (void *to, int value, size_t size), TELL(FILL, U(to), value & 0xff, 1, size));
API(MemPrefetchAsync, (void), settled());
API(MemGetInfo, (size_t *free, size_t *total), (*free = *total = DEVICE_MEMORY, 0));

static int copy_symbol(int to_symbol, void *shadow, void *other, size_t size, size_t offset) {
  void *address;
  int status = find_symbol(&address, NULL, NULL, shadow, NULL);
  if (status) return status;
  return to_symbol ? TELL(COPY, U(address) + offset, U(other), size) : TELL(COPY, U(other), U(address) + offset, size);
}
API(GetSymbolAddress, (void **address, void *shadow), find_symbol(address, NULL, NULL, shadow, NULL));
API(GetSymbolSize, (size_t *size, void *shadow), find_symbol(NULL, size, NULL, shadow, NULL));
API(MemcpyToSymbol, (void *shadow, void *from, size_t size, size_t offset), copy_symbol(1, shadow, from, size, offset));
API(MemcpyToSymbolAsync, (void *shadow, void *from, size_t size, size_t offset), copy_symbol(1, shadow, from, size, offset));
API(MemcpyFromSymbol, (void *to, void *shadow, size_t size, size_t offset), copy_symbol(0, shadow, to, size, offset));
API(MemcpyFromSymbolAsync, (void *to, void *shadow, size_t size, size_t offset), copy_symbol(0, shadow, to, size, offset));

API(DeviceSynchronize, (void), settled());
API(DeviceReset, (void), 0);
API(GetDeviceCount, (int *count), (*count = 1, 0));
API(GetDevice, (int *device), (*device = 0, 0));
API(SetDevice, (int device), device ? INVALID_DEVICE : 0);
API(DriverGetVersion, (int *version), (*version = VERSION, 0));
API(RuntimeGetVersion, (int *version), (*version = VERSION, 0));
API(FuncSetAttribute, (void), 0);
API(FuncSetCacheConfig, (void), 0);
int cudaDeviceGetAttribute(int *value, int attribute) { return device_attribute(value, attribute); }

// The leading fields, which CUDA 12 and ROCm 6 lay out alike.
struct properties {
  char name[256], identifiers[28];
  size_t memory, shared;
  int registers, warp;
  size_t pitch;
  int threads, block[3], grid[3], clock;
  size_t constant;
  int major, minor;
  size_t texture_alignments[2];
  int overlap, multiprocessors;
};
int cudaGetDeviceProperties_v2(struct properties *p) {
  *p = (struct properties){
    .name = DEVICE_NAME, .memory = DEVICE_MEMORY, .shared = MAX_SHARED, .registers = 65536, .threads = MAX_THREADS,
    .block = {MAX_THREADS, MAX_THREADS, 64}, .grid = {INT32_MAX, 65535, 65535}, .constant = 65536, .major = 9, .multiprocessors = MULTIPROCESSORS,
  };
  return device_attribute(&p->warp, 10);
}
ALIAS(hipGetDevicePropertiesR0600, cudaGetDeviceProperties_v2);

API(StreamCreate, (void **stream), new_handle(stream));
API(StreamCreateWithFlags, (void **stream), new_handle(stream));
API(StreamDestroy, (void *stream), free_handle(stream));
API(StreamSynchronize, (void), settled());
API(StreamQuery, (void), settled());
API(StreamWaitEvent, (void), settled());
API(EventCreate, (void **event), new_handle(event));
API(EventCreateWithFlags, (void **event), new_handle(event));
API(EventDestroy, (void *event), free_handle(event));
API(EventRecord, (struct timespec *event), (clock_gettime(CLOCK_MONOTONIC, event), settled()));
API(EventSynchronize, (void), settled());
API(EventQuery, (void), settled());
API(EventElapsedTime, (float *ms, struct timespec *from, struct timespec *to),
    (*ms = (to->tv_sec - from->tv_sec) * 1e3 + (to->tv_nsec - from->tv_nsec) / 1e6, 0));

API(PeekAtLastError, (void), last_error ? last_error : settled());
int cudaGetLastError(void) {
  int status = last_error ? last_error : settled();
  last_error = 0;
  return status;
}
const char *cudaGetErrorString(int status) { return error_text(status); }
ALIAS(hipGetLastError, cudaGetLastError);
ALIAS(hipGetErrorString, cudaGetErrorString);
ALIAS(cudaGetErrorName, cudaGetErrorString);
ALIAS(hipGetErrorName, cudaGetErrorString);
