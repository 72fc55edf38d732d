// Moving masks as their image moved.
#pragma once

#include "core/function_ref.h"
#include "ops/target_tracker.h"
#include "pipeline/dispatcher.h"

namespace pixlane::detail {

/// Whether only masks have this type. They may have the types of images too.
constexpr bool is_only_for_masks(DType dtype) {
  return dtype >= DType::kInt32 && dtype != DType::kFloat64;
}

/// Whether the steps can take such a mask in place of an image.
bool only_moves_pixels(std::span<const Step> steps);

/// Is told the result's shape, and says where it goes. That shape may have no channels.
using MaskDestination = FunctionRef<MutableImageView(const Shape&)>;

/// Moves every channel of `masks`, or if `kept` is not null only those.
void move_masks(const TargetTracker& tracker, const ImageView& masks,
                const std::vector<int64_t>* kept, Dispatcher& dispatcher,
                MaskDestination destination);

/// Moves a sample's masks, which may be a file. `reading` is how its image was read.
void move_masks(const TargetTracker& tracker, const Targets& targets, const MovedTargets& moved,
                const Decode& reading, Dispatcher& dispatcher, MaskDestination destination);

}  // namespace pixlane::detail
