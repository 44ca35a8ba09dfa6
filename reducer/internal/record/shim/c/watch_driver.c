// Passes the calls of LLVM's offload runtime on to the real CUDA driver, and tells the recorder.
#include "client.h"

static void *real(const char *name) {
  static void *driver;
  if (!driver) driver = dlopen("libcuda.so.1", RTLD_NOW);
  return driver ? dlsym(driver, name) : next(name);
}
#define REAL(name) ((__typeof__(name) *)real(#name))

// Debian's offload runtimes register no target with their JIT, so no program with IR would start.
static void register_jit_target(void) {
  const char *steps[] = {"LLVMInitializeNVPTXTargetInfo", "LLVMInitializeNVPTXTarget", "LLVMInitializeNVPTXTargetMC", "LLVMInitializeNVPTXAsmPrinter"};
  for (int i = 0; i < 4; i++) {
    void (*step)(void) = dlsym(RTLD_DEFAULT, steps[i]);
    if (step) step();
  }
}

void __tgt_register_lib(struct offload_library *library) {
  register_jit_target();
  for (int i = 0; i < library->count; i++) TELL(IMAGE, U(library->images[i].start), U(library->images[i].start));
  NEXT(__tgt_register_lib)(library);
}

int cuModuleGetFunction(void **function, void *module, const char *name) {
  int status = REAL(cuModuleGetFunction)(function, module, name);
  if (!status) ask(REQUEST(FUNCTION, U(module), U(*function)), name, NULL);
  return status;
}

#define ALLOCATES(name) \
  int name(uint64_t *address, size_t size, void *option) { \
    int status = REAL(name)(address, size, option); \
    if (!status && size) TELL(TRACK, *address, size); \
    return status; \
  }
ALLOCATES(cuMemAlloc_v2) ALLOCATES(cuMemAllocAsync) ALLOCATES(cuMemAllocManaged) ALLOCATES(cuMemAllocHost) ALLOCATES(cuMemAllocHost_v2)

#define FREES(name) \
  int name(uint64_t address, void *option) { \
    TELL(FREE, address); \
    return REAL(name)(address, option); \
  }
FREES(cuMemFree_v2) FREES(cuMemFreeAsync) FREES(cuMemFreeHost)

static int read_device(void *to, uint64_t from, size_t size) {
  return ((int (*)(void *, uint64_t, size_t))real("cuMemcpyDtoH_v2"))(to, from, size);
}

static uint64_t locate(void *module, void *shadow, const char *name) {
  uint64_t address;
  return ((int (*)(uint64_t *, size_t *, void *, const char *))real("cuModuleGetGlobal_v2"))(&address, NULL, module, name) ? 0 : address;
}

int cuLaunchKernel(void *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared, void *stream, void **arguments, void **extra) {
  int (*synchronize)(void) = real("cuCtxSynchronize");
  dim3 grid = {gx, gy, gz}, block = {bx, by, bz};
  lock();
  int healthy = !synchronize();
  if (healthy) ask(LAUNCH_OF(function, grid, block, shared, arguments, packed_arguments(extra)), NULL, &(struct device){read_device, locate});
  int status = REAL(cuLaunchKernel)(function, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra);
  if (healthy) TELL(FINISHED, status ? status : synchronize());
  unlock();
  return status;
}
