// As much of CUDA C++ as the prelude uses, for the host's compiler, by NVIDIA's descriptions.
#pragma once

#include "thread.h"

extern "C" {
FakeThread fake_thread;
}

template <auto kKernel>
struct FakeCaller;

template <class... Parameters, void (*kKernel)(Parameters...)>
struct FakeCaller<kKernel> {
  static constexpr unsigned long kSizes[] = {sizeof(Parameters)..., 0};

  template <class T>
  static T take(const unsigned long long*& values) {
    T value;
    __builtin_memcpy(&value, values++, sizeof(T));
    return value;
  }
  // Braces take their values in order.
  struct Call {
    Call(Parameters... values) { kKernel(values...); }
  };
  static void call(const unsigned long long* values) { Call{take<Parameters>(values)...}; }
  static constexpr FakeEntry kEntry{kSizes, call};
};

struct Index {
  unsigned x;
};
#define threadIdx (Index{fake_thread.thread})
#define blockIdx (Index{fake_thread.group})

#define __global__
#define __device__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static

// A GPU faults on an access that is not aligned to its size, and so does the sanitizer.
struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
struct alignas(16) int4 {
  int x, y, z, w;
};

inline void __syncthreads() { fake_thread.barrier(); }
// Threads take turns, at barriers alone.
inline unsigned atomicAdd(unsigned* to, unsigned more) { return (*to += more) - more; }
inline unsigned atomicMin(unsigned* to, unsigned most) {
  const unsigned old = *to;
  if (most < old) *to = most;
  return old;
}

inline unsigned atomicMax(unsigned* to, unsigned least) {
  const unsigned old = *to;
  if (least > old) *to = least;
  return old;
}

inline int min(int a, int b) { return a < b ? a : b; }
inline unsigned min(unsigned a, unsigned b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }
inline unsigned max(unsigned a, unsigned b) { return a > b ? a : b; }

inline unsigned __vminu2(unsigned a, unsigned b) {
  return min(a >> 16, b >> 16) << 16 | min(a & 0xFFFF, b & 0xFFFF);
}
inline unsigned __vmaxu2(unsigned a, unsigned b) {
  return max(a >> 16, b >> 16) << 16 | max(a & 0xFFFF, b & 0xFFFF);
}

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline float fabs(float value) { return __builtin_fabsf(value); }
inline double fabs(double value) { return __builtin_fabs(value); }
inline double exp(double value) { return __builtin_exp(value); }
inline double expm1(double value) { return __builtin_expm1(value); }
inline double cbrt(double value) { return __builtin_cbrt(value); }
inline double sqrt(double value) { return __builtin_sqrt(value); }

inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }

inline int __float2int_rn(float value) {
  if (value != value) return 0;
  if (value >= 2147483648.0F) return 2147483647;
  return value <= -2147483648.0F ? -2147483647 - 1 : static_cast<int>(__builtin_rintf(value));
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((static_cast<unsigned long long>(high) << 32 | low) >> (shift & 31));
}

inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
  const unsigned long long bytes = static_cast<unsigned long long>(y) << 32 | x;
  const auto byte = [&](int n) {
    return static_cast<unsigned>(bytes >> 8 * (selector >> 4 * n & 7) & 255) << 8 * n;
  };
  return byte(0) | byte(1) | byte(2) | byte(3);
}
