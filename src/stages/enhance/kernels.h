// The enhancements' device kernels, and the scratch that their jobs pass results through.
#pragma once

#include "device/kernel.h"
#include "device/launches.h"
#include "stages/stage.h"

namespace pixlane::detail {

enum class EnhanceKernel : uint8_t {
  kSetCounts,
  kCountLevels,
  kEqualizeTable,
  kEqualize,
  kClaheTables,
  kClahe,
  kMoments,
  kLocalBounds,
  kColumnSums,
  kLocalEnhance,
  kRelight
};

Variant variant_of(EnhanceKernel kernel);

/// The room that a part of a stage's scratch takes, so that the next is aligned.
int64_t room_for(const Shape& part);
/// Takes a part off the front of `scratch`.
ImageView take_from(ImageView& scratch, const Shape& part);

}  // namespace pixlane::detail
