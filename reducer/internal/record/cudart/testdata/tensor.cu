#include "check.h"

#include <cuda/barrier>
#include <cuda_pipeline.h>
#include <mma.h>
using namespace nvcuda::wmma;

template <class In, class Kind, class Out, int M, int N, int K, class LayoutA, class LayoutB>
__global__ void product(const In *a, const In *b, Out *c, int strideA, int strideB) {
  fragment<matrix_a, M, N, K, Kind, LayoutA> left;
  fragment<matrix_b, M, N, K, Kind, LayoutB> right;
  fragment<accumulator, M, N, K, Out> sum;
  load_matrix_sync(left, a, strideA);
  load_matrix_sync(right, b, strideB);
  load_matrix_sync(sum, c, N, mem_row_major);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(c, sum, M, mem_col_major);
}

template <class In, class Kind, class Out, int M, int N, int K, class LayoutA, class LayoutB> void checkProduct() {
  const int stride = 32;
  const bool aByRows = std::is_same_v<LayoutA, row_major>, bByRows = std::is_same_v<LayoutB, row_major>;
  In *a, *b;
  Out *c;
  OK(cudaMallocManaged(&a, stride * stride * sizeof(In)));
  OK(cudaMallocManaged(&b, stride * stride * sizeof(In)));
  OK(cudaMallocManaged(&c, M * N * sizeof(Out)));
  for (int i = 0; i < stride * stride; i++) a[i] = In(float(i % 7 - 3)), b[i] = In(float(i % 5 - 2));
  for (int i = 0; i < M * N; i++) c[i] = Out(float(i));
  product<In, Kind, Out, M, N, K, LayoutA, LayoutB><<<1, 32>>>(a, b, c, stride, stride);
  OK(cudaDeviceSynchronize());
  for (int m = 0; m < M; m++)
    for (int n = 0; n < N; n++) {
      float want = m * N + n;
      for (int k = 0; k < K; k++) want += float(a[aByRows ? m * stride + k : k * stride + m]) * float(b[bByRows ? k * stride + n : n * stride + k]);
      WANT(float(c[n * M + m]) == want);
    }
}

__global__ void reverseByGroups(int *v) {
  __shared__ int stage[64];
  __pipeline_memcpy_async(&stage[threadIdx.x], &v[threadIdx.x], 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  v[threadIdx.x] = stage[63 - threadIdx.x];
}

__global__ void reverseByBarrier(int *v) {
  __shared__ int stage[64];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> landed;
  if (threadIdx.x == 0) init(&landed, 64);
  __syncthreads();
  cuda::memcpy_async(&stage[threadIdx.x], &v[threadIdx.x], sizeof(int), landed);
  landed.arrive_and_wait();
  v[threadIdx.x] = stage[63 - threadIdx.x];
}

int main() {
  checkProduct<half, half, float, 16, 16, 16, row_major, col_major>();
  checkProduct<half, half, half, 32, 8, 16, col_major, row_major>();
  checkProduct<__nv_bfloat16, __nv_bfloat16, float, 8, 32, 16, col_major, col_major>();
  checkProduct<signed char, signed char, int, 16, 16, 16, row_major, row_major>();
  checkProduct<float, precision::tf32, float, 16, 16, 8, row_major, col_major>();
  checkProduct<double, double, double, 8, 8, 4, col_major, row_major>();

  int *v;
  OK(cudaMallocManaged(&v, 64 * sizeof(int)));
  for (auto reverse : {reverseByGroups, reverseByBarrier}) {
    for (int i = 0; i < 64; i++) v[i] = i;
    reverse<<<1, 64>>>(v);
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < 64; i++) WANT(v[i] == 63 - i);
  }
}
