// The enhancements' device kernels.
#pragma once

#include "device/kernel.h"
#include "device/launches.h"
#include "stages/scratch.h"
#include "stages/stage.h"

namespace pixlane::detail {

enum class EnhanceKernel : uint8_t {
  kSetCounts,
  kCountLevels,
  kEqualizeTable,
  kStretchTable,
  kEqualize,
  kClaheTables,
  kClahe,
  kMoments,
  kLocalBounds,
  kColumnSums,
  kLocalEnhance,
  kRelight,
  kPillowTable,
  kMapLevels
};

Variant variant_of(EnhanceKernel kernel);

}  // namespace pixlane::detail
