// The host's side of CUDA and HIP, which differ in the prefix that GPU() adds.
#pragma once

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(n) __attribute__((aligned(n)))
#define __launch_bounds__(...)

#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

// Clang's wrapper for <new> needs these.
extern "C" __device__ void *malloc(size_t);
extern "C" __device__ void free(void *);

struct dim3 {
  unsigned x, y, z;
  __host__ __device__ constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

#define GPU_VECTORS(name, T) \
  struct __align__(2 * sizeof(T)) name##2 { T x, y; }; \
  struct name##3 { T x, y, z; }; \
  struct __align__(16) name##4 { T x, y, z, w; }; \
  __host__ __device__ inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  __host__ __device__ inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  __host__ __device__ inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
GPU_VECTORS(int, int) GPU_VECTORS(uint, unsigned) GPU_VECTORS(float, float) GPU_VECTORS(double, double)

enum GPU(Error_t) : int { GPU(Success), GPU(ErrorInvalidValue), GPU(ErrorMemoryAllocation), GPU(ErrorIllegalAddress) = 700, GPU(ErrorLaunchFailure) = 719 };
enum GPU(MemcpyKind) { GPU(MemcpyHostToHost), GPU(MemcpyHostToDevice), GPU(MemcpyDeviceToHost), GPU(MemcpyDeviceToDevice), GPU(MemcpyDefault) };
typedef struct gpu_stream *GPU(Stream_t);
typedef struct gpu_event *GPU(Event_t);

typedef struct {
  char name[256], identifiers[28];
  size_t totalGlobalMem, sharedMemPerBlock;
  int regsPerBlock, warpSize;
  size_t memPitch;
  int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], clockRate;
  size_t totalConstMem;
  int major, minor;
  size_t textureAlignment, texturePitchAlignment;
  int deviceOverlap, multiProcessorCount;
} cudaDeviceProp, hipDeviceProp_t;

#define GPU_API(name) extern "C" GPU(Error_t) GPU(name)
#define GPU_STREAM GPU(Stream_t) = 0
#define GPU_KIND GPU(MemcpyKind) kind = GPU(MemcpyDefault)

GPU_API(GetDeviceProperties)(cudaDeviceProp *, int) __asm__("cudaGetDeviceProperties_v2");
GPU_API(LaunchKernel)(const void *, dim3, dim3, void **, size_t = 0, GPU_STREAM);
extern "C" int cudaConfigureCall(dim3, dim3, size_t = 0, GPU_STREAM);
extern "C" int __cudaPushCallConfiguration(dim3, dim3, size_t = 0, GPU_STREAM);
extern "C" int __hipPushCallConfiguration(dim3, dim3, size_t = 0, GPU_STREAM);

GPU_API(Malloc)(void **, size_t);
GPU_API(MallocManaged)(void **, size_t, unsigned = 1);
GPU_API(MallocHost)(void **, size_t);
GPU_API(Free)(void *);
GPU_API(FreeHost)(void *);
GPU_API(Memcpy)(void *, const void *, size_t, GPU(MemcpyKind));
GPU_API(MemcpyAsync)(void *, const void *, size_t, GPU(MemcpyKind), GPU_STREAM);
GPU_API(Memset)(void *, int, size_t);
GPU_API(MemsetAsync)(void *, int, size_t, GPU_STREAM);
GPU_API(MemGetInfo)(size_t *, size_t *);
GPU_API(GetSymbolAddress)(void **, const void *);
GPU_API(MemcpyToSymbol)(const void *, const void *, size_t, size_t = 0, GPU_KIND);
GPU_API(MemcpyFromSymbol)(void *, const void *, size_t, size_t = 0, GPU_KIND);
GPU_API(DeviceSynchronize)();
GPU_API(DeviceReset)();
GPU_API(GetDeviceCount)(int *);
GPU_API(GetDevice)(int *);
GPU_API(SetDevice)(int);
GPU_API(StreamCreate)(GPU(Stream_t) *);
GPU_API(StreamDestroy)(GPU(Stream_t));
GPU_API(StreamSynchronize)(GPU(Stream_t));
GPU_API(StreamWaitEvent)(GPU(Stream_t), GPU(Event_t), unsigned = 0);
GPU_API(EventCreate)(GPU(Event_t) *);
GPU_API(EventDestroy)(GPU(Event_t));
GPU_API(EventRecord)(GPU(Event_t), GPU_STREAM);
GPU_API(EventSynchronize)(GPU(Event_t));
GPU_API(EventElapsedTime)(float *, GPU(Event_t), GPU(Event_t));
GPU_API(GetLastError)();
GPU_API(PeekAtLastError)();
extern "C" const char *GPU(GetErrorString)(GPU(Error_t));
extern "C" const char *GPU(GetErrorName)(GPU(Error_t));

template <class T> GPU(Error_t) GPU(Malloc)(T **p, size_t size) { return GPU(Malloc)((void **)p, size); }
template <class T> GPU(Error_t) GPU(MallocManaged)(T **p, size_t size) { return GPU(MallocManaged)((void **)p, size); }
template <class T> GPU(Error_t) GPU(MallocHost)(T **p, size_t size) { return GPU(MallocHost)((void **)p, size); }
template <class T> GPU(Error_t) GPU(GetSymbolAddress)(void **p, const T &symbol) { return GPU(GetSymbolAddress)(p, (const void *)&symbol); }
template <class T> GPU(Error_t) GPU(MemcpyToSymbol)(const T &symbol, const void *from, size_t size, size_t offset = 0, GPU_KIND) {
  return GPU(MemcpyToSymbol)((const void *)&symbol, from, size, offset, kind);
}
template <class T> GPU(Error_t) GPU(MemcpyFromSymbol)(void *to, const T &symbol, size_t size, size_t offset = 0, GPU_KIND) {
  return GPU(MemcpyFromSymbol)(to, (const void *)&symbol, size, offset, kind);
}
