// The device's mathematics, from clang's builtins. The emulator computes what those leave to a library.
#pragma once

// These give way to a program's own, and to std::min and std::max for two of one type.
template <class T, class U> __host__ GPU_INLINE auto min(T a, U b) { return b < a ? b : a; }
template <class T, class U> __host__ GPU_INLINE auto max(T a, U b) { return a < b ? b : a; }

GPU_INLINE int abs(int x) { return x < 0 ? -x : x; }
GPU_INLINE long labs(long x) { return x < 0 ? -x : x; }
GPU_INLINE long long llabs(long long x) { return x < 0 ? -x : x; }
GPU_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
GPU_INLINE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
GPU_INLINE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
GPU_INLINE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
GPU_INLINE int __ffs(int x) { return __builtin_ffs(x); }
GPU_INLINE int __ffsll(long long x) { return __builtin_ffsll(x); }
GPU_INLINE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
GPU_INLINE unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }
GPU_INLINE int __mulhi(int x, int y) { return (long long)x * y >> 32; }

#define GPU_BITS(name, From, To) \
  GPU_INLINE To name(From x) { return __builtin_bit_cast(To, x); }
GPU_BITS(__float_as_int, float, int) GPU_BITS(__int_as_float, int, float) GPU_BITS(__float_as_uint, float, unsigned) GPU_BITS(__uint_as_float, unsigned, float)
GPU_BITS(__double_as_longlong, double, long long) GPU_BITS(__longlong_as_double, long long, double)

#define GPU_MATH1(name) \
  GPU_INLINE float name##f(float x) { return __builtin_##name##f(x); } \
  GPU_INLINE double name(double x) { return __builtin_##name(x); }
#define GPU_MATH2(name) \
  GPU_INLINE float name##f(float x, float y) { return __builtin_##name##f(x, y); } \
  GPU_INLINE double name(double x, double y) { return __builtin_##name(x, y); }
GPU_MATH1(sqrt) GPU_MATH1(cbrt) GPU_MATH1(fabs) GPU_MATH1(floor) GPU_MATH1(ceil) GPU_MATH1(round) GPU_MATH1(trunc) GPU_MATH1(rint)
GPU_MATH1(nearbyint) GPU_MATH1(exp) GPU_MATH1(exp2) GPU_MATH1(expm1) GPU_MATH1(log) GPU_MATH1(log2) GPU_MATH1(log10) GPU_MATH1(log1p) GPU_MATH1(sin)
GPU_MATH1(cos) GPU_MATH1(tan) GPU_MATH1(asin) GPU_MATH1(acos) GPU_MATH1(atan) GPU_MATH1(sinh) GPU_MATH1(cosh) GPU_MATH1(tanh) GPU_MATH1(asinh)
GPU_MATH1(acosh) GPU_MATH1(atanh) GPU_MATH1(erf) GPU_MATH1(erfc) GPU_MATH1(tgamma) GPU_MATH1(lgamma)
GPU_MATH2(fmin) GPU_MATH2(fmax) GPU_MATH2(fdim) GPU_MATH2(pow) GPU_MATH2(atan2) GPU_MATH2(fmod) GPU_MATH2(remainder) GPU_MATH2(copysign)
GPU_MATH2(hypot)
GPU_INLINE float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
GPU_INLINE double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
GPU_INLINE float ldexpf(float x, int n) { return __builtin_ldexpf(x, n); }
GPU_INLINE double ldexp(double x, int n) { return __builtin_ldexp(x, n); }
GPU_INLINE float rsqrtf(float x) { return 1 / sqrtf(x); }
GPU_INLINE double rsqrt(double x) { return 1 / sqrt(x); }
GPU_INLINE void sincosf(float x, float *sine, float *cosine) { *sine = sinf(x), *cosine = cosf(x); }
GPU_INLINE void sincos(double x, double *sine, double *cosine) { *sine = sin(x), *cosine = cos(x); }

// The fast forms are as exact as the others here.
#define GPU_FAST(name) \
  GPU_INLINE float __##name(float x) { return name(x); }
GPU_FAST(expf) GPU_FAST(logf) GPU_FAST(log2f) GPU_FAST(sinf) GPU_FAST(cosf) GPU_FAST(tanf)
GPU_INLINE float __powf(float x, float y) { return powf(x, y); }
GPU_INLINE float __fdividef(float x, float y) { return x / y; }
GPU_INLINE float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
