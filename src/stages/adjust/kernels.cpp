#include "stages/adjust/kernels.h"

#include "stages/kernels.h"

namespace pixlane::detail {

Families adjust_families() {
  const AdjustKernels& k = adjust_kernels();
  return {&k.adjust_bytes, &k.adjust_values, &k.mean, &k.float_range};
}

const AdjustKernels& adjust_kernels() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const auto* const kAll = new AdjustKernels{
      {"adjust_bytes", "stages/adjust/bytes.cl", {{"SURVEY", {0, 1}}, each_channel_count()}},
      {"adjust_values", "stages/adjust/values.cl", {{"SURVEY", {0, 1}}}},
      {"mean", "stages/adjust/mean.cl", {}},
      {"float_range", "stages/adjust/range.cl", {{"SURVEY", {0, 1}}}},
  };
  return *kAll;
}

}  // namespace pixlane::detail
