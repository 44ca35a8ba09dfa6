// Programs whose findings need more than one launch; the argument picks one.
#include <cooperative_groups.h>
#include <stdio.h>
#include <string.h>

__global__ void pick(const int *score, int *index) {
  int t = threadIdx.x + blockIdx.x * blockDim.x;
  index[t] = score[t] > 0 ? t % 8 : -1; // the bad index
}
__global__ void carry(const int *from, int *to) { to[threadIdx.x + blockIdx.x * blockDim.x] = from[threadIdx.x + blockIdx.x * blockDim.x]; }
__global__ void clear(int *p) { p[threadIdx.x] = 0; }
__global__ void count(const int *index, int *bins) { atomicAdd(&bins[index[threadIdx.x + blockIdx.x * blockDim.x]], 1); } // its use
__global__ void collide(int *p) { p[0] = threadIdx.x; } // the race
__global__ void astray(int *p) { p[p[8 + threadIdx.x]] = threadIdx.x; }
__global__ void twice(const int *from, int *to) { to[threadIdx.x] = 2 * from[threadIdx.x]; }
__global__ void swap(int *p) { atomicExch_block(p, threadIdx.x); }
__global__ void divide(float *p, float by) { p[threadIdx.x] = p[threadIdx.x] / by; } // the NaN
__global__ void rank(int *ticket, int *out) { // only the first block can be first
  if (threadIdx.x == 0 && atomicAdd(ticket, 1) == 0) out[blockIdx.x * 1000] = 1;
}
__global__ void phases(int *p) {
  __shared__ int stage[64];
  auto grid = cooperative_groups::this_grid();
  for (int phase = 0; phase < 3; phase++) {
    stage[threadIdx.x] = p[(grid.thread_rank() + 64) % 256];
    grid.sync();
    p[grid.thread_rank()] = stage[63 - threadIdx.x] + 1;
    grid.sync();
  }
}

int main(int, char **argv) {
  auto is = [&](const char *name) { return !strcmp(argv[1], name); };
  int scores[256], *a, *b, *c, *bins, status = 0;
  for (int i = 0; i < 256; i++) scores[i] = i != 200;
  cudaMalloc(&a, sizeof scores);
  cudaMalloc(&b, sizeof scores);
  cudaMalloc(&c, sizeof scores);
  cudaMalloc(&bins, 32);
  cudaMemcpy(a, scores, sizeof scores, cudaMemcpyHostToDevice);
  cudaStream_t first, second;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  if (is("index")) {
    pick<<<4, 64>>>(a, b);
    carry<<<4, 64>>>(b, c);
    clear<<<1, 8>>>(bins);
    count<<<4, 64>>>(c, bins);
  } else if (is("several")) {
    for (int i = 0; i < 3; i++) collide<<<1, 64>>>(b);
    clear<<<1, 9>>>(bins);
    cudaMemset(bins, 0, 33);
  } else if (is("astray")) {
    astray<<<1, 2>>>(bins);
  } else if (is("pattern")) {
    clear<<<1, 8>>>(bins);
    cudaMemcpy(scores, b, 4, cudaMemcpyDeviceToHost);
    printf("%x\n", scores[0]);
  } else if (is("last-byte")) {
    cudaMemset(b, 0, 31);
    twice<<<1, 8>>>(b, c);
  } else if (is("exchange")) {
    swap<<<1, 64>>>(b);
  } else if (is("nan") || is("unseen-nan")) {
    cudaMemset(b, 0, 32);
    divide<<<1, 8>>>((float *)b, 0);
    status = is("nan");
  } else if (is("schedule")) {
    cudaMemset(b, 0, 4);
    rank<<<4, 32>>>(b, c);
  } else if (is("phases")) {
    void *args[] = {&a};
    cudaLaunchCooperativeKernel((void *)phases, 4, 64, args);
  } else if (is("event") || is("no-event")) {
    cudaEvent_t done;
    cudaEventCreate(&done);
    clear<<<1, 8, 0, first>>>(b);
    cudaEventRecord(done, first);
    if (is("event")) cudaStreamWaitEvent(second, done);
    twice<<<1, 8, 0, second>>>(b, c);
  } else if (is("halves")) {
    clear<<<1, 8, 0, first>>>(b);
    clear<<<1, 8, 0, second>>>(b + 8);
  } else if (is("waited") || is("too-soon")) {
    int *managed;
    cudaMallocManaged(&managed, 4096);
    memset(managed, 1, 4096);
    clear<<<1, 1024>>>(managed);
    if (is("waited")) cudaDeviceSynchronize();
    printf("%d\n", managed[3]);
    cudaFree(managed);
  }
  cudaDeviceSynchronize();
  for (int *p : {a, b, c, bins}) cudaFree(p);
  return status;
}
