// What the host puts before each of our own kernels: the dialect, and the rest of what differs
// between OpenCL and CUDA. GROUP_SIZE is a power of two from 64 to 256.
//
// The prelude has only the primitives that some kernel uses. For example, there is no `dot4`, since
// Pillow's weights have 22 bits.
#include "device/dialect.cl"

#ifdef __OPENCL_VERSION__

#define KERNEL_FOR(groups) KERNEL

FUNCTION int round_even(float value) { return convert_int_sat_rte(value); }
FUNCTION int count_ones(uint32_t bits) { return (int)popcount(bits); }
FUNCTION int leading_zeros(uint32_t bits) { return (int)clz(bits); }
FUNCTION void max_to_global(GLOBAL uint32_t* to, uint32_t least) { atomic_max(to, least); }
#ifdef __NV_CL_C_VERSION
// NVIDIA's compiler takes PTX, which has the instructions that CUDA uses below.
FUNCTION int add_product24(int sum, int a, int b) { return sum + a * b; }
FUNCTION uint32_t funnel(uint32_t low, uint32_t high, int bytes) {
  uint32_t result;
  __asm__("shf.r.wrap.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(8 * bytes));
  return result;
}
FUNCTION uint32_t permute(uint32_t low, uint32_t high, uint32_t choice) {
  uint32_t result;
  __asm__("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(choice));
  return result;
}
#else
FUNCTION int add_product24(int sum, int a, int b) { return mad24(a, b, sum); }
FUNCTION uint32_t funnel(uint32_t low, uint32_t high, int bytes) {
  return (uint32_t)(upsample(high, low) >> 8 * bytes);
}
FUNCTION uint32_t permute(uint32_t low, uint32_t high, uint32_t choice) {
  uint32_t result = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const uint32_t byte = choice >> 4 * i & 7;
    result |= ((byte < 4 ? low : high) >> 8 * (byte & 3) & 255) << 8 * i;
  }
  return result;
}
#endif
FUNCTION uint32_t min_halves(uint32_t a, uint32_t b) {
  return as_uint(min(as_ushort2(a), as_ushort2(b)));
}
FUNCTION uint32_t max_halves(uint32_t a, uint32_t b) {
  return as_uint(max(as_ushort2(a), as_ushort2(b)));
}

#else

/// Sets the registers that the compiler takes: as many as let this many groups share a unit.
#define KERNEL_FOR(groups) extern "C" __global__ void __launch_bounds__(GROUP_SIZE, groups)
/// The A100, H100 and B200 hold 2,048 threads on a unit, and every card 1,024.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
#define MOST_GROUPS 8
#else
#define MOST_GROUPS 4
#endif
/// This leaves the choice to the compiler.
#define ANY_GROUPS 0
/// The same code takes more registers on the RTX 50 cards, and the compiler would rather spill.
#if __CUDA_ARCH__ >= 1200
#define IS_SM120 1
#else
#define IS_SM120 0
#endif

/// With ties to even, and clamped to the range of an int.
FUNCTION int round_even(float value) { return __float2int_rn(value); }
FUNCTION int count_ones(uint32_t bits) { return __popc(bits); }
FUNCTION int leading_zeros(uint32_t bits) { return __clz((int)bits); }
/// It is atomic.
FUNCTION void max_to_global(uint32_t* to, uint32_t least) { atomicMax(to, least); }
/// Both factors fit 24 bits with their signs.
FUNCTION int add_product24(int sum, int a, int b) { return sum + a * b; }
/// Of the eight bytes of `low` and `high`, the four that start at `bytes`, from 0 to 3.
FUNCTION uint32_t funnel(uint32_t low, uint32_t high, int bytes) {
  return __funnelshift_r(low, high, 8 * bytes);
}
/// Of the same eight bytes, the four that the hexadecimal digits of `choice` name, lowest first.
/// Each is from 0 to 7.
FUNCTION uint32_t permute(uint32_t low, uint32_t high, uint32_t choice) {
  return __byte_perm(low, high, choice);
}
/// Of two pairs of uint16, each half by itself. It is one instruction from sm_90 on.
FUNCTION uint32_t min_halves(uint32_t a, uint32_t b) { return __vminu2(a, b); }
FUNCTION uint32_t max_halves(uint32_t a, uint32_t b) { return __vmaxu2(a, b); }

#endif

FUNCTION int clamped(int value, int low, int high) { return min(max(value, low), high); }
