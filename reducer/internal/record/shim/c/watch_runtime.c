// Passes calls on to the real CUDA runtime or HIP's, and tells the recorder.
#include "client.h"

enum { MEMCPY_DEFAULT = 4 };

#define CALL(name, parameters) ((int (*) parameters)next(#name))

#define ALLOCATES(name) \
  int name(void **address, size_t size, void *option) { \
    int status = NEXT(name)(address, size, option); \
    if (!status && size) TELL(TRACK, U(*address), size); \
    return status; \
  }

// The recorder hears of it first, as another thread may get the address next.
#define FREES(name) \
  int name(void *address, void *option) { \
    TELL(FREE, U(address)); \
    return NEXT(name)(address, option); \
  }

#define WATCH(api) \
  void **__##api##RegisterFatBinary(struct fat_binary *binary) { \
    void **module = NEXT(__##api##RegisterFatBinary)(binary); \
    TELL(IMAGE, U(module), U(binary->image)); \
    return module; \
  } \
  void __##api##RegisterFunction(void **module, void *stub, char *name, char *alias, int limit, void *a, void *b, void *c, void *d, void *e) { \
    ask(REQUEST(FUNCTION, U(module), U(stub)), name, NULL); \
    NEXT(__##api##RegisterFunction)(module, stub, name, alias, limit, a, b, c, d, e); \
  } \
  void __##api##RegisterVar(void **module, void *shadow, char *name, char *alias, int external, size_t size, int constant, int global) { \
    ask(REQUEST(VARIABLE, U(module), U(shadow)), name, NULL); \
    NEXT(__##api##RegisterVar)(module, shadow, name, alias, external, size, constant, global); \
  } \
  static int api##_read(void *to, uint64_t from, size_t size) { \
    return CALL(api##Memcpy, (void *, uint64_t, size_t, int))(to, from, size, MEMCPY_DEFAULT); \
  } \
  static uint64_t api##_locate(void *module, void *shadow, const char *name) { \
    uint64_t address; \
    return !shadow || CALL(api##GetSymbolAddress, (uint64_t *, void *))(&address, shadow) ? 0 : address; \
  } \
  int api##LaunchKernel(void *stub, dim3 grid, dim3 block, void **arguments, size_t shared, void *stream) { \
    int (*synchronize)(void) = next(#api "DeviceSynchronize"); \
    lock(); \
    int healthy = !synchronize(); \
    if (healthy) ask(LAUNCH_OF(stub, grid, block, shared, arguments, NULL), NULL, &(struct device){api##_read, api##_locate}); \
    int status = NEXT(api##LaunchKernel)(stub, grid, block, arguments, shared, stream); \
    if (healthy) TELL(FINISHED, status ? status : synchronize()); \
    unlock(); \
    return status; \
  } \
  int api##MallocPitch(void **address, size_t *pitch, size_t width, size_t height) { \
    int status = NEXT(api##MallocPitch)(address, pitch, width, height); \
    if (!status && *address) TELL(TRACK, U(*address), *pitch * height); \
    return status; \
  } \
  ALLOCATES(api##Malloc) ALLOCATES(api##MallocAsync) ALLOCATES(api##MallocManaged) ALLOCATES(api##MallocHost) ALLOCATES(api##HostAlloc) \
  FREES(api##Free) FREES(api##FreeAsync) FREES(api##FreeHost)

WATCH(cuda)
WATCH(hip)
ALLOCATES(hipHostMalloc)
FREES(hipHostFree)
