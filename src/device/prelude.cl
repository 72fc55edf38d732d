// The dialect that every kernel is written in: OpenCL C 1.2 that is also CUDA C++. All that differs
// between the two is here. GROUP_SIZE, a power of two from 64 to 256, comes from the host,
// which puts this file before every kernel.
#define DEVICE_CODE

#ifdef __OPENCL_VERSION__

// A fused multiply-add rounds once instead of twice. CUDA is told the same by an option.
#pragma OPENCL FP_CONTRACT OFF

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HAS_DOUBLES
#endif

typedef uchar uint8_t;
typedef short int16_t;
typedef ushort uint16_t;
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define KERNEL_FOR(groups) KERNEL
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local        // Of a pointer.
#define LOCAL_ARRAY __local  // Of an array that the group shares.
#define RESTRICT restrict

FUNCTION int thread_index(void) { return (int)get_local_id(0); }
FUNCTION uint32_t group_index(void) { return (uint32_t)get_group_id(0); }
FUNCTION void group_barrier(void) { barrier(CLK_LOCAL_MEM_FENCE); }
FUNCTION void add_to_local(LOCAL uint32_t* count, uint32_t more) { atomic_add(count, more); }
FUNCTION void add_to_global(GLOBAL uint32_t* count, uint32_t more) { atomic_add(count, more); }

FUNCTION float float_of_bits(uint32_t bits) { return as_float(bits); }
FUNCTION uint32_t bits_of_float(float value) { return as_uint(value); }
FUNCTION int round_even(float value) { return convert_int_sat_rte(value); }
FUNCTION int count_ones(uint32_t bits) { return (int)popcount(bits); }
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
FUNCTION uint32_t min_halves(uint32_t a, uint32_t b) {
  return as_uint(min(as_ushort2(a), as_ushort2(b)));
}
FUNCTION uint32_t max_halves(uint32_t a, uint32_t b) {
  return as_uint(max(as_ushort2(a), as_ushort2(b)));
}

#else

#define HAS_DOUBLES

typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;

#define KERNEL extern "C" __global__ void __launch_bounds__(GROUP_SIZE)
/// For a kernel that the compiler would spill from, to fit more than this many groups on a unit.
#define KERNEL_FOR(groups) extern "C" __global__ void __launch_bounds__(GROUP_SIZE, groups)
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define LOCAL_ARRAY __shared__
#define RESTRICT __restrict__

FUNCTION int thread_index(void) { return (int)threadIdx.x; }
FUNCTION uint32_t group_index(void) { return blockIdx.x; }
/// Orders the group's use of its local arrays. Every thread of the group must reach it.
FUNCTION void group_barrier(void) { __syncthreads(); }
/// Atomically.
FUNCTION void add_to_local(uint32_t* count, uint32_t more) { atomicAdd(count, more); }
FUNCTION void add_to_global(uint32_t* count, uint32_t more) { atomicAdd(count, more); }

FUNCTION float float_of_bits(uint32_t bits) { return __uint_as_float(bits); }
FUNCTION uint32_t bits_of_float(float value) { return __float_as_uint(value); }
/// With ties to even, and clamped to the range of an int.
FUNCTION int round_even(float value) { return __float2int_rn(value); }
FUNCTION int count_ones(uint32_t bits) { return __popc(bits); }
/// Both factors fit 24 bits with their signs.
FUNCTION int add_product24(int sum, int a, int b) { return sum + a * b; }
/// Of the eight bytes of `low` and `high`, the four that start at `bytes`, from 0 to 3.
FUNCTION uint32_t funnel(uint32_t low, uint32_t high, int bytes) {
  return __funnelshift_r(low, high, 8 * bytes);
}
/// Of the same eight bytes, the four that the hexadecimal digits of `choice` name, lowest first.
FUNCTION uint32_t permute(uint32_t low, uint32_t high, uint32_t choice) {
  return __byte_perm(low, high, choice);
}
/// Of two pairs of uint16, each half by itself. It is one instruction from sm_90 on.
FUNCTION uint32_t min_halves(uint32_t a, uint32_t b) { return __vminu2(a, b); }
FUNCTION uint32_t max_halves(uint32_t a, uint32_t b) { return __vmaxu2(a, b); }

#endif

FUNCTION int clamped(int value, int low, int high) { return min(max(value, low), high); }
