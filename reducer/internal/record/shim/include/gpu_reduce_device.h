// The device's side of CUDA and HIP, from clang's builtins.
#pragma once

// Without debug information of its own, a failure in one of these has the caller's line.
#define GPU_INLINE static __device__ inline __attribute__((always_inline, nodebug))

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
template <class T> GPU_INLINE T __shfl(T value, int lane) {
  return __builtin_bit_cast(T, __builtin_amdgcn_ds_bpermute(lane % warpSize * 4, __builtin_bit_cast(int, value)));
}
template <class T> GPU_INLINE T __shfl_down(T value, int n) { return __shfl(value, gpu_lane() + (gpu_lane() + n < warpSize ? n : 0)); }
template <class T> GPU_INLINE T __shfl_up(T value, int n) { return __shfl(value, gpu_lane() - (gpu_lane() >= n ? n : 0)); }
template <class T> GPU_INLINE T __shfl_xor(T value, int n) { return __shfl(value, gpu_lane() ^ n); }
#else
#include <__clang_cuda_builtin_vars.h>

GPU_INLINE void __threadfence() { __nvvm_membar_gl(); }
GPU_INLINE void __syncwarp(unsigned mask = ~0u) { __nvvm_bar_warp_sync(mask); }
GPU_INLINE unsigned __ballot_sync(unsigned mask, int vote) { return __nvvm_vote_ballot_sync(mask, vote); }
#define GPU_SHUFFLE(name, mode, clamp) \
  template <class T> GPU_INLINE T name(unsigned mask, T value, int n, int width = 32) { \
    return __builtin_bit_cast(T, __nvvm_shfl_sync_##mode##_i32(mask, __builtin_bit_cast(int, value), n, (32 - width) << 8 | clamp)); \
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
GPU_ATOMIC(atomicAdd, __atomic_fetch_add) GPU_ATOMIC(atomicSub, __atomic_fetch_sub) GPU_ATOMIC(atomicExch, __atomic_exchange_n)
GPU_ATOMIC(atomicMin, __atomic_fetch_min) GPU_ATOMIC(atomicMax, __atomic_fetch_max)
GPU_ATOMIC(atomicAnd, __atomic_fetch_and) GPU_ATOMIC(atomicOr, __atomic_fetch_or) GPU_ATOMIC(atomicXor, __atomic_fetch_xor)
template <class T, class U, class V> GPU_INLINE T atomicCAS(T *p, U expected, V value) {
  T old = expected;
  __atomic_compare_exchange_n(p, &old, T(value), false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return old;
}

template <class T, class U> GPU_INLINE auto min(T a, U b) { return b < a ? b : a; }
template <class T, class U> GPU_INLINE auto max(T a, U b) { return a < b ? b : a; }
GPU_INLINE int abs(int x) { return x < 0 ? -x : x; }
GPU_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }

#define GPU_MATH1(name) \
  GPU_INLINE float name##f(float x) { return __builtin_##name##f(x); } \
  GPU_INLINE double name(double x) { return __builtin_##name(x); }
#define GPU_MATH2(name) \
  GPU_INLINE float name##f(float x, float y) { return __builtin_##name##f(x, y); } \
  GPU_INLINE double name(double x, double y) { return __builtin_##name(x, y); }
GPU_MATH1(sqrt) GPU_MATH1(fabs) GPU_MATH1(floor) GPU_MATH1(ceil) GPU_MATH1(exp) GPU_MATH1(log) GPU_MATH1(sin) GPU_MATH1(cos)
GPU_MATH1(tan) GPU_MATH1(atan) GPU_MATH1(tanh) GPU_MATH1(exp2) GPU_MATH1(log2) GPU_MATH1(log10) GPU_MATH1(round) GPU_MATH1(trunc)
GPU_MATH2(fmin) GPU_MATH2(fmax) GPU_MATH2(pow) GPU_MATH2(atan2) GPU_MATH2(fmod) GPU_MATH2(copysign)
GPU_INLINE float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
GPU_INLINE float rsqrtf(float x) { return 1 / __builtin_sqrtf(x); }
