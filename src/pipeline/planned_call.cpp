#include "pipeline/planned_call.h"

#include "core/isa.h"
#include "exec/strips.h"
#include "pipeline/planner.h"
#include "pipeline/prepare.h"

namespace pixlane::detail {

bool PlannedCall::takes(const ImageView& image) {
  return image.memory == nullptr && is_image_type(image.shape.dtype) && is_packed(image) &&
         active_isa() != Isa::kReference;
}

PlannedCall::PlannedCall(Step step, const ImageView& image) : step_(std::move(step)) {
  PreparedSample sample({&step_, 1}, {image});
  result_ = sample.result().shape;
  plan_ = plan_fused(std::move(sample.chain()), image, {nullptr, result_});
  prepare_strips(plan_);
}

int64_t PlannedCall::held_bytes() const {
  int64_t bytes = 0;
  for (const auto& stage : plan_.stages) bytes += stage->held_bytes();
  return bytes;
}

bool PlannedCall::fills(const MutableImageView& out, const ImageView& image) const {
  return out.memory == nullptr && out.shape == result_ && is_contiguous(out) &&
         !overlap(image, out);
}

void PlannedCall::run(const ImageView& image, const MutableImageView& out) const {
  run_prepared_strips(plan_, image, out);
}

}  // namespace pixlane::detail
