// The device's side of CUDA and HIP, from clang's builtins.
#pragma once

// Without debug information of its own, a failure in one of these has the caller's line.
#define GPU_INLINE static __device__ inline __attribute__((always_inline, nodebug))

// GPU_BY_WORDS returns value, with each 32-bit word of it put through an expression.
#define GPU_BY_WORDS(expression) \
  int words[(sizeof value + 3) / 4] = {}; \
  __builtin_memcpy(words, &value, sizeof value); \
  for (int &word : words) word = expression; \
  __builtin_memcpy(&value, words, sizeof value); \
  return value;

#ifdef __HIP__
#define GPU_INDEX(name, X, Y, Z) \
  struct gpu_##name { \
    __declspec(property(get = get_x)) unsigned x; \
    __declspec(property(get = get_y)) unsigned y; \
    __declspec(property(get = get_z)) unsigned z; \
    GPU_INLINE unsigned get_x() { return X; } \
    GPU_INLINE unsigned get_y() { return Y; } \
    GPU_INLINE unsigned get_z() { return Z; } \
  }; \
  extern const __device__ __attribute__((weak)) gpu_##name name;
#define GPU_XYZ(name, builtin) GPU_INDEX(name, builtin##_x(), builtin##_y(), builtin##_z())
#define GPU_BLOCKS(axis) (__builtin_amdgcn_grid_size_##axis() / __builtin_amdgcn_workgroup_size_##axis())
GPU_XYZ(threadIdx, __builtin_amdgcn_workitem_id)
GPU_XYZ(blockIdx, __builtin_amdgcn_workgroup_id)
GPU_XYZ(blockDim, __builtin_amdgcn_workgroup_size)
GPU_INDEX(gridDim, GPU_BLOCKS(x), GPU_BLOCKS(y), GPU_BLOCKS(z))
#if defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)
constexpr int warpSize = 32;
#else
constexpr int warpSize = 64;
#endif

GPU_INLINE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
GPU_INLINE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
GPU_INLINE int gpu_lane() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }
GPU_INLINE void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
GPU_INLINE void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }
template <class T> GPU_INLINE T __shfl(T value, int lane, int width = warpSize) {
  GPU_BY_WORDS(__builtin_amdgcn_ds_bpermute(((gpu_lane() & -width) + (lane & (width - 1))) * 4, word))
}
template <class T> GPU_INLINE T __shfl_down(T value, int n, int width = warpSize) { return __shfl(value, gpu_lane() + (gpu_lane() % width + n < width ? n : 0)); }
template <class T> GPU_INLINE T __shfl_up(T value, int n, int width = warpSize) { return __shfl(value, gpu_lane() - (gpu_lane() % width >= n ? n : 0)); }
template <class T> GPU_INLINE T __shfl_xor(T value, int n, int width = warpSize) { return __shfl(value, gpu_lane() ^ ((gpu_lane() ^ n) < (gpu_lane() & -width) + width ? n : 0)); }
GPU_INLINE unsigned long long __ballot(int vote) { return __builtin_amdgcn_uicmp(vote, 0, 33); } // 33 is "not equal"
GPU_INLINE unsigned long long __activemask() { return __ballot(1); }
GPU_INLINE int __any(int vote) { return __ballot(vote) != 0; }
GPU_INLINE int __all(int vote) { return __ballot(!vote) == 0; }
#else
#include <__clang_cuda_builtin_vars.h>

GPU_INLINE void __threadfence() { __nvvm_membar_gl(); }
GPU_INLINE void __syncwarp(unsigned mask = ~0u) { __nvvm_bar_warp_sync(mask); }
GPU_INLINE unsigned __ballot_sync(unsigned mask, int vote) { return __nvvm_vote_ballot_sync(mask, vote); }
GPU_INLINE int __any_sync(unsigned mask, int vote) { return __nvvm_vote_any_sync(mask, vote); }
GPU_INLINE int __all_sync(unsigned mask, int vote) { return __nvvm_vote_all_sync(mask, vote); }
GPU_INLINE unsigned __activemask() { return __nvvm_activemask(); }
GPU_INLINE int __syncthreads_count(int vote) { return __nvvm_bar0_popc(vote); }
GPU_INLINE int __syncthreads_and(int vote) { return __nvvm_bar0_and(vote); }
GPU_INLINE int __syncthreads_or(int vote) { return __nvvm_bar0_or(vote); }
GPU_INLINE void __threadfence_block() { __nvvm_membar_cta(); }
GPU_INLINE void __threadfence_system() { __nvvm_membar_sys(); }
#define GPU_SHUFFLE(name, mode, clamp) \
  template <class T> GPU_INLINE T name(unsigned mask, T value, int n, int width = 32) { \
    GPU_BY_WORDS(__nvvm_shfl_sync_##mode##_i32(mask, word, n, (32 - width) << 8 | clamp)) \
  }
GPU_SHUFFLE(__shfl_sync, idx, 31) GPU_SHUFFLE(__shfl_down_sync, down, 31) GPU_SHUFFLE(__shfl_up_sync, up, 0) GPU_SHUFFLE(__shfl_xor_sync, bfly, 31)
#endif

extern "C" __device__ int printf(const char *, ...);
extern "C" __device__ void __assertfail(const char *condition, const char *file, unsigned line, const char *function, size_t char_size);
GPU_INLINE void __assert_fail(const char *condition, const char *file, unsigned line, const char *function) {
#ifdef __HIP__
  __builtin_trap();
#else
  __assertfail(condition, file, line, function, 1);
#endif
}

#define GPU_ATOMIC(name, builtin) \
  template <class T, class U> GPU_INLINE T name(T *p, U value) { return builtin(p, T(value), __ATOMIC_RELAXED); }
GPU_ATOMIC(atomicAdd, __atomic_fetch_add) GPU_ATOMIC(atomicSub, __atomic_fetch_sub)
GPU_ATOMIC(atomicMin, __atomic_fetch_min) GPU_ATOMIC(atomicMax, __atomic_fetch_max)
GPU_ATOMIC(atomicAnd, __atomic_fetch_and) GPU_ATOMIC(atomicOr, __atomic_fetch_or) GPU_ATOMIC(atomicXor, __atomic_fetch_xor)
template <class T, class U> GPU_INLINE T atomicExch(T *p, U value) {
  T next = value, old;
  __atomic_exchange(p, &next, &old, __ATOMIC_RELAXED);
  return old;
}
template <class T, class U, class V> GPU_INLINE T atomicCAS(T *p, U expected, V value) {
  T old = expected;
  __atomic_compare_exchange_n(p, &old, T(value), false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return old;
}
#ifdef __HIP__
GPU_INLINE unsigned atomicInc(unsigned *p, unsigned last) { return __builtin_amdgcn_atomic_inc32(p, last, __ATOMIC_RELAXED, "agent"); }
GPU_INLINE unsigned atomicDec(unsigned *p, unsigned last) { return __builtin_amdgcn_atomic_dec32(p, last, __ATOMIC_RELAXED, "agent"); }
#else
GPU_INLINE unsigned atomicInc(unsigned *p, unsigned last) { return __nvvm_atom_inc_gen_ui(p, last); }
GPU_INLINE unsigned atomicDec(unsigned *p, unsigned last) { return __nvvm_atom_dec_gen_ui(p, last); }
#endif

GPU_INLINE void *memcpy(void *to, const void *from, size_t size) { return __builtin_memcpy(to, from, size); }
GPU_INLINE void *memset(void *to, int byte, size_t size) { return __builtin_memset(to, byte, size); }
template <class T> GPU_INLINE T __ldg(const T *p) { return *p; }

#include "gpu_reduce_math.h"
