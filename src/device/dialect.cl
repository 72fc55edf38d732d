// The dialect that every kernel is written in: OpenCL C 1.2 that is also CUDA C++. GROUP_SIZE comes
// from the host. Users' kernels start with this file, so its names are public, and a new one could
// clash with theirs: what only our own kernels need goes in prelude.cl.
#define DEVICE_CODE

#ifdef __OPENCL_VERSION__

// A fused multiply-add rounds once instead of twice. CUDA is told the same by an option.
#pragma OPENCL FP_CONTRACT OFF

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HAS_DOUBLES
#endif

typedef char int8_t;
typedef uchar uint8_t;
typedef short int16_t;
typedef ushort uint16_t;
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local        // Of a pointer.
#define LOCAL_ARRAY __local  // Of an array that the group shares.
#define CONSTANT __constant  // Of a table outside any function.
#define RESTRICT restrict

FUNCTION int thread_index(void) { return (int)get_local_id(0); }
FUNCTION uint32_t group_index(void) { return (uint32_t)get_group_id(0); }
FUNCTION void group_barrier(void) { barrier(CLK_LOCAL_MEM_FENCE); }
FUNCTION uint32_t add_to_local(LOCAL uint32_t* to, uint32_t more) { return atomic_add(to, more); }
FUNCTION uint32_t add_to_global(GLOBAL uint32_t* to, uint32_t more) { return atomic_add(to, more); }
FUNCTION uint32_t min_to_global(GLOBAL uint32_t* to, uint32_t most) { return atomic_min(to, most); }

FUNCTION float float_of_bits(uint32_t bits) { return as_float(bits); }
FUNCTION uint32_t bits_of_float(float value) { return as_uint(value); }

#else

#define HAS_DOUBLES

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;

#define KERNEL extern "C" __global__ void __launch_bounds__(GROUP_SIZE)
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define LOCAL_ARRAY __shared__
#define CONSTANT static __constant__ const
#define RESTRICT __restrict__

// OpenCL has these.
#ifndef INFINITY
#define INFINITY __uint_as_float(0x7F800000U)
#define NAN __uint_as_float(0x7FC00000U)
#endif
#define FLT_MAX 3.402823466e+38F
#define INT_MAX 2147483647
#define M_PI 3.14159265358979323846

FUNCTION int thread_index(void) { return (int)threadIdx.x; }
FUNCTION uint32_t group_index(void) { return blockIdx.x; }
/// Orders the group's use of its local arrays. Every thread of the group must reach it.
FUNCTION void group_barrier(void) { __syncthreads(); }
/// These are atomic, and return what was there before.
FUNCTION uint32_t add_to_local(uint32_t* to, uint32_t more) { return atomicAdd(to, more); }
FUNCTION uint32_t add_to_global(uint32_t* to, uint32_t more) { return atomicAdd(to, more); }
FUNCTION uint32_t min_to_global(uint32_t* to, uint32_t most) { return atomicMin(to, most); }

FUNCTION float float_of_bits(uint32_t bits) { return __uint_as_float(bits); }
FUNCTION uint32_t bits_of_float(float value) { return __float_as_uint(value); }

#endif

FUNCTION int64_t global_index(void) { return (int64_t)group_index() * GROUP_SIZE + thread_index(); }
