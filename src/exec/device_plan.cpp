#include "exec/device_plan.h"

#include <algorithm>

#include "core/numbers.h"
#include "stages/copy/copy_device.h"
#include "stages/store.h"

namespace pixlane::detail {

DevicePlan::DevicePlan(const Plan& plan, const ImageView& out) {
  const auto grow = [](int64_t& room, int64_t bytes) {
    room = std::max(room, round_up(bytes, kDeviceAlignment));
  };
  for (const auto& stage : plan.stages) {
    const bool can_be_stored =
        stage->needs().is_store && (stage != plan.stages.back() || Store::suits(out));
    if (can_be_stored && !passes_.empty() && passes_.back().stage->needs().takes_store &&
        passes_.back().store == nullptr) {
      passes_.back().store = stage.get();
    } else {
      passes_.push_back({stage.get(), nullptr});
      grow(stage_scratch_, stage->device_scratch_bytes());
    }
  }
  for (size_t i = 0; i + 1 < passes_.size(); ++i) {
    grow(between_[i % 2], passes_[i].output().bytes());
  }
}

void DevicePlan::encode(Jobs& jobs, ImageView in, const ImageView& out,
                        const ImageView& scratch) const {
  if (passes_.empty()) add_copy(jobs, in, out);
  const auto in_scratch = [&](const Shape& shape, int64_t offset) {
    ImageView view(scratch.data + offset, shape);
    view.memory = scratch.memory;
    return view;
  };
  for (size_t i = 0; i < passes_.size(); ++i) {
    const Pass& pass = passes_[i];
    const ImageView result =
        i + 1 == passes_.size() ? out : in_scratch(pass.output(), i % 2 == 0 ? 0 : between_[0]);
    pass.stage->encode(jobs, {in, result, in_scratch({}, between_[0] + between_[1]), pass.store});
    jobs.next_phase();
    in = result;
  }
}

}  // namespace pixlane::detail
