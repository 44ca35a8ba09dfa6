// Each block of a cluster fetches a tile by a tensor map, and writes out the tile of its neighbour.
#include <cooperative_groups.h>
#include <cstdio>
#include <cstring>
#include <cuda.h>
#include <cuda/barrier>
#include <cudaTypedefs.h>

namespace cg = cooperative_groups;
namespace experimental = cuda::device::experimental;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

constexpr int side = 8, blocks = 4, width = side * blocks;

__global__ void __cluster_dims__(2) swap(const __grid_constant__ CUtensorMap map, int *out, bool waits, unsigned reach) {
  __shared__ alignas(128) int tile[side * side];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ Barrier arrived;
  if (threadIdx.x == 0) {
    init(&arrived, blockDim.x);
    experimental::fence_proxy_async_shared_cta();
  }
  __syncthreads();
  Barrier::arrival_token token;
  if (threadIdx.x == 0) {
    experimental::cp_async_bulk_tensor_2d_global_to_shared(tile, &map, blockIdx.x * side, 0, arrived);
    token = cuda::device::barrier_arrive_tx(arrived, 1, sizeof tile);
  } else {
    token = arrived.arrive();
  }
  if (!waits) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = tile[threadIdx.x]; // too early
  }
  arrived.wait(std::move(token));

  cg::cluster_group cluster = cg::this_cluster();
  cluster.sync();
  int *other = cluster.map_shared_rank(tile, cluster.block_rank() ^ 1);
  out[blockIdx.x * blockDim.x + threadIdx.x] = other[threadIdx.x + reach]; // the neighbour's
  cluster.sync();
}

int main(int, char **argv) {
  int *in, *out;
  cudaMallocManaged(&in, side * width * sizeof(int));
  cudaMallocManaged(&out, side * width * sizeof(int));
  for (int i = 0; i < side * width; i++) {
    in[i] = i;
  }

  PFN_cuTensorMapEncodeTiled_v12000 encode;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, cudaEnableDefault);
  CUtensorMap map;
  cuuint64_t shape[] = {width, side}, strides[] = {width * sizeof(int)};
  cuuint32_t box[] = {side, side}, steps[] = {1, 1};
  if (encode(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, in, shape, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
             CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)) {
    return 2;
  }
  swap<<<blocks, side * side>>>(map, out, strcmp(argv[1], "no-wait") != 0, strcmp(argv[1], "overrun") == 0);
  if (cudaDeviceSynchronize()) {
    return 1;
  }
  int wrong = 0;
  for (int i = 0; i < side * width; i++) {
    wrong += out[i] != i / side % side * width + (i / (side * side) ^ 1) * side + i % side;
  }
  printf("%d wrong\n", wrong);
}
