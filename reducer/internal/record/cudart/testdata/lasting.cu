#include "check.h"

#include <cooperative_groups.h>
#include <unistd.h>

struct Shape { __device__ virtual int area() = 0; };
struct Square : Shape {
  int side;
  __device__ Square(int side) : side(side) {}
  __device__ int area() override { return side * side; }
};
__global__ void create(Shape **shape) { *shape = new Square(7); }
__global__ void measure(Shape **shape, int *out) { *out = (*shape)->area(); }
__global__ void destroy(Shape **shape) { free(*shape); }

__device__ int counter = 5;
__global__ void leaveAddress(int **at) { *at = &counter; }
__global__ void addBothWays(int **at) { **at += 10, __threadfence(), counter += 100; }

__device__ int twice(int x) { return 2 * x; }
__device__ int (*twicePointer)(int) = twice;
__global__ void apply(int (*f)(int), int *v) { *v = f(*v); }

static void addresses(int *v) {
  void **slot;
  OK(cudaMalloc(&slot, sizeof *slot));
  create<<<1, 1>>>((Shape **)slot);
  measure<<<1, 1>>>((Shape **)slot, v);
  destroy<<<1, 1>>>((Shape **)slot);
  WANT(fetch(v) == 49);

  int (*f)(int), count;
  OK(cudaMemcpyFromSymbol(&f, twicePointer, sizeof f));
  apply<<<1, 1>>>(f, v);
  WANT(fetch(v) == 98);

  leaveAddress<<<1, 1>>>((int **)slot);
  addBothWays<<<1, 1>>>((int **)slot);
  OK(cudaMemcpyFromSymbol(&count, counter, sizeof count));
  WANT(count == 115);
  OK(cudaFree(slot));
}

__global__ void swapBlocks(int *v) {
  v[blockIdx.x] = 10 + blockIdx.x;
  cooperative_groups::this_grid().sync();
  v[2 + blockIdx.x] = v[1 - blockIdx.x];
}

static void gridBarrier(int *v) {
  void *args[] = {&v};
  OK(cudaLaunchCooperativeKernel((void *)swapBlocks, 2, 1, args));
  WANT(fetch(v + 2) == 11 && fetch(v + 3) == 10);
}

__global__ void speak(int x) { printf("device %d\n", x); }

static void printing() {
  int ends[2], original = dup(1);
  char heard[32] = {};
  OK(pipe(ends));
  dup2(ends[1], 1);
  printf("host\n");
  speak<<<1, 1>>>(3);
  OK(cudaDeviceSynchronize());
  fflush(stdout), dup2(original, 1);
  WANT(read(ends[0], heard, sizeof heard) > 0 && !strcmp(heard, "host\ndevice 3\n"));
}

__global__ void paint(cudaSurfaceObject_t surface) { surf2Dwrite(10.f * threadIdx.x + 100 * threadIdx.y, surface, 4 * threadIdx.x, threadIdx.y); }
__global__ void sample(cudaTextureObject_t image, cudaTextureObject_t list, int *out) { out[0] = tex2D<float>(image, 1, 1), out[1] = tex1Dfetch<int>(list, 1); }

static void textures(int *v) {
  cudaResourceDesc image = {}, list = {};
  cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  OK(cudaMallocArray(&image.res.array.array, &format, 2, 2, cudaArraySurfaceLoadStore));
  list.resType = cudaResourceTypeLinear, list.res.linear = {v + 2, cudaCreateChannelDesc<int>(), 8};
  cudaTextureDesc smooth = {}, plain = {};
  smooth.filterMode = cudaFilterModeLinear;
  cudaSurfaceObject_t surface;
  cudaTextureObject_t ofImage, ofList;
  OK(cudaCreateSurfaceObject(&surface, &image));
  OK(cudaCreateTextureObject(&ofImage, &image, &smooth, nullptr));
  OK(cudaCreateTextureObject(&ofList, &list, &plain, nullptr));
  paint<<<1, dim3(2, 2)>>>(surface);
  sample<<<1, 1>>>(ofImage, ofList, v);
  WANT(fetch(v) == 55 && fetch(v + 1) == 10);
  list.res.linear.sizeInBytes = 12;
  FAILS(cudaCreateTextureObject(&ofList, &list, &plain, nullptr), cudaErrorInvalidValue);
  OK(cudaFreeArray(image.res.array.array));
}

int main() {
  int *v;
  OK(cudaMalloc(&v, 4 * sizeof *v));
  addresses(v);
  gridBarrier(v);
  printing();
  textures(v);
  OK(cudaFree(v));
}
