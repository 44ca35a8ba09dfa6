#include "check.h"

#include <sys/wait.h>
#include <thread>
#include <unistd.h>

__managed__ int total = 40;
__global__ void addToTotal(int by) { total += by; }

static void pitched() {
  int in[3][4][5], out[3][4][5] = {};
  for (int i = 0; i < 60; i++) (&in[0][0][0])[i] = i;
  cudaPitchedPtr block;
  OK(cudaMalloc3D(&block, make_cudaExtent(sizeof in[0][0], 4, 3)));
  cudaMemcpy3DParms p = {};
  p.srcPtr = make_cudaPitchedPtr(in, sizeof in[0][0], 5, 4), p.dstPtr = block, p.extent = make_cudaExtent(sizeof in[0][0], 4, 3);
  OK(cudaMemcpy3D(&p));
  add<<<1, 5>>>((int *)((char *)block.ptr + 6 * block.pitch), 100);
  OK(cudaMemset2D((int *)block.ptr + 1, block.pitch, 0, sizeof(int), 2));
  OK(cudaMemcpy2D(out, sizeof out[0][0], block.ptr, block.pitch, sizeof out[0][0], 12, cudaMemcpyDeviceToHost));
  WANT(out[1][2][4] == 134 && out[0][1][1] == 0 && out[0][2][1] == 11 && out[2][3][4] == 59);

  cudaArray_t array;
  cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  OK(cudaMalloc3DArray(&array, &format, make_cudaExtent(2, 2, 2)));
  p = {}, p.srcPtr = block, p.srcPos = make_cudaPos(2 * sizeof(int), 1, 1), p.dstArray = array, p.extent = make_cudaExtent(2, 2, 2);
  OK(cudaMemcpy3D(&p));
  OK(cudaMemcpy2DFromArray(out, sizeof(int), array, sizeof(int), 0, sizeof(int), 2, cudaMemcpyDeviceToHost));
  WANT(out[0][0][0] == 28 && out[0][0][1] == 133);
  OK(cudaFreeArray(array));
}

static cudaMemoryType typeOf(const void *pointer) {
  cudaPointerAttributes attributes;
  OK(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

static void onTheHost() {
  addToTotal<<<1, 1>>>(1);
  OK(cudaDeviceSynchronize());
  total++;
  add<<<1, 1>>>(&total, 1);
  OK(cudaDeviceSynchronize());
  WANT(total == 43 && typeOf(&total) == cudaMemoryTypeManaged);

  std::vector<int> own(4, 7);
  int *seen;
  WANT(typeOf(own.data()) == cudaMemoryTypeUnregistered);
  OK(cudaHostRegister(own.data(), 16, cudaHostRegisterMapped));
  FAILS(cudaHostRegister(own.data() + 1, 4, 0), cudaErrorHostMemoryAlreadyRegistered);
  OK(cudaHostGetDevicePointer(&seen, own.data(), 0));
  add<<<1, 4>>>(seen, 1);
  OK(cudaDeviceSynchronize());
  WANT(own[3] == 8 && typeOf(seen) == cudaMemoryTypeHost);
  OK(cudaHostUnregister(own.data()));
}

static void inStreams() {
  cudaStream_t stream;
  cudaMemPool_t pool;
  int *v, *pinned;
  unsigned long long used;
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  OK(cudaMallocHost(&pinned, sizeof(int)));
  OK(cudaMallocAsync(&v, 100, stream));
  OK(cudaMemsetAsync(v, 0, 100, stream));
  add<<<1, 1, 0, stream>>>(v, 2);
  OK(cudaMemcpyAsync(pinned, v, sizeof(int), cudaMemcpyDeviceToHost, stream));
  OK(cudaLaunchHostFunc(stream, [](void *p) { *(int *)p *= 10; }, pinned));
  OK(cudaStreamAddCallback(stream, [](cudaStream_t, cudaError_t status, void *p) { *(int *)p += 1 + status; }, pinned, 0));
  OK(cudaFreeAsync(v, stream));
  OK(cudaStreamSynchronize(stream));
  OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &used));
  WANT(*pinned == 21 && used >= 100);
  OK(cudaStreamDestroy(stream));
}

// Each thread also writes the bytes beside those that its kernels write.
static void inThreads() {
  int *v;
  OK(cudaMallocManaged(&v, 8 * sizeof *v));
  OK(cudaMemset(v, 0, 8 * sizeof *v));
  std::vector<std::thread> threads;
  for (int t = 0; t < 4; t++)
    threads.emplace_back([=] {
      for (int i = 0; i < 20; i++) add<<<1, 1>>>(v + 2 * t, 1), v[2 * t + 1]++;
    });
  for (auto &thread : threads) thread.join();
  OK(cudaDeviceSynchronize());
  for (int i = 0; i < 8; i++) WANT(v[i] == 20);
}

int main() {
  int status = 0;
  if (fork()) wait(&status); // as a death test does; both go on
  WANT(status == 0);
  pitched();
  onTheHost();
  inStreams();
  inThreads();
}
