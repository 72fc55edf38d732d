// The order in which erosion and dilation prefer values. It is plain C that both the host and the
// kernels compile.
#pragma once

#include "core/dialect_rules.h"
#include "stages/rank/median_job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif

/// Of some values, the one with the lowest rank is taken. `inverter` is 0 to erode, and all ones to
/// dilate. Either way the NaNs come first, and no two bit patterns share a rank, so the result does
/// not depend on the order in which values are compared.
RULE uint32_t rank_of(uint32_t bits, int value_bytes, uint32_t inverter) {
  if (value_bytes < 4) return bits ^ inverter;
  return (bits ^ (-(bits >> 31) | 0x80000000) ^ inverter) + kNegativeNans;
}

RULE uint32_t bits_of_rank(uint32_t rank, int value_bytes, uint32_t inverter) {
  if (value_bytes < 4) return rank ^ inverter;
  const uint32_t ordered = (rank - kNegativeNans) ^ inverter;
  return ordered ^ (-(~ordered >> 31) | 0x80000000);
}

#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
