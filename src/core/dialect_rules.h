// What lets a header of rules be plain C that both the host and the kernels compile.
#pragma once

#ifdef DEVICE_CODE
#define RULE FUNCTION
#define CONSTANT_RULE FUNCTION
#define UNROLLED _Pragma("unroll")
#define TABLE GLOBAL
#define SHARED LOCAL
#else
#include <core/numbers.h>  // Not in quotes, which would build it into the kernels.

#include <bit>
#include <cmath>

#define RULE inline
#define CONSTANT_RULE constexpr
#define UNROLLED
#define TABLE
#define SHARED

namespace pixlane::detail {

// As in the prelude.
inline uint32_t bits_of_float(float value) { return std::bit_cast<uint32_t>(value); }
inline float float_of_bits(uint32_t bits) { return std::bit_cast<float>(bits); }
inline int64_t bits_of_double(double value) { return std::bit_cast<int64_t>(value); }
inline int count_ones(uint32_t bits) { return std::popcount(bits); }
inline int clamped(int value, int low, int high) { return std::clamp(value, low, high); }
using std::max;
using std::min;
using std::sqrt;

}  // namespace pixlane::detail
#endif
